"""Every kind of file that we write, with the disk filling up and with the process killed halfway."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import cache

import pytest

import bellmark as bm
from bellmark.files.figure_files import write_figure
from bellmark.storage import atomic

resource = pytest.importorskip("resource")
ROOM = 100  # bytes; every file here is longer


@cache
def things():
    mdp = bm.world("lecture")
    study = bm.compare(mdp, bm.QLearning(), steps=100, seeds=2, rng=0, workers=1)
    return {"model": mdp, "run": bm.learn(mdp, steps=10, rng=0), "solution": bm.solve(mdp), "study": study}


def saving(thing):
    return lambda path: bm.save(things()[thing], path)


def figure(path):
    from matplotlib.figure import Figure

    write_figure(Figure(), path)


WRITERS = {
    **{f"model.{suffix}": saving("model") for suffix in ("npz", "csv", "tsv", "xlsx", "parquet")},
    **{f"model.csv.{suffix}": saving("model") for suffix in ("gz", "bz2", "xz", "zst", "zip")},
    **{f"figure.{suffix}": figure for suffix in ("png", "svg", "pdf")},
    "run.npz": saving("run"),
    "checkpoint.npz": lambda path: bm.Checkpoint(path)(bm.Learner(things()["model"], bm.QLearning(), rng=0)),
    "solution.json": saving("solution"),
    "report.html": lambda path: bm.report(things()["study"], path),
    "seed.npz": lambda path: bm.compare(things()["model"], "sarsa", steps=100, seeds=1, workers=1, folder=path.parent),
}


@contextmanager
def full_disk():
    things()
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (ROOM, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def files(folder):
    return {file.name: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(params=WRITERS)
def old(request, tmp_path):
    import matplotlib.font_manager  # noqa: F401 - may write its own cache, which needs room

    (path := tmp_path / request.param).write_bytes(b"old")
    return path


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_full_disk_leaves_the_old_file_and_nothing_else(old):
    goes_on = old.name in ("checkpoint.npz", "seed.npz")
    expect, kind = (pytest.warns, UserWarning) if goes_on else (pytest.raises, bm.BellmarkError)
    with expect(kind, match=f"Cannot write .*{old.name}: File too large. Choose"), full_disk():
        WRITERS[old.name](old)
    assert files(old.parent) == {old.name: b"old"}


def test_the_command_line_says_so_in_one_line(tmp_path):
    (path := tmp_path / "solution.json").write_bytes(b"old")
    with full_disk():
        command = [sys.executable, "-B", "-m", "bellmark", "solve", "lecture", "--out", path]
        done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, files(tmp_path)) == (1, {path.name: b"old"})
    assert f"Cannot write {path}: File too large" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_draft_with_a_name_is_removed_too(tmp_path, monkeypatch):
    monkeypatch.setattr(atomic, "_nameless_file", lambda _: None)
    bm.save(things()["model"], path := tmp_path / "model.npz")
    before = files(tmp_path)
    with pytest.raises(bm.BellmarkError, match="File too large"), full_disk():
        bm.save(things()["run"], path)
    assert files(tmp_path) == before


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_killed_process_leaves_the_old_file(old):
    things()
    if not (child := os.fork()):
        try:
            # The system now kills the child in the write that passes the limit, with no chance to tidy up.
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            signal.alarm(60)
            with full_disk():
                WRITERS[old.name](old)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGXFSZ
    assert old.read_bytes() == b"old"
    if sys.platform == "linux":
        assert list(files(old.parent)) == [old.name]


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(path := tmp_path / "model.csv")
    with pytest.raises(bm.BellmarkError, match="a folder or a device"):
        bm.save(things()["model"], path)
    assert path.is_fifo()
