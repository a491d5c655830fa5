"""Saving a run while it learns, so that it can be resumed if the process is killed."""

import time
from numbers import Real

from bellmark.errors import BellmarkError
from bellmark.files.byte_input import FilePath, as_path
from bellmark.files.saving import save
from bellmark.runs.run import Run
from bellmark.storage.attempts import Attempts
from bellmark.training.learner import Learner


class Checkpoint:
    """Saves a run while it learns, so that it can be resumed if the process is killed. Give it as `progress=`.

    It saves as learning begins, and then at intervals. A save that fails does not stop the learning: the first one
    warns, and the next is tried when it is due.

    Parameters
    ----------
    path : str or Path
        The .npz file, which each save replaces whole.
    seconds : float
        The time between saves.

    Examples
    --------
    >>> run = bm.learn(bm.world("cliff"), steps=1000, rng=0, progress=bm.Checkpoint("run.npz", seconds=30))
    >>> bm.resume(bm.load("run.npz"), steps=500).steps >= 500
    True
    """

    def __init__(self, path: FilePath, seconds: float = 60) -> None:
        self.path, self.seconds, self._due = as_path(path), seconds, 0.0
        if self.path.suffix.lower() != ".npz":
            raise BellmarkError(f"A checkpoint cannot be saved as {path}. End the name in .npz.")
        if not (isinstance(seconds, Real) and seconds >= 0):
            raise BellmarkError(f"The seconds between checkpoints are {seconds!r:.60}. Give a number from 0.")
        self._attempts: Attempts = Attempts("A checkpoint")

    def __call__(self, learner: Learner) -> None:
        if time.monotonic() >= self._due:
            self.save(learner.result())

    def save(self, run: Run) -> None:
        """Now, whether it is due or not."""
        self._attempts.succeeds(lambda: save(run, self.path))
        self._due = time.monotonic() + self.seconds
