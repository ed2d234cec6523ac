<?php
// Reads a case on standard input and acts on its keys with the memcache extension.
// Key number N is stored with the value "key|i:N;", which is how PHP serializes such a session.

$case = json_decode(stream_get_contents(STDIN), true, flags: JSON_THROW_ON_ERROR);

function address(string $name): array
{
    if (str_starts_with($name, 'unix://')) {
        return [$name, 0];
    }
    return preg_match('/^(.*):(\d+)$/', $name, $parts) ? [$parts[1], (int) $parts[2]] : [$name, 11211];
}

// Opens no socket. Nodes that the case lists as down are added as failed for good.
function client(array $case): Memcache
{
    $client = new Memcache();
    foreach ($case['nodes'] as $node) {
        [$host, $port] = address($node['name']);
        $live = !in_array($node['name'], $case['down'], true);
        $client->addServer($host, $port, false, $node['weight'], 5, $live ? 3600 : -1, $live);
    }
    return $client;
}

function find(array $case): array
{
    $client = client($case);
    $names = array_column($case['nodes'], 'name');
    $labels = array_map(fn ($name) => implode(':', address($name)), $names);
    return array_map(function ($key) use ($case, $client, $names, $labels) {
        $index = array_search(@$client->findServer($key), $labels, true);
        // When failover finds nothing, findServer still names a node, but set stores nothing.
        return $index === false || in_array($names[$index], $case['down'], true) ? null : $index;
    }, $case['keys']);
}

function set(array $case): array
{
    $client = client($case);
    $store = fn ($key, $number) => @$client->set($key, "key|i:$number;");
    return array_map($store, $case['keys'], array_keys($case['keys']));
}

function session(array $case): array
{
    $url = fn ($node) => "tcp://$node[name]?weight=$node[weight]&persistent=1&timeout=5&retry_interval=-1";
    ini_set('session.save_handler', 'memcache');
    ini_set('session.save_path', implode(',', array_map($url, $case['nodes'])));
    ini_set('session.use_cookies', '0');
    ini_set('session.cache_limiter', '');
    $store = function (string $id, string $field, int $number): bool {
        session_id($id);
        @session_start();
        $_SESSION = [$field => $number];
        return @session_write_close();
    };
    // A save path cannot mark a node as failed, so let the extension find out first.
    for ($i = 0; $case['down'] && $i < 50 * count($case['nodes']); $i++) {
        $store("probe$i", 'probe', $i);
    }
    return array_map(fn ($id, $number) => $store($id, 'key', $number), $case['keys'], array_keys($case['keys']));
}

echo json_encode(match ($argv[1]) {
    'find' => find($case),
    'set' => set($case),
    'session' => session($case),
});
