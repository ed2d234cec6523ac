"""Anyring\\Memcached and Anyring\\Memcache, judged by the classes that they stand in for."""

import contextlib
import json
import os
import random
import re
import tempfile
from pathlib import Path

import pytest

from anyring import Ring
from pages import ROOT
from servers import LOCALHOST, Memcached, free_port, reserve

HERE = Path(__file__).parent
MEMCACHE_SETTINGS = {
    "hash_strategy": ["consistent", "standard"],
    "hash_function": ["crc32", "fnv"],
    "prefix_static_key": ["", "site:"],
    "compress_threshold": [20000, 500],
    "protocol": ["ascii", "ascii", "binary"],
}


@pytest.fixture(scope="module")
def servers():
    # Whether a counter that shrinks is padded depends on whether that thread is looking at it.
    calm = ["-o", "no_lru_maintainer"]
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Memcached(arguments=calm)) for _ in range(3)]


def transcript(php, servers, name, seed, flags=(), under=(), calls=300):
    for server in servers:
        server.flush()
    names = [server.name for server in servers]
    return php.run([*flags, HERE / "random_calls.php", name, seed, calls, *names], under=under)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("name", ["Memcached", "Memcache"])
def test_random_calls_give_and_store_what_the_original_does(php, servers, name, seed):
    choose = random.Random(seed).choice
    flags = [f"-dmemcache.{entry}={choose(values)}" for entry, values in MEMCACHE_SETTINGS.items()]
    theirs = transcript(php, servers, name, seed, flags).splitlines()
    ours = transcript(php, servers, f"Anyring\\{name}", seed, flags).splitlines()
    assert len(theirs) >= 300
    for our_line, their_line in zip(ours, theirs, strict=True):
        assert our_line == their_line, flags


@pytest.mark.parametrize("name", ["Memcached", "Memcache"])
def test_without_the_originals_and_under_valgrind(php, servers, name):
    original = ["-n", f"-dextension={name.lower()}"]
    if name == "Memcached":
        original[1:1] = [
            "-dextension=igbinary",
            "-dextension=msgpack",
            "-dmemcached.serializer=php",
        ]
    theirs = transcript(php, servers, name, 1, original, calls=100)
    alone = [flag for flag in original if flag != f"-dextension={name.lower()}"]
    assert transcript(php, servers, f"Anyring\\{name}", 1, alone, php.valgrind, calls=100) == theirs


@pytest.mark.parametrize("name", ["Memcached", "Memcache"])
def test_the_signatures_and_constants_are_the_originals(php, name):
    source = """
        $class = new ReflectionClass($argv[1]);
        $parameter = fn ($it) => [$it->name, (string) $it->getType(), $it->isOptional(),
            $it->isPassedByReference()];
        foreach ($class->getMethods() as $method) {
            $used = array_filter($method->getParameters(),
                fn ($it) => !str_starts_with($it->name, 'unu'));
            $methods[$method->name] = [(string) $method->getReturnType(), array_map($parameter,
                $used)];
        }
        $global = fn ($name) => preg_match('/^MEMCACHE_[CU]/', $name);
        $constants = array_filter($class->getConstants(), 'is_int')
            + array_filter(get_defined_constants(), $global, ARRAY_FILTER_USE_KEY);
        echo json_encode([$methods, $constants]);"""
    theirs = json.loads(php.run(["-r", source, name]))
    for flags in ([], ["-n"]):
        ours = json.loads(php.run([*flags, "-r", source, f"Anyring\\{name}"]))
        assert all(map(ours[0].pop, ["setRing", "health", "metrics", "hotKeys", "prometheus"]))
        assert ours == theirs


@pytest.fixture
def use(php, servers):
    """Runs statements that have `$names`, `$cache` and `$older`, and may read `$warnings`."""
    for server in servers:
        server.flush()
    start = """
        [$names, $cache, $older, $warnings] = [$given, new Memcached(), new Memcache(), []];
        set_error_handler(function ($level, $text, $file) use (&$warnings) {
            $warnings[] = $text; });
        foreach ($names as $name) {
            $cache->addServer(...explode(':', $name));
            $older->addServer(...explode(':', $name));
        }"""
    return lambda source: php.evaluate(start + source, [server.name for server in servers])


def test_each_passes_for_its_original_and_can_be_extended(use):
    source = """
        $typed = new class extends Memcached {
            public function get(string $key, ?callable $cache_cb = null,
                int $get_flags = 0): mixed {
                return [parent::get(key: $key, get_flags: $get_flags)];
            }
        };
        $typed->addServer(...explode(':', $names[0]));
        $typed->set('k', 5, null);
        return [$cache instanceof \\Memcached, $older instanceof \\Memcache, $typed->get('k')];"""
    assert use(source) == [True, True, [5]]


def test_statistics_and_keys_have_the_originals_shape(use):
    source = """
        [$theirs, $theirOlder] = [new \\Memcached(), new \\Memcache()];
        foreach ($names as $name) {
            $theirs->addServer(...explode(':', $name));
            $theirOlder->addServer(...explode(':', $name));
        }
        $cache->setMulti(['a' => 1, 'b' => 2, 'c' => str_repeat('x', 500)]);
        $shape = function ($it) use (&$shape) { return is_array($it) ? array_map($shape,
            $it) : gettype($it); };
        $ask = fn ($cache, $older) => [$shape([$cache->getStats(), $cache->getStats('items'),
            $older->getStats(), $older->getExtendedStats('items'),
                $older->getExtendedStats('slabs'),
            $older->getExtendedStats('cachedump', 1)]), array_count_values($cache->getAllKeys())];
        return [$ask($cache, $older), $ask($theirs, $theirOlder)];"""
    ours, theirs = use(source)
    assert ours == theirs
    assert ours[1].keys() >= {"a", "b", "c"}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("$cache->setOption(Memcached::OPT_USE_UDP, true)", "only TCP"),
        ("$cache->setOption(Memcached::OPT_NUMBER_OF_REPLICAS, 1)", "one copy"),
        ("$cache->setOption(Memcached::OPT_HASH, Memcached::HASH_HSIEH)", "no such hash"),
        ("$cache->setOption(Memcached::OPT_DISTRIBUTION, 6)", "use setRing"),
        ("$cache->setOptions([9 => 1, Memcached::OPT_HASH => 1])", "before the servers"),
        ("$cache->setOption(999, 1)", "no option 999"),
        ("$cache->setBucket([0], null, 0)", "virtual buckets"),
        ("$cache->addServer('a b', 1) && $cache->get('k')", "not host"),
        ("$cache->setRing(new Ring($names, 'ketama')) && $cache->addServer('a', 1)", "setRing"),
        ("ini_set('memcache.redundancy', 2) && $older->set('k', 1)", "memcache.redundancy"),
        ("$older->set('k', 1, 0, PHP_INT_MAX)", "expiry"),
    ],
)
def test_what_cannot_be_honoured_fails_and_says_why(use, call, words):
    result, [warning] = use(f"return [{call}, $warnings];")
    assert result is False
    assert re.match(r"Anyring\\Memcached?::\w+\(\): ", warning) and words in warning


def test_a_bad_key_spoils_no_other_and_becomes_no_command(use):
    source = """
        $stored = $cache->setMulti(['a' => 1, "b 0 0 1\r\nx\r\nflush_all\r\n" => 2, 'c' => 3]);
        return [$stored, $cache->getResultCode(), $cache->getMulti(['a', "x\r\nflush_all", 'b',
            'c'])];"""
    assert use(source) == [False, 33, {"a": 1, "c": 3}]


@pytest.mark.parametrize("client", ["$cache", "$older"])
def test_any_ring_with_a_previous_one(use, servers, client):
    keys = [f"user:{number}" for number in range(200)]
    source = f"""
        $keys = {json.dumps(keys)};
        [$old, $new] = [new Ring(array_slice($names, 0, 2), 'ketama'), new Ring($names,
            'balanced')];
        {client}->setRing($old);
        foreach ($keys as $key) {client}->set($key, 1);
        {client}->setRing($new, $old);
        $counts = array_map({client}->increment(...), $keys);
        foreach ($keys as $key) {client}->set($key, 'moved');
        return [$counts, array_keys({client}->health()), $warnings];"""
    names = [server.name for server in servers]
    assert use(source) == [[2] * 200, names, []]
    groups = Ring(names, "balanced").group(keys)
    for server in servers:
        held = server.items()
        assert {key.decode() for key in held if key.startswith(b"user")} == set(groups[server.name])


def test_a_login_is_sent_and_never_shown(php, start):
    with tempfile.NamedTemporaryFile("w") as users:
        os.chmod(users.name, 0o644)
        print("ada:sesame", file=users, flush=True)
        server = start(Memcached(arguments=["-Y", users.name]))
    source = """
        ini_set('zend.exception_ignore_args', 0);
        foreach (['sesame', 'wrong'] as $password) {
            $cache = new Memcached();
            $cache->setSaslAuthData('ada', $password);
            $cache->addServer(...explode(':', $given));
            $results[] = [$cache->set('k', 1), $cache->getResultCode()];
        }
        try {
            $cache->setRing(new Ring(['not an address'], 'ketama'));
        } catch (\\ValueError $error) {
            return [$results, print_r([$cache, $error->getTrace()], true)];
        }"""
    results, shown = php.evaluate(source, server.name)
    assert results == [[True, 0], [False, 41]]
    assert "wrong" not in shown


def test_a_server_key_that_would_move_is_refused(use):
    source = """
        $cache->setRing(new Ring([$names[0]], 'ketama'), new Ring([$names[1]], 'ketama'));
        return [$cache->setByKey('group', 'k', 1), $cache->getResultCode(), count($warnings)];"""
    assert use(source) == [False, 28, 1]


def test_a_server_that_is_away(php, servers):
    source = """
        error_reporting(E_ALL & ~E_DEPRECATED);  // The original Memcache makes properties.
        [$host, $port] = explode(':', $given[0]);
        [$cache, $older, $told] = [new $given[2](), new $given[3](), []];
        $note = function (...$words) use (&$told) { $told[] = array_slice($words, 0, 3); };
        $cache->addServer($host, (int) $port);
        $older->addServer($host, (int) $port, false, 1, 30, 15, true, $note);
        $older->addServer(...explode(':', $given[1]));
        $half = new $given[2]();
        $half->addServers([[$host, $port], explode(':', $given[1])]);
        $call = fn ($name, ...$arguments) => [$cache->$name(...$arguments),
            $cache->getResultCode()];
        $keys = array_map(strval(...), range(1, 30));
        $partly = [array_map(fn ($key) => $half->set($key, 1), $keys), $half->getMulti($keys),
            $half->getResultCode(), $half->getStats(), $half->getResultCode()];
        return [$partly, $call('set', 'k', 1), $call('set', 'k', 1),
            $call('getMulti', ['k'])[1] > 0, $cache->getLastDisconnectedServer(),
            array_map(fn ($key) => $older->set($key, 1), $keys),
            $told[0], $older->getServerStatus($host, (int) $port),
            @(new $given[3]())->connect($host, (int) $port)];"""
    name = f"{LOCALHOST}:{free_port()}"
    with reserve(name):
        ours, theirs = (
            php.evaluate(source, [name, servers[0].name, f"{space}Memcached", f"{space}Memcache"])
            for space in ("Anyring\\", "")
        )
    assert ours == theirs


def test_unix_sockets_are_placed_as_the_originals_do(php, tmp_path):
    source = """
        error_reporting(E_ALL & ~E_DEPRECATED);
        $keys = array_map(fn ($number) => "key$number", range(1, 100));
        foreach (['Anyring\\\\', ''] as $space) {
            [$one, $list, $older] = [new ("{$space}Memcached")(), new ("{$space}Memcached")(),
                new ("{$space}Memcache")()];
            $one->setOption(16, true) && $list->setOption(16, true);
            $list->addServers(array_map(fn ($path) => [$path, 0], $given));
            foreach ($given as $path) $one->addServer($path,
                0) && $older->addServer("unix://$path", 0);
            $found[] = [$one->getServerList(), $list->getServerList(),
                array_map($one->getServerByKey(...), $keys),
                array_map($list->getServerByKey(...), $keys),
                    array_map($older->findServer(...), $keys)];
        }
        return $found;"""
    ours, theirs = php.evaluate(source, [str(tmp_path / name) for name in "abc"])
    assert ours == theirs


@pytest.mark.parametrize("writer", ["Anyring\\Memcached", "Memcached"])
def test_symfony_and_laravel_share_a_pool_with_the_original(php, servers, writer):
    reader = "Memcached" if writer != "Memcached" else "Anyring\\Memcached"
    names = [server.name for server in servers]
    for server in servers:
        server.flush()
    assert php.run([HERE / "frameworks.php", writer, reader, *names]) == "done"


def test_the_stubs_name_what_the_classes_add(php, tmp_path):
    stubs = "".join(path.read_text() for path in ROOT.glob("bindings-php/stubs/Memcache*.php"))
    stubs = re.sub(r"<\?php|declare.*", "", stubs).replace("namespace Anyring;", "namespace Stub;")
    (tmp_path / "stubs.php").write_text(f"<?php {stubs}")
    source = """
        require $given;
        $method = fn ($it) => [$it->name, (string) $it->getReturnType(), array_map(strval(...),
            $it->getParameters())];
        $added = fn ($class) => array_map(fn ($name) => $method(new \\ReflectionMethod($class,
            $name)),
            array_values(array_diff(get_class_methods($class),
                get_class_methods(get_parent_class($class)))));
        return array_map(fn ($space) => json_encode([$added("$space\\\\Memcached"),
            $added("$space\\\\Memcache")]),
            ['Anyring', 'Stub']);"""
    real, described = php.evaluate(source, str(tmp_path / "stubs.php"))
    assert real == described.replace("Stub", "Anyring").replace("NULL", "null")
