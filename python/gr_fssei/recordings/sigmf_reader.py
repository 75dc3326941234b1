"""SigMF pairs. The samples are read here, since the sigmf package hashes the whole file."""

import json
import os
import re
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from itertools import accumulate, pairwise
from pathlib import Path

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from gr_fssei.core.burst import Segment
from gr_fssei.core.errors import RecordingError, first_problem
from gr_fssei.core.limits import MAX_METADATA_BYTES
from gr_fssei.recordings.datatypes import Datatype, sigmf_datatype
from gr_fssei.recordings.recording import Annotation, Hints, Recording
from gr_fssei.recordings.stored import Stored, check_parts

META_SUFFIX = ".sigmf-meta"
DATA_SUFFIX = ".sigmf-data"


class _Core(BaseModel):
    model_config = ConfigDict(
        alias_generator=lambda name: f"core:{name}", allow_inf_nan=False, coerce_numbers_to_str=True
    )


class _Global(_Core):
    datatype: str
    sample_rate: float | None = None
    hw: str | None = None
    dataset: str | None = None
    metadata_only: bool = False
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
    meta = Stored.whole(path.with_suffix(META_SUFFIX))

    def beside(file_name: str) -> Stored:
        data = path.with_name(file_name)
        # `identify --annotate` links to the samples, so the pair's own name may be a link.
        named = data != path.with_suffix(DATA_SUFFIX)
        if named and Path(os.path.realpath(data)).parent != path.parent.resolve():
            raise RecordingError(f"{meta.path} names {file_name}, a link out of its folder.")
        return Stored.whole(data)

    return open_stored(str(meta.path), path.stem, meta, beside, hints)


def datasets_in(folder: Path) -> dict[str, Path]:
    """The metadata of each non-conforming dataset in a folder, by the dataset's name."""
    datasets = {}
    with suppress(OSError):
        for path in sorted(folder.glob(f"[!.]*{META_SUFFIX}")):
            if not path.with_suffix(DATA_SUFFIX).exists():
                with suppress(RecordingError):  # opening it is what reports that
                    if name := _read_metadata(str(path), Stored.whole(path))[0].whole.dataset:
                        datasets[name] = path
    return datasets


def open_stored(
    name: str, stem: str, meta: Stored, beside: Callable[[str], Stored], hints: Hints
) -> Recording:
    """`beside` finds a file of the metadata's own folder, on disk or in an archive."""
    metadata, from_oracle = _read_metadata(name, meta)
    whole = metadata.whole
    datatype = _datatype(name, whole.datatype)
    data = beside(_dataset_name(name, stem, whole))
    if from_oracle and whole.datatype == "cf32":
        # The ORACLE data set declares cf32 for what is complex128.
        count = sum(note.sample_count or 0 for note in metadata.annotations)
        datatype = datatype if data.size == 8 * count else _datatype(name, "cf64")
    datatype = hints.one_channel(name, datatype, whole.num_channels)
    captures = sorted(metadata.captures, key=lambda c: c.sample_start) or [_Capture()]
    header_bytes = list(accumulate(capture.header_bytes for capture in captures))
    length = data.count_samples(datatype, header_bytes[-1] + whole.trailing_bytes)
    rate = hints.rate_of(name, whole.sample_rate)

    # Indices count from core:offset, though many writers leave them counting from 0.
    indices = [part.sample_start for part in metadata.captures or metadata.annotations]
    origin = whole.offset if min(indices, default=0) >= whole.offset else 0
    starts = [0] + [capture.sample_start - origin for capture in captures[1:]]
    frequency_of = cache(partial(hints.frequency_of, name))  # so that it warns once
    segments = [
        Segment(start, rate, frequency_of(capture.frequency), _seconds(capture.date))
        for start, capture in zip(starts, captures, strict=True)
        if start < length
    ]
    annotations = _annotations(metadata.annotations, origin, length)
    if _tile(annotations, length):
        segments = _cut_at(annotations, segments)
    read = data.reader(datatype, starts, header_bytes)
    plain = not (data.start or header_bytes[-1] or whole.trailing_bytes)
    plain_file = (data.path, datatype) if plain else None
    return Recording(name, length, segments, read, annotations, whole.hw, plain_file)


def _read_metadata(name: str, meta: Stored) -> tuple[_Metadata, bool]:
    """Also says whether it was nested, as the ORACLE data set's is."""
    if meta.size > MAX_METADATA_BYTES:
        raise RecordingError(
            f"{name} has over {MAX_METADATA_BYTES >> 20} MiB of metadata. Split it."
        )
    try:
        fields = json.loads(meta.read(0, meta.size))
        if nested := isinstance(fields, dict) and "_metadata" in fields:
            fields = fields["_metadata"]
        for kind in ("captures", "annotations"):
            if isinstance(fields, dict) and isinstance(fields.get(kind), list):
                check_parts(name, len(fields[kind]), kind)
        return _Metadata.model_validate(fields), nested
    except ValidationError as error:
        raise RecordingError(
            f"{name} is not valid SigMF metadata: {first_problem(error)}."
        ) from error
    except (ValueError, RecursionError) as error:
        raise RecordingError(f"{name} is not valid JSON: {error}.") from error


def _dataset_name(name: str, stem: str, whole: _Global) -> str:
    if whole.metadata_only and not whole.dataset:
        raise RecordingError(f"{name} is metadata only: it comes with no samples.")
    dataset = whole.dataset or f"{stem}{DATA_SUFFIX}"
    if whole.dataset and not re.fullmatch(r"(?!\.\.?$)[^/\\\0-\x1f]+", dataset):
        raise RecordingError(
            f"{name} has the core:dataset {dataset!r}. That must be the bare name of a file in "
            "the same folder."
        )
    return dataset


def _datatype(name: str, stated: str) -> Datatype:
    datatype = sigmf_datatype(stated)
    if datatype is None:
        why = "real samples have no phase to measure" if stated[:1] == "r" else "it is no such type"
        raise RecordingError(
            f"{name} has the datatype {stated!r}, which is not complex IQ: {why}. "
            "Record a complex type, such as ci16_le or cf32_le."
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
