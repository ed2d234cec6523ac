<?php

declare(strict_types=1);

namespace Anyring\Internal;

use Anyring\Memcached as M;

/** The methods of Anyring\Memcached that take keys. Each is its `ByKey` twin with no server key. */
final class MemcachedCalls extends MemcachedServers
{
    /** @var list<array<string, mixed>> What getDelayed read and fetch has yet to give, last first. */
    private array $delayed = [];
    private bool $isDelayedPartial = false;

    public function get(?string $key, ?callable $onMiss = null, ?int $flags = 0): mixed
    {
        return $this->getByKey(null, $key, $onMiss, $flags);
    }

    public function getByKey(?string $server, ?string $key, ?callable $onMiss = null, ?int $flags = 0): mixed
    {
        if (!$this->checkKey($key)) {
            return false;
        }
        $isExtended = (bool) ($flags & M::GET_EXTENDED);
        $values = $this->read($server, [$key], $isExtended);
        if ($values) {
            return $values[$key];
        }
        return $onMiss && $this->code === M::RES_NOTFOUND ? $this->fill($key, $onMiss, $isExtended) : false;
    }

    public function getMulti(array $keys, ?int $flags = 0): array|false
    {
        return $this->getMultiByKey(null, $keys, $flags);
    }

    public function getMultiByKey(?string $server, array $keys, ?int $flags = 0): array|false
    {
        if (!$keys) {
            $this->code = M::RES_NOTFOUND;
            return [];
        }
        $values = $this->read($server, $keys, (bool) ($flags & M::GET_EXTENDED));
        $isOrdered = $values !== false && $flags & M::GET_PRESERVE_ORDER;
        return $isOrdered ? \array_replace(\array_fill_keys($keys, null), $values) : $values;
    }

    public function getDelayed(array $keys, ?bool $withTokens = false, ?callable $onValue = null): bool
    {
        return $this->getDelayedByKey(null, $keys, $withTokens, $onValue);
    }

    public function getDelayedByKey(
        ?string $server,
        array $keys,
        ?bool $withTokens = false,
        ?callable $onValue = null,
    ): bool {
        $withTokens = $withTokens || $this->pool->options->get(M::OPT_BINARY_PROTOCOL);
        $values = $keys ? $this->read($server, $keys, $withTokens) : $this->fail(M::RES_BAD_KEY_PROVIDED);
        $results = [];
        foreach ($values ?: [] as $key => $value) {
            $results[] = ['key' => (string) $key] + ($withTokens ? $value : ['value' => $value]);
        }
        $this->delayed = $onValue ? [] : \array_reverse($results);
        $this->isDelayedPartial = !$onValue && $this->code === M::RES_SOME_ERRORS;
        if (!$onValue && $values !== false) {
            $this->code = M::RES_SUCCESS;
        }
        $isWhole = $this->code === M::RES_SUCCESS;
        foreach ($onValue ? $results : [] as $result) {
            $onValue(Client::caller(), $result);
        }
        return $isWhole;
    }

    public function fetch(): array|false
    {
        $this->code = M::RES_SUCCESS;
        return \array_pop($this->delayed) ?? $this->fetchAll();
    }

    public function fetchAll(): array|false
    {
        $results = \array_reverse($this->delayed);
        $this->code = $this->isDelayedPartial ? M::RES_SOME_ERRORS : ($results ? M::RES_SUCCESS : M::RES_NOTFOUND);
        [$this->delayed, $this->isDelayedPartial] = [[], false];
        return $this->code === M::RES_SUCCESS ? $results : false;
    }

    public function set(?string $key, mixed $value, ?int $expiry = 0): bool
    {
        return $this->setByKey(null, $key, $value, $expiry);
    }

    public function setByKey(?string $server, ?string $key, mixed $value, ?int $expiry = 0): bool
    {
        return $this->checkKey($key) && $this->write($server, Client::SET, [$key], [$value], $expiry);
    }

    public function add(?string $key, mixed $value, ?int $expiry = 0): bool
    {
        return $this->addByKey(null, $key, $value, $expiry);
    }

    public function addByKey(?string $server, ?string $key, mixed $value, ?int $expiry = 0): bool
    {
        return $this->checkKey($key) && $this->write($server, Client::ADD, [$key], [$value], $expiry);
    }

    public function replace(?string $key, mixed $value, ?int $expiry = 0): bool
    {
        return $this->replaceByKey(null, $key, $value, $expiry);
    }

    public function replaceByKey(?string $server, ?string $key, mixed $value, ?int $expiry = 0): bool
    {
        return $this->checkKey($key) && $this->write($server, Client::REPLACE, [$key], [$value], $expiry);
    }

    public function setMulti(array $items, ?int $expiry = 0): bool
    {
        return $this->setMultiByKey(null, $items, $expiry);
    }

    public function setMultiByKey(?string $server, array $items, ?int $expiry = 0): bool
    {
        return $this->write($server, Client::SET, \array_keys($items), \array_values($items), $expiry);
    }

    public function cas(mixed $token, ?string $key, mixed $value, ?int $expiry = 0): bool
    {
        return $this->casByKey($token, null, $key, $value, $expiry);
    }

    public function casByKey(mixed $token, ?string $server, ?string $key, mixed $value, ?int $expiry = 0): bool
    {
        return $this->checkKey($key) && $this->write($server, Client::CAS, [$key], [$value], $expiry, (int) $token);
    }

    public function append(?string $key, ?string $value): ?bool
    {
        return $this->appendByKey(null, $key, $value);
    }

    public function appendByKey(?string $server, ?string $key, ?string $value): ?bool
    {
        return $this->extend($server, Client::APPEND, $key, (string) $value);
    }

    public function prepend(?string $key, ?string $value): ?bool
    {
        return $this->prependByKey(null, $key, $value);
    }

    public function prependByKey(?string $server, ?string $key, ?string $value): ?bool
    {
        return $this->extend($server, Client::PREPEND, $key, (string) $value);
    }

    public function touch(?string $key, ?int $expiry = 0): bool
    {
        return $this->touchByKey(null, $key, $expiry);
    }

    public function touchByKey(?string $server, ?string $key, ?int $expiry = 0): bool
    {
        return $this->checkKey($key)
            && $this->settle($this->pool->run($server, Client::TOUCH, [$key], expiry: (int) $expiry)[3]);
    }

    public function delete(?string $key, ?int $time = 0): bool
    {
        return $this->deleteByKey(null, $key, $time);
    }

    public function deleteByKey(?string $server, ?string $key, ?int $time = 0): bool
    {
        return $this->checkKey($key) && $this->deleteMultiByKey($server, [$key], $time)[$key] === true;
    }

    public function deleteMulti(array $keys, ?int $time = 0): array
    {
        return $this->deleteMultiByKey(null, $keys, $time);
    }

    public function deleteMultiByKey(?string $server, array $keys, ?int $time = 0): array
    {
        $keys = \array_values(\array_diff($keys, ['']));
        $noReply = $this->skipsReplies() || ($this->pool->options->given[M::OPT_BUFFER_WRITES] ?? false);
        [, , , $failures] = $time
            ? (new Failure(Client::RESULT_INVALID, 'memcached cannot delay a delete'))->forAll($keys)
            : $this->pool->run($server, Client::DELETE, $keys, noReply: $noReply);
        $results = \array_replace(\array_fill_keys($keys, true), \array_map(self::codeOf(...), $failures));
        $last = $keys ? $failures[(string) \end($keys)] ?? null : null;
        $this->settleWrite($last ? [$last] : [], Client::DELETE);
        return $results;
    }

    public function increment(?string $key, ?int $offset = 1, ?int $initial = null, ?int $expiry = 0): int|false
    {
        return $this->incrementByKey(null, $key, $offset, $initial, $expiry);
    }

    public function incrementByKey(
        ?string $server,
        ?string $key,
        ?int $offset = 1,
        ?int $initial = null,
        ?int $expiry = 0,
    ): int|false {
        return $this->count($server, Client::INCR, $key, (int) $offset, $initial, (int) $expiry);
    }

    public function decrement(?string $key, ?int $offset = 1, ?int $initial = null, ?int $expiry = 0): int|false
    {
        return $this->decrementByKey(null, $key, $offset, $initial, $expiry);
    }

    public function decrementByKey(
        ?string $server,
        ?string $key,
        ?int $offset = 1,
        ?int $initial = null,
        ?int $expiry = 0,
    ): int|false {
        return $this->count($server, Client::DECR, $key, (int) $offset, $initial, (int) $expiry);
    }

    public function checkKey(?string $key): bool
    {
        $isBinary = $this->pool->options->given[M::OPT_BINARY_PROTOCOL] ?? false;
        $isValid = \preg_match($isBinary ? '/^[^\n]{1,250}$/D' : '/^[!-~]{1,250}$/D', (string) $key) === 1;
        $this->code = $isValid ? M::RES_SUCCESS : M::RES_BAD_KEY_PROVIDED;
        return $isValid;
    }

    /**
     * The values that were found, or false if no key could be asked for.
     *
     * @param array<mixed> $keys
     * @return array<mixed>|false
     */
    private function read(?string $server, array $keys, bool $isExtended): array|false
    {
        [$values, $flags, $tokens, $failures] = $this->pool->read($keys, $isExtended, $server);
        foreach ($isExtended ? $values : [] as $key => $value) {
            $values[$key] = ['value' => $value, 'cas' => $tokens[$key], 'flags' => ($flags[$key] ?? 0) >> 16];
        }
        $this->settle($failures);
        if ($failures) {
            $results = \array_column($failures, 'result');
            $isUnreadable = \in_array(Failure::BAD_VALUE, $results, true);
            if (!$isUnreadable && \count($failures) === \count(\array_unique($keys))) {
                return false;
            }
            // Beside other keys, a bad one is only a miss, and so is one whose server is away.
            if (\array_diff($results, [Client::RESULT_BAD_KEY, Client::RESULT_FAILED])) {
                $this->code = M::RES_SOME_ERRORS;
                return $values;
            }
        }
        $this->code = $values ? M::RES_SUCCESS : M::RES_NOTFOUND;
        return $values;
    }

    /** Asks the callback for a missing value, and stores that. */
    private function fill(string $key, callable $onMiss, bool $isExtended): mixed
    {
        [$value, $expiry] = [null, null];
        if (!$onMiss(Client::caller(), $key, $value, $expiry)) {
            return $this->fail(M::RES_NOTFOUND);
        }
        if ($isExtended && !(\is_array($value) && \array_key_exists('value', $value))) {
            return $this->fail(M::RES_NOTFOUND);
        }
        $stored = $isExtended ? $value['value'] : $value;
        return $this->write(null, Client::SET, [$key], [$stored], (int) $expiry) ? $value : false;
    }

    /**
     * @param list<int|string> $keys
     * @param list<mixed> $values
     */
    private function write(?string $server, int $verb, array $keys, array $values, ?int $expiry, int $token = 0): bool
    {
        // It stays if a serializer throws.
        $this->code = M::RES_PAYLOAD_FAILURE;
        $failures = $this->pool->write($verb, $keys, $values, (int) $expiry, $token, 0, $server, $this->skipsReplies());
        return $this->settleWrite($failures, $verb);
    }

    /** @param array<Failure> $failures */
    private function settleWrite(array $failures, int $verb): bool
    {
        $given = $this->pool->options->given;
        if ($this->settle($failures)) {
            $mayWait = $verb === Client::SET || $verb === Client::DELETE;
            $this->code = $mayWait && ($given[M::OPT_BUFFER_WRITES] ?? false) ? M::RES_BUFFERED : M::RES_SUCCESS;
            return true;
        }
        if ($this->code === M::RES_NOTSTORED && ($given[M::OPT_BINARY_PROTOCOL] ?? false)) {
            $this->code = [Client::ADD => M::RES_DATA_EXISTS, Client::REPLACE => M::RES_NOTFOUND][$verb] ?? $this->code;
        }
        return false;
    }

    private function extend(?string $server, int $verb, ?string $key, string $value): ?bool
    {
        if (!$this->checkKey($key)) {
            return false;
        }
        if ($this->pool->options->get(M::OPT_COMPRESSION)) {
            Client::warn('cannot append/prepend with compression turned on');
            return null;
        }
        return $this->write($server, $verb, [$key], [$value], 0);
    }

    private function count(?string $server, int $verb, ?string $key, int $offset, ?int $initial, int $expiry): int|false
    {
        if (!$this->checkKey($key)) {
            return false;
        }
        if ($offset < 0) {
            Client::warn('offset cannot be a negative value');
            return false;
        }
        if ($initial !== null && !$this->pool->options->get(M::OPT_BINARY_PROTOCOL)) {
            Client::warn('Initial value is only supported with binary protocol');
            return false;
        }
        // libmemcached takes this expiry to mean that a missing counter stays missing.
        [$initial, $expiry] = ($expiry & 0xFFFFFFFF) === 0xFFFFFFFF ? [null, 0] : [$initial, $expiry];
        [$counters, , , $failures] = $this->pool->run($server, $verb, [$key], [], [], $expiry, $offset, $initial);
        return $this->settle($failures) ? $counters[$key] : false;
    }

    private function skipsReplies(): bool
    {
        return (bool) ($this->pool->options->given[M::OPT_NOREPLY] ?? false);
    }
}
