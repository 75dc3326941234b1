"""Segments as stream tags: gr-uhd's `rx_time`, `rx_rate` and `rx_freq`, and one of our own."""

from typing import Any

import pmt

from gr_fssei.core.burst import Segment

SEGMENT = "fssei_segment"
"""Marks a break in a recording. Its value says whether what follows is ready cut."""
KEYS = frozenset({"rx_time", "rx_rate", "rx_freq", SEGMENT})
_TIME_RESOLUTION_S = 1e-6  # of a Unix time held in a double


def tags_of(segment: Segment) -> dict[str, Any]:
    tags = {
        SEGMENT: pmt.from_bool(segment.ready_cut),
        "rx_rate": pmt.from_double(segment.sample_rate),
    }
    if segment.center_frequency is not None:
        tags["rx_freq"] = pmt.from_double(segment.center_frequency)
    if segment.start_time_s is not None and segment.start_time_s >= 0:
        whole, fraction = divmod(segment.start_time_s, 1)
        tags["rx_time"] = pmt.make_tuple(pmt.from_uint64(int(whole)), pmt.from_double(fraction))
    return tags


def segment_after(current: Segment, given: Segment, offset: int, tags: dict[str, Any]) -> Segment:
    """The segment from `offset` on. `given` is what holds where a recording's tags are silent."""
    before = given if SEGMENT in tags else current
    values = {key: pmt.to_python(value) for key, value in tags.items()}
    expected = before.time_at(offset)
    time = float(sum(values["rx_time"])) if "rx_time" in values else expected
    rate = float(values.get("rx_rate", before.sample_rate))
    frequency = values.get("rx_freq", before.center_frequency)
    on_time = time == expected or (
        time is not None
        and expected is not None
        and abs(time - expected) < max(0.5 / rate, _TIME_RESOLUTION_S)
    )
    # Some sources repeat their tags with nothing changed, and that is no break.
    if (
        SEGMENT not in tags
        and on_time
        and (rate, frequency) == (current.sample_rate, current.center_frequency)
    ):
        return current
    return Segment(
        offset, rate, float(frequency) if frequency else None, time, bool(values.get(SEGMENT))
    )
