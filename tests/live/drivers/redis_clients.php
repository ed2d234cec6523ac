<?php
// Reads a case on standard input. `find SCHEME` prints the node that RedisArray or Predis picks for
// each key, and connects to nothing. `store SCHEME` stores each key's place in the list.

// Predis 1.1 predates some of PHP 8's return types.
error_reporting(E_ALL & ~E_DEPRECATED);
require 'Predis/Autoloader.php';
Predis\Autoloader::register();

[, $action, $scheme] = $argv;
$case = json_decode(stream_get_contents(STDIN), true, flags: JSON_THROW_ON_ERROR);
$names = array_column($case['nodes'], 'name');

function predis_parameters(array $node, int $index, bool $weighted): array
{
    $name = $node['name'];
    $uri = match (true) {
        $name[0] === '/' => "unix:$name",
        str_contains($name, ':/') => $name,
        default => "tcp://$name",
    };
    $weight = $weighted ? ['weight' => $node['weight']] : [];
    return Predis\Connection\Parameters::parse($uri) + $weight + ['index' => $index];
}

if (str_starts_with($scheme, 'phpredis')) {
    $settings = ['lazy_connect' => true, 'consistent' => $scheme === 'phpredis-consistent'];
    $client = new RedisArray($names, $settings + array_diff_key($case['options'], ['prefix' => 0]));
    if (isset($case['options']['prefix'])) {
        $client->setOption(Redis::OPT_PREFIX, $case['options']['prefix']);
    }
    $find = fn (string $key) => array_search($client->_target($key), $names, true);
} else {
    $weighted = !str_contains(implode($names), 'weight=');
    $servers = array_map(
        fn (array $node, int $index) => predis_parameters($node, $index, $weighted),
        $case['nodes'],
        array_keys($names),
    );
    $ketama = fn () => new Predis\Connection\Aggregate\PredisCluster(
        new Predis\Cluster\PredisStrategy(new Predis\Cluster\Distributor\KetamaRing()),
    );
    $cluster = $scheme === 'predis' ? 'predis' : $ketama;
    $client = new Predis\Client($servers, ['cluster' => $cluster] + $case['options']);
    $find = fn (string $key) => $client->getConnection()
        ->getConnection($client->createCommand('get', [$key]))->getParameters()->index;
}

if ($action === 'find') {
    echo json_encode(array_map($find, $case['keys']));
} else {
    foreach ($case['keys'] as $number => $key) {
        $client->set($key, (string) $number) or throw new RuntimeException("cannot store $key");
    }
}
