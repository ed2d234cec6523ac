<?php

declare(strict_types=1);

namespace Anyring\Internal;

use Anyring\Memcached as M;
use Anyring\Ring;

/**
 * The methods of Anyring\Memcached that take no key. An argument may be null wherever PHP lets a
 * built-in method take that for a number or a string.
 */
abstract class MemcachedServers extends MemcachedResult
{
    protected MemcachedPool $pool;
    private bool $isPristine = true;

    public function __construct(?string $id = null, ?callable $onNew = null, ?string $configuration = null)
    {
        if ((string) $configuration !== '') {
            throw new \ValueError('a connection string cannot be honoured: use addServers() and setOptions()');
        }
        $known = (string) $id === '' ? null : MemcachedPool::recall($id);
        $this->isPristine = !$known;
        $this->pool = $known ?? new MemcachedPool();
        if (!$known) {
            $this->pool->options = new MemcachedOptions();
            $onNew && $onNew(Client::caller(), $id);
            (string) $id === '' || $this->pool->keepAs($id);
        }
    }

    public function setRing(Ring $ring, ?Ring $previous = null): bool
    {
        return $this->pool->setRing($ring, $previous) && $this->settle([]);
    }

    /** @return array<string, array{up: bool, failures: int, hints: int}> */
    public function health(): array
    {
        return $this->pool->health();
    }

    /** @return array<string, array<string, mixed>> */
    public function metrics(): array
    {
        return $this->pool->metrics();
    }

    /** @return list<array{key: string, server: string, share: float}> */
    public function hotKeys(int $count = 10): array
    {
        return $this->pool->hotKeys($count);
    }

    /** @param array<string, int|string> $labels */
    public function prometheus(array $labels = []): string
    {
        return $this->pool->prometheus($labels);
    }

    public function isPersistent(): bool
    {
        return $this->pool->id !== null;
    }

    public function isPristine(): bool
    {
        return $this->isPristine;
    }

    public function addServer(?string $host, ?int $port, ?int $weight = 0): bool
    {
        return $this->addAll([[(string) $host, (int) $port, (int) $weight]], false);
    }

    /** @param array<mixed> $servers */
    public function addServers(array $servers): bool
    {
        $list = [];
        foreach (\array_values($servers) as $at => $entry) {
            if (\is_array($entry) && \count($entry) > 1) {
                $fields = \array_values($entry);
                $list[] = [(string) $fields[0], (int) $fields[1], (int) ($fields[2] ?? 0)];
            } else {
                Client::warn(\sprintf('server list entry #%d is not an array of a host and a port', $at + 1));
            }
        }
        return $this->addAll($list, true);
    }

    /** @return list<array{host: string, port: int, type: string}> */
    public function getServerList(): array
    {
        $list = [];
        foreach ($this->pool->servers() as ['host' => $host, 'port' => $port]) {
            $list[] = ['host' => $host, 'port' => $port, 'type' => \str_starts_with($host, '/') ? 'SOCKET' : 'TCP'];
        }
        return $list;
    }

    /** @return array{host: string, port: int, weight: int}|false */
    public function getServerByKey(?string $key): array|false
    {
        $name = $this->pool->serverOf((string) $key);
        if (!$this->settle($name instanceof Failure ? [$name] : [])) {
            return false;
        }
        return \array_slice($this->pool->server($name), 0, 2) + ['weight' => 0];
    }

    /** @return array{host: string, port: int}|false */
    public function getLastDisconnectedServer(): array|false
    {
        return $this->pool->lastLost;
    }

    public function resetServerList(): bool
    {
        $this->pool->reset();
        return true;
    }

    public function quit(): bool
    {
        $this->pool->disconnect();
        return true;
    }

    /** No write is ever held back. */
    public function flushBuffers(): bool
    {
        return true;
    }

    public function getOption(?int $option): mixed
    {
        return $this->pool->options->get((int) $option);
    }

    public function setOption(?int $option, mixed $value): bool
    {
        try {
            $this->pool->setOption((int) $option, $value);
            return true;
        } catch (\ValueError $error) {
            return $this->refuse($error->getMessage(), Client::RESULT_INVALID);
        }
    }

    /** @param array<mixed> $options */
    public function setOptions(array $options): bool
    {
        $areAllSet = true;
        foreach ($options as $option => $value) {
            $isSet = \is_int($option)
                ? $this->setOption($option, $value)
                : $this->refuse('invalid configuration option', Client::RESULT_INVALID);
            $areAllSet = $areAllSet && $isSet;
        }
        return $areAllSet;
    }

    public function setSaslAuthData(?string $username, #[\SensitiveParameter] ?string $password): bool
    {
        $this->pool->setLogin((string) $username, (string) $password);
        return $this->settle([]);
    }

    public function setBucket(): bool
    {
        return $this->refuse('virtual buckets cannot be honoured: use setRing()');
    }

    /** It throws, since a program that missed a warning would store its secrets in the clear. */
    public function setEncodingKey(): bool
    {
        throw new \ValueError('an encoding key cannot be honoured: the client does not encrypt values');
    }

    public function flush(?int $delay = 0): bool
    {
        return $this->askAll(Client::FLUSH_ALL, '', (int) $delay) !== false;
    }

    /** @return array<string, string>|false */
    public function getVersion(): array|false
    {
        return $this->askAll(Client::VERSION);
    }

    /** @return array<string, array<string, float|int|string>>|false */
    public function getStats(?string $type = null): array|false
    {
        $replies = $this->askAll(Client::STATS, (string) $type);
        $all = [];
        foreach ($replies ?: [] as $server => $lines) {
            foreach (Pool::statistics($lines) as [$name, $value]) {
                $all[$server][$name] = \is_numeric($value) ? $value + 0 : $value;
            }
        }
        return $replies === false ? false : $all;
    }

    /** @return list<string>|false */
    public function getAllKeys(): array|false
    {
        if ($this->pool->options->get(M::OPT_BINARY_PROTOCOL)) {
            return $this->fail(M::RES_NOT_SUPPORTED);
        }
        $slabs = $this->askAll(Client::STATS, 'items');
        \preg_match_all('/^items:(\d+):number /m', \implode("\n", $slabs ?: []), $found);
        $keys = [];
        foreach (\array_unique($found[1]) as $slab) {
            $dumps = $this->askAll(Client::STATS, "cachedump $slab 0");
            if ($dumps === false) {
                return false;
            }
            $keys[] = \array_column(Pool::statistics(\implode("\n", $dumps)), 0);
        }
        return $slabs === false ? false : \array_merge(...$keys);
    }

    public function __serialize(): array
    {
        throw new \LogicException('a Memcached cannot be serialized');
    }

    /** @param list<array{string, int, int}> $servers */
    private function addAll(array $servers, bool $isList): bool
    {
        return $this->pool->add($servers, $isList) ? $this->settle([]) : $this->fail(M::RES_INVALID_ARGUMENTS);
    }

    /** @return array<string, string>|false The replies by `host:port`, if every server gave one. */
    private function askAll(int $verb, string $argument = '', int $delay = 0): array|false
    {
        [$replies, $failures] = $this->pool->askAll($verb, $argument, $delay);
        if (!$this->settle($failures)) {
            return $replies && $verb !== Client::STATS ? $this->fail(M::RES_SOME_ERRORS) : false;
        }
        $byAddress = [];
        foreach ($replies as $name => $reply) {
            ['host' => $host, 'port' => $port] = $this->pool->server((string) $name);
            $byAddress["$host:$port"] = $reply;
        }
        return $byAddress;
    }
}
