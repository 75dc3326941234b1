"""SigMF pairs. The samples are read here, since the sigmf package hashes the whole file."""

import json
from bisect import bisect_right
from dataclasses import replace
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from pathlib import Path

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from gr_fssei.core.burst import Samples, Segment
from gr_fssei.core.errors import RecordingError, first_problem
from gr_fssei.recordings.datatypes import Datatype, sigmf_datatype
from gr_fssei.recordings.recording import Annotation, Hints, Recording, count_samples, read_samples

META_SUFFIX = ".sigmf-meta"
DATA_SUFFIX = ".sigmf-data"
MAX_METADATA_BYTES = 256 << 20


class _Core(BaseModel):
    model_config = ConfigDict(
        alias_generator=lambda name: f"core:{name}", allow_inf_nan=False, coerce_numbers_to_str=True
    )


class _Global(_Core):
    datatype: str
    sample_rate: float | None = None
    hw: str | None = None
    num_channels: int = 1
    offset: NonNegativeInt = 0
    trailing_bytes: NonNegativeInt = 0


class _Capture(_Core):
    sample_start: NonNegativeInt = 0
    frequency: float | None = Field(
        None, validation_alias=AliasChoices("core:frequency", "frequency")
    )
    date: datetime | None = Field(None, validation_alias=AliasChoices("core:datetime", "core:time"))
    header_bytes: NonNegativeInt = 0


class _Annotation(_Core):
    sample_start: NonNegativeInt
    sample_count: NonNegativeInt | None = None
    label: str | None = None


class _Metadata(BaseModel):
    whole: _Global = Field(alias="global")
    captures: list[_Capture] = []
    annotations: list[_Annotation] = []


def open_sigmf(path: Path, hints: Hints) -> Recording:
    """Open a pair by the name of either file."""
    meta_path, data_path = path.with_suffix(META_SUFFIX), path.with_suffix(DATA_SUFFIX)
    name = str(meta_path)
    metadata = _read_metadata(meta_path)
    datatype = _datatype(name, metadata.whole)
    captures = sorted(metadata.captures, key=lambda c: c.sample_start) or [_Capture()]
    header_bytes = list(accumulate(capture.header_bytes for capture in captures))
    length = count_samples(data_path, datatype, header_bytes[-1] + metadata.whole.trailing_bytes)
    rate = hints.rate_of(name, metadata.whole.sample_rate)

    # Indices count from core:offset, though many writers leave them counting from 0.
    origin = min(metadata.whole.offset, captures[0].sample_start)
    starts = [0] + [capture.sample_start - origin for capture in captures[1:]]
    segments = [
        Segment(start, rate, hints.frequency_of(name, capture.frequency), _seconds(capture.date))
        for start, capture in zip(starts, captures, strict=True)
        if start < length
    ]
    annotations = _annotations(metadata.annotations, origin, length)
    if _tile(annotations, length):
        segments = _cut_at(annotations, segments)

    def read(offset: int, count: int) -> Samples:
        skipped = header_bytes[bisect_right(starts, offset) - 1]
        return read_samples(data_path, datatype, skipped + offset * datatype.sample_bytes, count)

    plain_file = None if header_bytes[-1] else (data_path, datatype)
    return Recording(name, length, segments, read, annotations, metadata.whole.hw, plain_file)


def _read_metadata(path: Path) -> _Metadata:
    try:
        if path.stat().st_size > MAX_METADATA_BYTES:
            raise RecordingError(f"{path} is over {MAX_METADATA_BYTES >> 20} MiB. Split it.")
        fields = json.loads(path.read_bytes())
        if isinstance(fields, dict) and "_metadata" in fields:
            return _as_oracle_means_it(_Metadata.model_validate(fields["_metadata"]), path)
        return _Metadata.model_validate(fields)
    except OSError as error:
        raise RecordingError(f"{path} cannot be read: {error.strerror}.") from error
    except ValidationError as error:
        raise RecordingError(
            f"{path} is not valid SigMF metadata: {first_problem(error)}."
        ) from error
    except (ValueError, RecursionError) as error:
        raise RecordingError(f"{path} is not valid JSON: {error}.") from error


def _as_oracle_means_it(metadata: _Metadata, path: Path) -> _Metadata:
    """The ORACLE data set nests its metadata, and declares cf32 for what is complex128."""
    data_path = path.with_suffix(DATA_SUFFIX)
    count = sum(note.sample_count or 0 for note in metadata.annotations)
    if (
        metadata.whole.datatype == "cf32"
        and data_path.is_file()
        and data_path.stat().st_size != 8 * count
    ):
        metadata.whole.datatype = "cf64"
    return metadata


def _datatype(name: str, whole: _Global) -> Datatype:
    datatype = sigmf_datatype(whole.datatype)
    if datatype is None:
        raise RecordingError(
            f"{name} has the datatype {whole.datatype}, which is not complex IQ. "
            "Record a complex type, such as ci16_le or cf32_le."
        )
    if whole.num_channels != 1:
        raise RecordingError(
            f"{name} has {whole.num_channels} channels. Save one channel to a recording of its own."
        )
    return datatype


def _seconds(date: datetime | None) -> float | None:
    return None if date is None else date.replace(tzinfo=date.tzinfo or UTC).timestamp()


def _annotations(stated: list[_Annotation], origin: int, length: int) -> tuple[Annotation, ...]:
    annotations = []
    for note in sorted(stated, key=lambda note: note.sample_start):
        start = note.sample_start - origin
        end = length if note.sample_count is None else start + note.sample_count
        if 0 <= start < length:
            annotations.append(Annotation(start, end, note.label))
    return tuple(annotations)


def _tile(annotations: tuple[Annotation, ...], length: int) -> bool:
    """Annotations that cover a file back to back mark pieces that were cut and joined."""
    return (
        bool(annotations)
        and annotations[0].start_offset == 0
        and annotations[-1].end_offset >= length
        and all(a.end_offset == b.start_offset for a, b in pairwise(annotations))
    )


def _cut_at(annotations: tuple[Annotation, ...], captures: list[Segment]) -> list[Segment]:
    capture_starts = [capture.start_offset for capture in captures]
    pieces = []
    for start in sorted({*capture_starts, *(note.start_offset for note in annotations)}):
        capture = captures[bisect_right(capture_starts, start) - 1]
        pieces.append(
            replace(
                capture, start_offset=start, start_time_s=capture.time_at(start), ready_cut=True
            )
        )
    return pieces
