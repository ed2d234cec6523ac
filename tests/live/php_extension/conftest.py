"""PHP with the extension that `make php` built."""

import json
import subprocess

import pytest

from pages import ROOT
from servers import program


class Php:
    extension = f"-dextension={ROOT / 'build/php/anyring.so'}"
    valgrind = ("env", "USE_ZEND_ALLOC=0", "ZEND_DONT_UNLOAD_MODULES=1", "valgrind", "--quiet")
    valgrind += ("--error-exitcode=1", "--leak-check=full")

    def run(self, arguments, text="", under=()):
        strict = ["-derror_reporting=-1", "-ddisplay_errors=stderr", "-dlog_errors=0"]
        strict += ["-dpcre.jit=0"] if under else []
        command = [*under, program("php"), self.extension, *strict, *map(str, arguments)]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
        return done.stdout

    def evaluate(self, statements, given=None):
        """What the statements return. They see `$given`, and the classes by their short names."""
        source = f"""
            namespace Anyring;
            require 'Predis/autoload.php';
            foreach (glob('{ROOT}/bindings-php/lib/*.php') as $file) require $file;
            $given = json_decode(stream_get_contents(STDIN), true);
            echo json_encode((function () use ($given) {{ {statements} }})());"""
        return json.loads(self.run(["-r", source], json.dumps(given)))


@pytest.fixture
def php():
    return Php()
