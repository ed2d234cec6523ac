<?php
// A PHP site with sessions and cached values. site.py runs one expression at a time in it.

enum Suit: string
{
    case Hearts = 'h';
    case Spades = 's';
}

class Account
{
    public function __construct(private mixed $id, protected mixed $role) {}
}

class User extends Account
{
    public function __construct(private mixed $id, mixed $role, public mixed $name)
    {
        parent::__construct([$id], $role);
    }
}

class Pair
{
    public function __construct(private array $items) {}

    public function __serialize(): array
    {
        return $this->items;
    }

    public function __unserialize(array $items): void
    {
        $this->items = $items;
    }
}

/** Seeded values, of every kind that PHP can itself read back from the serializer. */
class RandomValues
{
    private array $objects = [];

    public function __construct(private string $serializer) {}

    public function record(int $seed): array
    {
        mt_srand($seed);
        $this->objects = [];
        $record = ['before' => $this->value(3), 'count' => 0, 'price' => 10.0, 'after' => $this->value(3)];
        // Some are long enough to be compressed.
        $record['padding'] = str_repeat($this->text(), $seed % 5 ? 1 : 4000);
        if ($this->isWhole() && $seed % 3 == 0) {
            $record['alias'] = &$record['before'];
        }
        return $record;
    }

    private function isWhole(): bool
    {
        return !str_starts_with($this->serializer, 'json') && $this->serializer != 'msgpack';
    }

    private function pick(mixed ...$choices): mixed
    {
        return $choices[mt_rand(0, count($choices) - 1)];
    }

    private function text(): string
    {
        $binary = str_starts_with($this->serializer, 'json') ? '/' : "\xff\0" . chr(mt_rand(0, 255));
        $words = ['', '7', '-0', '07', '1.5', 'Zoë', '日本😀', '";}|', "\r\nEND\r\n", '__proto__', $binary];
        return $this->pick(...$words) . $this->pick('', '', base_convert(mt_rand(), 10, 36));
    }

    private function scalar(): mixed
    {
        $odd = str_starts_with($this->serializer, 'json') ? 0.25 : $this->pick(INF, -INF, NAN, -0.0);
        return $this->pick(
            null,
            mt_rand(0, 1) == 1,
            mt_rand(-300, 300),
            $this->pick(PHP_INT_MAX, -PHP_INT_MAX, 2 ** 53, (mt_rand() << 32) >> mt_rand(0, 40)),
            (float) mt_rand(-9, 9),
            (mt_rand() / mt_getrandmax() - 0.5) * 10 ** mt_rand(-40, 40),
            $odd,
            $this->text(),
            $this->text(),
        );
    }

    private function value(int $depth): mixed
    {
        $kind = $depth ? mt_rand(0, 8) : 0;
        $items = [];
        for ($left = $kind > 1 ? mt_rand(0, 5) : 0; $left > 0; $left--) {
            $items[$kind < 4 ? count($items) : $this->pick($this->text(), mt_rand(-2, 9))] = $this->value($depth - 1);
        }
        return match (true) {
            $kind < 2 => $this->scalar(),
            $kind < 6 => $items,
            default => $this->objects[] = $this->object($items),
        };
    }

    private function object(array $items): object
    {
        $plain = (object) ['items' => $items, 'n' => $this->scalar()];
        $kind = str_starts_with($this->serializer, 'json') ? 0 : mt_rand(0, $this->isWhole() ? 6 : 3);
        if ($kind == 4) {
            $plain->self = $plain;
        }
        return match ($kind) {
            1 => new User($this->scalar(), $items, $this->text()),
            2 => new DateTime('@' . mt_rand()),
            3 => new Pair($items),
            5 => $this->pick(...Suit::cases()),
            6 => $this->pick($plain, ...$this->objects),
            default => $plain,
        };
    }
}

/** One request, in which `$work` uses `$_SESSION`. */
function visit(string $id, callable $work): mixed
{
    session_id($id);
    session_start() or throw new Exception('the session did not start');
    $result = $work();
    session_write_close();
    return $result;
}

function store(array $sessions): void
{
    foreach ($sessions as $id => $variables) {
        visit($id, fn () => $_SESSION = $variables);
    }
}

function fetch(array $ids): array
{
    return array_map(fn ($id) => visit($id, fn () => $_SESSION), $ids);
}

function increment(string $id, int $times): void
{
    while ($times--) {
        visit($id, fn () => $_SESSION['count']++);
    }
}

/** `$options` are the extension's constants by name, and so are their values. */
function client(string $class, string $host, int $port, array $options): object
{
    $client = new $class();
    $class == 'Redis' ? $client->connect($host, $port) : $client->addServer($host, $port);
    foreach ($options as $name => $value) {
        $client->setOption(constant("$class::$name"), constant("$class::$value")) or throw new Exception($name);
    }
    return $client;
}

function read(object $client, string $key): mixed
{
    // Release 5 of phpredis often fails to read its own compressed JSON, so take the steps apart.
    if ($client instanceof Redis && $client->getOption(Redis::OPT_SERIALIZER) == Redis::SERIALIZER_JSON) {
        return json_decode($client->_uncompress($client->rawCommand('GET', $key)), true);
    }
    return $client->get($key);
}

/** Text that differs if anything does: a type, a class, an order, or what is shared. */
function described(array $record): string
{
    return addcslashes(serialize($record), "\0..\37\177..\377");
}

ini_set('session.use_cookies', '0');
ini_set('session.cache_limiter', '');
while ($line = fgets(STDIN)) {
    [$source, $data] = json_decode($line, true, flags: JSON_THROW_ON_ERROR);
    try {
        $answer = ['value' => eval("return $source;")];
    } catch (Throwable $error) {
        $answer = ['error' => (string) $error];
    }
    // Not `echo`, after which no session can start.
    fwrite(STDOUT, json_encode($answer, JSON_THROW_ON_ERROR | JSON_PRESERVE_ZERO_FRACTION) . "\n");
}
