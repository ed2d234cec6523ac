<?php

declare(strict_types=1);

namespace Anyring\Internal;

use Anyring\Ring;

/**
 * The servers of one object, and the calls that both classes make on them.
 *
 * A call returns four arrays, by key: the values, their flags unless those are 0, their tokens, and
 * a Failure for each key that was not served. A read that misses is in none of them.
 */
abstract class Pool
{
    /** The flags of a value that serialize() made, and that is not compressed. */
    protected const SERIALIZED = null;

    /** @var list<array{host: string, port: int, name: string, weight: int}> */
    protected array $servers = [];
    /** Set by setRing, and then used in place of the list. */
    protected ?Ring $ring = null;
    protected ?Ring $previous = null;
    private ?Client $client = null;

    /** The ring that the list and the options make. */
    abstract protected function listedRing(): Ring;

    abstract protected function open(Ring $ring, ?Ring $previous): Client;

    /** The strings that are shorter than this are stored as they are, with no flags. */
    abstract protected function plainBelow(int $flags): int;

    /** @return array{string, int}|null The bytes and their flags. */
    abstract protected function encode(mixed $value, int $flags): ?array;

    /** Replaces the bytes with their value, if it can. */
    abstract protected function decode(mixed &$data, int $flags): bool;

    /** Tells the user that a server has gone. */
    abstract protected function reportLoss(string $name, string $cause, int $errno): void;

    public function setRing(Ring $ring, ?Ring $previous = null): bool
    {
        if ($this->ring != $ring || $this->previous != $previous) {
            // The worker's client can follow a change of rings only if no object is using it.
            $this->client = null;
            $client = $this->open($ring, $previous);
            [$this->servers, $this->ring, $this->previous] = [[], $ring, $previous];
            $this->changed();
            $this->client = $client;
        }
        return true;
    }

    /** @return array<string, array{up: bool, failures: int, hints: int}> */
    public function health(): array
    {
        $client = $this->client();
        return $client instanceof Client ? $client->health() : [];
    }

    /** @return array<string, array<string, mixed>> */
    public function metrics(): array
    {
        $client = $this->client();
        $servers = [];
        foreach ($client instanceof Client ? \json_decode($client->metrics(), true) : [] as $server) {
            $servers[$server['name']] = \array_diff_key($server, ['name' => true]);
        }
        return $servers;
    }

    /** @return list<array{key: string, server: string, share: float}> */
    public function hotKeys(int $count = 10): array
    {
        if ($count < 0) {
            throw new \ValueError("the count cannot be $count: it takes a number of keys from 0 up");
        }
        $client = $this->client();
        return $client instanceof Client ? \json_decode($client->hotKeys($count), true) : [];
    }

    /** @param array<string, int|string> $labels */
    public function prometheus(array $labels = []): string
    {
        $client = $this->client();
        return $client instanceof Client ? $client->prometheus(\array_map(\strval(...), $labels)) : '';
    }

    /** The name of the server that the key goes to now. */
    public function serverOf(string $key): string|Failure
    {
        $client = $this->client();
        if ($client instanceof Failure) {
            return $client;
        }
        return $client->locate($key)[0] ?: new Failure(Client::RESULT_FAILED, wasDown: true);
    }

    /** @return list<array{host: string, port: int, name: string, weight: int}> */
    public function servers(): array
    {
        return $this->ring ? \array_map(self::named(...), $this->ring->names()) : $this->servers;
    }

    /** @return array{host: string, port: int, name: string, weight: int} */
    public function server(string $name): array
    {
        return \array_column($this->servers, null, 'name')[$name] ?? self::named($name);
    }

    public function disconnect(): void
    {
        $this->client?->close();
    }

    /**
     * @param array<mixed> $keys
     * @return array{array<mixed>, array<int>, array<int>, array<Failure>}
     */
    public function read(array $keys, bool $withTokens, ?string $serverKey = null): array
    {
        $verb = $withTokens ? Client::GETS : Client::GET;
        [$values, $flags, $tokens, $failures] = $this->run($serverKey, $verb, $keys);
        foreach ($flags as $key => $itsFlags) {
            // A short cut for the commonest kind.
            if ($itsFlags === static::SERIALIZED && ($value = \unserialize($values[$key])) !== false) {
                $values[$key] = $value;
                continue;
            }
            $value = $values[$key];
            if ($this->decode($value, $itsFlags)) {
                $values[$key] = $value;
            } else {
                unset($values[$key]);
                $failures[$key] = new Failure(Failure::BAD_VALUE);
            }
        }
        return [$values, $flags, $tokens, $failures];
    }

    /**
     * @param list<int|string> $keys
     * @param list<mixed> $values
     * @return array<Failure>
     */
    public function write(
        int $verb,
        array $keys,
        array $values,
        int $expiry,
        int $token = 0,
        int $flags = 0,
        ?string $serverKey = null,
        bool $noReply = false,
    ): array {
        $plainBelow = $this->plainBelow($flags);
        $data = $dataFlags = $failures = [];
        foreach ($values as $at => $value) {
            if (\is_string($value) && \strlen($value) < $plainBelow) {
                $data[] = $value;
            } elseif ($encoded = $this->encode($value, $flags)) {
                $dataFlags[\count($data)] = $encoded[1];
                $data[] = $encoded[0];
            } else {
                $failures[$keys[$at]] = new Failure(Failure::BAD_VALUE);
                unset($keys[$at]);
            }
        }
        $replies = $this->run($serverKey, $verb, $keys, $data, $dataFlags, $expiry, $token, null, $noReply);
        return $failures + $replies[3];
    }

    /**
     * Runs a command on every server. The replies are by the servers' names.
     *
     * @return array{array<string>, array<Failure>}
     */
    public function askAll(int $verb, string $argument = '', int $delay = 0): array
    {
        [$replies, , , $failures] = $this->run(null, $verb, [''], [$argument], [], $delay);
        return [$replies, $failures];
    }

    /**
     * Each line of a server's statistics, as a name and a value.
     *
     * @return list<array{string, string}>
     */
    public static function statistics(string $lines): array
    {
        \preg_match_all('/^(\S+) ?(.*?)\r?$/m', $lines, $found);
        return \array_map(null, $found[1], $found[2]);
    }

    /**
     * Client::run on the pool, or on the one server that a server key chooses.
     *
     * @param array<mixed> $keys
     * @param list<string> $data
     * @param array<int, int> $flags
     * @return array{array<mixed>, array<int>, array<int>, array<Failure>}
     */
    public function run(
        ?string $serverKey,
        int $verb,
        array $keys,
        array $data = [],
        array $flags = [],
        int $expiry = 0,
        int $number = 0,
        ?int $initial = null,
        bool $noReply = false,
    ): array {
        $client = $this->client ?? $this->client();
        if ($serverKey !== null && $serverKey !== '' && $keys !== [$serverKey] && $client instanceof Client) {
            $client = $this->clientOfHome(...\array_slice($client->locate($serverKey), 1));
        }
        if ($client instanceof Failure) {
            return $client->forAll($keys);
        }
        $replies = $client->run($verb, $keys, $data, $flags, $expiry, $number, $initial, $noReply);
        $hasLostServer = false;
        while ($change = $client->nextChange()) {
            $change = \json_decode($change, true);
            $hasLostServer = $hasLostServer || !$change['up'];
            $this->report($change);
        }
        foreach ($replies[3] as $key => [$result, $message, $reason, $cause, $errno]) {
            $wasDown = !$hasLostServer && ($reason === Client::REASON_DOWN || $reason === Client::REASON_ALL_DOWN);
            $replies[3][$key] = new Failure($result, $message, $wasDown, $cause, $errno);
        }
        return $replies;
    }

    /** Keeps the password out of a dump. */
    public function __debugInfo(): array
    {
        return ['servers' => \array_column($this->servers(), 'name')];
    }

    /** Call it after any change of the servers or the options. */
    protected function changed(): void
    {
        $this->client = null;
    }

    /** Warns if a ring has taken the place of the list. */
    protected function takesServers(): bool
    {
        if ($this->ring) {
            Client::warn('the servers were set by setRing(): give it another ring');
        }
        return !$this->ring;
    }

    /** @return list<array{name: string, weight: int}> */
    protected function nodes(): array
    {
        $nodes = [];
        foreach ($this->servers as ['name' => $name, 'weight' => $weight]) {
            $nodes[] = ['name' => $name, 'weight' => $weight];
        }
        return $nodes;
    }

    private function client(): Client|Failure
    {
        if (!$this->ring && !$this->servers) {
            return new Failure(Failure::NO_SERVERS, 'no server has been added');
        }
        try {
            return $this->client ??= $this->open($this->ring ?? $this->listedRing(), $this->previous);
        } catch (\ValueError $error) {
            Client::warn($error->getMessage());
            return new Failure(Failure::UNSUPPORTED, $error->getMessage());
        }
    }

    /** The library moves and fails over a key by its own hash, so these keys can do neither. */
    private function clientOfHome(string $home, string $previous): Client|Failure
    {
        if ($previous !== '' && $previous !== $home) {
            $message = 'the server key has another server under the previous ring, and its keys cannot be moved';
            Client::warn($message);
            return new Failure(Failure::UNSUPPORTED, $message);
        }
        if ($home === '') {
            return new Failure(Client::RESULT_FAILED, wasDown: true);
        }
        $prefix = \array_intersect_key($this->ring?->options() ?? [], ['prefix' => true]);
        return $this->open(Client::ring('Memcached', [$home], $prefix), null);
    }

    /** @param array{name: string, up: bool, line: string, text: string, code: int} $change */
    private function report(array $change): void
    {
        if (\filter_var(\ini_get('log_errors'), \FILTER_VALIDATE_BOOL)) {
            \error_log("anyring: {$change['line']}");
        }
        if (!$change['up']) {
            $this->reportLoss($change['name'], $change['text'], $change['code']);
        }
    }

    /** @return array{host: string, port: int, name: string, weight: int} */
    private static function named(string $name): array
    {
        \preg_match('/^\[?(.*?)\]?(?::(\d+))?$/sD', $name, $parts);
        $port = (int) ($parts[2] ?? (\str_contains($name, '/') ? 0 : 11211));
        return ['host' => $parts[1], 'port' => $port, 'name' => $name, 'weight' => 1];
    }
}

/** An entry of php.ini. It has no default of its own if the original extension is not loaded. */
function setting(string $name, string $default): string
{
    $value = (string) \ini_get($name);
    return $value === '' && !\extension_loaded(\strstr($name, '.', true)) ? $default : $value;
}

/** The same bytes as zlib's compress() gives, which gzcompress() does not always. */
function deflate(string $data): string
{
    return \deflate_add(\deflate_init(\ZLIB_ENCODING_DEFLATE), $data, \ZLIB_FINISH);
}

/** The number that C's strtol() reads. */
function leadingInteger(string $text): int
{
    return (int) \substr($text, 0, \strspn($text, ' +-0123456789'));
}
