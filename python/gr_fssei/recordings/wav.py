"""WAV with I and Q as its two channels, as SDR#, SDR++ and SDRuno write it.

The standard library's reader takes neither floats, RF64, nor a size that the writer left wrong.
"""

import re
import struct
from pathlib import Path

import numpy as np

from gr_fssei.core.burst import Segment
from gr_fssei.core.errors import RecordingError
from gr_fssei.recordings.datatypes import Datatype
from gr_fssei.recordings.names import frequency_in_name
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.stored import Stored, parsing

SUFFIX = ".wav"
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_COMPONENTS = {
    (_PCM, 8): "u1",
    (_PCM, 16): "<i2",
    (_PCM, 32): "<i4",
    (_FLOAT, 32): "<f4",
    (_FLOAT, 64): "<f8",
}
_MAX_CHUNKS = 256
_NAME_STEP_HZ = 1e3  # SDRuno's names are in whole kHz


def open_wav(path: Path, hints: Hints) -> Recording:
    name = str(path)
    with parsing(path, "a whole WAV file"):
        chunks = _chunks(Stored.whole(path))
        layout = chunks[b"fmt "].read(0, 40)
        coding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", layout)
        if coding == _EXTENSIBLE:
            (coding,) = struct.unpack_from("<H", layout, 24)
    if channels % 2:
        raise RecordingError(
            f"{name} is not complex IQ: it has no pair of channels for I and Q. "
            "Record the baseband, not the audio."
        )
    if (coding, bits) not in _COMPONENTS:
        raise RecordingError(
            f"{name} has {bits}-bit samples of WAV coding {coding}. "
            "Save it with 8, 16 or 32-bit integers, or with floats."
        )
    datatype = hints.one_channel(name, Datatype(np.dtype(_COMPONENTS[coding, bits])), channels // 2)
    named, noted = frequency_in_name(path, hints), _noted_frequency(chunks.get(b"auxi"))
    # The header's figure is the finer one, but it overflows above 4.29 GHz.
    frequency = noted if noted and abs(noted - (named or noted)) <= _NAME_STEP_HZ else named
    segment = Segment(0, hints.rate_of(name, rate or None), hints.frequency_of(name, frequency))
    data = chunks[b"data"]
    return Recording(name, data.count_samples(datatype), [segment], data.reader(datatype))


def _chunks(file: Stored) -> dict[bytes, Stored]:
    opening = file.read(0, 12)
    if opening[:4] not in (b"RIFF", b"RF64", b"BW64") or opening[8:] != b"WAVE":
        raise ValueError("it does not start as one")
    chunks: dict[bytes, Stored] = {}
    position = 12
    for _ in range(_MAX_CHUNKS):
        if position + 8 > file.size:
            break
        kind, size = struct.unpack("<4sI", file.read(position, 8))
        position += 8
        if kind == b"data":
            if b"ds64" in chunks:
                (size,) = struct.unpack("<Q", chunks[b"ds64"].read(8, 8))
            if not _ends_a_chunk(file, position + size + size % 2):
                size = file.size  # interrupted or over 4 GiB, so the samples run to the end
        chunks.setdefault(kind, Stored(file.path, position, min(size, file.size - position)))
        position += size + size % 2
    if not chunks.keys() >= {b"fmt ", b"data"}:
        raise ValueError("its format or its samples are missing")
    return chunks


def _ends_a_chunk(file: Stored, position: int) -> bool:
    """The file ends there, or another chunk follows."""
    following = file.read(position, 8)
    fits = position + 8 + int.from_bytes(following[4:], "little") <= file.size
    return position == file.size or (fits and bool(re.match(rb"[\w ]{4}", following)))


def _noted_frequency(auxi: Stored | None) -> float | None:
    """It follows two dates of 16 bytes. Some programs put XML in this chunk instead."""
    if auxi is None or auxi.size < 36:
        return None
    _year, month, frequency = struct.unpack("<HH28xI", auxi.read(0, 36))
    return float(frequency) if month <= 12 else None
