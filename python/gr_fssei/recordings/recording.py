"""A source of samples that is read in chunks."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gr_fssei.core.burst import Samples, Segment
from gr_fssei.core.errors import RecordingError, UsageError
from gr_fssei.core.limits import MAX_CHANNELS
from gr_fssei.core.units import format_hertz
from gr_fssei.recordings.datatypes import RAW_FORMATS, Datatype

CHUNK_SAMPLES = 1 << 16
MIN_SAMPLE_RATE = 1e3
MAX_SAMPLE_RATE = 2e9
MAX_FREQUENCY = 1e13

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Hints:
    """What the user says of sources that do not say it themselves."""

    sample_rate: float | None = None
    center_frequency: float | None = None
    format: str | None = None
    channel: int | None = None

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in RAW_FORMATS:
            raise UsageError(f"{self.format} is not a format. Use one of {', '.join(RAW_FORMATS)}.")

    def rate_of(self, source: str, stated: float | None) -> float:
        rate = _stated_or_given(source, stated, self.sample_rate, "--rate")
        if rate is None:
            raise RecordingError(
                f"{source} does not say its sample rate. Give it with --rate, such as --rate 250k."
            )
        if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
            raise RecordingError(
                f"{source} has a sample rate of {format_hertz(rate, 'S/s')}, outside 1 kS/s to "
                "2 GS/s. Rates are in samples a second, such as 250k or 20e6."
            )
        return float(rate)

    def frequency_of(self, source: str, stated: float | None) -> float | None:
        # Recorders write 0 for a tuning that they do not know.
        frequency = _stated_or_given(source, stated or None, self.center_frequency, "--freq")
        if frequency and not 0 < frequency < MAX_FREQUENCY:
            raise RecordingError(f"{source} has a tuning of {frequency:g} Hz, which no radio has.")
        return float(frequency) if frequency else None

    def channel_of(self, source: str, channels: int) -> int:
        """Which of a source's channels to read. Among several, none is guessed."""
        if not 1 <= channels <= MAX_CHANNELS:
            raise RecordingError(f"{source} has {channels} channels, not 1 to {MAX_CHANNELS}.")
        if channels == 1 and self.channel:
            raise RecordingError(f"{source} has only one channel. Leave out --channel.")
        if channels > 1 and self.channel not in range(channels):
            raise RecordingError(
                f"{source} has {channels} channels. Choose one with --channel, "
                f"from 0 to {channels - 1}."
            )
        return int(self.channel or 0)

    def one_channel(self, source: str, datatype: Datatype, channels: int) -> Datatype:
        return replace(datatype, channels=channels, channel=self.channel_of(source, channels))


def _stated_or_given(
    source: str, stated: float | None, given: float | None, option: str
) -> float | None:
    if stated is None:
        return given
    if given is not None and given != stated:
        _log.warning(
            "%s says %.10g, so %s %.10g is not used for it.", source, stated, option, given
        )
    return stated


@dataclass(frozen=True, slots=True)
class Annotation:
    start_offset: int
    end_offset: int
    label: str | None


@dataclass(frozen=True, slots=True)
class Recording:
    """A finite source: its segments in order, and a way to read any stretch of it."""

    name: str
    length: int
    segments: list[Segment]
    read: Callable[[int, int], Samples]
    """Takes an offset and a count that lie within one segment."""
    annotations: tuple[Annotation, ...] = ()
    receiver: str | None = None
    plain_file: tuple[Path, Datatype] | None = None
    """A file that holds all the samples and nothing before them, where there is one."""

    def chunks(self) -> Iterator[tuple[Segment, Samples]]:
        ends = [segment.start_offset for segment in self.segments[1:]] + [self.length]
        for segment, end in zip(self.segments, ends, strict=True):
            for offset in range(segment.start_offset, end, CHUNK_SAMPLES):
                yield segment, self.read(offset, min(CHUNK_SAMPLES, end - offset))
