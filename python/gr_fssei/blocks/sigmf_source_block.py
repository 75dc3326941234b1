"""A recording as a stream."""

import logging
import os
from pathlib import Path

import numpy as np
import pmt
from gnuradio import gr

from gr_fssei.blocks import lifetime
from gr_fssei.blocks.burst_tap import WORK_DONE
from gr_fssei.blocks.messages import to_pmt
from gr_fssei.blocks.parameters import hertz
from gr_fssei.blocks.tags import tags_of
from gr_fssei.core.burst import Samples, Segment
from gr_fssei.core.errors import RecordingError
from gr_fssei.core.text import printable
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.sources import open_file

_log = logging.getLogger(__name__)


class sigmf_source(gr.sync_block):
    """Plays a recording, with its metadata as tags.

    Output:
        Complex samples. Each segment starts with `rx_rate` and `fssei_segment`, and with `rx_freq`
        and `rx_time` where the recording gives them.
    Parameters:
        path: A SigMF pair or archive, a WAV file, a NumPy array or a raw capture.
        repeat: Start again at the end.
        sample_rate, center_frequency, format: What the recording does not say itself.
        channel: Which of several to play, from 0.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | Recording,
        repeat: bool = False,
        sample_rate: float | None = None,
        center_frequency: float | None = None,
        format: str | None = None,
        channel: int | None = None,
    ) -> None:
        gr.sync_block.__init__(self, "fssei_sigmf_source", None, [np.complex64])
        hints = Hints(
            hertz("sample_rate", sample_rate),
            hertz("center_frequency", center_frequency),
            format or None,
            channel,
        )
        self._recording = path if isinstance(path, Recording) else open_file(Path(path), hints)
        self.sample_rate = self._recording.segments[0].sample_rate
        self.center_frequency = self._recording.segments[0].center_frequency
        self.error: RecordingError | None = None
        self._repeat = repeat
        self._pending: Samples = np.empty(0, np.complex64)
        self._rewind()
        lifetime.hold(self)

    def start(self) -> bool:
        lifetime.hold(self)
        return True

    def stop(self) -> bool:
        lifetime.release(self)
        return True

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        try:
            if not (self._pending.size or self._read_on()):
                return WORK_DONE
        except RecordingError as error:  # one that escaped would hang the flowgraph's `wait()`
            _log.error("%s", printable(error))
            self.error = error
            return WORK_DONE
        count = min(self._pending.size, len(output_items[0]))
        output_items[0][:count] = self._pending[:count]
        self._pending = self._pending[count:]
        return count

    def _rewind(self) -> None:
        self._chunks = self._recording.chunks()
        self._segment: Segment | None = None

    def _read_on(self) -> bool:
        chunk = next(self._chunks, None)
        if chunk is None:
            if self._repeat:
                self._rewind()
            return self._repeat and self._read_on()
        segment, self._pending = chunk
        if segment != self._segment:
            self._segment = segment
            for key, value in tags_of(segment).items():
                self.add_item_tag(0, self.nitems_written(0), pmt.intern(key), to_pmt(value))
        return True
