<?php

declare(strict_types=1);

namespace Anyring\Internal;

use Anyring\Memcached as M;
use Anyring\Ring;

/** The servers and options of a Memcached. All the objects that have one persistent id share them. */
final class MemcachedPool extends Pool
{
    protected const SERIALIZED = MemcachedValues::SERIALIZED;

    /** @var array<string, self> */
    private static array $byId = [];

    public MemcachedOptions $options;
    /** @var array{host: string, port: int}|false */
    public array|false $lastLost = false;
    public ?string $id = null;
    /** @var array{string, string} */
    private array $login = ['', ''];

    /** The one that this worker has under the id, if any. */
    public static function recall(string $id): ?self
    {
        $state = isset(self::$byId[$id]) ? null : Client::recall($id);
        if ($state !== null) {
            $pool = self::$byId[$id] = new self();
            [$pool->servers, $pool->options, $pool->login, $ring, $previous] = \unserialize($state);
            $pool->ring = $ring ? Ring::fromJson($ring) : null;
            $pool->previous = $previous ? Ring::fromJson($previous) : null;
            $pool->id = $id;
        }
        return self::$byId[$id] ?? null;
    }

    public function keepAs(string $id): void
    {
        self::$byId[$id] = $this;
        $this->id = $id;
        $this->changed();
    }

    /** @throws \ValueError With the reason, if it cannot be honoured. */
    public function setOption(int $option, mixed $value): void
    {
        $before = [$this->options->given, $this->options->isWeighted];
        $this->options->set($option, $value, $this->servers !== []);
        if ($before !== [$this->options->given, $this->options->isWeighted]) {
            $this->changed();
        }
    }

    public function setLogin(string $username, #[\SensitiveParameter] string $password): void
    {
        $this->login = [$username, $password];
        $this->changed();
    }

    /** @param list<array{string, int, int}> $servers Each is a host, a port and a weight. */
    public function add(array $servers, bool $isList): bool
    {
        if (!$this->takesServers()) {
            return false;
        }
        foreach ($servers as [$host, $port, $weight]) {
            $host = $host === '' ? 'localhost' : $host;
            $isSocket = $host[0] === '/';
            // A socket's port is hashed too. It is 0 only for one that came in a list.
            $port = $isSocket && $isList ? 0 : ($port & 0xFFFF ?: 11211);
            $name = match (true) {
                $port === 0 => $host,
                !$isSocket && $host[0] !== '[' && \str_contains($host, ':') => "[$host]:$port",
                default => "$host:$port",
            };
            $this->servers[] = ['host' => $host, 'port' => $port, 'name' => $name, 'weight' => \max($weight, 1)];
            if ($weight > 1 && ($isList || $this->options->isConsistent())) {
                $this->options->isWeighted = true;
            }
        }
        $this->changed();
        return true;
    }

    public function reset(): void
    {
        [$this->servers, $this->ring, $this->previous] = [[], null, null];
        $this->changed();
    }

    protected function changed(): void
    {
        parent::changed();
        if ($this->options->given[M::OPT_SORT_HOSTS] ?? false) {
            $compare = fn (array $a, array $b): int => \strcmp($a['host'], $b['host']) ?: $a['port'] - $b['port'];
            \usort($this->servers, $compare);
        }
        if ($this->id !== null) {
            $rings = [$this->ring?->toJson(), $this->previous?->toJson()];
            Client::remember($this->id, \serialize([$this->servers, $this->options, $this->login, ...$rings]));
        }
    }

    protected function listedRing(): Ring
    {
        return $this->options->ring($this->nodes());
    }

    protected function open(Ring $ring, ?Ring $previous): Client
    {
        return $this->options->open($ring, $previous, ...$this->login);
    }

    protected function plainBelow(int $flags): int
    {
        return match (true) {
            ($this->options->given[M::OPT_USER_FLAGS] ?? 0) > 0 => 0,
            $this->options->given[M::OPT_COMPRESSION] ?? true => MemcachedValues::threshold(),
            default => \PHP_INT_MAX,
        };
    }

    protected function encode(mixed $value, int $flags): ?array
    {
        $given = $this->options->given;
        $compression = ($given[M::OPT_COMPRESSION] ?? true) ? $given[M::OPT_COMPRESSION_TYPE] : null;
        $encoded = MemcachedValues::encode($value, $given[M::OPT_SERIALIZER], $compression);
        return $encoded ? [$encoded[0], $encoded[1] | \max($given[M::OPT_USER_FLAGS] ?? 0, 0) << 16] : null;
    }

    protected function decode(mixed &$data, int $flags): bool
    {
        return MemcachedValues::decode($data, $flags, $this->options->given[M::OPT_SERIALIZER]);
    }

    protected function reportLoss(string $name, string $cause, int $errno): void
    {
        $this->lastLost = \array_slice($this->server($name), 0, 2);
    }
}
