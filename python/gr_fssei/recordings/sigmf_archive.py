"""SigMF archives. Members are read where they lie in the tar file, so nothing is ever unpacked."""

import io
import tarfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from gr_fssei.core.errors import ErrorHandler, RecordingError
from gr_fssei.core.limits import MAX_ARCHIVE_MEMBERS
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.sigmf_reader import META_SUFFIX, open_stored
from gr_fssei.recordings.stored import Stored, parsing

SUFFIX = ".sigmf"
_MAX_HEADER_BYTES = 1 << 14


class _HeadersOnly(io.FileIO):
    """tarfile reads a long name whole, however long its header says that it is."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 <= size <= _MAX_HEADER_BYTES:
            raise ValueError("a member's header is too long")
        return super().read(size)


def open_archive(path: Path, hints: Hints, on_error: ErrorHandler) -> Iterator[Recording]:
    """A lone recording has the archive's name. Each of several is named `ARCHIVE/MEMBER`."""
    members = _members(path)
    described = sorted(
        member
        for member in members
        if member.suffix == META_SUFFIX and not member.name.startswith(".")
    )
    if not described:
        raise RecordingError(f"{path} holds no recordings: no member is a {META_SUFFIX} file.")

    def beside(member: PurePosixPath, file_name: str) -> Stored:
        if (wanted := member.parent / file_name) not in members:
            raise RecordingError(f"{path} lacks the file {wanted}, which has the samples.")
        return members[wanted]

    for member in described:
        name = str(path / member if len(described) > 1 else path)
        try:
            yield open_stored(name, member.stem, members[member], partial(beside, member), hints)
        except RecordingError as error:
            on_error(error)


def _members(path: Path) -> dict[PurePosixPath, Stored]:
    """The plain files. Links are never followed."""
    members, size = {}, Stored.whole(path).size
    with (
        parsing(path, "a whole, uncompressed SigMF archive"),
        _HeadersOnly(path) as file,
        tarfile.open(fileobj=file, mode="r:") as archive,
    ):
        for count, member in enumerate(archive):
            if count == MAX_ARCHIVE_MEMBERS:
                raise RecordingError(f"{path} has over {MAX_ARCHIVE_MEMBERS:,} members. Split it.")
            name = PurePosixPath(member.name)
            if name.is_absolute() or ".." in name.parts:
                raise RecordingError(f"{path} has the member {name}, which points outside it.")
            if member.isreg() and not member.issparse():
                start = member.offset_data
                members[name] = Stored(path, start, min(member.size, size - start))
    return members
