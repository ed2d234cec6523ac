import json
import random
import subprocess
import sys

import pytest

from anyring import Ring
from cli.command import HOSTILE_NAMES, KEYS, P5, lines, output, recorded, refusal, report, save
from pages import ROOT

RING = Ring(dict(zip(P5, [1, 2, 3, 1, 2], strict=True)), "php-memcache")
SEEN = [(key, RING.get(key)) for key in KEYS[:1000]]


def table(pairs, form="{}\t{}"):
    return lines(form.format(*pair) for pair in pairs)


def test_it_finds_a_real_programs_ring_and_saves_it(tmp_path):
    case = next(case for case in recorded("nginx") if len(case["nodes"]) == 5 and not case["down"])
    seen = list(zip(case["keys"], case["expect"], strict=True))
    best = report("identify", "-", "--save", tmp_path / "ring.json", stdin=json.dumps(seen))[0]
    assert (best["scheme"], best["options"], best["agreement"]) == ("nginx", {}, 1)
    assert sorted(best["nodes"], key=str) == sorted(case["nodes"], key=str)
    placed = report("where", "--file", tmp_path / "ring.json", "--", *case["keys"])
    assert [row["node"] for row in placed] == case["expect"]


FORMS = {
    "tabs": table(SEEN),
    "spaces": table(SEEN, "{}   {} "),
    "Windows": "\ufeffKey;Server\r\n" + table(SEEN, '"{}";"{}"\r\n'),
    "columns": "# from the logs\nnode,size,key\n" + table(SEEN, "{1}, 12, {0}"),
    "server first": "Server,Key\n" + table(SEEN, "{1},{0}"),
    "title": "Keys by server, March\n\nkey;server\n" + table(SEEN, "{};{}"),
    "sep line": "sep=;\r\nkey;server;size\r\n" + table(SEEN, "{};{};1,5\r"),
    "empty columns": table(SEEN, ",{},,{},"),
    "notes": "key,server,note\n" + table(SEEN, '{},{},"seen twice; or so"'),
    "replicas": table(SEEN, "{}\t{}\tanother"),
    "joined files": "".join("key,node\n" + table(SEEN[half::2], "{},{}") for half in (0, 1)),
    "no node": table([("lost", "-"), *SEEN]),
    "object": json.dumps(dict(SEEN)),
    "pairs": json.dumps(SEEN),
    "where --json": json.dumps([{"key_hex": key.encode().hex(), "node": n} for key, n in SEEN]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_file_gives_the_same_ring(form, tmp_path):
    [best] = report("identify", save(tmp_path / "seen", FORMS[form]))
    assert (Ring(best["nodes"], best["scheme"], **best["options"]), best["agreement"]) == (RING, 1)


@pytest.mark.parametrize("form", ["{}\t{}", "{} {}"])
def test_keys_can_hold_separators(form):
    keys = [f"a,b;{number}|c" for number in range(500)]
    seen = zip(keys, RING.get_many(keys), strict=True)
    assert report("identify", "-", stdin=table(seen, form))[0]["agreement"] == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table(SEEN[:9]) + "\nlonely\n" + table(SEEN), "line 11"),
        ("cache_key\tlocation\n" + table(SEEN), "line 1: 'location'"),
        (table(SEEN, "{1}\t{0}"), "key first"),
        ('[["a", "b"], ["c"]]', "item 2"),
        ('{"a": ', "JSON"),
        ("[" * 100_000, "JSON"),
    ],
    ids=["short line", "unknown header", "swapped", "short pair", "cut off", "nested"],
)
def test_a_bad_file_gets_its_cause(text, cause):
    assert cause in refusal("identify", "-", stdin=text)


def test_without_a_fit_it_fails_and_offers_no_ring(tmp_path):
    choose = random.Random(1).choice
    scattered = table((key, choose(P5)) for key in KEYS[:1000])
    for text, verdict in [(scattered, "nothing fits"), (table(SEEN[:4]), "too few")]:
        arguments = ["identify", "-", "--save", tmp_path / "ring.json"]
        answer = output(*arguments, stdin=text, status=1)
        assert answer.startswith(verdict)
        assert "Ring(" not in answer
        assert report(*arguments, stdin=text, status=1) == []
    assert not (tmp_path / "ring.json").exists()


def test_keys_that_do_not_fit_are_owned_up_to():
    def with_stale(count):
        return table([(key, P5[P5.index(node) - 1]) for key, node in SEEN[:count]] + SEEN[count:])

    assert "likely: php-memcache places 990 of 1000 keys" in output(
        "identify", "-", stdin=with_stale(10)
    )
    assert "This is a guess" in output("identify", "-", stdin=with_stale(220), status=1)


def test_other_names_and_a_prefix():
    seen = table((f"app:{key}", f"host{P5.index(node)}") for key, node in SEEN)
    names = [f"--other-name=host{number}={name}" for number, name in enumerate(P5)]
    assert "--strip-prefix" in output("identify", "-", stdin=seen, status=1)
    [best] = report("identify", "-", *names, "--strip-prefix", "app:", stdin=seen)
    assert Ring(best["nodes"], best["scheme"]) == RING
    assert best["observed_names"][P5[3]] == "host3"


def test_a_prefix_that_it_finds_is_shown():
    ring = Ring(P5, "nginx")
    seen = table((f"app:{key}", ring.get(key)) for key in KEYS[:1000])
    assert "keys without the prefix app:\n" in output("identify", "-", stdin=seen)


def test_numbers_are_tried_as_integers_too():
    ring = Ring(P5, "jump")
    for spell, key_type in [(int, "integer"), (str, "text")]:
        seen = table((number, ring.get(spell(number))) for number in range(500))
        best = report("identify", "-", stdin=seen)[0]
        assert (best["scheme"], best["key_type"]) == ("jump", key_type)


@pytest.mark.parametrize(
    "ring",
    [
        Ring(HOSTILE_NAMES, "nginx"),
        Ring(dict(zip(HOSTILE_NAMES, [1, 2] * 4, strict=True)), "php-memcache", hash="fnv"),
        Ring(HOSTILE_NAMES, "php-memcache").with_down(HOSTILE_NAMES[:2]),
        Ring([{"name": n, "alias": n[::-1]} for n in HOSTILE_NAMES], "twemproxy", hash_tag="{}"),
    ],
    ids=["names", "weights", "down", "aliases"],
)
def test_both_printed_lines_build_the_ring(ring, tmp_path):
    keys = [f"{number}:{{{number * 7}}}" for number in range(2000)]
    nodes = save(tmp_path / "nodes", json.dumps(json.loads(ring.to_json())["nodes"]))
    seen = json.dumps(dict(zip(keys, ring.get_many(keys), strict=True)))
    *_, python, _, javascript = output("identify", "-", "--file", nodes, stdin=seen).splitlines()
    for command in (
        [sys.executable, "-c", f"{python}\nprint(ring.to_json())"],
        ["node", "-e", f"{javascript}\nconsole.log(ring.toJson())"],
    ):
        assert Ring.from_json(subprocess.check_output(command, cwd=ROOT, encoding="utf-8")) == ring
