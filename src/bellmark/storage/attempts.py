"""Writing that only safeguards or accompanies the work, and so must never end it."""

import warnings
from collections.abc import Callable

from bellmark.errors import BellmarkError


class UnsavedWarning(UserWarning):
    """A file could not be written, and the work went on."""


class Attempts:
    """Tries one kind of write again and again, and warns of the first failure alone."""

    def __init__(self, what: str) -> None:
        self._what, self._has_warned = what, False

    def succeeds(self, write: Callable[[], object]) -> bool:
        try:
            write()
        except (BellmarkError, OSError) as error:
            if not self._has_warned:
                self._has_warned = True
                message = f"{self._what} was not saved. The work goes on, and the next save is tried as usual. {error}"
                warnings.warn(message, UnsavedWarning, stacklevel=2)
            return False
        return True
