"""The WiSig data set's compact pickles."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gr_fssei.core.burst import Segment
from gr_fssei.recordings.array_pickles import load_arrays
from gr_fssei.recordings.arrays import recording_of
from gr_fssei.recordings.recording import Annotation, Hints, Recording
from gr_fssei.recordings.stored import check_parts, parsing

SUFFIX = ".pkl"
_SAMPLE_RATE = 25e6


def open_wisig(path: Path, hints: Hints) -> list[Recording]:
    """One recording for each transmitter, day and receiver, named `FILE/TX/DAY@RX`."""
    with parsing(path, "a WiSig data set"):
        recordings = list(_recordings(path, load_arrays(path), hints))
        if not recordings:
            raise ValueError("it holds no signals")
        return recordings


def _recordings(path: Path, data_set: dict[str, Any], hints: Hints) -> Iterator[Recording]:
    transmitters, receivers, days, versions = (
        _names(data_set[f"{kind}_list"]) for kind in ("tx", "rx", "capture_date", "equalized")
    )
    check_parts(path, len(transmitters) * len(receivers) * len(days), "captures")
    version = versions.index("0") if "0" in versions else 0  # as received, where the file has that
    unread = path.stat().st_size
    for transmitter, by_receiver in zip(transmitters, data_set["data"], strict=True):
        for receiver, by_day in zip(receivers, by_receiver, strict=True):
            for day, by_version in zip(days, by_day, strict=True):
                if not (entry := by_version[version]) or not entry.values.size:
                    continue
                if (unread := unread - entry.values.nbytes) < 0:
                    raise ValueError("it lists the same signals over and over")
                name = f"{path}/{transmitter}/{day}@{receiver}"
                yield _recording(name, transmitter, receiver, entry.values, hints)


def _names(values: Any) -> list[str]:
    if not all(isinstance(value, str | int | np.integer) for value in values):
        raise ValueError("a list of names holds something else")
    return [str(value) for value in values]


def _recording(
    name: str, label: str, receiver: str, signals: np.ndarray, hints: Hints
) -> Recording:
    if signals.ndim != 3 or signals.shape[2] != 2:
        raise ValueError(f"signals of shape {signals.shape}, not (n, 256, 2)")
    first = Segment(0, _SAMPLE_RATE, hints.frequency_of(name, None))
    recording = recording_of(name, lambda: signals, first, hints)
    whole = Annotation(0, recording.length, label)
    return replace(recording, annotations=(whole,), receiver=receiver)
