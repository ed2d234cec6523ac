"""Drives a PHP or Node program that lives on while a test talks to it."""

import json
import select
import subprocess


class Interpreter:
    """A process that answers each line of [source, data] with a value or an error."""

    timeout = None

    def __init__(self, *command):
        self._command = command

    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self._process = subprocess.Popen(self._command, **pipes)
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.communicate()

    def run(self, source, data=None):
        """The value of an expression, which can use `data` and the program's functions."""
        print(json.dumps([source, data]), file=self._process.stdin, flush=True)
        assert select.select([self._process.stdout], [], [], self.timeout)[0], "it did not answer"
        line = self._process.stdout.readline()
        assert line, "it crashed"
        answer = json.loads(line)
        if "error" in answer:
            raise self.error(answer["error"])
        return answer.get("value")
