"""The command among other processes: bad arguments, pipes, signals and terminals."""

import os
import pty
import select
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from subprocess import PIPE

import pytest

import anyring
from cli.command import COMMAND, KEYS, lines, output, refusal, report

RING = ["--scheme", "ketama", "--nodes", "a,b,c"]


def test_the_installed_script_runs():
    script = Path(sys.executable).with_name("anyring")
    assert subprocess.check_output([script, "--version"]).split()[1].decode() == anyring.__version__


def test_schemes():
    names = [scheme.name for scheme in anyring.schemes()]
    assert [line.split()[0] for line in output("schemes").splitlines()[1:]] == names
    assert [scheme["name"] for scheme in report("schemes")] == names
    assert "--option hash_tag=VALUE" in output("schemes", "twemproxy")


def test_bash_completes_commands_arguments_and_schemes():
    def offered(*words):
        script = f"""{output("completions", "bash")}
            COMP_WORDS=(anyring {" ".join(words)}) COMP_CWORD={len(words)}
            _anyring anyring "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}"
        """
        return subprocess.check_output(["bash"], input=script, text=True).split()

    assert offered("ide") == ["identify"]
    assert offered("where", "--rep") == ["--replicas"]
    assert offered("diff", "--new-scheme", "php-mem") == ["php-memcache", "php-memcache-standard"]
    assert all("key-type" in output("completions", shell) for shell in ("zsh", "fish"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "COMMAND"),
        (["schemes", "php-memcached"], "libmemcached"),
        (["where", "--nodes", "a,b", "k"], "--scheme"),
        (["where", "--scheme", "ketama", "k"], "--nodes"),
        (["where", "--scheme", "ketama", "--nodes", "", "k"], "empty"),
        (["where", "--scheme", "ketama", "--nodes", __file__, "k"], "--file"),
        (["where", "--scheme", "ketama", "--nodes", b"\xff", "k"], "utf-8"),
        (["where", "--scheme", "ketama", "--file", "-"], "both"),
        (["where", *RING, "--option", "hash", "k"], "NAME=VALUE"),
        (["where", *RING, "--option", "hash=md5", "k"], "unknown option `hash`"),
        (["where", *RING, "--option", "scheme=x", "k"], "`scheme`"),
        (["where", *RING, "--option", "x=1", "--option", "x=2", "k"], "twice"),
        (["where", *RING, "--down", "z", "k"], '"z"'),
        (["where", *RING, "--replicas", "0", "k"], "from 1"),
        (["where", *RING, "--keys", "missing.txt"], "missing.txt: No such file"),
        (["where", *RING, "--keys", "."], "directory"),
        (["where", *RING, "--keys", "-", "k"], "not both"),
        (["shares", *RING, "--plot", "shares.png"], ".svg"),
        (["shares", *RING, "--plot", "missing/shares.svg"], "No such file"),
        (["diff", *RING], "what changes"),
        (["diff", *RING, "--add", "a"], '"a"'),
        (["diff", *RING, "--remove", "z"], '"z"'),
        (["diff", *RING, "--weight", "a"], "NAME=WEIGHT"),
        (["diff", "-", "-", "--scheme", "ketama"], "standard input"),
        (["identify"], "--memcached"),
        (["identify", "-", "--timeout", "nan"], "seconds"),
    ],
)
def test_bad_arguments_get_their_cause(arguments, cause, tmp_path):
    assert cause in refusal(*arguments, cwd=tmp_path)


@pytest.mark.parametrize("arguments", [["where", *RING, "k"], ["shares", *RING], ["schemes"]])
def test_a_closed_pipe_ends_it_quietly(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *arguments], stdout=writer, stderr=PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_so_does_having_no_standard_output(place):
    done = subprocess.run(
        [*COMMAND, "where", *RING, "k"], stderr=PIPE, preexec_fn=lambda: os.close(1)
    )
    # Node opens /dev/null in its place, before any script runs.
    assert (done.returncode, done.stderr) == (0 if place == "npm" else 141, b"")


def test_streams_that_another_process_made_non_blocking_are_waited_for():
    keys, (stdin, feed), (answers, stdout) = lines(KEYS * 20).encode(), os.pipe(), os.pipe()
    os.set_blocking(stdin, False)
    os.set_blocking(stdout, False)
    with subprocess.Popen([*COMMAND, "where", *RING], stdin=stdin, stdout=stdout) as process:
        os.close(stdin)
        os.close(stdout)
        os.write(feed, b"first\n")
        read_until(answers, b"\n")
        with subprocess.Popen(["cat"], stdin=PIPE, stdout=feed) as feeder, open(answers) as rest:
            os.close(feed)
            threading.Timer(0.1, feeder.communicate, [keys]).start()
            time.sleep(0.3)
            assert len(rest.readlines()) == 20 * len(KEYS)
    assert process.returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/full")
def test_a_full_disk_is_an_error():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*COMMAND, "shares", *RING], stdout=full, stderr=PIPE)
    assert (done.returncode, done.stderr) == (2, b"anyring: No space left on device\n")


def test_it_answers_as_keys_arrive_and_stops_quietly_on_an_interrupt():
    with subprocess.Popen(
        [*COMMAND, "where", *RING],
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        # A shell's background jobs ignore the signal, and their children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.write(process.stdin.fileno(), b"k\n")
        assert read_until(process.stdout.fileno(), b"\n").startswith(b"k\t")
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (-signal.SIGINT, b"")


@pytest.fixture
def terminal():
    screen, device = pty.openpty()
    yield screen, device
    os.close(screen)
    os.close(device)


def read_until(descriptor, ending):
    shown = b""
    while ending not in shown:
        assert select.select([descriptor], [], [], 30)[0], shown
        chunk = os.read(descriptor, 4096)
        assert chunk, shown
        shown += chunk
    return shown


def test_slow_work_shows_progress_at_a_terminal(terminal):
    screen, device = terminal
    command = [*COMMAND, "where", *RING]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=device) as process:
        os.write(process.stdin.fileno(), b"k\nl\n")
        read_until(screen, b"placed 2 keys")
        assert len(process.communicate()[0].splitlines()) == 2
    read_until(screen, b"  \r")


def test_a_terminal_gets_columns_and_no_control_characters(terminal):
    screen, device = terminal
    arguments = ["where", "--scheme", "ketama", "--nodes", "node", "\x1b[2J", "缓"]
    subprocess.run([*COMMAND, *arguments], stdout=device, check=True)
    assert read_until(screen, b"   node\r\n").decode() == "\\x1b[2J  node\r\n缓       node\r\n"


def test_it_does_not_wait_for_keys_from_a_terminal(terminal):
    done = subprocess.run([*COMMAND, "where", *RING], stdin=terminal[1], stderr=PIPE, timeout=30)
    assert (done.returncode, b"--keys" in done.stderr) == (2, True)
