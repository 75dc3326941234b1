"""From what a user names (files, folders, arrays) to recordings."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from gr_fssei.core.burst import Segment
from gr_fssei.core.errors import ErrorHandler, RecordingError, raise_error
from gr_fssei.recordings import raw, wisig
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.sigmf_reader import DATA_SUFFIX, META_SUFFIX, open_sigmf

Source = str | os.PathLike[str] | np.ndarray
Sources = Source | Iterable[Source]

_SIGMF_SUFFIXES = (META_SUFFIX, DATA_SUFFIX)
_UNMARKED_SUFFIXES = (".bin", ".dat", ".iq", ".raw")


def open_recordings(
    sources: Sources, hints: Hints, on_error: ErrorHandler = raise_error
) -> Iterator[Recording]:
    """Open each source in turn. Folders are searched, in name order."""
    listed = [sources] if isinstance(sources, str | os.PathLike | np.ndarray) else sources
    seen: set[Path] = set()
    for index, source in enumerate(listed):
        if isinstance(source, np.ndarray):
            yield _open_array(f"array {index}", source, hints)
            continue
        try:
            paths = _files(Path(source), hints)
        except RecordingError as error:
            on_error(error)
            continue
        for path in paths:
            # A folder, or a shell's `*`, names both files of a SigMF pair.
            if path.suffix in _SIGMF_SUFFIXES:
                if path.with_suffix("") in seen:
                    continue
                seen.add(path.with_suffix(""))
            try:
                recordings = (
                    wisig.open_wisig(path, hints)
                    if path.suffix == wisig.SUFFIX
                    else [open_file(path, hints)]
                )
            except RecordingError as error:
                on_error(error)
            else:
                yield from recordings


def open_file(path: Path, hints: Hints) -> Recording:
    if not path.exists():
        raise RecordingError(f"{path} does not exist.")
    if not path.is_file():
        raise RecordingError(f"{path} is not a regular file.")
    return open_sigmf(path, hints) if path.suffix in _SIGMF_SUFFIXES else raw.open_raw(path, hints)


def _files(path: Path, hints: Hints) -> list[Path]:
    if not path.is_dir():
        return [path]
    suffixes = {
        *_SIGMF_SUFFIXES,
        wisig.SUFFIX,
        *raw.SUFFIXES,
        *(_UNMARKED_SUFFIXES if hints.format else ()),
    }
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not files:
        raise RecordingError(
            f"{path} holds no recordings: no SigMF pair, and no raw capture such as "
            "g001_433.92M_250k.cu8. For .bin, .dat, .iq or .raw files, give --format."
        )
    return files


def _open_array(name: str, samples: np.ndarray, hints: Hints) -> Recording:
    if samples.ndim != 1 or samples.dtype.kind != "c" or not samples.size:
        raise RecordingError(
            f"{name} is {samples.dtype} of shape {samples.shape}. Pass complex samples in one "
            "dimension, or a list of such arrays."
        )
    if hints.sample_rate is None:
        raise RecordingError(f"{name} does not say its sample rate. Give it as sample_rate.")
    segment = Segment(0, hints.rate_of(name, None), hints.frequency_of(name, None))
    return Recording(
        name,
        samples.size,
        [segment],
        lambda offset, count: np.ascontiguousarray(samples[offset : offset + count], np.complex64),
    )
