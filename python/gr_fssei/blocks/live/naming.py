"""From what a user names to a live source."""

from dataclasses import replace
from typing import Any

from gr_fssei.blocks.live.pipe import PipeSource
from gr_fssei.blocks.live.radio import RadioSource, Settings
from gr_fssei.blocks.live.source import LiveSource
from gr_fssei.blocks.live.subscription import ZmqSource
from gr_fssei.core.burst import Segment
from gr_fssei.core.errors import UsageError
from gr_fssei.recordings.datatypes import RAW_FORMATS
from gr_fssei.recordings.recording import Hints

STANDARD_INPUT = "stdin"


def live_source(name: str, hints: Hints, usual: Hints, radio: dict[str, Any]) -> LiveSource:
    """A radio is set as `usual` where `hints` is silent. `radio` holds more of its `Settings`."""
    kind, _, rest = name.partition(":")
    if kind in ("uhd", "soapy"):
        frequency = hints.center_frequency or usual.center_frequency
        rate = replace(hints, sample_rate=hints.sample_rate or usual.sample_rate)
        if not (frequency and frequency > 0 and rate.sample_rate):
            raise UsageError(f"Say how to set {name}, such as --rate 20M --freq 2.412G.")
        return RadioSource(name, Settings(kind, rest, rate.rate_of(name, None), frequency, **radio))

    name = name if kind == "zmq" else STANDARD_INPUT
    if radio:
        raise UsageError(f"{name} is no radio, so it has no gain, antenna, channel, clock or LO.")
    given = Segment(0, hints.rate_of(name, None), hints.frequency_of(name, None))
    if kind == "zmq":
        return ZmqSource(name, rest, given, RAW_FORMATS[hints.format or "cf32"])
    if hints.format is None:
        raise UsageError(
            f"{name} does not say its sample format. Give it with --format: rtl_sdr writes cu8."
        )
    return PipeSource(name, given, RAW_FORMATS[hints.format])
