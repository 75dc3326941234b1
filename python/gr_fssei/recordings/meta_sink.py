"""What GNU Radio's File Meta Sink writes, with its headers inline or detached as `FILE.hdr`.

A header is two serialised PMT dictionaries: 149 bytes of fixed keys, then the stream's other tags.
"""

import math
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gr_fssei.core.burst import Segment
from gr_fssei.core.errors import RecordingError
from gr_fssei.recordings.datatypes import Datatype
from gr_fssei.recordings.names import frequency_in_name
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.stored import Stored, check_parts, parsing

_FIXED_BYTES = 149
_MAX_TAG_BYTES = 1 << 16
_OPENING = re.compile(rb"[\x07\x09]\x07\x02\x00\x04strt\x0b")
_COMPONENTS = {0: "i1", 1: "<i2", 2: "<i4", 5: "<f4", 6: "<f8"}  # by gr_file_types
_TRUE, _INT32, _DOUBLE, _UINT64, _TIME = b"\0", b"\3", b"\4", b"\x0b", b"\x0c\0\0\0\2\x0b"


class _Header(NamedTuple):
    skipped: int
    """Bytes of headers before its samples."""
    data_bytes: int
    datatype: Datatype
    rate: float
    frequency: float | None
    seconds: int
    fraction: float


def headers_of(path: Path) -> Stored | None:
    """The file that has the headers, if the sink wrote `path`."""
    for candidate in (path, Path(f"{path}.hdr")):
        with parsing(path, "a file"):
            if candidate.is_file() and _OPENING.match(Stored.whole(candidate).read(0, 10)):
                return Stored.whole(candidate)
    return None


def open_meta_sink(path: Path, headers: Stored, hints: Hints) -> Recording:
    name, data = str(path), Stored.whole(path)
    with parsing(headers.path, "a whole file of a File Meta Sink"):
        found = list(_headers(headers, data))
    if not found:
        raise RecordingError(f"{name} is empty: it holds no samples.")
    datatype, named = hints.one_channel(name, found[0].datatype, 1), frequency_in_name(path, hints)
    starts, segments, length = [], [], 0
    for before, header in zip([None, *found], found, strict=False):
        if header.datatype != found[0].datatype:
            raise RecordingError(f"{name} changes its type of sample part way. Split it.")
        if not (before and _runs_on(before, header)):
            rate = hints.rate_of(name, header.rate if header.rate > 1 else None)  # 1 is its default
            frequency = hints.frequency_of(name, header.frequency or named)
            segments.append(Segment(length, rate, frequency, header.seconds + header.fraction))
        starts.append(length)
        length += header.data_bytes // datatype.sample_bytes
    read = data.reader(datatype, starts, [header.skipped for header in found])
    return Recording(name, length, segments, read)


def _runs_on(before: _Header, header: _Header) -> bool:
    """The sink starts a header every million samples and at any tag, with no break in time."""
    elapsed_s = header.seconds - before.seconds + header.fraction - before.fraction
    missing = elapsed_s * header.rate - before.data_bytes / header.datatype.sample_bytes
    return (before.rate, before.frequency) == (header.rate, header.frequency) and abs(missing) < 1


def _headers(headers: Stored, data: Stored) -> Iterator[_Header]:
    inline, header_bytes, data_bytes, count = headers == data, 0, 0, 0
    while (position := header_bytes + inline * data_bytes) + _FIXED_BYTES <= headers.size:
        check_parts(data.path, count := count + 1, "headers")
        fixed = headers.read(position, _FIXED_BYTES)
        (own_bytes,), (size,) = _value(fixed, b"strt", _UINT64), _value(fixed, b"bytes", _UINT64)
        (kind,), (item_bytes,) = (_value(fixed, key, _INT32, ">i") for key in (b"type", b"size"))
        (rate,) = _value(fixed, b"rx_rate", _DOUBLE, ">d")
        seconds, fraction = _value(fixed, b"rx_time", _TIME, ">Qxd")
        if own_bytes < _FIXED_BYTES or not math.isfinite(fraction):
            raise ValueError(f"the header at byte {position} is damaged")
        datatype = Datatype(np.dtype(_COMPONENTS.get(kind, "V1")))
        is_complex = kind in _COMPONENTS and _key(b"cplx", _TRUE) in fixed
        if not is_complex or item_bytes % datatype.sample_bytes:
            raise RecordingError(f"{data.path} is not complex IQ. Give the sink a complex stream.")
        tags = headers.read(position + _FIXED_BYTES, min(own_bytes - _FIXED_BYTES, _MAX_TAG_BYTES))
        tuned = _key(b"rx_freq", _DOUBLE) in tags
        frequency = _value(tags, b"rx_freq", _DOUBLE, ">d")[0] if tuned else None
        header_bytes += own_bytes
        left = data.size - inline * header_bytes - data_bytes
        following = headers.read(position + own_bytes, 10)
        if not size and not _OPENING.match(following):
            size = left  # a sink that was killed never filled in its last size
        size = min(size, left)
        if size >= datatype.sample_bytes:
            yield _Header(inline * header_bytes, size, datatype, rate, frequency, seconds, fraction)
        if size == left:
            return
        data_bytes += size


def _key(name: bytes, kind: bytes) -> bytes:
    return b"\2\0" + bytes([len(name)]) + name + kind


def _value(header: bytes, name: bytes, kind: bytes, layout: str = ">Q") -> tuple[Any, ...]:
    _, found, rest = header.partition(_key(name, kind))
    if not found:
        raise ValueError(f"a header has no {name.decode()}")
    return struct.unpack_from(layout, rest)
