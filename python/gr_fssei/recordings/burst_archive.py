"""A folder of saved bursts, as ready-cut SigMF recordings, under a cap."""

import hashlib
import json
import math
import os
import re
import secrets
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from gr_fssei.core.burst import Burst, Segment
from gr_fssei.core.errors import UsageError
from gr_fssei.core.records import Identification
from gr_fssei.recordings.sigmf_metadata import Fields, annotation_of, capture_of, write_metadata
from gr_fssei.recordings.sigmf_reader import DATA_SUFFIX, META_SUFFIX

_OWN_FILE = re.compile(rf"bursts-\d{{8}}T\d{{12}}Z-[0-9a-f]{{4}}{re.escape(DATA_SUFFIX)}")
_FILE_OVERHEAD_BYTES = 3 * 4096  # a folder, and the last block of each of two files
_BURSTS_A_FILE = 256
_FILES_UNDER_THE_CAP = 8  # at least, so that rotating frees a part and not all
_FILE_LIFE_S = 3600  # training takes a file for one session
_RECOUNT_S = 10
_MAX_UNWRITTEN_BYTES = 16 << 20
_MAX_FOLDER_CHARACTERS = 60


def folder_name(device: str) -> str:
    """The name itself where that is a plain one, and otherwise one that no other device gets."""
    plain = re.sub(r"[^\w ,+=@-]", "_", device)[:_MAX_FOLDER_CHARACTERS].strip()
    if plain == device:
        return device
    return f"{plain}~{hashlib.sha256(device.encode(errors='replace')).hexdigest()[:8]}"


@dataclass(slots=True)
class _File:
    data_path: Path
    sample_rate: float
    receiver: str | None
    opened_at: float = field(default_factory=time.monotonic)
    length: int = 0
    captures: list[Fields] = field(default_factory=list)
    annotations: list[Fields] = field(default_factory=list)
    unwritten: list[bytes] = field(default_factory=list)

    def write(self) -> None:
        self.data_path.parent.mkdir(parents=True, exist_ok=True)
        data = b"".join(self.unwritten)
        before = 8 * self.length - len(data)
        try:
            with self.data_path.open("r+b" if before else "xb") as file:
                file.seek(before)
                file.write(data)
            write_metadata(
                self.data_path.with_suffix(META_SUFFIX),
                "cf32_le",
                self.sample_rate,
                "fssei burst sink",
                self.captures,
                self.annotations,
                self.receiver,
            )
        except OSError:  # what was there stays a valid recording
            if before:
                os.truncate(self.data_path, before)
            else:
                self.data_path.unlink(missing_ok=True)
            raise


class BurstArchive:
    """Bursts of one verdict, device and source share a file. Only its own files are deleted."""

    def __init__(self, folder: Path, max_bytes: int, rotate: bool) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise UsageError(f"Bursts cannot be saved in {folder}: {error.strerror}.") from error
        self.folder = folder
        self._max_bytes = max_bytes
        self._rotate = rotate
        own = [path for path in folder.rglob("bursts-*") if _OWN_FILE.fullmatch(path.name)]
        self._sizes = {path: _size_on_disk(path) for path in sorted(own, key=lambda p: p.name)}
        """Oldest first."""
        self._used = sum(self._sizes.values())
        self._open: dict[tuple[object, ...], _File] = {}
        self._dirty: dict[Path, _File] = {}
        self._unwritten_bytes = 0
        self._next_recount = 0.0

    @property
    def holds_much(self) -> bool:
        return self._unwritten_bytes > _MAX_UNWRITTEN_BYTES

    def add(self, burst: Burst, record: Identification, receiver: str | None) -> bool:
        """Whether there was room. It reaches the disk with the next `flush`."""
        # The receiver's DC was measured on the air around the burst, which is not saved.
        data = np.asarray(burst.samples - burst.receiver_dc, "<c8").tobytes()
        centre, half = burst.carrier or 0, burst.sample_rate / 2
        band = (centre - half, centre + half)
        annotation = annotation_of(record, 0, burst.samples.size, record.device, band)
        time_s = record.rx_time and record.rx_time - burst.sync / burst.sample_rate
        capture = capture_of(Segment(0, burst.sample_rate, burst.carrier, time_s))
        cost = len(data) + len(json.dumps([annotation, capture])) + 40  # and the two offsets
        if not self._make_room(cost + _FILE_OVERHEAD_BYTES):
            return False
        file = self._file_for(burst, record, receiver)
        place = {"core:sample_start": file.length}
        file.captures.append(capture | place)
        file.annotations.append(annotation | place)
        file.unwritten.append(data)
        file.length += burst.samples.size
        self._dirty[file.data_path] = file
        self._sizes[file.data_path] += cost
        self._used += cost
        self._unwritten_bytes += len(data)
        return True

    def flush(self, on_loss: Callable[[OSError, int], None]) -> int:
        """How many bursts were written. `on_loss` is told of those that could not be."""
        written = 0
        for path, file in self._dirty.items():
            try:
                file.write()
                written += len(file.unwritten)
            except OSError as error:
                on_loss(error, len(file.unwritten))
                self._used -= self._sizes[path]
                self._sizes[path] = _size_on_disk(path)
                self._used += self._sizes[path]
                file.opened_at = -math.inf
            file.unwritten.clear()
        self._dirty, self._unwritten_bytes = {}, 0
        self._open = {key: file for key, file in self._open.items() if self._takes_more(file)}
        return written

    def _takes_more(self, file: _File) -> bool:
        return (
            len(file.annotations) < _BURSTS_A_FILE
            and self._sizes.get(file.data_path, math.inf) < self._max_bytes / _FILES_UNDER_THE_CAP
            and time.monotonic() - file.opened_at < _FILE_LIFE_S
            and (bool(file.unwritten) or file.data_path.exists())  # a user may move it away
        )

    def _file_for(self, burst: Burst, record: Identification, receiver: str | None) -> _File:
        key = (record.verdict, record.device, record.source, receiver, burst.sample_rate)
        if key not in self._open or not self._takes_more(self._open[key]):
            folder = self.folder / record.verdict / folder_name(record.device or "")
            name = f"bursts-{datetime.now(UTC):%Y%m%dT%H%M%S%f}Z-{secrets.token_hex(2)}"
            file = self._open[key] = _File(
                folder / f"{name}{DATA_SUFFIX}", burst.sample_rate, receiver
            )
            self._sizes[file.data_path] = _FILE_OVERHEAD_BYTES
            self._used += _FILE_OVERHEAD_BYTES
        return self._open[key]

    def _make_room(self, needed: int) -> bool:
        if self._used + needed > self._max_bytes and time.monotonic() >= self._next_recount:
            self._next_recount = time.monotonic() + _RECOUNT_S
            for path in [p for p in self._sizes if p not in self._dirty and not p.exists()]:
                self._used -= self._sizes.pop(path)  # the user has cleared it away
        while self._rotate and needed <= self._max_bytes < self._used + needed:
            oldest = next(iter(self._sizes))
            self._used -= self._sizes.pop(oldest)
            self._dirty.pop(oldest, None)
            oldest.with_suffix(META_SUFFIX).unlink(missing_ok=True)
            oldest.unlink(missing_ok=True)
        return self._used + needed <= self._max_bytes


def _size_on_disk(data_path: Path) -> int:
    pair = (data_path, data_path.with_suffix(META_SUFFIX))
    sizes = [path.stat().st_size for path in pair if path.is_file()]
    return sum(sizes) + _FILE_OVERHEAD_BYTES * bool(sizes)
