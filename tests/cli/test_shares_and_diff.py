import json
from xml.etree import ElementTree

import pytest

from anyring import Ring
from cli.command import HOSTILE_NAMES, KEYS, P5, lines, output, report, run, save

WEIGHTED = ",".join(f"{name}={weight}" for name, weight in zip(P5, [1, 2, 3, 1, 5], strict=True))
SIXTH = ["diff", "--scheme", "libmemcached", "--nodes", WEIGHTED, "--add", "127.4.0.6:11211"]
SVG = "{http://www.w3.org/2000/svg}"


def flags(*arguments):
    return [node["flag"] for node in report("shares", *arguments)["nodes"]]


def test_a_weighted_pool_is_not_lopsided():
    arguments = ["--scheme", "libmemcached", "--nodes", WEIGHTED, "--down", P5[0], "--check"]
    assert flags(*arguments) == [None] * 5
    assert report("shares", *arguments)["nodes"][4]["fair"] == pytest.approx(5 / 11)
    assert flags("--scheme", "rendezvous", "--nodes", "a=1e308,b=1e308") == [None, None]


def test_a_lopsided_pool_is_flagged():
    arguments = ["--scheme", "twemproxy", "--option", "hash=crc32", "--nodes", ",".join(P5[:4])]
    assert sorted(flags(*arguments)) == ["no keys", "no keys", "no keys", "overloaded"]
    assert "lopsided" in output("shares", *arguments)
    assert "No keys go to 3 live nodes" in output("shares", *arguments, "--check", status=1)


def test_keys_with_no_node_are_flagged():
    found = report("shares", "--scheme", "libmemcached-modula", "--nodes", "a,b", "--down", "a")
    assert found["unplaced"] == pytest.approx(0.5)
    assert found["warnings"] == ["50.00% of the keys have no node."]


def test_each_move_is_listed_as_php_counted_them():
    done = run(*SIXTH, "--keys", "-", stdin=lines(KEYS))
    moves = [line.split("\t") for line in done.stdout.decode().splitlines()]
    assert (len(moves), sum(new in P5 for _, _, new in moves)) == (826, 378)
    assert done.stderr == b"moved: 826 of 5,000 keys\n"
    listed = report(*SIXTH, "--keys", "-", stdin=lines(KEYS))
    assert [[move["key"], move["from"], move["to"]] for move in listed] == moves


def test_the_summary_agrees_with_those_counts():
    found = report(*SIXTH)
    assert found["exact"]
    assert found["moved"] == pytest.approx(826 / 5000, abs=0.016)
    assert found["needless"] == pytest.approx(378 / 5000, abs=0.012)
    assert sum(flow["share"] for flow in found["flows"]) == pytest.approx(found["moved"])


@pytest.mark.parametrize("scheme", ["dynamo", "redis-cluster"])
def test_a_plain_list_starts_from_the_old_assignment(scheme, tmp_path):
    old = Ring(list("abc"), scheme).with_added(["d"]).with_removed(["a"])
    (tmp_path / "old.json").write_text(old.to_json())
    for nodes, moved in ("d,c,b", 0), ("b,c,d,e", 0.25):
        assert report("diff", str(tmp_path / "old.json"), "--new-nodes", nodes)["moved"] == moved


def test_dynamo_is_dealt_afresh_for_another_number_of_partitions():
    change = ["--new-option", "partitions=8192"]
    assert report("diff", "--scheme", "dynamo", "--nodes", "a,b", *change)["moved"] > 0.4


def test_lists_are_joined_and_errors_name_flags():
    pool = ["diff", "--scheme", "jump", "--nodes", "a", "--nodes", "b,c"]
    assert b"Use --new-down" in run(*pool, "--remove", "a").stderr


def test_moves_of_integer_keys_keep_their_spelling():
    arguments = ["diff", "--scheme", "jump", "--nodes", "a", "--new-nodes", "b", "--keys", "-"]
    assert output(*arguments, "--key-type", "integer", stdin="07\n7\n") == "07\ta\tb\n7\ta\tb\n"


def pool(nodes, scheme="twemproxy", down=(), **options):
    return Ring(nodes, scheme, **options).with_down(down)


@pytest.mark.parametrize(
    ("change", "new"),
    [
        ("--add d=2", pool({"a": 1, "b": 1, "c": 1, "d": 2}, down=["a"], hash="md5")),
        ("--remove a", pool(["b", "c"], hash="md5")),
        ("--weight b=3", pool({"a": 1, "b": 3, "c": 1}, down=["a"], hash="md5")),
        ("--new-nodes a,b,e", pool(["a", "b", "e"], down=["a"], hash="md5")),
        ("--new-down b", pool(["a", "b", "c"], down=["b"], hash="md5")),
        ("--new-down=", pool(["a", "b", "c"], hash="md5")),
        ("--new-option hash=murmur", pool(["a", "b", "c"], down=["a"], hash="murmur")),
        ("--new-scheme balanced", pool(["a", "b", "c"], "balanced", ["a"])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_new_ring_is_the_old_but_for_what_is_said(change, new):
    old = ["--scheme", "twemproxy", "--option", "hash=md5", "--nodes", "a,b,c", "--down", "a"]
    found = report("diff", *old, *change.split())
    expected = pool(["a", "b", "c"], down=["a"], hash="md5").diff(new)
    assert {(flow["from"], flow["to"]): flow["share"] for flow in found["flows"]} == expected.flows


def test_two_files_each_keep_their_own_scheme(tmp_path):
    old = save(tmp_path / "old", lines(P5))
    new = save(tmp_path / "new", Ring(P5, "balanced").to_json())
    text = output("diff", old, new, "--scheme", "ketama")
    assert "From ketama, 5 nodes, to balanced, 5 nodes." in text
    assert "sampled, give or take" in text


def picture(folder, command, names, *arguments):
    path = folder / "plot.svg"
    ring = ["-", "--scheme", "ketama", "--plot", path]
    table = output(command, *ring, *arguments, stdin=json.dumps(names))
    assert table.replace("\n", "").isprintable()
    return ElementTree.parse(path).getroot()


@pytest.mark.parametrize("command", [["shares"], ["diff", "--add", "new"]], ids=["shares", "diff"])
class TestPlot:
    @pytest.mark.parametrize("size", [3, 20, 200])
    def test_every_node_is_on_the_page(self, command, size, tmp_path):
        names = [f"cache{number}.example.net:11211" for number in range(size)]
        root = picture(tmp_path, command[0], names, *command[1:])
        texts = list(root.iter(f"{SVG}text"))
        assert set(names) <= {text.text for text in texts}
        assert all(0 < float(text.get("x")) < float(root.get("width")) for text in texts)
        assert all(0 < float(text.get("y")) < float(root.get("height")) for text in texts)

    def test_names_stay_text(self, command, tmp_path):
        root = picture(tmp_path, command[0], HOSTILE_NAMES, *command[1:])
        tags = {element.tag.removeprefix(SVG) for element in root.iter()}
        assert tags <= {"svg", "title", "rect", "text", "path"}
        assert {*HOSTILE_NAMES[:4], "缓存😀", "x" * 300} <= {each.text for each in root.iter()}

    def test_a_pool_with_no_live_node(self, command, tmp_path):
        root = picture(tmp_path, command[0], ["a"], "--down", "a", *command[1:])
        assert "0.00%" in {text.text for text in root.iter(f"{SVG}text")}
