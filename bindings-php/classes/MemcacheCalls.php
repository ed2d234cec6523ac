<?php

declare(strict_types=1);

namespace Anyring\Internal;

/** The methods of Anyring\Memcache that take a key, or an array of them. */
final class MemcacheCalls extends MemcachePool
{
    public function get(mixed $key, mixed &$flags = null, mixed &$token = null): mixed
    {
        $keys = $this->prepared(\is_array($key) ? $key : [$key]);
        if ($keys === null) {
            return false;
        }
        [$values, $allFlags, $tokens] = $this->read($keys, \func_num_args() > 2);
        if (!\is_array($key)) {
            if ($values) {
                [$flags, $token] = [$allFlags[$keys[0]] ?? 0, $tokens[$keys[0]] ?? 0];
            }
            // The original reads a null back as false too.
            return $values ? $values[$keys[0]] ?? false : false;
        }
        if ($values && \func_num_args() > 1) {
            $allFlags += \array_fill_keys($keys, 0);
            $flags = $this->renamed(\array_intersect_key($allFlags, $values), $keys, $key);
            $token = $this->renamed(\array_intersect_key($tokens, $values), $keys, $key);
        }
        return $this->renamed($values, $keys, $key);
    }

    public function set(mixed ...$arguments): bool
    {
        return $this->store(Client::SET, ...$arguments);
    }

    public function add(mixed ...$arguments): bool
    {
        return $this->store(Client::ADD, ...$arguments);
    }

    public function replace(mixed ...$arguments): bool
    {
        return $this->store(Client::REPLACE, ...$arguments);
    }

    public function cas(mixed ...$arguments): bool
    {
        return $this->store(Client::CAS, ...$arguments);
    }

    public function append(mixed ...$arguments): bool
    {
        return $this->store(Client::APPEND, ...$arguments);
    }

    public function prepend(mixed ...$arguments): bool
    {
        return $this->store(Client::PREPEND, ...$arguments);
    }

    public function delete(mixed $key): bool
    {
        $keys = $this->prepared(\is_array($key) ? $key : [$key]);
        return $keys && $this->succeeded($this->run(null, Client::DELETE, $keys)[3]);
    }

    /** @return array<int|false>|int|false */
    public function increment(mixed $key, ?int $amount = 1, ?int $initial = null, ?int $expiry = 0): array|int|false
    {
        return $this->count($key, (int) $amount, $initial, (int) $expiry);
    }

    /** @return array<int|false>|int|false */
    public function decrement(mixed $key, ?int $amount = 1, ?int $initial = null, ?int $expiry = 0): array|int|false
    {
        return $this->count($key, -(int) $amount, $initial, (int) $expiry);
    }

    public function findServer(mixed $key): string|false
    {
        $keys = $this->prepared([$key]);
        $name = $keys ? $this->serverOf($keys[0]) : null;
        return \is_string($name) ? \implode(':', \array_slice($this->server($name), 0, 2)) : false;
    }

    private function store(
        int $verb,
        mixed $key,
        mixed $value = null,
        mixed $flags = 0,
        mixed $expiry = 0,
        mixed $token = 0,
    ): bool {
        if (!\is_array($key) && \func_num_args() < 3) {
            throw new \ArgumentCountError('a single key needs a value');
        }
        $keys = $this->prepared(\is_array($key) ? \array_keys($key) : [$key]);
        if (!$keys) {
            return false;
        }
        $values = \array_intersect_key(\is_array($key) ? \array_values($key) : [$value], $keys);
        [$keys, $values] = [\array_values($keys), \array_values($values)];
        return $this->succeeded($this->write($verb, $keys, $values, (int) $expiry, (int) $token, (int) $flags));
    }

    /** @return array<int|false>|int|false */
    private function count(mixed $key, int $amount, ?int $initial, int $expiry): array|int|false
    {
        $keys = $this->prepared(\is_array($key) ? $key : [$key]);
        if ($keys === null) {
            return false;
        }
        // The original makes a missing counter only in the binary protocol.
        $initial = $this->isBinary ? $initial : null;
        $verb = $amount < 0 ? Client::DECR : Client::INCR;
        [$counters, , , $failures] = $this->run(null, $verb, $keys, [], [], $expiry, \abs($amount), $initial);
        $this->succeeded($failures);
        $counters += \array_fill_keys($keys, false);
        return \is_array($key) ? $this->renamed($counters, $keys, $key) : \current($counters);
    }

    /**
     * The keys as the original stores them, but for the prefix, and at their positions. So they are
     * the same under any ring. Null if there are no servers.
     *
     * @param array<mixed> $keys
     * @return ?array<int, string>
     */
    private function prepared(array $keys): ?array
    {
        if (!$this->hasServers()) {
            return null;
        }
        $room = 250 - \strlen($this->prefix);
        $keys = \preg_replace('/[\0- ]/', '_', \array_values($keys));
        foreach ($keys as $at => $key) {
            if ($key === '') {
                unset($keys[$at]);
                Client::warn('Invalid key');
            } elseif (\strlen($key) > $room) {
                $keys[$at] = \substr($key, 0, $room);
            }
        }
        return $keys;
    }

    /**
     * The original gives a key back as it is stored, but in the binary protocol as it was given.
     *
     * @param array<mixed> $byKey
     * @param array<int, string> $prepared
     * @param array<mixed> $given
     * @return array<mixed>
     */
    private function renamed(array $byKey, array $prepared, array $given): array
    {
        if ($this->prefix === '' && !$this->isBinary) {
            return $byKey;
        }
        [$renamed, $given] = [[], \array_values($given)];
        foreach ($prepared as $at => $key) {
            if (\array_key_exists($key, $byKey)) {
                $renamed[$this->isBinary ? (string) $given[$at] : $this->prefix . $key] = $byKey[$key];
            }
        }
        return $renamed;
    }

    /** @param array<Failure> $failures */
    private function succeeded(array $failures): bool
    {
        foreach ($failures as $failure) {
            if ($failure->result === Client::RESULT_REFUSED || $failure->result === Client::RESULT_INVALID) {
                Client::warn($failure->message, \E_NOTICE);
            }
        }
        return !$failures;
    }
}
