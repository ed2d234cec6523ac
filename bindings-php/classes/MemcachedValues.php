<?php

declare(strict_types=1);

namespace Anyring\Internal;

use Anyring\Memcached;

/** Values as php-memcached stores them. */
final class MemcachedValues
{
    // The low four bits of the flags.
    private const STRING = 0;
    private const INTEGER = 1;
    private const FLOAT = 2;
    private const BOOLEAN = 3;
    public const SERIALIZED = 4;
    private const IGBINARY = 5;
    private const JSON = 6;
    private const MSGPACK = 7;

    private const COMPRESSED = 16;
    private const ZLIB = 32;
    private const FASTLZ = 64;

    public static function threshold(): int
    {
        return \ini_parse_quantity(setting('memcached.compression_threshold', '2000'));
    }

    /**
     * @param ?int $compression A COMPRESSION_ constant, or null for none.
     * @return array{string, int}|null
     */
    public static function encode(mixed $value, int $serializer, ?int $compression): ?array
    {
        if (\is_scalar($value) && !\is_string($value)) {
            return match (true) {
                \is_int($value) => [(string) $value, self::INTEGER],
                \is_bool($value) => [(string) $value, self::BOOLEAN],
                default => [self::floatText($value), self::FLOAT],
            };
        }
        [$data, $flags] = \is_string($value) ? [$value, self::STRING] : match ($serializer) {
            Memcached::SERIALIZER_IGBINARY => [\igbinary_serialize($value), self::IGBINARY],
            Memcached::SERIALIZER_MSGPACK => [\msgpack_pack($value), self::MSGPACK],
            Memcached::SERIALIZER_JSON, Memcached::SERIALIZER_JSON_ARRAY => [self::json($value), self::JSON],
            default => [\serialize($value), self::SERIALIZED],
        };
        if (!\is_string($data)) {
            Client::warn('could not serialize value');
            return null;
        }
        $size = \strlen($data);
        if ($compression === null || $size === 0 || $size < self::threshold()) {
            return [$data, $flags];
        }
        [$packed, $method] = $compression === Memcached::COMPRESSION_ZLIB
            ? [deflate($data), self::ZLIB]
            : [Client::compress($data, $size + \intdiv($size, 16) + 2), self::FASTLZ];
        $isWorthIt = $size > \strlen($packed) * (float) setting('memcached.compression_factor', '1.3');
        return $isWorthIt ? [\pack('V', $size) . $packed, $flags | self::COMPRESSED | $method] : [$data, $flags];
    }

    /** Replaces the bytes with their value, or warns. */
    public static function decode(mixed &$data, int $flags, int $serializer): bool
    {
        $text = $flags & self::COMPRESSED ? self::expand($data, $flags) : $data;
        if ($text === null) {
            return self::refuse('could not decompress value');
        }
        switch ($flags & 15) {
            case self::STRING:
                $data = $text;
                return true;
            case self::INTEGER:
                $data = leadingInteger($text);
                return true;
            case self::FLOAT:
                $data = ['Infinity' => \INF, '-Infinity' => -\INF, 'NaN' => \NAN][$text] ?? (float) $text;
                return true;
            case self::BOOLEAN:
                $data = \str_starts_with($text, '1');
                return true;
            case self::SERIALIZED:
                $data = \unserialize($text);
                return $data !== false || $text === 'b:0;' || self::refuse('could not unserialize value');
            case self::JSON:
                $data = \json_decode($text, $serializer === Memcached::SERIALIZER_JSON_ARRAY);
                return true;
            case self::IGBINARY:
                if (!\function_exists('igbinary_unserialize')) {
                    return self::refuse('could not unserialize value, no igbinary support');
                }
                $data = \igbinary_unserialize($text);
                // A failure is null too. A real one is the version and a zero.
                return $data !== null || \substr($text, 4) === "\0"
                    || self::refuse('could not unserialize value with igbinary');
            case self::MSGPACK:
                if (!\function_exists('msgpack_unpack')) {
                    return self::refuse('could not unserialize value, no msgpack support');
                }
                $data = \msgpack_unpack($text);
                return true;
            default:
                return self::refuse('unknown payload type');
        }
    }

    private static function expand(string $data, int $flags): ?string
    {
        $size = \strlen($data) > 4 ? \unpack('V', $data)[1] : 0;
        $packed = \substr($data, 4);
        $text = match (true) {
            $size === 0 => false,
            // No block grows by more, whatever size it claims.
            (bool) ($flags & self::FASTLZ) => Client::expand($packed, \min($size, 256 * \strlen($packed))),
            (bool) ($flags & self::ZLIB) => @\gzuncompress($packed, $size),
            default => false,
        };
        return \is_string($text) && \strlen($text) === $size ? $text : null;
    }

    /** The original writes 0 for a float that JSON lacks. For any other fault it stores broken JSON. */
    private static function json(mixed $value): ?string
    {
        $text = \json_encode($value, \JSON_PARTIAL_OUTPUT_ON_ERROR);
        return \in_array(\json_last_error(), [\JSON_ERROR_NONE, \JSON_ERROR_INF_OR_NAN], true) ? $text : null;
    }

    /** The fewest digits that read back, with no leading zero: `.5`, `244`, `1.5e-07`. */
    private static function floatText(float $value): string
    {
        if (!\is_finite($value)) {
            return \is_nan($value) ? 'NaN' : ($value > 0 ? 'Infinity' : '-Infinity');
        }
        \preg_match('/^(-?)(\d+)\.?(\d*)(?:e(.+))?$/', \sprintf('%.*h', -1, $value), $parts);
        [, $sign, $whole, $fraction] = $parts;
        $significant = \ltrim($whole . $fraction, '0');
        $digits = \rtrim($significant, '0');
        // How many digits stand before the point.
        $point = \strlen($significant) - \strlen($fraction) + (int) ($parts[4] ?? 0);
        return $sign . match (true) {
            $digits === '' => '0',
            $point <= -4, $point > \strlen($digits) + 5 =>
                \rtrim(\substr_replace($digits, '.', 1, 0), '.') . \sprintf('e%+03d', $point - 1),
            $point <= 0 => '.' . \str_repeat('0', -$point) . $digits,
            $point >= \strlen($digits) => \str_pad($digits, $point, '0'),
            default => \substr_replace($digits, '.', $point, 0),
        };
    }

    private static function refuse(string $why): bool
    {
        Client::warn($why);
        return false;
    }
}
