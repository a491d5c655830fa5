"""A file that cannot be written on the way loses no work."""

from pathlib import Path

import pytest

import bellmark as bm
from bellmark.deep.tensorboard import TensorBoardLog


@pytest.fixture
def lock(monkeypatch):
    """As on Windows: `lock(word, n)` makes the next n replacements of files with that word in their paths fail."""
    replace = Path.replace

    def begin(word, times):
        left = iter(range(times))

        def refuse(draft, target):
            if word in str(target) and next(left, None) is not None:
                raise PermissionError(13, "The file is being used by another process")
            return replace(draft, target)

        monkeypatch.setattr(Path, "replace", refuse)

    return begin


def test_a_checkpoint_warns_once_and_is_tried_again(lock, tmp_path):
    checkpoint, learner = bm.Checkpoint(tmp_path / "held.npz", 0), bm.Learner(bm.world("cliff"), rng=0)
    lock("held", 3)
    with pytest.warns(UserWarning, match="another process") as said:
        runs = [learner.run(10, progress=checkpoint) for _ in range(5)]
    assert len(said) == 1
    assert bm.load(tmp_path / "held.npz").steps == runs[-1].steps == 50


@pytest.mark.parametrize("times", [1, 10**9])
def test_learn_delivers_its_result_and_fails(bellmark, lock, times):
    lock("held", times)
    printed = bellmark("learn cliff --steps 5000 --checkpoint held.npz --checkpoint-seconds 0 --out run.npz", 1)
    assert "5,000 steps" in printed.out
    assert printed.err.count("Cannot write held.npz") == 1
    assert bm.load("run.npz").steps == 5000
    assert Path("held.npz").exists() == (times == 1)


@pytest.mark.parametrize(("times", "reused"), [(3, 12), (10**9, 0)])
def test_a_study_delivers_its_result_and_stores_what_it_can(bellmark, lock, times, reused):
    lock("held", times)
    printed = bellmark("compare lecture --steps 300 --seeds 6 --seed 0 --folder held --out runs.csv", 1)
    assert "Final gap" in printed.out
    assert printed.err.count("Cannot write") == 1
    assert len(Path("runs.csv").read_text().splitlines()) == 13
    lock("held", 0)
    assert bm.compare("lecture", steps=300, seeds=6, rng=0, folder="held").reused == reused


def test_a_tensorboard_log_on_a_full_disk(tmp_path, monkeypatch):
    def full():
        raise OSError(28, "No space left on device")

    board = TensorBoardLog(str(tmp_path))
    monkeypatch.setattr(board._writer, "flush", full)
    with pytest.warns(UserWarning, match="No space left") as said:
        list(map(board.write, range(3), [{"eval/gap": 1.0}] * 3, strict=True))
    assert len(said) == 1


@pytest.mark.parametrize("budget", ["--steps 1000000000", "--episodes 1000000000"])
def test_a_log_that_could_not_be_held_is_refused_at_once(bellmark, budget):
    assert "at most 100,000,000. Leave out --record" in bellmark(f"learn cliff {budget} --record log.csv", 1).err


def test_a_long_budget_that_episodes_cut_short_is_recorded(bellmark):
    bellmark("learn lecture --steps 1000000000 --episodes 3 --record log.csv")
    assert Path("log.csv").read_text().splitlines()[-1].startswith("3,")
