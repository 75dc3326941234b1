"""A source of samples that is read in chunks."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gr_fssei.core.burst import Samples, Segment
from gr_fssei.core.errors import RecordingError, UsageError
from gr_fssei.core.units import format_hertz
from gr_fssei.recordings.datatypes import RAW_FORMATS, Datatype

CHUNK_SAMPLES = 1 << 16
MIN_SAMPLE_RATE = 1e3
MAX_SAMPLE_RATE = 2e9

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Hints:
    """What the user says of sources that do not say it themselves."""

    sample_rate: float | None = None
    center_frequency: float | None = None
    format: str | None = None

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
        return float(frequency) if frequency else None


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


def count_samples(path: Path, datatype: Datatype, other_bytes: int = 0) -> int:
    """How many whole samples a file holds. A file with none is refused."""
    try:
        size = path.stat().st_size
    except OSError as error:
        raise RecordingError(f"{path} cannot be read: {error.strerror}.") from error
    length = (size - other_bytes) // datatype.sample_bytes
    if length <= 0:
        raise RecordingError(f"{path} is empty: it holds no samples.")
    return length


def read_samples(path: Path, datatype: Datatype, position: int, count: int) -> Samples:
    """Read `count` samples from the byte at `position`."""
    try:
        with path.open("rb") as file:
            file.seek(position)
            return datatype.decode(file.read(count * datatype.sample_bytes))
    except OSError as error:
        raise RecordingError(f"{path} cannot be read: {error.strerror}.") from error
