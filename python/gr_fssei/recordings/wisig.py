"""The WiSig data set's compact pickles, read without running their code."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gr_fssei.core.burst import Samples, Segment
from gr_fssei.core.errors import RecordingError
from gr_fssei.recordings.recording import Annotation, Hints, Recording

SUFFIX = ".pkl"
_SAMPLE_RATE = 25e6
_ADMITTED = {
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    ("numpy.core.multiarray", "_reconstruct"),
    ("numpy.core.multiarray", "scalar"),
    ("numpy.core.numeric", "_frombuffer"),
    ("_codecs", "encode"),
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module.replace("numpy._core", "numpy.core"), name) not in _ADMITTED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is no NumPy array")
        return super().find_class(module, name)


def open_wisig(path: Path, hints: Hints) -> list[Recording]:
    """One recording for each transmitter, day and receiver, named `FILE/TX/DAY@RX`."""
    try:
        with path.open("rb") as file:
            return list(_recordings(path, _ArraysOnly(file).load(), hints))
    except OSError as error:
        raise RecordingError(f"{path} cannot be read: {error.strerror}.") from error
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise RecordingError(f"{path} is not a WiSig data set: {error!r}.") from error


def _recordings(path: Path, data_set: dict[str, Any], hints: Hints) -> Iterator[Recording]:
    versions = list(data_set["equalized_list"])
    version = versions.index(0) if 0 in versions else 0  # as received, where the file has that
    for transmitter, by_receiver in zip(data_set["tx_list"], data_set["data"], strict=True):
        for receiver, by_day in zip(data_set["rx_list"], by_receiver, strict=True):
            for day, by_version in zip(data_set["capture_date_list"], by_day, strict=True):
                signals = np.asarray(by_version[version])
                if signals.size:
                    name = f"{path}/{transmitter}/{day}@{receiver}"
                    yield _recording(name, str(transmitter), str(receiver), signals, hints)


def _recording(
    name: str, label: str, receiver: str, signals: np.ndarray, hints: Hints
) -> Recording:
    if signals.ndim != 3 or signals.shape[2] != 2 or signals.dtype.kind not in "fi":
        raise ValueError(f"signals of shape {signals.shape}, not (n, 256, 2)")
    pairs, frequency = signals.reshape(-1, 2), hints.frequency_of(name, None)
    starts = range(0, len(pairs), signals.shape[1])

    def read(offset: int, count: int) -> Samples:
        return np.ascontiguousarray(pairs[offset : offset + count], np.float32).view(np.complex64)[
            :, 0
        ]

    segments = [Segment(start, _SAMPLE_RATE, frequency, ready_cut=True) for start in starts]
    return Recording(
        name, len(pairs), segments, read, (Annotation(0, len(pairs), label),), receiver
    )
