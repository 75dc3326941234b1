"""A live source saved as SigMF."""

import time
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gr_fssei.core.burst import Samples, Segment
from gr_fssei.core.errors import UsageError
from gr_fssei.recordings.sigmf_metadata import Fields, capture_of, write_metadata
from gr_fssei.recordings.sigmf_reader import DATA_SUFFIX, META_SUFFIX

_FULL_SCALE = 1 << 15
_SAVE_INTERVAL_S = 1.0


def _pair(stem: str) -> tuple[Path, Path]:
    return Path(stem + META_SUFFIX), Path(stem + DATA_SUFFIX)


def _is_free(stem: str) -> bool:
    return not any(path.exists() or path.is_symlink() for path in _pair(stem))


class Recorder:
    """Each break begins a capture. SigMF has one rate a recording, so a new rate begins a file."""

    def __init__(self, name: Path, as_integers: bool) -> None:
        self._stem = str(name).removesuffix(META_SUFFIX).removesuffix(DATA_SUFFIX)
        if not _is_free(self._stem):
            raise UsageError(f"The recording {self._stem} already exists. Choose another --out.")
        if name.is_dir() or not name.parent.is_dir():
            raise UsageError(f"--out takes a new name in a folder that exists, not {name}.")
        self.receiver: str | None = None
        self.paths: list[Path] = []
        self.seconds = 0.0
        self._as_integers = as_integers
        self._file: BinaryIO | None = None
        self._segment = Segment(0, 0)
        self._captures: list[Fields] = []
        self._written = self._described = 0
        self._next_save = 0.0

    def write(self, segment: Segment, samples: Samples) -> None:
        if not samples.size:
            return
        if self._file is None or segment.sample_rate != self._segment.sample_rate:
            self.close()
            self._file = self._next_file()
        if segment != self._segment:
            self._segment = segment
            self._captures.append(capture_of(replace(segment, start_offset=self._written)))
        if self._described < len(self._captures) and time.monotonic() >= self._next_save:
            self._save_metadata()
        self._file.write(self._encoded(samples).data)
        self._written += samples.size
        self.seconds += samples.size / segment.sample_rate

    def close(self) -> None:
        if file := self._file:
            self._file = None
            with file:
                if self._described < len(self._captures):
                    self._save_metadata()

    def _next_file(self) -> BinaryIO:
        stems = (self._stem + (f"-{number}" if number > 1 else "") for number in count(1))
        meta_path, data_path = _pair(next(filter(_is_free, stems)))
        self.paths.append(meta_path)
        self._captures, self._written, self._described, self._next_save = [], 0, 0, 0.0
        return data_path.open("xb")

    def _encoded(self, samples: Samples) -> np.ndarray:
        if not self._as_integers:
            return np.ascontiguousarray(samples, "<c8")
        scaled = np.rint(np.nan_to_num(samples.view(np.float32)).clip(-1, 1) * _FULL_SCALE)
        return np.minimum(scaled, _FULL_SCALE - 1).astype("<i2")

    def _save_metadata(self) -> None:
        write_metadata(
            self.paths[-1],
            "ci16_le" if self._as_integers else "cf32_le",
            self._segment.sample_rate,
            "fssei record",
            self._captures,
            receiver=self.receiver,
        )
        self._described = len(self._captures)
        self._next_save = time.monotonic() + _SAVE_INTERVAL_S
