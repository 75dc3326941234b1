"""From what a user names (files, folders, arrays) to recordings."""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from gr_fssei.core.errors import ErrorHandler, RecordingError, UsageError, raise_error
from gr_fssei.recordings import arrays, meta_sink, raw, sigmf_archive, wav, wisig
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.sigmf_reader import DATA_SUFFIX, META_SUFFIX, datasets_in, open_sigmf
from gr_fssei.recordings.stored import Stored

Source = str | os.PathLike[str] | np.ndarray
Sources = Source | Iterable[Source]

_READERS = {
    META_SUFFIX: open_sigmf,
    DATA_SUFFIX: open_sigmf,
    wav.SUFFIX: wav.open_wav,
    arrays.SUFFIX: arrays.open_npy,
}
_UNMARKED_SUFFIXES = (".bin", ".dat", ".iq", ".raw")
_PACKED_SUFFIXES = (".gz", ".xz", ".bz2", ".zst", ".zip", ".npz")


def open_recordings(
    sources: Sources, hints: Hints, on_error: ErrorHandler = raise_error
) -> Iterator[Recording]:
    """Open each source in turn. Folders are searched, in name order."""
    listed = [sources] if isinstance(sources, str | os.PathLike | np.ndarray) else sources
    seen: set[Path] = set()
    datasets = cache(datasets_in)
    for index, source in enumerate(listed):
        if isinstance(source, np.ndarray):
            yield arrays.open_array(f"array {index}", source, hints)
            continue
        try:
            paths = _files(Path(source), hints)
        except RecordingError as error:
            on_error(error)
            continue
        for path in paths:
            # A folder, or a shell's `*`, names both files of a pair.
            if path.suffix == DATA_SUFFIX and path.with_suffix(META_SUFFIX).exists():
                path = path.with_suffix(META_SUFFIX)
            elif arrays.holds_labels(path):
                path = path.with_name(f"X{path.name[1:]}")
            elif path.suffix != META_SUFFIX:
                path = datasets(path.parent).get(path.name, path)
            if path.suffix in (META_SUFFIX, arrays.SUFFIX):
                if path in seen:
                    continue
                seen.add(path)
            problems: list[RecordingError] = []
            try:
                yield from _recordings_in(path, hints, problems.append)
            except RecordingError as error:
                problems.append(error)
            for problem in problems:
                on_error(problem)


def open_usable(sources: Sources, hints: Hints, on_error: ErrorHandler) -> list[Recording]:
    """For a job that needs all its recordings at once. If every file is bad, that is its error."""
    problems: list[RecordingError] = []
    recordings = list(open_recordings(sources, hints, problems.append))
    if not recordings:
        raise problems[0] if problems else UsageError("Give at least one recording.")
    for problem in problems:
        on_error(problem)
    return recordings


def open_file(path: Path, hints: Hints) -> Recording:
    """A file that holds one recording."""
    Stored.whole(path)
    first, *others = open_recordings(path, hints)
    if others:
        raise RecordingError(f"{path} holds {1 + len(others)} recordings. Unpack it, and give one.")
    return first


def _recordings_in(path: Path, hints: Hints, on_error: ErrorHandler) -> Iterable[Recording]:
    Stored.whole(path)
    suffix = path.suffix.lower()
    if suffix in _PACKED_SUFFIXES:
        raise RecordingError(f"{path} is compressed. Unpack it first.")
    if suffix == sigmf_archive.SUFFIX:
        return sigmf_archive.open_archive(path, hints, on_error)
    if suffix == wisig.SUFFIX:
        return wisig.open_wisig(path, hints)
    if suffix in _READERS:
        return [_READERS[suffix](path, hints)]
    if headers := meta_sink.headers_of(path):
        return [meta_sink.open_meta_sink(path, headers, hints)]
    return [raw.open_raw(path, hints)]


def _files(path: Path, hints: Hints) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112  Path.is_dir raises on a name that is too long.
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if not any(part.startswith(".") for part in file.relative_to(path).parts)
        and _is_recording(file, hints)
    ]
    if not files:
        raise RecordingError(
            f"{path} holds no recordings: no SigMF, WAV or .npy file, and no raw capture such as "
            "g001_433.92M_250k.cu8. For .bin, .dat, .iq or .raw files, give --format."
        )
    return files


def _is_recording(file: Path, hints: Hints) -> bool:
    suffix = file.suffix.lower()
    if file.is_dir():
        return False
    if suffix in (*_READERS, sigmf_archive.SUFFIX, wisig.SUFFIX) or raw.format_in_name(file):
        return True
    if suffix in _PACKED_SUFFIXES:  # so that it is named, not passed over
        return file.stem.lower().endswith(sigmf_archive.SUFFIX)
    if suffix not in _UNMARKED_SUFFIXES:
        return False
    try:
        return bool(hints.format or meta_sink.headers_of(file))
    except RecordingError:
        return True  # opening it names the cause
