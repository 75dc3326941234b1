"""The end of a sample stream, where it turns into bursts."""

import logging
from collections.abc import Callable

import numpy as np
import pmt
from gnuradio import gr

from gr_fssei.blocks import lifetime, tags
from gr_fssei.blocks.messages import from_pmt
from gr_fssei.blocks.watch import Watch
from gr_fssei.core.text import printable

WORK_DONE = -1
_BUFFER_SAMPLES = 1 << 17

_log = logging.getLogger(__name__)


class BurstTap(gr.sync_block):
    """No exception leaves it: one that did would hang the flowgraph's `wait()`."""

    def __init__(self, whole: object, watch: Watch, closed: Callable[[], None]) -> None:
        gr.sync_block.__init__(self, "fssei_burst_tap", [np.complex64], None)
        self._whole, self._watch, self._closed = whole, watch, closed
        # The multiple makes the scheduler allocate a large buffer. `start` lifts it again, since
        # it would also hold back the stream's tail.
        self.set_output_multiple(_BUFFER_SAMPLES)
        lifetime.hold(self)

    def start(self) -> bool:
        lifetime.hold(self)
        self.set_output_multiple(1)
        self._watch.timeline.restart(self.nitems_read(0))  # which is 0 again after `unlock()`
        self._watch.open()
        return True

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        self._guarded(lambda: self._take(input_items[0]))
        return WORK_DONE if self._watch.worker.error else len(input_items[0])

    def stop(self) -> bool:
        self._guarded(self._watch.close)
        self._guarded(self._closed)
        if error := self._watch.worker.error:
            _log.error("The block stopped: %s", printable(error))
        lifetime.release(self, self._whole)
        return True

    def _take(self, samples: np.ndarray) -> None:
        first = self.nitems_read(0)
        marks = [
            tags.Tag(tag.offset - first, key, from_pmt(tag.value))
            for tag in self.get_tags_in_window(0, 0, len(samples))
            if (key := pmt.write_string(tag.key)) in tags.KEYS
        ]
        for chunk in self._watch.timeline.cut(samples, marks):
            self._watch.feed(*chunk)

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._watch.worker.error = error
