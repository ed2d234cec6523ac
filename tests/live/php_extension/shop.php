<?php

// One round of traffic. The request carries the settings, so that each worker can be in its own step.

['settings' => $settings, 'round' => $round] = json_decode($_GET['job'], true);
set_error_handler(fn ($level, $text) => exit(json_encode(['error' => $text])));

$ring = fn ($names) => $names ? new Anyring\Ring($names, $settings['scheme']) : null;
$cache = $settings['values'] === 'php-memcache' ? new Anyring\Memcache() : new Anyring\Memcached();
$cache->setRing($ring($settings['servers']), $ring($settings['previous']));
$isOlder = $cache instanceof Anyring\Memcache;
$isOlder
    ? $cache->setServerParams(...explode(':', $settings['servers'][0]), timeout: $settings['timeout'])
    : $cache->setOption(Anyring\Memcached::OPT_POLL_TIMEOUT, 1000 * $settings['timeout']);

$found = $isOlder ? $cache->get($round['reads']) : $cache->getMulti($round['reads']);
foreach ($round['writes'] as $key => $version) {
    $cache->set($key, ['version' => $version]) or exit(json_encode(['error' => "$key was not set"]));
}

$ini = ['session.save_path' => $settings['path'], 'anyring.session_previous' => $settings['previous_path']];
foreach ($ini + $settings['ini'] as $name => $value) {
    ini_set($name, (string) $value);
}
session_id($round['user']);
session_start(['use_cookies' => false]);
$visits = isset($_SESSION['visits']) ? ++$_SESSION['visits'] : null;
session_write_close();

echo json_encode(['value' => [
    'versions' => array_map(fn ($key) => $found[$key]['version'] ?? null, $round['reads']),
    'count' => $cache->increment($round['counter']),
    'visits' => $visits,
]]);
