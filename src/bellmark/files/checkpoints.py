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
    """Give it as `progress=`. It saves the run as learning begins, and then after every `seconds` of learning.

    A save that fails does not stop the learning: the first one warns, and the next is tried when it is due.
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
