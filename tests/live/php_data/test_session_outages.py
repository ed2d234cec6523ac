"""`PhpSessions` while servers die and freeze, processes fork, and tasks are cancelled."""

import asyncio
import contextlib
import os
import time

import pytest
from pymemcache import Client

from anyring.clients.sessions import SessionError
from php_data.programs import (
    FACES,
    HANDLERS,
    PATIENT,
    Asyncio,
    Blocking,
    Node,
    Site,
    counters,
    ids,
)
from servers import wait_until

each_face = pytest.mark.parametrize("face", FACES)


def wait_for_repair(service):
    def is_repaired():
        return all(each["up"] and not each["hints"] for each in service.health().values())

    wait_until(is_repaired, "every server to be up, with no hints left")


@each_face
def test_under_memcache_the_sessions_outlive_a_server(start, face):
    site, names = Site(start, "memcache", (1, 1, 1, 1)), ids(300)
    service = site.service(face)
    site.php().store(counters(names))
    assert all(map(service.increment, names))
    site.servers[1].stop()
    assert site.php().fetch(names) == {id: service.get(id) for id in names} == counters(names, 1)
    assert all(map(service.increment, names))
    assert site.php().fetch(names) == counters(names, 2)

    site.servers[1].start()
    wait_for_repair(service)
    assert site.php().fetch(names) == counters(names, 2)
    assert all(map(service.increment, names))
    assert service.changes() == [[site.servers[1].name, False], [site.servers[1].name, True]]
    site.servers[2].stop()
    assert site.php().fetch(names) == counters(names, 3)


@each_face
def test_a_copy_that_missed_a_change_does_not_come_back(start, face):
    site, names = Site(start, "memcache", (1, 1)), ids(20)
    service, edited, destroyed = site.service(face, timeout=None), names[:10], names[10:]
    site.php().store(counters(names))
    with site.servers[0].frozen():
        assert [service.get(id) for id in names] == list(counters(names).values())
        assert all(map(service.increment, edited)) and all(map(service.destroy, destroyed))
    wait_for_repair(service)
    assert site.php().fetch(names) == counters(edited, 1) | dict.fromkeys(destroyed)


@each_face
@pytest.mark.parametrize("handler", ["memcached", "redis"])
def test_a_frozen_server_is_an_error_and_holds_up_no_other(start, handler, face):
    site, names = Site(start, handler, (1, 1)), ids(20)
    service = site.service(face, timeout=None)
    site.php().store(counters(names))
    lost = [id for id in names if any(key.endswith(id) for key in site.keys()[0])]
    assert service.get(lost[0])
    with site.servers[0].frozen():
        began = time.monotonic()
        for id in names:
            if id in lost:
                with pytest.raises(SessionError, match="timed out"):
                    service.get(id)
            else:
                assert service.get(id)["id"] == id
        with pytest.raises(SessionError):
            service.increment(lost[0])
        assert time.monotonic() - began < len(lost)
    wait_for_repair(service)
    assert {id: service.get(id) for id in names} == counters(names)


@each_face
@pytest.mark.parametrize("handler", ["memcached", "redis"])
def test_a_restart_between_calls_is_not_noticed(start, handler, face):
    site = Site(start, handler, (1,))
    service, (id,) = site.service(face), ids(1)
    for _ in range(2):
        site.php().store(counters([id]))
        assert service.increment(id) == 1
        site.servers[0].restart()
    assert service.changes() == []


@pytest.mark.parametrize("face", [Blocking, Asyncio])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_has_its_own_connections(start, face):
    site, names = Site(start, "redis", (1,)), ids(4)
    site.php().store(counters(names))
    service = site.service(face)
    assert service.get(names[0])

    def reads_its_own(id):
        return all(service.get(id)["id"] == id for _ in range(200))

    children = []
    for id in names[1:]:
        if not (child := os.fork()):
            try:
                # A new event loop, where there is one.
                os._exit(not (service.__enter__() and reads_its_own(id)))
            finally:
                os._exit(2)
        children.append(child)
    assert reads_its_own(names[0])
    assert [os.waitpid(child, 0)[1] for child in children] == [0, 0, 0]
    assert reads_its_own(names[0]) and service.health()[site.servers[0].name]["failures"] == 0


def test_a_burst_of_calls_opens_few_connections(start):
    site, (id,) = Site(start, "memcached", (1,), PATIENT), ids(1)
    site.php().store(counters([id]))
    node, awaiting = site.service(Node), site.service(Asyncio)

    async def burst():
        reads = (awaiting.sessions.get(id) for _ in range(1100))
        return await asyncio.gather(*reads, *(awaiting.incrementing(id) for _ in range(100)))

    assert all(awaiting.wait(burst()))
    calls = (
        "Array.from({ length: 1200 }, (_, n) => n < 1100 ? sessions.get(data) : increment(data))"
    )
    assert all(node.run(f"Promise.all({calls})", id))
    assert node.get(id)["count"] == 200
    with contextlib.closing(Client(site.servers[0].name)) as client:
        assert client.stats()[b"total_connections"] < 80


@pytest.mark.parametrize("handler", HANDLERS)
def test_a_cancelled_call_leaves_no_reply_and_no_lock(start, handler):
    site, names = Site(start, handler, (1, 1)), ids(2)
    site.php().store(counters(names))
    service = site.service(Asyncio)

    async def cancel_after(turns, work):
        task = asyncio.ensure_future(work)
        for _ in range(turns):
            await asyncio.sleep(0)
        was_running = task.cancel()
        await asyncio.wait([task])
        await asyncio.gather(
            *asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True
        )
        assert task.cancelled() == was_running
        return was_running

    async def scenario():
        for work in (service.sessions.get, service.incrementing):
            turns = 0
            while await cancel_after(turns, work(names[0])) or turns < 40:
                # A lock that was left would outlast this call's patience, or this limit.
                await asyncio.wait_for(service.incrementing(names[0]), 10)
                assert (await service.sessions.get(names[1]))["id"] == names[1]
                turns += 1 + turns // 20

        # A call that is waiting for the lock stops, and does not take it later.
        async with service.sessions.edit(names[0]):
            assert await cancel_after(200, service.incrementing(names[0]))
        await asyncio.wait_for(service.incrementing(names[0]), 10)

    service.wait(scenario())
    assert service.changes() == []
