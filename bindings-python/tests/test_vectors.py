"""Every recorded answer, and what earlier releases stored."""

import base64
import json
import pickle

import pytest

import recorded
from anyring import NO_NODE, Ring, schemes

CASES = recorded.cases()
STORED = json.loads((recorded.FOLDER.parent / "stored" / "version-1.json").read_bytes())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.title)
def test_recorded_answers(case):
    built = Ring(case.nodes, case.scheme, **case.options).with_down(case.down)
    for ring in built, pickle.loads(pickle.dumps(built)):
        singly = [ring.get(key) for key in case.keys]
        assert ring.get_many(case.keys) == singly
        indices = ring.index_many(case.keys)
        assert [None if at == NO_NODE else ring.nodes[at].name for at in indices] == singly
        if case.replicas:
            assert [ring.replicas(key, case.replicas) for key in case.keys] == case.expected
        else:
            assert [[name] if name else [] for name in singly] == case.expected


def test_every_scheme_has_vectors():
    assert {case.scheme for case in CASES} == {scheme.name for scheme in schemes()}


@pytest.mark.parametrize("stored", STORED["rings"], ids=lambda stored: stored["fingerprint"])
def test_stored_rings_open(stored):
    for ring in (
        Ring.from_json(stored["document"]),
        pickle.loads(base64.b64decode(stored["pickle"])),
    ):
        assert ring.fingerprint == stored["fingerprint"]
        assert ring.get_many(STORED["keys"]) == stored["nodes"]
