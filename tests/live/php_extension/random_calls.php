<?php

// Makes seeded calls on a class, and prints a line for each: its result, and what the servers hold.

[, $class, $seed, $count] = $argv;
$servers = array_map(fn ($name) => explode(':', $name), array_slice($argv, 4));
$isMemcached = str_ends_with($class, 'd');
mt_srand((int) $seed);

$warnings = 0;
set_error_handler(function () use (&$warnings) { $warnings++; });

function pick(...$choices) { return $choices[mt_rand(0, count($choices) - 1)]; }
function some(Closure $make, $least = 0) { return array_map($make, array_fill(0, mt_rand($least, 5), 0)); }

enum Suit { case Hearts; }
class Point { public $x = 1.5; protected $y = [1]; private $z = null; }

function text($size)
{
    $noise = pick(0, 1, 30, 90);
    for ($text = ''; strlen($text) < $size;) {
        $text .= match (true) {
            mt_rand(0, 99) < $noise => base64_encode(pack('NN', mt_rand(), mt_rand())),
            mt_rand(0, 200) === 0 => str_repeat(pick('a', 'xy'), mt_rand(1, 700)),
            mt_rand(0, 9) === 0 => substr($text, mt_rand(0, strlen($text)), mt_rand(3, 40)),
            default => pick('lorem ', 'ipsum ', 'dolor ', mt_rand(0, 999)),
        };
    }
    return substr($text, 0, $size);
}

function value()
{
    return match (mt_rand(0, 11)) {
        0 => pick('', '0', '12', "a\r\nEND\r\n", "\0\xff"),
        1, 2 => pick(0, -1, 7, 1000, mt_rand(), PHP_INT_MIN),
        3 => pick(0.0, -0.0, .5, -.025, 244.0, 1e5, 1e6, 1e25, 1.5e-7, .0001, .00001, INF, -INF, NAN, 5e-324),
        4 => mt_rand() / mt_rand(1, 1000) * 10 ** mt_rand(-25, 25),
        5 => pick(true, false, null),
        6 => pick([], [1, 'two', [3.0]], ['k' => ['n' => null]], new Point(), (object) ['a' => 1]),
        7 => ['page' => text(mt_rand(1000, 30000))],
        8 => text(pick(1999, 2000, 19999, 20000, mt_rand(2000, 9000))),
        9 => text(mt_rand(0, 9) ? mt_rand(1, 300) : pick(65535, 65536, 200000)),
        default => (string) mt_rand(0, 99),
    };
}

const KEYS = ['a', 'b', 'user:1', 'user:2', '7', '-3', 'Cart{9}', 'session.x'];
function good() { return pick(...KEYS); }
function any() { return mt_rand(0, 9) ? good() : pick('', 'two words', 'é', str_repeat('k', 251), 7); }
function ttl() { return pick(0, 0, 1000, 5000); }

/** The same line whatever the order of the replies, and whatever the tokens. */
function shown($value, $sort = true)
{
    if (is_array($value)) {
        isset($value['cas']) && $value['cas'] = 'token';
        $value = array_map(fn ($item) => is_array($item) && isset($item['cas']) ? shown($item) : $item, $value);
        $sort && ksort($value, SORT_STRING);
    }
    $text = addcslashes(serialize($value), "\0..\37\177..\377");
    return strlen($text) > 300 ? md5($text) : $text;
}

function stored($links, $prefix)
{
    $found = '';
    foreach ($links as $number => $link) {
        $keys = [...KEYS, 'two words', 'two_words', 'é', str_repeat('k', 250 - strlen($prefix))];
        $ask = fn ($key) => strlen($key) > 150 ? "mg $key f t v\r\n" : 'mg ' . base64_encode($key) . " b f t v\r\n";
        fwrite($link, implode(array_map(fn ($key) => $ask($prefix . $key), $keys)));
        foreach ($keys as $at => $key) {
            if (sscanf(fgets($link), 'VA %d f%d t%d', $size, $flags, $life) === 3) {
                $sum = substr(md5(stream_get_contents($link, $size + 2)), 0, 6);
                $found .= sprintf(' %d/%d=%d,f%d,t%d,%s', $number, $at, $size, $flags, round($life / 1000), $sum);
            }
        }
    }
    return $found;
}

function configureMemcached($client, $servers)
{
    $steps = array_map(fn ($server) => [$server[0], (int) $server[1], pick(0, 1, 1, 1, 3)], $servers);
    $steps = mt_rand(0, 1) ? [['addServers', $steps]] : array_map(fn ($it) => ['addServer', ...$it], $steps);
    $option = fn ($name, ...$values) => ['setOption', constant("Anyring\\Memcached::OPT_$name"), pick(...$values)];
    $anywhere = [
        $option('DISTRIBUTION', 0, 1, 1), $option('LIBKETAMA_COMPATIBLE', true, true, false),
        $option('BINARY_PROTOCOL', true, true), $option('PREFIX_KEY', 'site:', ''), $option('SORT_HOSTS', true),
        $option('HASH_WITH_PREFIX_KEY', true), $option('COMPRESSION', false), $option('COMPRESSION_TYPE', 1),
        $option('SERIALIZER', ...(extension_loaded('msgpack') ? [1, 2, 3, 4, 5] : [1, 3])),
        $option('USER_FLAGS', 9, 0), $option('TCP_NODELAY', true), $option('CONNECT_TIMEOUT', 9000),
    ];
    foreach (array_filter($anywhere, fn () => mt_rand(0, 1)) as $step) {
        array_splice($steps, mt_rand(0, count($steps)), 0, [$step]);
    }
    $first = [$option('HASH', 0, 1, 2, 3, 4, 5, 6, 8), $option('POLL_TIMEOUT', 30000), $option('TCP_NODELAY', 1)];
    foreach ([...$first, ...$steps] as $step) {
        echo json_encode($step), ' ', shown($client->{$step[0]}(...array_slice($step, 1))), "\n";
    }
    foreach ((new ReflectionClass(Anyring\Memcached::class))->getConstants() as $name => $number) {
        if (str_starts_with($name, 'OPT_') && !str_contains($name, 'SOCKET')) {
            echo "$name ", shown($client->getOption($number)), "\n";
        }
    }
    return $client->getOption(Anyring\Memcached::OPT_PREFIX_KEY);
}

function configureMemcache($client, $servers)
{
    foreach ($servers as [$host, $port]) {
        $client->addServer($host, (int) $port, false, pick(1, 1, 2, 5), 30);
    }
    mt_rand(0, 1) && $client->setCompressThreshold(pick(0, 100, 5000), pick(0.2, 0.5));
    return (string) ini_get('memcache.prefix_static_key');
}

function memcachedCall($client)
{
    $token = fn ($key) => mt_rand(0, 2) ? $client->get($key, null, 2)['cas'] ?? 1 << 40 : 1 << 40;
    $fill = fn ($value, $stores) => function ($given, $key, &$found, &$life = 0) use ($client, $value, $stores) {
        [$found, $life] = [[$value, $key, $given === $client], 3000];
        return $stores;
    };
    $key = good();
    $call = match (mt_rand(0, 17)) {
        0, 1, 2 => [pick('set', 'set', 'add', 'replace'), any(), value(), ttl()],
        3, 4 => ['get', any(), null, pick(0, 0, 2)],
        5 => ['getMulti', some(good(...)), mt_rand(0, 3)],
        6 => ['setMulti', array_combine($keys = some(good(...)), array_map(value(...), $keys)), ttl()],
        7 => ['delete', any()],
        8 => ['deleteMulti', some(good(...))],
        9 => [pick('increment', 'decrement'), any(), ...pick([], [5], [-1], [1 << 40], [2, 10], [2, 10, 4000])],
        10 => [pick('append', 'prepend'), any(), pick('1', '00')],
        11 => ['touch', any(), ttl()],
        12 => ['cas', $token($key), $key, value(), ttl()],
        13 => ['get', any(), $fill(mt_rand(), pick(true, false))],
        14 => ['delayed', array_unique(some(good(...))), pick(true, false)],
        15 => ['getServerByKey', pick(good(), 'any key ' . mt_rand())],
        16 => pick(['getServerList'], ['getVersion'], ['checkKey', any()], ['isPersistent'], ['isPristine'], ['quit']),
        17 => mt_rand(0, 9) ? ['set', good(), mt_rand(0, 50)] : pick(['flush'], ['set', good(), random(1100000)]),
    };
    $hasTwin = $call[0] !== 'cas' && method_exists($client, "$call[0]ByKey");
    return $hasTwin && !mt_rand(0, 5) ? ["$call[0]ByKey", pick('north', 'south pole'), ...array_slice($call, 1)] : $call;
}

function random($size) { return (new Random\Randomizer(new Random\Engine\Mt19937(1)))->getBytes($size); }

function memcacheCall($client)
{
    $flags = pick(0, 0, 0, MEMCACHE_COMPRESSED, MEMCACHE_USER1, MEMCACHE_USER2 | MEMCACHE_COMPRESSED);
    // In an array of items, the original stores a negative key under 2^64 plus that.
    $keys = array_diff(array_unique(some(good(...))), ['-3']);
    return match (mt_rand(0, 11)) {
        0, 1, 2 => [pick('set', 'set', 'add'), any(), value(), mt_rand(0, 30) ? $flags : 1, ttl()],
        3, 4 => ['getWithFlags', any()],
        5 => ['getWithFlags', some(any(...))],
        6 => ['set', array_combine($keys, array_map(value(...), $keys)), null, $flags, ttl()],
        7 => ['delete', pick(any(), $keys)],
        8 => [pick('increment', 'decrement'), any(), ...pick([], [5], [-1], [2, 10])],
        9 => ['onPresent', pick('replace', 'append', 'prepend', 'cas'), good(), pick('1', '00'), pick(0, 1)],
        10 => pick(['findServer', good()], ['getVersion'], ['get', $keys]),
        11 => mt_rand(0, 9) ? ['set', good(), mt_rand(0, 50)] : ['flush'],
    };
}

function perform($client, $name, ...$arguments)
{
    switch ($name) {
        case 'delayed':
            $started = $client->getDelayed(...$arguments);
            $results = array_map(shown(...), $started ? $client->fetchAll() ?: [] : []);
            sort($results);
            return [$started, $results];
        case 'getWithFlags':
            $flags = $token = null;
            $value = $client->get($arguments[0], $flags, $token);
            return [shown($value), shown($flags), is_array($token) ? count($token) : gettype($token)];
        case 'onPresent':
            // The original takes the server for dead if these miss. It cannot read text after zlib's.
            [$method, $key, $value, $staleness] = $arguments;
            $client->set($key, '5');
            $client->get($key, $flags, $token);
            return $client->$method($key, $value, 0, 0, $method === 'cas' ? $token + $staleness : 0);
        default:
            return $client->$name(...$arguments);
    }
}

$links = array_map(fn ($server) => stream_socket_client("tcp://$server[0]:$server[1]"), $servers);
$client = new $class();
$prefix = $isMemcached ? configureMemcached($client, $servers) : configureMemcache($client, $servers);
for ($step = 0; $step < $count; $step++) {
    $call = $isMemcached ? memcachedCall($client) : memcacheCall($client);
    $warnings = 0;
    $result = perform($client, ...$call);
    $isOrdered = str_starts_with($call[0], 'getMulti') && end($call) & 1;
    $arguments = array_map(fn ($it) => $it instanceof Closure ? 'fn' : shown($it), array_slice($call, $call[0] === 'cas' ? 2 : 1));
    echo $call[0], '(', implode(', ', $arguments), ') = ', shown($result, !$isOrdered), $warnings ? ' warned' : '';
    echo $isMemcached ? " [{$client->getResultCode()} {$client->getResultMessage()}]" : '', ' |', stored($links, $prefix), "\n";
}
