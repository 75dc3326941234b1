"""Standard input."""

import os
import select
import sys
import threading

from gr_fssei.blocks.live.source import POLL_S, LiveSource
from gr_fssei.blocks.tags import Chunk
from gr_fssei.core.burst import Segment
from gr_fssei.core.errors import RecordingError
from gr_fssei.recordings.datatypes import Datatype
from gr_fssei.recordings.recording import CHUNK_SAMPLES


class PipeSource(LiveSource):
    keeps_time = False  # it may as well be a file

    def __init__(self, name: str, given: Segment, datatype: Datatype) -> None:
        super().__init__(name, given)
        self._datatype = datatype
        self._unread = b""

    def open(self, stop: threading.Event) -> None:
        if sys.stdin is None or sys.stdin.isatty():
            raise RecordingError("Nothing is piped in. Try: rtl_sdr - | fssei ... - --format cu8")

    def read(self) -> list[Chunk]:
        if not select.select([sys.stdin], [], [], POLL_S)[0]:
            return []
        data = os.read(sys.stdin.fileno(), CHUNK_SAMPLES * self._datatype.sample_bytes)
        if not data:
            raise EOFError
        data = self._unread + data
        samples = self._datatype.decode(data)
        self._unread = data[samples.size * self._datatype.sample_bytes :]
        return list(self.timeline.cut(samples))

    def close(self) -> None: ...
