"""Where a recording's bytes lie on disk, and how they are read."""

import stat
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from gr_fssei.core.burst import Samples
from gr_fssei.core.errors import FsseiError, RecordingError
from gr_fssei.core.limits import MAX_PARTS
from gr_fssei.recordings.datatypes import Datatype


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Around a library's parser, which can raise nearly anything on a damaged file."""
    try:
        yield
    except FsseiError:
        raise
    except FileNotFoundError as error:
        raise RecordingError(f"{path} cannot be read: it does not exist.") from error
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise RecordingError(f"{path} cannot be read: {error.strerror}.") from error
        why = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise RecordingError(f"{path} is not {kind}: {why}.") from error


def check_parts(name: str | Path, count: int, what: str) -> None:
    if count > MAX_PARTS:
        raise RecordingError(f"{name} has over {MAX_PARTS:,} {what}. Split it.")


@dataclass(frozen=True, slots=True)
class Stored:
    """A stretch of a file: all of it, a member of an archive, or what follows a header."""

    path: Path
    start: int
    size: int

    @classmethod
    def whole(cls, path: Path) -> Self:
        with parsing(path, "a file"):
            status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device may never end
            raise RecordingError(f"{path} is not a regular file.")
        return cls(path, 0, status.st_size)

    def read(self, position: int, count: int) -> bytes:
        """Never beyond the stretch."""
        count = min(count, self.size - position)
        if count <= 0:
            return b""
        with parsing(self.path, "a file"), self.path.open("rb") as file:
            file.seek(self.start + position)
            return file.read(count)

    def count_samples(self, datatype: Datatype, other_bytes: int = 0) -> int:
        """How many whole samples it holds. With none, it is refused."""
        length = (self.size - other_bytes) // datatype.sample_bytes
        if length <= 0:
            raise RecordingError(f"{self.path} is empty: it holds no samples.")
        return length

    def reader(
        self, datatype: Datatype, starts: Sequence[int] = (0,), skipped: Sequence[int] = (0,)
    ) -> Callable[[int, int], Samples]:
        """From each of `starts` on, the samples lie behind `skipped` bytes of headers in all."""

        def read(offset: int, count: int) -> Samples:
            parts, end, width = [], offset + count, datatype.sample_bytes
            while offset < end:
                run = bisect_right(starts, offset)
                stop = min(end, starts[run]) if run < len(starts) else end
                data = self.read(skipped[run - 1] + offset * width, (stop - offset) * width)
                parts.append(datatype.decode(data))
                offset = stop
            return parts[0] if len(parts) == 1 else np.concatenate([datatype.decode(b""), *parts])

        return read
