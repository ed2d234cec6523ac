<?php

declare(strict_types=1);

namespace Anyring\Internal;

use Anyring\Memcached as M;
use Anyring\Ring;

/** The options of a Memcached, and what they ask of the ring and the client. */
final class MemcachedOptions
{
    /** The distribution that OPT_LIBKETAMA_COMPATIBLE sets. Neither has a constant. */
    private const WEIGHTED = 5;
    private const KETAMA = 2;

    /** What getOption gives until each is set. For any other it is 0. */
    private const DEFAULTS = [
        M::OPT_COMPRESSION => true,
        M::OPT_PREFIX_KEY => '',
        M::OPT_USER_FLAGS => -1,
        M::OPT_CONNECT_TIMEOUT => 4000,
        M::OPT_POLL_TIMEOUT => 5000,
        M::OPT_RETRY_TIMEOUT => 2,
        M::OPT_SERVER_FAILURE_LIMIT => 5,
        M::OPT_CACHE_LOOKUPS => 1,
    ];
    private const FLAGS = [
        M::OPT_BINARY_PROTOCOL, M::OPT_NOREPLY, M::OPT_BUFFER_WRITES, M::OPT_NO_BLOCK, M::OPT_TCP_NODELAY,
        M::OPT_AUTO_EJECT_HOSTS, M::OPT_HASH_WITH_PREFIX_KEY, M::OPT_SORT_HOSTS, M::OPT_VERIFY_KEY,
        M::OPT_RANDOMIZE_REPLICA_READ,
    ];
    private const NUMBERS = [
        M::OPT_CONNECT_TIMEOUT, M::OPT_POLL_TIMEOUT, M::OPT_SEND_TIMEOUT, M::OPT_RECV_TIMEOUT,
        M::OPT_RETRY_TIMEOUT, M::OPT_DEAD_TIMEOUT, M::OPT_SERVER_TIMEOUT_LIMIT, M::OPT_STORE_RETRY_COUNT,
    ];
    /** Each can only stay as it is. */
    private const REFUSED = [
        M::OPT_USE_UDP => 'OPT_USE_UDP cannot be honoured: the client speaks only TCP',
        M::OPT_NUMBER_OF_REPLICAS => 'OPT_NUMBER_OF_REPLICAS cannot be honoured: the client keeps one copy of a key',
        M::OPT_TCP_KEEPALIVE => 'OPT_TCP_KEEPALIVE cannot be honoured: the client replaces a dead connection itself',
        M::OPT_SOCKET_SEND_SIZE => 'OPT_SOCKET_SEND_SIZE cannot be honoured: the system sizes the buffers',
        M::OPT_SOCKET_RECV_SIZE => 'OPT_SOCKET_RECV_SIZE cannot be honoured: the system sizes the buffers',
        M::OPT_CACHE_LOOKUPS => 'OPT_CACHE_LOOKUPS cannot be changed: libmemcached has dropped it',
    ];

    /** @var array<int, bool|int|string> Those that were set. */
    public array $given = [];
    /** Whether the ring's points follow the weights. The mode says so, and so does a heavy server. */
    public bool $isWeighted = false;

    public function __construct()
    {
        $this->given[M::OPT_SERIALIZER] = match (\strtolower(setting('memcached.serializer', 'php'))) {
            'igbinary' => M::SERIALIZER_IGBINARY,
            'json' => M::SERIALIZER_JSON,
            'json_array' => M::SERIALIZER_JSON_ARRAY,
            'msgpack' => M::SERIALIZER_MSGPACK,
            default => M::SERIALIZER_PHP,
        };
        $isZlib = setting('memcached.compression_type', 'fastlz') === 'zlib';
        $this->given[M::OPT_COMPRESSION_TYPE] = $isZlib ? M::COMPRESSION_ZLIB : M::COMPRESSION_FASTLZ;
        $isOn = fn (string $name): int => (int) \filter_var(setting($name, '0'), \FILTER_VALIDATE_BOOL);
        $this->given += \array_filter([
            M::OPT_DISTRIBUTION => $isOn('memcached.default_consistent_hash'),
            M::OPT_BINARY_PROTOCOL => $isOn('memcached.default_binary_protocol'),
            M::OPT_CONNECT_TIMEOUT => (int) setting('memcached.default_connect_timeout', '0'),
            M::OPT_STORE_RETRY_COUNT => (int) setting('memcached.store_retry_count', '0'),
        ]);
    }

    public function get(int $option): bool|int|string
    {
        return $this->given[$option] ?? match ($option) {
            M::OPT_LIBKETAMA_COMPATIBLE => (int) ($this->isConsistent() && $this->isWeighted),
            M::OPT_REMOVE_FAILED_SERVERS => $this->get(M::OPT_AUTO_EJECT_HOSTS),
            default => self::DEFAULTS[$option] ?? 0,
        };
    }

    public function isConsistent(): bool
    {
        return $this->get(M::OPT_DISTRIBUTION) !== M::DISTRIBUTION_MODULA;
    }

    /** @throws \ValueError With the reason, if it cannot be honoured. */
    public function set(int $option, mixed $value, bool $hasServers): void
    {
        if ($option === M::OPT_PREFIX_KEY) {
            $this->setPrefix((string) $value);
            return;
        }
        $number = (int) $value;
        switch ($option) {
            case M::OPT_COMPRESSION:
                $this->given[$option] = $number !== 0;
                return;
            case M::OPT_COMPRESSION_TYPE:
                $isKnown = $number === M::COMPRESSION_FASTLZ || $number === M::COMPRESSION_ZLIB;
                self::require($isKnown, 'OPT_COMPRESSION_TYPE must be COMPRESSION_FASTLZ or COMPRESSION_ZLIB');
                break;
            case M::OPT_SERIALIZER:
                self::require(self::hasSerializer($number), 'invalid serializer provided');
                break;
            case M::OPT_USER_FLAGS:
                self::require($number <= 0xFFFF, 'OPT_USER_FLAGS must be at most 65535');
                $number = \max($number, -1);
                break;
            case M::OPT_LIBKETAMA_COMPATIBLE:
                $hash = $number ? M::HASH_MD5 : M::HASH_DEFAULT;
                $this->given[M::OPT_HASH] = $this->given[M::OPT_LIBKETAMA_HASH] = $hash;
                $this->setDistribution($number ? self::WEIGHTED : M::DISTRIBUTION_MODULA);
                $this->isWeighted = $number !== 0;
                return;
            case M::OPT_DISTRIBUTION:
                $this->setDistribution($number);
                return;
            case M::OPT_HASH:
                $this->checkHash($number, $hasServers);
                break;
            case M::OPT_LIBKETAMA_HASH:
                // libmemcached keeps it, and never uses it.
                break;
            case M::OPT_REMOVE_FAILED_SERVERS:
                $this->given[M::OPT_AUTO_EJECT_HOSTS] = (int) ($number !== 0);
                return;
            case M::OPT_SERVER_FAILURE_LIMIT:
                self::require($number > 0, 'OPT_SERVER_FAILURE_LIMIT must be above 0');
                break;
            default:
                if (\in_array($option, self::FLAGS, true)) {
                    $number = (int) ($number !== 0);
                } elseif (!\in_array($option, self::NUMBERS, true)) {
                    $why = self::REFUSED[$option] ?? "there is no option $option";
                    self::require(isset(self::REFUSED[$option]) && $number === $this->get($option), $why);
                }
        }
        $this->given[$option] = $number;
    }

    /** @param list<array{name: string, weight: int}> $nodes */
    public function ring(array $nodes): Ring
    {
        return Client::ring('Memcached', $nodes, [
            'consistent' => $this->isConsistent(),
            'weighted' => $this->isWeighted,
            'hash' => $this->get(M::OPT_HASH),
            'hash_with_prefix' => (bool) $this->get(M::OPT_HASH_WITH_PREFIX_KEY),
        ]);
    }

    /** A time that was never set is left to the library, whose waits are shorter than libmemcached's. */
    public function open(Ring $ring, ?Ring $previous, string $username, #[\SensitiveParameter] string $password): Client
    {
        $given = $this->given;
        $waits = [
            self::seconds($given[M::OPT_POLL_TIMEOUT] ?? 0, 1e3),
            self::seconds($given[M::OPT_RECV_TIMEOUT] ?? 0, 1e6),
            self::seconds($given[M::OPT_SEND_TIMEOUT] ?? 0, 1e6),
        ];
        return Client::open(
            $ring,
            $previous,
            (bool) ($given[M::OPT_BINARY_PROTOCOL] ?? false),
            isset($given[M::OPT_AUTO_EJECT_HOSTS]) ? (bool) $given[M::OPT_AUTO_EJECT_HOSTS] : null,
            $given[M::OPT_PREFIX_KEY] ?? '',
            $waits[0] ?: \max($waits),
            self::seconds($given[M::OPT_CONNECT_TIMEOUT] ?? 0, 1e3),
            (float) \max($given[M::OPT_RETRY_TIMEOUT] ?? 0, $given[M::OPT_DEAD_TIMEOUT] ?? 0, 0),
            \max($given[M::OPT_SERVER_FAILURE_LIMIT] ?? 1, $given[M::OPT_SERVER_TIMEOUT_LIMIT] ?? 1) - 1,
            $username,
            $password,
        );
    }

    /** A time below 0 is libmemcached's "for ever". */
    private static function seconds(int $time, float $perSecond): float
    {
        return $time < 0 ? 86400.0 : $time / $perSecond;
    }

    private function setPrefix(string $prefix): void
    {
        self::require(\strlen($prefix) < 128, 'OPT_PREFIX_KEY must be shorter than 128 bytes');
        self::require(\preg_match('//u', $prefix) === 1, 'OPT_PREFIX_KEY must be UTF-8');
        $this->given[M::OPT_PREFIX_KEY] = $prefix;
    }

    private function setDistribution(int $mode): void
    {
        $known = [M::DISTRIBUTION_MODULA, M::DISTRIBUTION_CONSISTENT, self::KETAMA, self::WEIGHTED];
        $why = 'OPT_DISTRIBUTION must be DISTRIBUTION_MODULA or DISTRIBUTION_CONSISTENT: for others, use setRing()';
        self::require(\in_array($mode, $known, true), $why);
        if ($mode !== $this->get(M::OPT_DISTRIBUTION) && $mode !== M::DISTRIBUTION_MODULA) {
            $this->isWeighted = $mode === self::WEIGHTED;
        }
        $this->given[M::OPT_DISTRIBUTION] = $mode;
    }

    private function checkHash(int $hash, bool $hasServers): void
    {
        Client::ring('Memcached', ['localhost'], ['hash' => $hash]);
        $keepsOldPoints = $hasServers && $this->isConsistent() && !$this->isWeighted;
        self::require(
            !$keepsOldPoints || $hash === $this->get(M::OPT_HASH),
            'OPT_HASH cannot be honoured here: libmemcached would keep the points of the old hash. '
                . 'Set it before the servers are added',
        );
    }

    private static function hasSerializer(int $serializer): bool
    {
        return match ($serializer) {
            M::SERIALIZER_PHP, M::SERIALIZER_JSON, M::SERIALIZER_JSON_ARRAY => true,
            M::SERIALIZER_IGBINARY => \extension_loaded('igbinary'),
            M::SERIALIZER_MSGPACK => \extension_loaded('msgpack'),
            default => false,
        };
    }

    private static function require(bool $holds, string $otherwise): void
    {
        if (!$holds) {
            throw new \ValueError($otherwise);
        }
    }
}
