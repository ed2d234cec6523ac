"""Each binding keeps its own answers when another libanyring is loaded first."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SYMBOLS = (HERE / "c" / "exported-symbols.txt").read_text().split()
SERVERS = '["127.1.0.1:11211", "127.1.0.2:11211", "127.1.0.3:11211"]'
PYTHON = f"from anyring import Ring; print(Ring({SERVERS}, 'php-memcache').get('foo'))"
NODE = f"console.log(new (require('..').Ring)({SERVERS}, 'php-memcache').get('foo'))"


@pytest.fixture(scope="module")
def preloaded(tmp_path_factory):
    """An environment that loads a library in which every entry point ends the process."""
    library = tmp_path_factory.mktemp("other") / "libanyring.so.0"
    source = "#include <stdlib.h>\n" + "".join(f"void {s}(void) {{ exit(7); }}\n" for s in SYMBOLS)
    compile_it = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(compile_it, input=source.encode(), check=True)
    environment = {**os.environ, "LD_PRELOAD": str(library)}
    reaches_it = [sys.executable, "-c", "import ctypes; ctypes.CDLL(None).anyring_version()"]
    assert subprocess.run(reaches_it, env=environment).returncode == 7
    return environment


@pytest.mark.skipif(sys.platform == "darwin", reason="only ELF lets one library answer for another")
@pytest.mark.parametrize("command", [[sys.executable, "-c", PYTHON], ["node", "-e", NODE]])
def test_the_binding_calls_its_own_copy(preloaded, command):
    assert subprocess.check_output(command, env=preloaded, cwd=HERE) == b"127.1.0.1:11211\n"
