"""Raw captures: samples and nothing else, as rtl_433, gqrx and GNU Radio's File Sink write them."""

from pathlib import Path

from gr_fssei.core.burst import Segment
from gr_fssei.core.errors import RecordingError
from gr_fssei.recordings.datatypes import RAW_FORMATS
from gr_fssei.recordings.names import frequency_in_name, is_from_gqrx, rate_in_name
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.stored import Stored

SUFFIXES = {f".{name}": name for name in RAW_FORMATS} | {
    ".complex16u": "cu8",
    ".complex16s": "cs8",
    ".sc8": "cs8",
    ".sc16": "cs16",
    ".complex": "cf32",
    ".cfile": "cf32",
    ".fc32": "cf32",
    ".fc64": "cf64",
}


def format_in_name(path: Path) -> str | None:
    return "cf32" if is_from_gqrx(path) else SUFFIXES.get(path.suffix.lower())


def open_raw(path: Path, hints: Hints) -> Recording:
    name, stored = str(path), Stored.whole(path)
    format_name = format_in_name(path) or hints.format
    if format_name is None:
        raise RecordingError(
            f"{name} does not say its sample format. Give it with --format, one of "
            f"{', '.join(RAW_FORMATS)}. GNU Radio's File Sink writes cf32."
        )
    datatype = hints.one_channel(name, RAW_FORMATS[format_name], 1)
    length = stored.count_samples(datatype)
    rate = hints.rate_of(name, rate_in_name(path, hints))
    segment = Segment(0, rate, hints.frequency_of(name, frequency_in_name(path, hints)))
    return Recording(name, length, [segment], stored.reader(datatype), plain_file=(path, datatype))
