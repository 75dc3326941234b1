"""Faults that may come thousands of times a second."""

import logging
import time

from gr_fssei.core.text import printable

_INTERVAL_S = 1.0
_MAX_LENGTH = 400

_log = logging.getLogger(__name__)


class Complaints:
    """Counts every fault of one kind, and logs at most one a second."""

    def __init__(self, what: str) -> None:
        self.count = 0
        self._what = what
        self._shown = 0
        self._cause: object = ""
        self._next_line = 0.0

    def add(self, cause: object, count: int = 1) -> None:
        self.count += count
        self._cause = str(cause)[:_MAX_LENGTH]
        if time.monotonic() >= self._next_line:
            self.show()

    def show(self) -> None:
        """Log what has come since the last line."""
        if self.count > self._shown:
            self._shown, self._next_line = self.count, time.monotonic() + _INTERVAL_S
            _log.warning("%s (%d so far): %s", self._what, self.count, printable(self._cause))
