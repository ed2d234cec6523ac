<?php

declare(strict_types=1);

namespace Anyring\Internal;

/** Values as PECL memcache stores them. */
final class MemcacheValues
{
    public const COMPRESSED = 2;
    public const SERIALIZED = 1;
    private const BOOLEAN = 0x100;
    private const INTEGER = 0x300;
    private const FLOAT = 0x700;

    /**
     * @param int $threshold From this size on, compression is tried unasked. 0 is never.
     * @return array{string, int}|null
     */
    public static function encode(mixed $value, int $flags, int $threshold, float $leastSaving): ?array
    {
        if ($flags & 0xFFFF & ~self::COMPRESSED) {
            Client::warn('The lowest two bytes of the flags array is reserved for pecl/memcache internal use');
            return null;
        }
        $own = $flags & ~self::COMPRESSED;
        if (\is_scalar($value) && !\is_string($value)) {
            return match (true) {
                \is_int($value) => [(string) $value, $own | self::INTEGER],
                \is_bool($value) => [$value ? '1' : '0', $own | self::BOOLEAN],
                default => [\is_finite($value) ? \sprintf('%.14h', $value) : "$value", $own | self::FLOAT],
            };
        }
        [$data, $own] = \is_string($value) ? [$value, $own] : [\serialize($value), $own | self::SERIALIZED];
        if ($flags & self::COMPRESSED || $threshold > 0 && \strlen($data) >= $threshold) {
            $packed = deflate($data);
            if (\strlen($packed) <= \strlen($data) * (1 - $leastSaving)) {
                return [$packed, $own | self::COMPRESSED];
            }
        }
        return [$data, $own];
    }

    /** Replaces the bytes with their value, or gives a notice. */
    public static function decode(mixed &$data, int $flags): bool
    {
        $text = $flags & self::COMPRESSED ? @\gzuncompress($data) : $data;
        if ($text === false) {
            Client::warn('Failed to uncompress data', \E_NOTICE);
            return false;
        }
        $data = $flags & self::SERIALIZED ? \unserialize($text) : match ($flags & 0xF00) {
            self::INTEGER => leadingInteger($text),
            self::BOOLEAN => $text === '1',
            self::FLOAT => match (\strtoupper($text)) {
                'INF', 'INFINITY' => \INF,
                '-INF', '-INFINITY' => -\INF,
                'NAN' => \NAN,
                default => (float) $text,
            },
            default => $text,
        };
        if ($flags & self::SERIALIZED && $data === false && $text !== 'b:0;') {
            Client::warn('Failed to unserialize data', \E_NOTICE);
            return false;
        }
        return true;
    }
}
