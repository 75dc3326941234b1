"""A user's labelled recordings as a table of bursts, with the slices on disk."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from gr_fssei.core.burst import Indices, Samples
from gr_fssei.gallery.prototypes import Fingerprints
from gr_fssei.signals.analysis import window_of
from gr_fssei.signals.profile import Profile

SLICES_FILE, ROWS_FILE, NAMES_FILE = "slices.bin", "rows.npy", "names.json"
_PAYLOAD_BYTES = 14


@dataclass(frozen=True, slots=True)
class Corpus:
    rows: np.ndarray
    """A record a burst: see `row_type`."""
    devices: list[str]
    sessions: list[str]
    captures: list[str]
    """A digest of each."""
    all_slices: np.ndarray

    @classmethod
    def load(cls, folder: Path, profile: Profile) -> Self:
        slices = np.memmap(folder / SLICES_FILE, np.complex64, "r").reshape(-1, window_of(profile))
        return cls(
            np.load(folder / ROWS_FILE),
            **json.loads((folder / NAMES_FILE).read_bytes()),
            all_slices=slices,
        )

    def slices(self, rows: Indices) -> Samples:
        return np.asarray(self.all_slices[self.rows["slice"][rows]])

    @property
    def flaws(self) -> Fingerprints:
        return Fingerprints(
            *(
                np.ascontiguousarray(self.rows[name])
                for name in ("values", "variances", "modulation")
            )
        )


def row_type(flaws: int) -> np.dtype:
    # `take` 0 is the burst as recorded. `start` and `end` span all samples that its slice saw.
    whole = ("device", "session", "capture", "take", "start", "end", "slice", "modulation")
    real = ("slice_noise", "snr_db", "level_db")
    return np.dtype(
        [(n, "i8") for n in whole]
        + [(n, "f8") for n in real]
        + [(n, "f8", (flaws,)) for n in ("values", "variances")]
        + [("bits", "u1", (_PAYLOAD_BYTES,))]
    )


def groups_of(*columns: np.ndarray) -> list[Indices]:
    """The rows that agree in every column, group by group."""
    order = np.lexsort(columns[::-1])
    changes = np.any([np.diff(column[order]) != 0 for column in columns], axis=0)
    return np.split(order, np.flatnonzero(changes) + 1) if order.size else []
