<?php
// Logs users in through the frameworks' own classes. Each function gives a cookie's value.

use Symfony\Component\Cache\Adapter\MemcachedAdapter;
use Symfony\Component\HttpFoundation\Session\Session;
use Symfony\Component\HttpFoundation\Session\Storage;

foreach (['Cache', 'Cookie', 'Encryption', 'Redis', 'Session'] as $part) {
    require_once "Illuminate/$part/autoload.php";
}
require_once 'Symfony/Component/Cache/autoload.php';
require_once 'Symfony/Component/HttpFoundation/autoload.php';

/** Every other user's session is long enough to be compressed. */
function padding(int $user): string
{
    return str_repeat("Zoë \xff", $user % 2 ? 1000 : 1);
}

function laravel_redis(int $port): Illuminate\Contracts\Cache\Store
{
    $servers = ['options' => ['prefix' => 'laravel_database_'], 'default' => ['host' => '127.0.0.1', 'port' => $port]];
    return new Illuminate\Cache\RedisStore(new Illuminate\Redis\RedisManager(null, 'phpredis', $servers), 'laravel_cache');
}

function laravel_memcached(array $ports): Illuminate\Contracts\Cache\Store
{
    $servers = array_map(fn ($port) => ['host' => '127.0.0.1', 'port' => $port, 'weight' => 100], $ports);
    return new Illuminate\Cache\MemcachedStore((new Illuminate\Cache\MemcachedConnector())->connect($servers), 'laravel_cache');
}

/** It gives the id too. */
function laravel(Illuminate\Contracts\Cache\Store $store, string $key, int $user): array
{
    $handler = new Illuminate\Session\CacheBasedSessionHandler(new Illuminate\Cache\Repository($store), 120);
    $session = new Illuminate\Session\Store('laravel_session', $handler);
    $session->start();
    $session->put(['login_web_' . sha1('Illuminate\Auth\SessionGuard') => $user, 'padding' => padding($user)]);
    $session->save();
    $plain = Illuminate\Cookie\CookieValuePrefix::create('laravel_session', $key) . $session->getId();
    $cookie = (new Illuminate\Encryption\Encrypter($key, 'AES-256-CBC'))->encrypt($plain, false);
    return [rawurlencode($cookie), $session->getId()];
}

function symfony_memcached(array $ports, string $prefix): SessionHandlerInterface
{
    $client = MemcachedAdapter::createConnection(array_map(fn ($port) => "memcached://127.0.0.1:$port", $ports));
    return new Storage\Handler\MemcachedSessionHandler($client, ['prefix' => $prefix]);
}

function symfony_redis(int $port): SessionHandlerInterface
{
    return new Storage\Handler\RedisSessionHandler(client('Redis', '127.0.0.1', $port, []));
}

function symfony(SessionHandlerInterface $handler, int $user): string
{
    $session = new Session(new Storage\NativeSessionStorage(['use_cookies' => 0], $handler));
    $session->setId(session_create_id());
    $session->replace(['user_id' => $user, 'padding' => padding($user)]);
    $session->save();
    return $session->getId();
}

/** Debian has no Magento, so this writes its layout. */
function magento(int $port, int $user): string
{
    $data = 'customer_base|' . serialize(['customer_id' => $user]) . 'padding|' . serialize(padding($user));
    $redis = client('Redis', '127.0.0.1', $port, []);
    $redis->select(2);
    $fields = ['data' => strlen($data) >= 2048 ? ':gz:' . gzcompress($data, 1) : $data, 'lock' => 0, 'writes' => 1];
    $redis->hMSet('sess_' . ($id = session_create_id()), $fields);
    return $id;
}
