"""What only a real process shows: imports, encodings, pipes and signals."""

import os
import shlex
import signal
import subprocess
import sys

import pytest

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
COMMAND = [sys.executable, "-m", "bellmark"]


def imported(*arguments):
    finished = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], **PIPES, check=True)
    return {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}


@pytest.mark.parametrize("argument", ["--help", "worlds"])
def test_listing_does_not_load_the_compiler(argument):
    assert "numba" not in imported(argument)


def test_a_small_map_loads_only_what_it_needs(tmp_path):
    (tmp_path / "small.txt").write_text("S . G")
    imported("solve", tmp_path / "small.txt")  # compiling may import more
    assert not imported("solve", tmp_path / "small.txt") & {
        "pandas",
        "scipy.sparse",
        "gymnasium",
        "bellmark.agents.base",
    }


def test_an_ascii_terminal_gets_plain_arrows():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    shown = subprocess.run([*COMMAND, "solve", "lecture"], **PIPES, env=environment, check=True).stdout
    assert "S ^" in shown
    assert "\\u" not in shown
    environment["PYTHONIOENCODING"] = "cp1252"
    assert b"alpha: a number" in subprocess.check_output([*COMMAND, "learn", "--help"], env=environment)


@pytest.mark.parametrize("line", ["solve lecture", "solve lecture --json", "worlds"])
def test_a_closed_pipe_ends_quietly(line):
    with subprocess.Popen([*COMMAND, *line.split()], **PIPES) as process:
        process.stdout.close()
        assert [line for line in process.stderr if not line.startswith("Compiling")] == []


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("line", "status"), [("worlds --json >&-", 0), ("solve lecture --json >&-", 0), ("learn 2>&-", 1)]
)
def test_a_stream_that_the_shell_closed_is_left_alone(line, status):
    finished = subprocess.run(f"{shlex.join(COMMAND)} {line}", shell=True, **PIPES)
    assert (finished.returncode, finished.stdout) == (status, "")
    assert "Traceback" not in finished.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_stops_work_that_never_returns_to_python():
    script = (
        "import bellmark, ctypes, signal\n"
        "from bellmark.cli import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def solve(*_, **__):\n"
        "    print('working', flush=True)\n"
        "    ctypes.CDLL(None).sleep(60)\n"
        "bellmark.solve = solve\n"
        "main()"
    )
    with subprocess.Popen([sys.executable, "-c", script, "solve", "lecture"], **PIPES) as process:
        assert process.stdout.readline() == "working\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=10) == 130
        assert process.stderr.read() == "Interrupted.\n"
