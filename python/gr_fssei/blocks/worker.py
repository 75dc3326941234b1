"""A thread that takes bursts off the scheduler's, with a bound on how many may wait."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Literal, get_args

from gr_fssei.core.burst import Sighting
from gr_fssei.core.errors import UsageError

Overload = Literal["wait", "drop"]

MAX_WAITING_BURSTS = 512
_MAX_WAITING_SAMPLES = 1 << 23
_BATCH_BURSTS = 64
_WARNING_INTERVAL_S = 1.0

_log = logging.getLogger(__name__)


class Worker:
    """A batch is whatever is waiting, so a lone burst goes at once and a crowd shares its costs."""

    def __init__(
        self,
        process: Callable[[list[Sighting]], None],
        finished: Callable[[], None],
        on_overload: Overload,
    ) -> None:
        if on_overload not in get_args(Overload):
            raise UsageError(f"on_overload must be wait or drop, not {on_overload}.")
        self.dropped = 0
        self.error: Exception | None = None
        self._process = process
        self._finished = finished
        self._drops = on_overload == "drop"
        self._waiting: deque[Sighting] = deque()
        self._waiting_samples = 0
        self._changed = threading.Condition()
        self._closing = False
        self._shown = 0
        self._next_warning = 0.0

    def open(self) -> None:
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="fssei worker", daemon=True)
        self._thread.start()

    def put(self, sightings: list[Sighting]) -> None:
        if sightings:
            with self._changed:
                for sighting in sightings:
                    if not self._has_room():
                        if self._drops:
                            self.dropped += 1
                            continue
                        self._changed.notify_all()
                        self._changed.wait_for(self._has_room)
                    self._waiting.append(sighting)
                    self._waiting_samples += sighting.burst.samples.size
                self._changed.notify_all()
        if time.monotonic() >= self._next_warning:
            self._show_drops()

    def close(self) -> None:
        """Returns once every waiting burst is done."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join()
        self._show_drops()
        self._finished()

    def _has_room(self) -> bool:
        return (
            len(self._waiting) < MAX_WAITING_BURSTS and self._waiting_samples < _MAX_WAITING_SAMPLES
        )

    def _show_drops(self) -> None:
        if self.dropped > self._shown:
            _log.warning("Overloaded: %d bursts dropped so far.", self.dropped)
            self._shown, self._next_warning = self.dropped, time.monotonic() + _WARNING_INTERVAL_S

    def _run(self) -> None:
        while batch := self._next_batch():
            if self.error is None:
                try:
                    self._process(batch)
                except Exception as error:
                    _log.error("The fingerprinter stopped: %s", error)
                    self.error = error

    def _next_batch(self) -> list[Sighting]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closing)
            batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), _BATCH_BURSTS))]
            self._waiting_samples -= sum(sighting.burst.samples.size for sighting in batch)
            self._changed.notify_all()
            return batch
