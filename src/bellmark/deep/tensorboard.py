"""Logs for TensorBoard, under the names that Stable-Baselines3 gives them."""

import math
import os
import time
from collections.abc import Mapping
from pathlib import Path

from bellmark.errors import BellmarkError
from bellmark.storage.attempts import Attempts


class TensorBoardLog:
    """Writes at once and not from a thread, so that a killed run loses nothing."""

    def __init__(self, folder: str) -> None:
        try:
            from tensorboardX.event_file_writer import EventsWriter
        except ImportError:
            raise BellmarkError(
                "tensorboard_log needs tensorboardX. In Bellmark's folder, run: pip install '.[deep]'"
            ) from None
        try:
            (path := Path(folder).resolve()).mkdir(parents=True, exist_ok=True)
            self._writer = EventsWriter(str(path / "events"), f".{os.urandom(4).hex()}")
        except (OSError, ValueError) as error:
            raise BellmarkError(f"tensorboard_log is {folder!r:.60}: {error}. Give a folder to write in.") from None
        self._attempts = Attempts(f"The TensorBoard log in {folder}")
        self._last: tuple[int, float] | None = None

    def speed(self, step: int) -> float:
        """Steps a second since the last call."""
        last, self._last = self._last, (step, time.perf_counter())
        return (step - last[0]) / (self._last[1] - last[1]) if last else math.nan

    def write(self, step: int, scalars: Mapping[str, float]) -> None:
        """NaN is left out."""
        from tensorboardX.proto.event_pb2 import Event

        event = Event(wall_time=time.time(), step=step)
        for tag, value in scalars.items():
            if not math.isnan(value):
                event.summary.value.add(tag=tag, simple_value=value)
        self._attempts.succeeds(lambda: (self._writer.write_event(event), self._writer.flush()))
