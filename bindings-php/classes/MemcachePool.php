<?php

declare(strict_types=1);

namespace Anyring\Internal;

use Anyring\Ring;

/**
 * The methods of Anyring\Memcache that deal with its servers. An argument may be null wherever PHP
 * lets a built-in method take that for a number or a string.
 */
abstract class MemcachePool extends Pool
{
    protected const SERIALIZED = MemcacheValues::SERIALIZED;
    private const STATISTICS = ['', 'reset', 'malloc', 'slabs', 'cachedump', 'items', 'sizes'];

    protected string $prefix = '';
    protected bool $isBinary = false;
    private bool $hadServers = false;
    private ?int $threshold = null;
    private float $leastSaving = 0.2;
    /** @var array<string, array{timeout: ?float, retry: ?int, isUp: bool}> By the servers' names. */
    private array $parameters = [];
    /** @var array{string, string} */
    private array $login = ['', ''];
    /** @var ?callable */
    private mixed $onFailure = null;

    public function addServer(
        ?string $host,
        ?int $port = null,
        ?bool $isPersistent = true,
        ?int $weight = 1,
        ?float $timeout = null,
        ?int $retryInterval = null,
        ?bool $isUp = true,
        mixed $onFailure = null,
    ): bool {
        $port ??= self::defaultPort();
        $objection = match (true) {
            $onFailure !== null && !\is_callable($onFailure) => 'Invalid failure callback',
            $weight < 1 => 'weight must be a positive integer',
            $port < 0 || $port > 65535 => 'invalid tcp port number',
            default => null,
        };
        if ($objection !== null) {
            return self::refuse($objection);
        }
        if (!$this->takesServers()) {
            return false;
        }
        $this->readSettings();
        $name = $port === 0 && \str_starts_with((string) $host, 'unix:') ? $host : "$host:$port";
        $this->servers[] = ['host' => (string) $host, 'port' => $port, 'name' => $name, 'weight' => $weight];
        return $this->configure($name, $timeout, $retryInterval, $isUp, $onFailure);
    }

    public function connect(?string $host, ?int $port = null, ?float $timeout = null): bool
    {
        if (!$this->addServer($host, $port, false, 1, $timeout)) {
            return false;
        }
        ['port' => $port, 'name' => $name] = \end($this->servers);
        [$versions, $failures] = $this->askAll(Client::VERSION);
        $failure = $failures[$name] ?? $failures[''] ?? null;
        // A proxy may not know the command, but then it has been reached.
        return isset($versions[$name]) || $failure?->result === Client::RESULT_REFUSED
            || self::refuse("Can't connect to $host:$port, {$failure?->message} ({$failure?->errno})");
    }

    public function pconnect(?string $host, ?int $port = null, ?float $timeout = null): bool
    {
        return $this->connect($host, $port, $timeout);
    }

    public function setRing(Ring $ring, ?Ring $previous = null): bool
    {
        $this->readSettings();
        return parent::setRing($ring, $previous);
    }

    public function setServerParams(
        ?string $host,
        ?int $port = null,
        ?float $timeout = null,
        ?int $retryInterval = null,
        ?bool $isUp = true,
        mixed $onFailure = null,
    ): bool {
        if ($onFailure !== null && !\is_callable($onFailure)) {
            return self::refuse('Invalid failure callback');
        }
        if ($this->ring && !$isUp) {
            return self::refuse('the servers were set by setRing(): give it a ring from withDown()');
        }
        $name = $this->nameOf($host, $port);
        return $name !== null && $this->configure($name, $timeout, $retryInterval, $isUp, $onFailure);
    }

    public function getServerStatus(?string $host, ?int $port = null): int|false
    {
        $name = $this->nameOf($host, $port);
        return $name === null ? false : (int) ($this->health()[$name]['up'] ?? false);
    }

    public function setFailureCallback(mixed $onFailure): bool
    {
        if ($onFailure !== null && !\is_callable($onFailure)) {
            return self::refuse('Invalid failure callback');
        }
        $this->onFailure = $onFailure;
        return true;
    }

    public function setCompressThreshold(?int $threshold, ?float $leastSaving = 0.2): bool
    {
        if ($threshold < 0) {
            return self::refuse('threshold must be a positive integer');
        }
        $this->threshold = (int) $threshold;
        if ($leastSaving < 0 || $leastSaving > 1) {
            return self::refuse('min_savings must be a float in the 0..1 range');
        }
        $this->leastSaving = (float) $leastSaving;
        return true;
    }

    public function setSaslAuthData(?string $username, #[\SensitiveParameter] ?string $password): bool
    {
        if ((string) $username === '' || (string) $password === '') {
            return false;
        }
        $this->login = [$username, $password];
        $this->changed();
        return true;
    }

    /** As in the original, the object forgets its servers. The worker keeps its connections. */
    public function close(): bool
    {
        $hadServers = $this->hasServers() || $this->hadServers;
        [$this->servers, $this->parameters, $this->ring, $this->previous] = [[], [], null, null];
        $this->changed();
        return $hadServers;
    }

    public function flush(?int $delay = 0): bool
    {
        return $this->hasServers() && !$this->askAll(Client::FLUSH_ALL, '', (int) $delay)[1];
    }

    public function getVersion(): string|false
    {
        return $this->hasServers() ? \current($this->askAll(Client::VERSION)[0]) : false;
    }

    /** @return array<mixed>|bool */
    public function getStats(?string $type = '', ?int $slab = 0, ?int $limit = 100): array|bool
    {
        return \current(\array_filter($this->getExtendedStats($type, $slab, $limit) ?: []));
    }

    /** @return array<string, array<mixed>|bool>|false */
    public function getExtendedStats(?string $type = '', ?int $slab = 0, ?int $limit = 100): array|false
    {
        if (!$this->hasServers()) {
            return false;
        }
        if (!\in_array((string) $type, self::STATISTICS, true)) {
            return self::refuse('Invalid stats type');
        }
        [$replies] = $this->askAll(Client::STATS, $slab ? "$type $slab $limit" : (string) $type);
        $all = [];
        foreach ($this->servers() as ['host' => $host, 'port' => $port, 'name' => $name]) {
            $all["$host:$port"] = match (true) {
                !isset($replies[$name]) => false,
                $type === 'reset' => true,
                default => self::tree($replies[$name], $type === 'cachedump') ?: false,
            };
        }
        return $all;
    }

    /** The original's connection does not survive this either. */
    public function __serialize(): array
    {
        return [];
    }

    protected function hasServers(): bool
    {
        if (!$this->hadServers) {
            Client::warn('No servers added to memcache connection');
        }
        return $this->servers || $this->ring;
    }

    protected static function refuse(string $why): false
    {
        Client::warn($why);
        return false;
    }

    protected function listedRing(): Ring
    {
        $ring = Client::ring('Memcache', $this->nodes(), [
            'hash_strategy' => setting('memcache.hash_strategy', 'consistent'),
            'hash_function' => setting('memcache.hash_function', 'crc32'),
            'allow_failover' => self::allowsFailover(),
            'max_failover_attempts' => (int) setting('memcache.max_failover_attempts', '20'),
        ]);
        $down = \array_filter($this->parameters, fn (array $server): bool => !$server['isUp']);
        return $down ? $ring->withDown(\array_keys($down)) : $ring;
    }

    /** A client has one timeout and one least time down, so the longest of each counts. */
    protected function open(Ring $ring, ?Ring $previous): Client
    {
        if ((int) setting('memcache.redundancy', '1') > 1) {
            throw new \ValueError('memcache.redundancy cannot be honoured: the client keeps one copy of a key');
        }
        $timeout = $retry = 0.0;
        foreach (\array_filter($this->parameters, fn (array $server): bool => $server['isUp']) as $server) {
            $timeout = \max($timeout, (float) $server['timeout']);
            $retry = \max($retry, (float) $server['retry']);
        }
        $failover = self::allowsFailover() ? null : false;
        $waits = [$timeout, 0.0, $retry, 0];
        return Client::open($ring, $previous, $this->isBinary, $failover, $this->prefix, ...$waits, ...$this->login);
    }

    protected function plainBelow(int $flags): int
    {
        return $flags ? 0 : ($this->threshold ?: \PHP_INT_MAX);
    }

    protected function encode(mixed $value, int $flags): ?array
    {
        return MemcacheValues::encode($value, $flags, (int) $this->threshold, $this->leastSaving);
    }

    protected function decode(mixed &$data, int $flags): bool
    {
        return MemcacheValues::decode($data, $flags);
    }

    protected function reportLoss(string $name, string $cause, int $errno): void
    {
        ['host' => $host, 'port' => $port] = $this->server($name);
        if ($this->onFailure) {
            ($this->onFailure)($host, $port, 0, $cause, $errno);
        } else {
            Client::warn("Server $host (tcp $port, udp 0) failed with: $cause ($errno)", \E_NOTICE);
        }
    }

    private function configure(string $name, ?float $timeout, ?int $retry, ?bool $isUp, ?callable $onFailure): bool
    {
        $this->parameters[$name] = ['timeout' => $timeout, 'retry' => $retry, 'isUp' => (bool) $isUp];
        $this->onFailure = $onFailure ?? $this->onFailure;
        $this->changed();
        return true;
    }

    private function nameOf(?string $host, ?int $port): ?string
    {
        foreach ($this->servers() as $server) {
            if ($server['host'] === $host && $server['port'] === ($port ?? self::defaultPort())) {
                return $server['name'];
            }
        }
        $this->hasServers() && self::refuse('Server not found in pool');
        return null;
    }

    /** The original reads php.ini when it is given its servers. */
    private function readSettings(): void
    {
        $this->hadServers = true;
        $this->threshold ??= (int) setting('memcache.compress_threshold', '20000');
        $this->isBinary = \strtolower(setting('memcache.protocol', 'ascii')) === 'binary';
        $this->prefix = setting('memcache.prefix_static_key', '') . hostPrefix('memcache.prefix_host_key');
    }

    private static function allowsFailover(): bool
    {
        return (int) setting('memcache.allow_failover', '1') !== 0;
    }

    private static function defaultPort(): int
    {
        return (int) setting('memcache.default_port', '11211');
    }

    /** @return array<mixed> Statistics such as `items:1:age`, nested at each colon. */
    private static function tree(string $lines, bool $areItems): array
    {
        $tree = [];
        foreach (self::statistics($lines) as [$name, $value]) {
            $place = &$tree;
            foreach ($areItems ? [$name] : \explode(':', $name) as $step) {
                $place = &$place[$step];
            }
            $place = $areItems ? \preg_split('/\D+/', $value, -1, \PREG_SPLIT_NO_EMPTY) : $value;
            unset($place);
        }
        return $tree;
    }
}

/** The part of the site's name that the setting, and the two named after it, put before each key. */
function hostPrefix(string $setting): string
{
    $isOn = fn (string $name, string $default): bool => \filter_var(setting($name, $default), \FILTER_VALIDATE_BOOL);
    $host = $isOn($setting, '0') ? (string) ($_SERVER['SERVER_NAME'] ?? '') : '';
    if ($host !== '' && $isOn("{$setting}_remove_www", '1')) {
        $host = \preg_replace('/^www\./i', '', $host);
    }
    if ($host !== '' && $isOn("{$setting}_remove_subdomain", '0')) {
        $host = \implode('.', \array_slice(\explode('.', $host), -2));
    }
    return $host;
}
