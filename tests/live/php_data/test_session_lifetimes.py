"""New sessions, and how long sessions live, beside PHP's own handlers."""

import re

import pytest

from php_data.programs import FACES, HANDLERS, Blocking, Relay, Site, ask, counters, ids

each_face = pytest.mark.parametrize("face", FACES)
each_handler = pytest.mark.parametrize("handler", HANDLERS)
(ID,) = ids(1)
DAY = 86_400


def lives(site, id, seconds):
    left = site.lifetimes(id)
    return left and all(seconds - 60 < each < seconds + 5 for each in left)


def stored_for(start, handler, seconds, weights=(1, 1)):
    """A site whose settings are then forgotten."""
    site = Site(start, handler, weights, {"session.gc_maxlifetime": seconds})
    site.php().store(counters([ID]))
    site.ini = {}
    return site


@each_face
@each_handler
def test_a_read_renews_every_copy_unless_it_only_looks(start, handler, face):
    site = stored_for(start, handler, 300)
    service = site.service(face)
    assert service.get(ID, renew=False) and lives(site, ID, 300)
    assert service.get(ID) and lives(site, ID, 1440)


@each_handler
@pytest.mark.parametrize("use", [Blocking.get, Blocking.increment])
def test_a_session_is_renewed_but_never_cut_short(start, handler, use):
    site = stored_for(start, handler, 5000)
    for given, expected in [
        (None, 5000),
        (100, 5000),
        (DAY, DAY),
        (40 * DAY, 40 * DAY),
        (None, 40 * DAY),
    ]:
        site.ini = {"session.gc_maxlifetime": given}
        assert use(site.service(Blocking), ID) and lives(site, ID, expected), given


def test_an_edit_that_raises_renews_too(start):
    site = stored_for(start, "memcached", 300)
    with pytest.raises(KeyError), site.service(Blocking).sessions.edit(ID) as session:
        session["absent"]
    assert lives(site, ID, 1440)


@pytest.mark.parametrize(
    ("handler", "lifetimes"),
    [
        ("memcached", [0, -5, "4k", "0x1000", "01000", "600.5", 40 * DAY]),
        ("memcache", ["4000k", "01000", "600.5", 40 * DAY]),
        ("redis", [0, -5, "4000k", "0x1000", "600.5", 2**31 - 1, 2**31 + 5, 2**40]),
    ],
)
def test_a_lifetime_means_what_it_does_to_php(start, handler, lifetimes):
    site = Site(start, handler, (1,))
    for number, lifetime in enumerate(lifetimes):
        phps, read, edited = names = [f"{number}{use}" for use in ("php", "read", "edited")]
        site.ini = {"session.gc_maxlifetime": 100}
        site.php().store(counters(names))
        site.ini = {"session.gc_maxlifetime": lifetime, "error_reporting": 0}
        site.php().run("increment($data, 1)", phps)
        service = site.service(Blocking)
        assert service.get(read) and service.increment(edited)
        (expected,) = site.lifetimes(phps)
        for id in (read, edited, service.create({"a": 1})):
            assert lives(site, id, expected), lifetime


def test_a_lifetime_past_memcacheds_last_date_keeps_the_session(start):
    site = stored_for(start, "memcached", 2**31 + 5)
    site.ini = {"session.gc_maxlifetime": 2**31 + 5}
    service = site.service(Blocking)
    assert service.get(ID) and service.increment(ID)
    assert site.php().fetch([ID]) == counters([ID], 1) and min(site.lifetimes(ID)) > 365 * DAY


@pytest.mark.parametrize(
    ("change", "given"),
    [
        pytest.param(lambda reply: reply.replace(b"HD", b"OK"), None, id="1.6.9"),
        pytest.param(lambda _: b"ERROR\r\n", DAY, id="1.5"),
        pytest.param(lambda _: None, DAY, id="a proxy"),
    ],
)
def test_other_answers_to_how_long_is_left(start, change, given):
    site = stored_for(start, "memcached", 300 if given else DAY, (1,))

    def on_reply(reply):
        return change(reply) if b"HD t" in reply else reply

    site.path = start(Relay(site.servers[0], on_reply=on_reply)).name
    site.ini = {"session.gc_maxlifetime": given}
    service = site.service(Blocking)
    for use in (service.get, service.increment) * 3:
        assert use(ID) and lives(site, ID, DAY)
    assert service.changes() == []


def test_a_redis_user_who_may_only_read_still_reads(start):
    site = stored_for(start, "redis", 300, (1,))
    assert ask(site.servers[0], "ACL SETUSER app on >pw ~* +@read") == "+OK"
    site.path += "&auth[user]=app&auth[pass]=pw"
    assert site.service(Blocking).get(ID) and lives(site, ID, 300)


@each_face
@each_handler
def test_php_takes_a_new_session_in_strict_mode(start, handler, face):
    ini = {"session.use_strict_mode": 1, "session.serialize_handler": "igbinary"}
    site = Site(start, handler, ini=ini)
    php, service = site.php(), site.service(face)
    made = {service.create({"count": count}): {"count": count} for count in range(30)}
    assert len(made) == 30 and all(re.fullmatch("[0-9a-f]{32}", id) for id in made)
    assert len(site.lifetimes(id := min(made))) == (2 if handler == "memcache" else 1)
    assert lives(site, id, 1440) and php.fetch(made) == made
    assert php.run("visit($data, session_id(...))", empty := service.create({})) == empty
    assert service.destroy(id) and php.fetch([id]) == {id: None}


@pytest.mark.parametrize(
    ("length", "bits", "pattern"),
    [(26, 5, "[0-9a-v]{26}"), (48, 6, "[0-9a-v]{48}"), (22, 4, "[0-9a-f]{32}")],
)
def test_a_new_id_is_like_the_sites_but_never_weak(start, length, bits, pattern):
    ini = {"session.sid_length": length, "session.sid_bits_per_character": bits}
    assert re.fullmatch(pattern, Site(start, "redis", (1,), ini).service(Blocking).create({}))
