"""Raw captures, which carry their facts in their names as rtl_433 writes them."""

import re
from pathlib import Path

from gr_fssei.core.burst import Segment
from gr_fssei.core.errors import RecordingError
from gr_fssei.core.units import parse_hertz
from gr_fssei.recordings.datatypes import RAW_FORMATS
from gr_fssei.recordings.recording import Hints, Recording, count_samples, read_samples

SUFFIXES = {f".{name}": name for name in RAW_FORMATS} | {
    ".complex16u": "cu8",
    ".complex16s": "cs8",
    ".complex": "cf32",
    ".cfile": "cf32",
}

# A bare M marks the frequency and a bare k the rate. A small m is more likely metres.
_NUMBER = r"(?<![A-Za-z0-9.])(\d+(?:\.\d+)?(?:{}))(?![A-Za-z0-9])"
_FREQUENCY = re.compile(_NUMBER.format("M|(?i:[kmg]?hz)"))
_RATE = re.compile(_NUMBER.format("(?i:k|[kmg]?sps)"))


def open_raw(path: Path, hints: Hints) -> Recording:
    name = str(path)
    format_name = SUFFIXES.get(path.suffix.lower(), hints.format)
    if format_name is None:
        raise RecordingError(
            f"{name} does not say its sample format. "
            f"Give it with --format, one of {', '.join(RAW_FORMATS)}."
        )
    datatype = RAW_FORMATS[format_name]
    length = count_samples(path, datatype)
    rate = hints.rate_of(name, _fact_in_name(path, _RATE, hints.sample_rate, "--rate"))
    frequency = _fact_in_name(path, _FREQUENCY, hints.center_frequency, "--freq")
    return Recording(
        name,
        length,
        [Segment(0, rate, hints.frequency_of(name, frequency))],
        lambda offset, count: read_samples(path, datatype, offset * datatype.sample_bytes, count),
        plain_file=(path, datatype),
    )


def _fact_in_name(
    path: Path, pattern: re.Pattern[str], given: float | None, option: str
) -> float | None:
    words = pattern.findall(path.name)
    values = {parse_hertz(word) for word in words}
    if len(values) > 1 and given is None:
        raise RecordingError(
            f"{path} has both {' and '.join(words)} in its name. Say which is meant with {option}."
        )
    return values.pop() if len(values) == 1 else None
