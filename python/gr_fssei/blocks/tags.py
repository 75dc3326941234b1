"""Segments as stream tags: gr-uhd's `rx_time`, `rx_rate` and `rx_freq`, and one of our own."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gr_fssei.core.burst import Samples, Segment
from gr_fssei.core.errors import MessageError
from gr_fssei.recordings.recording import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE

SEGMENT = "fssei_segment"
"""Marks a break in a recording. Its value says whether what follows is ready cut."""
KEYS = frozenset({"rx_time", "rx_rate", "rx_freq", SEGMENT})
_TIME_RESOLUTION_S = 1e-6  # of a Unix time held in a double

Chunk = tuple[Segment, Samples]


class Tag(NamedTuple):
    position: int
    """Within its chunk."""
    key: str
    value: Any


def tags_of(segment: Segment) -> dict[str, Any]:
    tags: dict[str, Any] = {SEGMENT: segment.ready_cut, "rx_rate": segment.sample_rate}
    if segment.center_frequency is not None:
        tags["rx_freq"] = segment.center_frequency
    if segment.start_time_s is not None and segment.start_time_s >= 0:
        whole, fraction = divmod(segment.start_time_s, 1)
        tags["rx_time"] = (np.uint64(whole), float(fraction))
    return tags


def seconds(rx_time: Any) -> Any:
    """gr-uhd gives whole seconds and a fraction, and others one number."""
    if isinstance(rx_time, tuple) and all(isinstance(part, int | float) for part in rx_time):
        return sum(rx_time)
    return rx_time


class Timeline:
    """Cuts a stream into segments where its tags tell of a gap or a change."""

    def __init__(self, given: Segment) -> None:
        self._given = self.segment = given
        self.offset = given.start_offset
        self.overflows = 0

    def restart(self, offset: int, **changes: Any) -> None:
        """The stream goes on from `offset` after a gap of unknown length."""
        self.offset = offset
        self.segment = replace(self.segment, start_offset=offset, start_time_s=None, **changes)

    def lose(self, count: int) -> None:
        """This many samples went missing on the way. Below 0, the sender began again."""
        time = self.segment.time_at(self.offset + count) if count > 0 else None
        self.segment = replace(self.segment, start_offset=self.offset, start_time_s=time)
        self.overflows += 1

    def cut(self, samples: Samples, tags: Iterable[Tag] = ()) -> Iterator[Chunk]:
        marks: defaultdict[int, dict[str, Any]] = defaultdict(dict)
        for tag in tags:
            if tag.key in KEYS and 0 <= tag.position < len(samples):
                marks[tag.position][tag.key] = tag.value
        done = 0
        for position in [*sorted(marks), len(samples)]:
            if position > done:
                self.offset += position - done
                yield self.segment, samples[done:position]
            if position in marks:
                self._follow(marks[position])
            done = position

    def _follow(self, tags: dict[str, Any]) -> None:
        current = self.segment
        # What a recording's tags leave out is what the user gave.
        before = self._given if SEGMENT in tags else current
        rate = _number("rx_rate", tags.get("rx_rate", before.sample_rate))
        if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
            raise MessageError("The tag rx_rate is no sample rate.")
        frequency = _number("rx_freq", tags.get("rx_freq", before.center_frequency or 0)) or None
        time = expected = before.time_at(self.offset)
        if "rx_time" in tags:
            time = _number("rx_time", seconds(tags["rx_time"]))
        tuning = (current.sample_rate, current.center_frequency)
        if SEGMENT not in tags and (rate, frequency) == tuning:
            if "rx_time" in tags and time is not None:
                slack = max(0.5 / rate, _TIME_RESOLUTION_S)
                unbroken = expected is not None and abs(time - expected) < slack
            else:
                # This is all that gr-soapy says of an overflow, where the radio has no clock.
                unbroken, time = not {"rx_rate", "rx_freq"} <= tags.keys(), None
            if unbroken:
                return
            self.overflows += self.offset > current.start_offset
        self.segment = Segment(self.offset, rate, frequency, time, tags.get(SEGMENT) is True)


def _number(key: str, value: Any) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise MessageError(f"The tag {key} is no number.")
    return float(value)
