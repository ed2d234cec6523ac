<?php

// Prints the nanoseconds of each work, as JSON. Nothing connects to a server.

declare(strict_types=1);

const ROUNDS = 15;

$hosts = array_map(fn (int $number): string => "10.0.0.$number", range(1, 100));
$servers = array_map(fn (string $host): array => [$host, 11211, 1], $hosts);
$names = array_map(fn (string $host): string => "$host:11211", $hosts);
$keys = array_map(fn (int $number): string => sprintf('user:%07d:profile', $number), range(1, 50_000));

$memcached = new Memcached('pool');
$memcached->setOption(Memcached::OPT_LIBKETAMA_COMPATIBLE, true);
$memcached->addServers($servers);
$ring = new Anyring\Ring($names, 'libmemcached');
$theirs = array_map(fn (string $key): string => $memcached->getServerByKey($key)['host'] . ':11211', $keys);
$ring->getMany($keys) === $theirs or throw new Exception('the two place keys differently');

// Each gives how many times it did its work. The loops are written out, as a call would cost more.
$works = [
    'ring' => function () use ($names): int {
        for ($count = 0; $count < 1000; $count++) {
            new Anyring\Ring($names, 'libmemcached');
        }
        return $count;
    },
    'getServerList' => function () use ($servers): int {
        for ($count = 0; $count < 1000; $count++) {
            $client = new Memcached('pool');
            count($client->getServerList()) or $client->addServers($servers);
        }
        return $count;
    },
    'isPristine' => function () use ($servers): int {
        for ($count = 0; $count < 1000; $count++) {
            $client = new Memcached('pool');
            $client->isPristine() and $client->addServers($servers);
        }
        return $count;
    },
    'get' => function () use ($ring, $keys): int {
        foreach ($keys as $key) {
            $ring->get($key);
        }
        return count($keys);
    },
    'getMany' => fn (): int => count($ring->getMany($keys)),
    'getServerByKey' => function () use ($memcached, $keys): int {
        foreach ($keys as $key) {
            $memcached->getServerByKey($key);
        }
        return count($keys);
    },
];

$best = array_fill_keys(array_keys($works), INF);
for ($round = 0; $round < ROUNDS; $round++) {
    foreach ($works as $name => $work) {
        $start = hrtime(true);
        $count = $work();
        $best[$name] = min($best[$name], (hrtime(true) - $start) / $count);
    }
}
echo json_encode($best);
