<?php
// Reads a case on standard input and acts on its keys with the memcached extension.
// Only the actions eject-and-find and set open sockets.

// libmemcached's memcached_hash_t. PHP has no constants for the last two.
const HASHES = [
    'default' => 0, 'md5' => 1, 'crc' => 2, 'fnv1_64' => 3, 'fnv1a_64' => 4, 'fnv1_32' => 5,
    'fnv1a_32' => 6, 'murmur' => 8, 'jenkins' => 9, 'murmur3' => 10,
];

[, $action, $mode, $copies] = $argv;
$case = json_decode(stream_get_contents(STDIN), true, flags: JSON_THROW_ON_ERROR);
$client = new Memcached();

$settings = match ($mode) {
    'ketama' => [Memcached::OPT_LIBKETAMA_COMPATIBLE => true],
    'consistent' => [Memcached::OPT_DISTRIBUTION => Memcached::DISTRIBUTION_CONSISTENT],
    'modula' => [],
};
foreach ($case['options'] as $name => $value) {
    $settings += match ($name) {
        'hash' => [Memcached::OPT_HASH => HASHES[$value]],
        'prefix' => [Memcached::OPT_PREFIX_KEY => $value],
        'hash_with_prefix' => [Memcached::OPT_HASH_WITH_PREFIX_KEY => $value],
    };
}
if ($action !== 'find') {
    $settings += [
        Memcached::OPT_REMOVE_FAILED_SERVERS => true,
        Memcached::OPT_SERVER_FAILURE_LIMIT => 1,
        Memcached::OPT_RETRY_TIMEOUT => 3600,
        Memcached::OPT_DEAD_TIMEOUT => 3600,
    ];
}
// Replicas and non-ASCII keys need the binary protocol. It has no part in placement.
$settings += [Memcached::OPT_BINARY_PROTOCOL => true, Memcached::OPT_NUMBER_OF_REPLICAS => $copies - 1];
$client->setOptions($settings) or throw new Exception('libmemcached refused an option');

foreach ($case['nodes'] as ['name' => $name, 'weight' => $weight]) {
    preg_match('/^\[?(.*?)\]?(?::(\d+))?$/', $name, $parts);
    [$host, $port] = [$parts[1], (int) ($parts[2] ?? 0)];
    // For a socket, addServers keeps port 0, while addServer turns it into 11211.
    $port ? $client->addServer($host, $port, $weight) : $client->addServers([[$host, 0, $weight]]);
}

if ($action !== 'find') {
    // This visits every server: the first visit counts a failure and the second ejects.
    $client->getVersion();
    $client->getVersion();
}

$label = fn ($server) => "$server[host] $server[port]";
$indices = array_flip(array_map($label, $client->getServerList()));
$answer = $action === 'set'
    ? fn ($key, $number) => $client->set($key, "key|i:$number;")
    : fn ($key) => $indices[$label($client->getServerByKey($key))];
echo json_encode(array_map($answer, $case['keys'], array_keys($case['keys'])));

if ($copies > 1) {
    // Copies are sent unacknowledged. A reply from each server shows that they have arrived.
    $client->getVersion();
}
