<?php
// Every method, used well and badly. It prints "done" if all is as expected.

use Anyring\Ring;

function same(mixed $got, mixed $expected): void
{
    $got === $expected or throw new Exception(var_export($got, true) . ' is not ' . var_export($expected, true));
}

function refused(string $class, string $pattern, Closure $call): void
{
    try {
        $call();
    } catch (Throwable $error) {
        $isRight = $error::class === $class && preg_match("/$pattern/s", $error->getMessage());
        $isRight && !$error->getPrevious() && !str_contains((string) $error, 'sesame') or throw $error;
        return;
    }
    throw new Exception("nothing threw for $pattern");
}

function counter(string $name): int
{
    ob_start();
    (new ReflectionExtension('anyring'))->info();
    preg_match("/$name => (\d+)/", ob_get_clean(), $found);
    return (int) $found[1];
}

$pool = array_map(fn ($number) => "127.4.0.$number:11211", range(1, 5));
$keys = array_map(fn ($number) => "user:$number:profile", range(0, 999));
$ring = new Ring($pool, 'libmemcached');

// Every way to write nodes
same($ring->get('user:0:profile'), '127.4.0.3:11211');
$weight = 1;
foreach ([
    new Ring(array_fill_keys($pool, 1.0), 'libmemcached'),
    new Ring([$pool[0] => &$weight, ...array_slice($pool, 1)], 'libmemcached'),
    new Ring(array_filter([null, ...$pool]), 'libmemcached', ['prefix' => null]),
    new Ring(array_map(fn ($name) => ['zone' => null, 'name' => $name], $pool), 'libmemcached'),
    new Ring($ring->nodes(), $ring->scheme(), $ring->options()),
    new Ring(weights: $pool, scheme: 'libmemcached'),
    Ring::parse(implode("\r\n", $pool), 'libmemcached'),
    Ring::parse($ring->toJson()),
    Ring::fromJson(json_encode($ring)),
] as $other) {
    same([$other == $ring, $other->equals($ring), $other->fingerprint()], [true, true, $ring->fingerprint()]);
}
same($ring == new Ring($pool, 'ketama'), false);
same((new Ring($pool, 'twemproxy', ['hashTag' => '{}']))->options()['hash_tag'], '{}');
$tokens = [PHP_INT_MIN, (string) PHP_INT_MAX];
same((new Ring([['name' => 'a', 'tokens' => $tokens]], 'cassandra'))->nodes()[0]['tokens'], array_map('strval', $tokens));
same(Ring::fromJson(json_encode(new Ring(['a'], 'ketama')))->names(), ['a']);

// Keys
$names = array_map($ring->get(...), $keys);
same($ring->getMany(array_combine($keys, $keys)), $names);
$groups = [];
foreach ($keys as $at => $key) {
    $groups[$names[$at]][] = $key;
}
same($ring->group($keys), $groups);
same($ring->getMany(range(-500, 500)), $ring->getMany(array_map('strval', range(-500, 500))));
same([$ring->getMany([]), $ring->group([]), $ring->replicas('k', 0)], [[], [], []]);
same(count($ring->replicas('k', PHP_INT_MAX)), 5);
foreach ([new Ring([], 'ketama'), (new Ring($pool, 'ketama'))->withDown(...$pool)] as $none) {
    same([$none->get('k'), $none->getMany(['k']), $none->group(['k']), $none->replicas('k', 2)], [null, [null], [], []]);
}
$numbered = new Ring(['7' => 1], 'ketama');
same([$numbered->get('k'), $numbered->group(['k', 1])[7], $numbered->shares()], ['7', ['k', 1], [7 => 1.0]]);
same($numbered->withDown(array_keys($numbered->shares()))->down(), ['7']);

// Changes
$grown = $ring->withAdded(['new:11211' => 2]);
same([$grown->names(), count($grown), $grown->has('new:11211'), $grown->has("new:11211\0")], [[...$pool, 'new:11211'], 6, true, false]);
same($grown->withRemoved('new:11211') == $ring, true);
same($grown->withRemoved([$grown->nodes()[5]]) == $ring, true);
same($grown->withWeight('new:11211', 1) == $ring->withAdded(['new:11211']), true);
same($ring->withDown($pool[1], [$pool[0]])->down(), [$pool[0], $pool[1]]);
same($ring->withDown($pool[1])->withDown() == $ring, true);
$diff = $ring->diff($ring->withRemoved($pool[0]));
same([$diff['exact'], $diff['flows'][0]['from']], [true, $pool[0]]);
same(abs($diff['least'] - $ring->shares()[$pool[0]]) < 0.05, true);
same($ring->movedRanges($ring)['ranges'], []);

// Bad input
$secret = 'a:sesame@b';
foreach ([null, true, 1.5, [], new stdClass()] as $key) {
    refused('TypeError', 'a key must be', fn () => $ring->get($key));
    refused('TypeError', 'a key must be', fn () => $ring->getMany([...$keys, $key]));
    refused('TypeError', 'a key must be', fn () => $ring->group([$key]));
    refused('TypeError', 'a key must be', fn () => $ring->replicas($key, 1));
}
foreach ([
    ['TypeError', 'weight.*string', [$secret => '2', 'b' => null]],
    ['TypeError', 'weight.*null', [['name' => 'a', 'weight' => null]]],
    ['TypeError', 'a node must be', [true]],
    ['TypeError', 'a node must be', [[$secret => 1]]],
    ['TypeError', 'zone.*array', [['name' => 'a', 'zone' => []]]],
    ['TypeError', 'token', [['name' => 'a', 'tokens' => [1.5]]]],
    ['TypeError', 'slot', [['name' => 'a', 'slots' => [[1, 2, 3]]]]],
    ['TypeError', 'wieght', [['name' => $secret, 'wieght' => '1']]],
    ['ValueError', '-1', [$secret => -1]],
    ['ValueError', 'NaN', ['a' => NAN]],
    ['ValueError', 'NUL', ["a\0b", "c\0"]],
    ['ValueError', 'UTF-8', ["\xff"]],
] as [$class, $pattern, $nodes]) {
    refused($class, $pattern, fn () => new Ring($nodes, 'ketama'));
    refused($class, $pattern, fn () => $ring->withAdded($nodes));
}
refused('ValueError', 'ketama', fn () => new Ring($pool, 'ketema'));
refused('ValueError', 'colour', fn () => new Ring($pool, 'ketama', ['colour' => 'red']));
refused('TypeError', 'option.*float', fn () => new Ring($pool, 'ring', ['vnodes' => 1.5]));
refused('ValueError', 'scheme', fn () => Ring::parse($secret));
refused('ValueError', 'JSON', fn () => Ring::fromJson($secret));
refused('ValueError', '\*\*\*', fn () => $ring->withDown($secret));
refused('TypeError', 'name', fn () => $ring->withRemoved(null));
refused('ValueError', '`withWeight', fn () => $ring->withAdded([$pool[0]]));
refused('ValueError', '\$n', fn () => $ring->replicas('k', -1));
refused('Error', 'cannot be changed', fn () => $ring->__construct(['a'], 'ketama'));
refused('Exception', 'not allowed', fn () => serialize($ring));
refused('ReflectionException', 'constructor', fn () => (new ReflectionClass($ring))->newInstanceWithoutConstructor());

// The cache
$built = counter('Rings built');
(new Ring($pool, 'libmemcached'))->withAdded(['new:11211' => 2])->withRemoved('new:11211');
same(counter('Rings built'), $built);
$alike = [['ab', 'c'], ['a', 'bc'], ['c', 'ab'], ['ab' => 2, 'c' => 1], ['abc']];
same(count(array_unique(array_map(fn ($nodes) => (new Ring($nodes, 'ketama'))->toJson(), $alike))), 5);
// A ring that is kept is not given for arguments that only look like its own.
$deep = fn (int|string $last) => new Ring([['name' => 'a', 'slots' => [[0, $last]]]], 'redis-cluster');
same([$deep(9)->nodes()[0]['slots'], $deep(8)->nodes()[0]['slots']], [[[0, 9]], [[0, 8]]]);
refused('TypeError', 'a slot', fn () => $deep('9'));
same([(new Ring([2], 'ketama'))->names(), (new Ring([1 => 2], 'ketama'))->names()], [['0'], ['1']]);
$endless = ['name' => 'a'];
$endless['tokens'] = &$endless;
refused('ValueError', 'a token', fn () => new Ring([$endless], 'cassandra'));
unset($endless['tokens']);
$built = counter('Rings built');
for ($number = 0; $number < 300; $number++) {
    same((new Ring(["n$number"], 'jump'))->withAdded(['added'])->names(), ["n$number", 'added']);
    new Ring($pool, 'libmemcached');
}
same([counter('Rings built') - $built, counter('Rings kept')], [600, 256]);
// These left the cache while they were in use.
same([$grown->names()[5], $numbered->withAdded(['b'])->names()], ['new:11211', ['7', 'b']]);
echo 'done';
