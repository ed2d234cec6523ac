<?php
// One web request of a PHP site that keeps its cache in memcached. See php_site.py.
// Values travel as [type, content], so that no serialiser under test carries them.

function from_wire(array $wire): mixed
{
    [$type, $content] = $wire;
    return match ($type) {
        'scalar' => $content,
        'string' => base64_decode($content),
        'float' => unpack('E', hex2bin($content))[1],
        'array' => array_combine(
            array_map('from_wire', array_column($content, 0)),
            array_map('from_wire', array_column($content, 1)),
        ),
        'serialized' => unserialize(base64_decode($content)),
    };
}

function to_wire(mixed $value): array
{
    $pair = fn ($key, $item) => [to_wire($key), to_wire($item)];
    return match (true) {
        is_string($value) => ['string', base64_encode($value)],
        is_float($value) => ['float', bin2hex(pack('E', $value))],
        is_array($value) => ['array', array_map($pair, array_keys($value), $value)],
        is_object($value) => ['serialized', base64_encode(serialize($value))],
        default => ['scalar', $value],
    };
}

function memcache_client(array $servers): Memcache
{
    $client = new Memcache();
    foreach ($servers as [$host, $port, $weight]) {
        $client->addServer($host, $port, false, $weight, 5);
    }
    return $client;
}

function memcached_client(array $servers, array $options): Memcached
{
    $client = new Memcached();
    foreach ($options as $name => $value) {
        $client->setOption(constant("Memcached::$name"), $value) or throw new Exception("$name was refused");
    }
    $client->addServers($servers);
    return $client;
}

// A list of one value, or of none for a miss: a stored false or null is a hit.
function fetch(Memcache|Memcached $client, string $key): array
{
    $found = $client instanceof Memcache ? @$client->get([$key]) : $client->getMulti([$key]);
    return array_map('to_wire', array_values($found ?: []));
}

function locate(Memcache|Memcached $client, string $key): string
{
    if ($client instanceof Memcache) {
        return @$client->findServer($key);
    }
    ['host' => $host, 'port' => $port] = $client->getServerByKey($key);
    return "$host:$port";
}

$request = json_decode(stream_get_contents(STDIN), true, flags: JSON_THROW_ON_ERROR);
$client = match ($request['extension']) {
    'php-memcache' => memcache_client($request['servers']),
    'php-memcached' => memcached_client($request['servers'], $request['options']),
};

// Visits every server, so that a dead one is known before the first key: twice, to eject it.
@$client->getVersion();
@$client->getVersion();

echo json_encode(array_map(match ($request['action']) {
    'store' => fn ($item) => @$client->set($item[0], from_wire($item[1])),
    'fetch' => fn ($key) => fetch($client, $key),
    'locate' => fn ($key) => locate($client, $key),
}, $request['items']), JSON_THROW_ON_ERROR);
