"""The end of a sample stream, where it turns into bursts."""

import logging
from collections import defaultdict
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pmt
from gnuradio import gr

from gr_fssei.blocks import lifetime, tags
from gr_fssei.core.burst import Segment, Sighting
from gr_fssei.signals.finder import BurstFinder

WORK_DONE = -1
_BUFFER_SAMPLES = 1 << 17

_log = logging.getLogger(__name__)


class BurstConsumer(Protocol):
    error: Exception | None

    def open(self) -> None: ...

    def put(self, sightings: list[Sighting]) -> None: ...

    def close(self) -> None: ...


class BurstTap(gr.sync_block):
    def __init__(self, finder: BurstFinder, given: Segment, consumer: BurstConsumer) -> None:
        gr.sync_block.__init__(self, "fssei_burst_tap", [np.complex64], None)
        self._finder = finder
        self._given = self._segment = given
        self._consumer = consumer
        # The multiple makes the scheduler allocate a large buffer. `start` lifts it again, since
        # it would also hold back the stream's tail.
        self.set_output_multiple(_BUFFER_SAMPLES)
        lifetime.hold(self)

    def start(self) -> bool:
        lifetime.hold(self)
        self.set_output_multiple(1)
        # The scheduler counts from 0 again after `unlock()`, and the old time no longer fits.
        self._segment = replace(self._segment, start_offset=self.nitems_read(0), start_time_s=None)
        self._consumer.open()
        return True

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        try:
            self._take(input_items[0])
        except Exception as error:  # one that escaped would hang the flowgraph's `wait()`
            self._fail(error)
        return WORK_DONE if self._consumer.error else len(input_items[0])

    def stop(self) -> bool:
        try:
            self._consumer.put(self._finder.finish())
        except Exception as error:
            self._fail(error)
        self._consumer.close()
        lifetime.release(self)
        return True

    def _take(self, samples: np.ndarray) -> None:
        first = self.nitems_read(0)
        marks: defaultdict[int, dict[str, Any]] = defaultdict(dict)
        for tag in self.get_tags_in_window(0, 0, len(samples)):
            if (key := pmt.write_string(tag.key)) in tags.KEYS:
                marks[tag.offset - first][key] = tag.value
        done = 0
        for index in [*sorted(marks), len(samples)]:
            if index > done:
                self._consumer.put(self._finder.feed(self._segment, samples[done:index]))
            if index in marks:
                self._segment = tags.segment_after(
                    self._segment, self._given, first + index, marks[index]
                )
            done = index

    def _fail(self, error: Exception) -> None:
        _log.error("The detector stopped: %s", error)
        self._consumer.error = error
