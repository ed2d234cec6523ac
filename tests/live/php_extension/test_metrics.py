"""The metrics of PHP's classes, and docs/monitoring.md's example of them."""

import pytest

from anyring import Ring
from monitoring.scrapes import assert_agree, samples
from pages import blocks
from servers import Memcached

PATIENT = {
    "Memcached": "$cache->setOption(Memcached::OPT_POLL_TIMEOUT, 30000);",
    "Memcache": "$cache->addServer('127.0.0.1', (int) substr($given[0], 10), true, 1, 30);",
}


@pytest.fixture(params=PATIENT)
def use(request, php, memcached_pool):
    """Runs statements that have `$cache`."""
    start = f"""$cache = new {request.param}(); {PATIENT[request.param]}
        $cache->setRing(new Ring($given, 'ketama'));"""
    return lambda source: php.evaluate(start + source, [server.name for server in memcached_pool])


def test_calls_are_counted(use, memcached_pool):
    metrics, hot_keys, text = use("""
        $cache->set('motto', 'open');
        array_map($cache->get(...), ['motto', 'motto', 'banner']);
        return [$cache->metrics(), $cache->hotKeys(1), $cache->prometheus(['worker' => 7])];""")
    home = Ring([server.name for server in memcached_pool], "ketama").get("motto")
    fields = ("calls", "hits", "misses", "errors", "received_bytes")
    assert [sum(each[field] for each in metrics.values()) for field in fields] == [4, 2, 1, 0, 8]
    assert metrics[home]["hits"] == 2
    assert hot_keys == [{"key": "motto", "server": home, "share": 0.75}]
    assert_agree(text, metrics, worker="7")


def test_a_forked_child_starts_from_zero(use):
    assert use("""
        $calls = fn () => array_sum(array_column($cache->metrics(), 'calls'));
        $cache->get('motto');
        if (!pcntl_fork()) exit($calls() + count($cache->hotKeys()));
        pcntl_wait($status);
        return [$status, $calls()];""") == [0, 1]


@pytest.mark.parametrize(
    "call",
    ["hotKeys(-1)", "prometheus(['le' => 1])", "prometheus(['a'])", 'prometheus(["a" => "\\0"])'],
)
def test_a_bad_argument_is_refused(use, call):
    assert use(f"try {{ $cache->{call}; }} catch (\\ValueError) {{ return true; }}")


def test_the_manuals_example(php, start, tmp_path, monkeypatch):
    server = start(Memcached())
    (source,) = blocks("docs/monitoring.md", "php")
    (tmp_path / "metrics").mkdir()
    monkeypatch.chdir(tmp_path)
    php.run(["-n", "-r", source.replace("11211", str(server.port))], under=php.valgrind)
    (path,) = (tmp_path / "metrics").iterdir()
    labels = {"worker": path.stem, "server": server.name}
    assert ("counter", "anyring_misses_total", labels, 1) in samples(path.read_text())
