<?php

// Prints the nanoseconds of each work on the servers that it is given, as JSON.

declare(strict_types=1);

const ROUNDS = 60;

function processorTime(): int
{
    $usage = getrusage();
    $seconds = $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec'];
    return 1000 * ($seconds * 1_000_000 + $usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']);
}

/** @param list<string> $names */
function client(string $class, array $names, ?string $id = null): Memcached
{
    $client = new $class($id);
    if ($client->isPristine()) {
        $client->setOptions([Memcached::OPT_LIBKETAMA_COMPATIBLE => true, Memcached::OPT_TCP_NODELAY => true]);
        $client->addServers(array_map(fn (string $name): array => explode(':', $name), $names));
    }
    return $client;
}

function changeSession(string $handler, bool $isPersistent): bool
{
    static $count = 0;
    ini_set('session.save_handler', $handler);
    ini_set('memcached.sess_persistent', $isPersistent ? '1' : '0');
    session_id('user' . $count++ % 10);
    session_start();
    $_SESSION['page'] = str_repeat('x', 80) . $count;
    return session_write_close();
}

$names = array_slice($argv, 1);
$keys = array_map(fn (int $number): string => "user:$number:profile", range(1, 1000));
$texts = array_fill_keys($keys, str_repeat('x', 100));
$hundred = array_slice($texts, 0, 100);
$rowKeys = array_map(fn (int $number): string => "row:$number", range(1, 100));
$rows = array_fill_keys($rowKeys, ['id' => 7, 'name' => 'Ada Lovelace', 'roles' => ['admin', 'editor']]);
client(Memcached::class, $names)->setMulti($texts + $rows);

ini_set('session.save_path', implode(',', $names));
ini_set('anyring.session_handler', 'memcached');
ini_set('session.use_cookies', '0');
ini_set('session.cache_limiter', '');

// Each has how often to run it in a round, and gives whether it did its work.
$works = [];
foreach (['anyring' => Anyring\Memcached::class, 'memcached' => Memcached::class] as $who => $class) {
    $client = client($class, $names);
    $few = array_keys($hundred);
    $works['get'][$who] = [100, fn (): bool => $client->get($keys[0]) !== false];
    $works['set'][$who] = [100, fn (): bool => $client->set($keys[0], $texts[$keys[0]])];
    $works['first get'][$who] = [100, fn (): bool => client($class, $names, 'id')->get($keys[0]) !== false];
    $works['get 100'][$who] = [25, fn (): bool => count($client->getMulti($few)) === 100];
    $works['get 100 arrays'][$who] = [25, fn (): bool => count($client->getMulti($rowKeys)) === 100];
    $works['get 1000'][$who] = [10, fn (): bool => count($client->getMulti($keys)) === 1000];
    $works['set 100'][$who] = [10, fn (): bool => $client->setMulti($hundred)];
    $works['session'][$who] = [10, fn (): bool => changeSession($who, false)];
    $works['session, persistent'][$who] = [10, fn (): bool => changeSession($who, true)];
}

$best = [];
for ($round = 0; $round < ROUNDS; $round++) {
    foreach ($works as $name => $contenders) {
        $clock = str_starts_with($name, 'session') ? fn (): int => hrtime(true) : processorTime(...);
        foreach ($contenders as $who => [$count, $work]) {
            $start = $clock();
            for ($done = 0; $done < $count; $done++) {
                $work() or throw new Exception("$who failed at $name");
            }
            $best[$name][$who] = min($best[$name][$who] ?? INF, ($clock() - $start) / $count);
        }
    }
}
echo json_encode($best);
