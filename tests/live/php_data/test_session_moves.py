"""Sessions while their pool changes, beside PHP's own handlers."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest

from anyring.clients.sessions import SessionError, SessionLockedError
from php_data.programs import (
    FACES,
    HANDLERS,
    PATIENT,
    Asyncio,
    Blocking,
    Node,
    Relay,
    Site,
    ask,
    counters,
    ids,
)
from servers import Redis, wait_until

each_handler = pytest.mark.parametrize("handler", HANDLERS)
(ID,) = ids(1)


def paths(start, handler, count, old, new, ini=PATIENT):
    """Two sites, each on a slice of the same servers."""
    whole = Site(start, handler, [1] * count, ini)
    sites = copy.copy(whole), copy.copy(whole)
    for site, part in zip(sites, (old, new), strict=True):
        site.path = ",".join(whole.path.split(",")[part])
    return sites


def apart(start, handler, ini=PATIENT):
    """Every session moves from the first server to the second."""
    return paths(start, handler, 2, slice(1), slice(1, 2), ini)


def sessions_on(site):
    on_each = site.keys()
    return [{key for key in keys if "lock" not in key.lower()} for keys in on_each]


def move(new, old, names):
    mover = new.service(Blocking, previous=old.path)
    return [mover.request("SESSION_MOVE", id) is not None for id in names]


@each_handler
@pytest.mark.parametrize("grows", [True, False])
def test_the_runbook_loses_no_update_and_no_session(start, handler, grows):
    # In a pool, phpredis 5.3 sends its unlock to the wrong server.
    small, large = slice(1 if handler == "redis" else 2), slice(4)
    old, new = paths(start, handler, 4, *((small, large) if grows else (large, small)))
    names, done = ids(12), 0
    first, second = (
        [site.service(face, previous=other.path) for face in FACES]
        for site, other in [(old, new), (new, old)]
    )
    reader = new.service(Blocking, previous=old.path)

    def stock(site):
        php = site.php()
        return lambda id: php.run("increment($data, 1)", id)

    def side_by_side(*increments, also=lambda: None):
        nonlocal done
        with ThreadPoolExecutor(len(increments) + 1) as threads:
            works = [threads.submit(list, map(each, names * 5)) for each in increments]
            works.append(threads.submit(also))
            while not all(work.done() for work in works):
                assert all(map(reader.get, names))
            for work in works:
                work.result()
        done += 5 * len(increments)
        assert {id: reader.get(id) for id in names} == counters(names, done)

    def without_previous(site):
        is_sound = handler != "redis" or "," not in site.path
        return stock(site) if is_sound else site.service(Blocking).increment

    old.ini = new.ini = {}
    old.php().store(counters(names))
    old.ini = new.ini = PATIENT
    side_by_side(without_previous(old), *(each.increment for each in first))
    side_by_side(*(each.increment for each in first + second))
    side_by_side(second[0].increment, also=lambda: move(new, old, names))
    side_by_side(without_previous(new), *(each.increment for each in second))
    new.ini = {}
    assert new.php().fetch(names) == counters(names, done)


@pytest.mark.parametrize(
    ("handler", "ini"),
    [*((each, {}) for each in HANDLERS), ("memcached", {"memcached.sess_number_of_replicas": 1})],
)
def test_a_move_takes_every_copy_and_the_time_left(start, handler, ini):
    old, new = paths(
        start, handler, 4, slice(3), slice(1, 4), ini | {"session.gc_maxlifetime": 500}
    )
    names, stored = ids(60), counters(ids(60))
    new.php().store(stored)
    as_php_has_it = sessions_on(new)
    assert all(map(new.service(Blocking).destroy, names))
    old.php().store(stored)
    new.ini = ini
    assert any(move(new, old, names)) and not any(move(new, old, names))
    assert sessions_on(new) == as_php_has_it
    assert all(440 < left <= 501 for id in names[:8] for left in new.lifetimes(id))
    assert new.php().fetch(names) == stored


@each_handler
@pytest.mark.parametrize("face", FACES)
def test_a_session_is_read_and_destroyed_in_either_place(start, handler, face):
    old, new = apart(start, handler)
    service, (read, edited, destroyed) = new.service(face, previous=old.path), ids(3)
    old.php().store(counters(ids(3)))
    assert service.get(read) and service.increment(edited) == 1 and service.destroy(destroyed)
    assert (service.get(destroyed), service.increment(destroyed)) == (None, None)
    made = service.create({"a": 1})
    left, arrived = ({key[-26:] for key in keys} for keys in sessions_on(new))
    assert (left, arrived) == ({read}, {edited, made[-26:]})


@each_handler
def test_phps_lock_on_either_path_keeps_a_move_out(start, handler):
    old, new = apart(start, handler)
    for holder in (old, new):
        php = holder.php()
        php.run("[session_id($data), session_start()]", ID)
        hasty = copy.copy(new)
        hasty.ini = {
            "memcached.sess_lock_retries": 1,
            "redis.session.lock_retries": 2,
            "memcache.lock_timeout": 1,
        }
        with pytest.raises(SessionLockedError):
            move(hasty, old, [ID])
        php.run("session_destroy()")


@each_handler
def test_a_leftover_never_beats_the_session(start, handler):
    old, new = apart(start, handler)
    new.php().store(counters([ID], 1))
    old.php().store(counters([ID], 2))
    for service in (old.service(Asyncio, previous=new.path), new.service(Node, previous=old.path)):
        for use in (service.get, service.increment):
            with pytest.raises(SessionError, match="leftover"):
                use(ID)
    with pytest.raises(SessionError, match="leftover"):
        move(new, old, [ID])
    assert [site.php().fetch([ID])[ID]["count"] for site in (new, old)] == [1, 2]
    assert service.destroy(ID) and not any(sessions_on(new))


def test_a_later_copy_that_has_fallen_behind_is_no_leftover(start):
    old, new = paths(start, "memcache", 3, slice(2), slice(1, 3))
    names = ids(20)
    new.php().store(counters(names, 1))
    shared = copy.copy(new)
    shared.path = new.path.split(",")[0]
    shared.php().store(counters(names))
    as_php_reads_them = new.php().fetch(names)
    assert {each["count"] for each in as_php_reads_them.values()} == {0, 1}
    for site, other in [(old, new), (new, old)]:
        service = site.service(Blocking, previous=other.path)
        assert {id: service.get(id) for id in names} == as_php_reads_them


@each_handler
def test_one_server_under_two_names_loses_nothing(start, handler):
    old = Site(start, handler, (1,))
    new = copy.copy(old)
    new.path = old.path.replace(old.servers[0].name, start(Relay(old.servers[0])).name)
    old.php().store(counters([ID]))
    assert move(new, old, [ID]) == [False]
    assert new.service(Blocking, previous=old.path).increment(ID) == 1
    assert old.php().fetch([ID]) == counters([ID], 1)


@each_handler
def test_a_dead_previous_place_is_no_logout(start, handler):
    old, new = apart(start, handler)
    service, (moved, stranded) = new.service(Blocking, previous=old.path), ids(2)
    old.php().store(counters([moved, stranded]))
    assert service.increment(moved) == 1
    old.servers[0].stop()
    assert service.increment(moved) == 2 and service.destroy(moved)
    with pytest.raises(SessionError, match="is down"):
        service.get(stranded)


def test_a_previous_copy_that_missed_the_move_is_deleted_later(start):
    old, new = paths(start, "memcache", 4, slice(2), slice(2, 4))
    service = new.service(Blocking, timeout=None, previous=old.path)
    old.php().store(counters([ID]))
    with old.servers[0].frozen():
        assert service.increment(ID) == 1
    wait_until(lambda: not any(sessions_on(old)[:2]), "the old copy to be deleted")
    assert service.get(ID)["count"] == 1


def test_a_replica_is_refused(start):
    old = Site(start, "redis", (1,))
    primary, new = old.servers[0], copy.copy(old)
    arguments = ["--replicaof", *primary.name.split(":"), "--replica-read-only", "no"]
    new.path = start(Redis(arguments=arguments)).name
    old.php().store(counters([ID]))
    with pytest.raises(SessionError, match="replica"):
        move(new, old, [ID])
    assert old.php().fetch([ID]) == counters([ID])


def test_sessions_can_leave_a_full_redis(start):
    old, new = apart(start, "redis", {})
    old.php().store(counters([ID]))
    assert ask(old.servers[0], "CONFIG SET maxmemory 1") == "+OK"
    assert move(new, old, [ID]) == [True] and new.php().fetch([ID]) == counters([ID])


def test_under_memcache_another_programs_key_stays(start):
    old, new = apart(start, "memcache")
    assert ask(old.servers[0], "set page 0 0 4\r\nhtml") == "STORED"
    move(new, old, ["page"])
    assert new.keys() == [{"page"}, set()]


@pytest.mark.parametrize("handler", ["memcached", "redis"])
@pytest.mark.parametrize("held", ["copy", "delete"])
def test_a_command_that_comes_late_does_nothing(start, handler, held):
    old, new = apart(start, handler, {"memcached.sess_lock_retries": 0})
    old.php().store(counters([ID]))
    slow_old, slow_new = copy.copy(old), copy.copy(new)
    slow, server = (slow_new, old.servers[1]) if held == "copy" else (slow_old, old.servers[0])
    waiting = []

    def on_request(request):
        # A copy or a delete is followed by a read of the session.
        if not (b"cas " in request or (b"EVAL" in request and b"\r\nGET\r\n" in request)):
            return request
        waiting.append(request)
        return None

    slow.path = slow.path.replace(server.name, start(Relay(server, on_request)).name)
    with pytest.raises(SessionError):
        slow_new.service(Blocking, previous=slow_old.path).increment(ID)
    other = old.service(Blocking, previous=new.path)
    if held == "copy":
        assert other.destroy(ID)
    else:
        # It goes back unchanged.
        assert move(old, new, [ID]) == [True]
    (late,) = waiting
    assert ask(server, late.decode()) in ("NOT_FOUND", "EXISTS", ":0")
    assert other.get(ID) == (None if held == "copy" else counters([ID])[ID])


@each_handler
@pytest.mark.parametrize("is_moving", [False, True])
@pytest.mark.parametrize("ini", [PATIENT, {"memcached.sess_locking": 0}])
def test_a_handler_stands_in_for_phps_own(start, handler, is_moving, ini):
    old, new = apart(start, handler, ini)
    (old if is_moving else new).php().store({ID: {"n": 1}})
    service = new.service(Blocking, previous=old.path if is_moving else None)

    def request(verb, id=ID, data=b""):
        return service.request(f"HANDLER_{verb}", id, data)

    assert (request("VALIDATE"), request("VALIDATE", "other")) == (b"", None)
    assert request("READ") == request("READ") == b"n|i:1;"
    request("WRITE", data=b'n|s:30000:"%b";' % (b"x" * 30_000))
    assert new.php().fetch([ID]) == {ID: {"n": "x" * 30_000}}
    request("TOUCH", data=request("READ"))
    assert request("READ", "other") is None
    request("WRITE", "other", b"n|i:2;")
    assert len(request("READ")) > 30_000
    request("DESTROY")
    request("CLOSE")
    assert new.php().fetch([ID, "other"]) == {ID: None, "other": {"n": 2}}
