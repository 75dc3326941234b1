"""A thread that takes bursts off the source's, with a bound on how many may wait."""

import threading
from collections import deque
from collections.abc import Callable

from gr_fssei.blocks.complaints import Complaints
from gr_fssei.blocks.defaults import Overload, check_choice
from gr_fssei.core.burst import Sighting

MAX_WAITING_BURSTS = 512
BATCH_BURSTS = 64
_MAX_WAITING_SAMPLES = 1 << 23


class Worker:
    """A batch is whatever is waiting, so a lone burst goes at once and a crowd shares its costs."""

    def __init__(self, process: Callable[[list[Sighting]], None], on_overload: Overload) -> None:
        check_choice("on_overload", on_overload, Overload)
        self.received = 0
        self.drops = Complaints("Bursts dropped")
        self.error: Exception | None = None
        self._process = process
        self._may_drop = on_overload == "drop"
        self._waiting: deque[Sighting] = deque()
        self._waiting_samples = 0
        self._changed = threading.Condition()
        self._closing = False

    def open(self) -> None:
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="fssei worker", daemon=True)
        self._thread.start()

    def put(self, sightings: list[Sighting]) -> None:
        if not sightings:
            return
        self.received += len(sightings)
        with self._changed:
            for taken, sighting in enumerate(sightings):
                if not self._has_room():
                    if self._may_drop:
                        self.drops.add("Too many are waiting.", len(sightings) - taken)
                        break
                    self._changed.notify_all()
                    self._changed.wait_for(self._has_room)
                self._waiting.append(sighting)
                self._waiting_samples += sighting.burst.samples.size
            self._changed.notify_all()

    def close(self) -> None:
        """Returns once every waiting burst is done."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join()
        self.drops.show()

    def _has_room(self) -> bool:
        return (
            len(self._waiting) < MAX_WAITING_BURSTS and self._waiting_samples < _MAX_WAITING_SAMPLES
        )

    def _run(self) -> None:
        while batch := self._next_batch():
            if self.error is None:
                try:
                    self._process(batch)
                except Exception as error:
                    self.error = error

    def _next_batch(self) -> list[Sighting]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closing)
            batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), BATCH_BURSTS))]
            self._waiting_samples -= sum(sighting.burst.samples.size for sighting in batch)
            self._changed.notify_all()
            return batch
