"""The recorder restores a vector file's answers from the real program."""

import json
from pathlib import Path

import record

VECTORS = Path(__file__).parents[1] / "vectors"


def test_records_lost_answers_again(tmp_path):
    original = json.loads((VECTORS / "php-memcache.json").read_text(encoding="utf-8"))
    path = tmp_path / "php-memcache.json"
    blank = json.dumps({**original, "cases": [{**c, "expect": []} for c in original["cases"]]})
    path.write_text(blank)

    assert record.main(["--check", str(path)]) == 1
    assert path.read_text() == blank
    assert record.main([str(path)]) == 0
    assert json.loads(path.read_text(encoding="utf-8")) == original
