"""What the live commands need of a source."""

import threading
from abc import ABC, abstractmethod

from gr_fssei.blocks.tags import Chunk, Timeline
from gr_fssei.core.burst import Segment

POLL_S = 0.1


class LiveSource(ABC):
    keeps_time = True
    """Its samples come at their own rate, and waiting loses some."""
    receiver: str | None = None
    description = ""

    def __init__(self, name: str, given: Segment) -> None:
        self.name = name
        self.timeline = Timeline(given)

    @abstractmethod
    def open(self, stop: threading.Event) -> None:
        """Raises `RecordingError` if it cannot. It may be called again after `close`."""

    @abstractmethod
    def read(self) -> list[Chunk]:
        """What comes within `POLL_S`. Raises `EOFError` at the end, or `SourceLostError`."""

    @abstractmethod
    def close(self) -> None: ...
