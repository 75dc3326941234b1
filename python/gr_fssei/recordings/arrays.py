"""NumPy arrays, in memory or as `.npy` files, and the few-shot ADS-B set's pairs of them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from gr_fssei.core.burst import Samples, Segment
from gr_fssei.core.errors import RecordingError
from gr_fssei.recordings.datatypes import Datatype
from gr_fssei.recordings.names import frequency_in_name, rate_in_name
from gr_fssei.recordings.recording import Annotation, Hints, Recording
from gr_fssei.recordings.stored import Stored, check_parts, parsing

SUFFIX = ".npy"
_MOST_CHANNELS = 8  # a complex table with no more rows than this does not hold a burst in each


def open_array(name: str, samples: np.ndarray, hints: Hints) -> Recording:
    if samples.dtype.kind != "c" or samples.ndim != (1 if hints.channel is None else samples.ndim):
        raise RecordingError(
            f"{name} is {samples.dtype} of shape {samples.shape}. Pass complex samples in one "
            "dimension, a list of such arrays, or several channels with `channel`."
        )
    if hints.sample_rate is None:
        raise RecordingError(f"{name} does not say its sample rate. Give it as sample_rate.")
    segment = Segment(0, hints.rate_of(name, None), hints.frequency_of(name, None))
    return recording_of(name, lambda: samples, segment, hints)


def open_npy(path: Path, hints: Hints) -> Recording:
    name = str(path)
    _mapped(path)  # a damaged file is named as that, before any rate is asked for
    rate = hints.rate_of(name, rate_in_name(path, hints))
    segment = Segment(0, rate, hints.frequency_of(name, frequency_in_name(path, hints)))
    # Mapped anew for each read: a map holds a descriptor, and a folder may have thousands.
    recording = recording_of(name, lambda: _mapped(path), segment, hints)
    labels = path.with_name(f"Y{path.name[1:]}")
    if path.name.startswith("X_") and labels.exists():
        return replace(recording, annotations=_annotations(labels, recording))
    return recording


def holds_labels(path: Path) -> bool:
    """A `Y_` file beside its `X_` file."""
    named = path.suffix == SUFFIX and path.name.startswith("Y_")
    return named and path.with_name(f"X{path.name[1:]}").exists()


def recording_of(
    name: str, load: Callable[[], np.ndarray], first: Segment, hints: Hints
) -> Recording:
    rows, cut = _as_rows(name, load(), hints)
    count, length = rows.shape[:2]
    check_parts(name, count, "bursts")

    def read(offset: int, size: int) -> Samples:
        row, start = divmod(offset, length)
        return _decoded(_as_rows(name, load(), hints)[0][row, start : start + size])

    segments = [replace(first, start_offset=row * length, ready_cut=cut) for row in range(count)]
    return Recording(name, count * length, segments, read)


def _as_rows(name: str, array: np.ndarray, hints: Hints) -> tuple[np.ndarray, bool]:
    """A view with a segment in each row and I and Q last, and whether the rows are ready cut."""
    shape, is_complex = array.shape, array.dtype.kind == "c"
    if not array.size:
        raise RecordingError(f"{name} is empty: it holds no samples.")
    if is_complex and array.ndim == 2:
        if min(shape) <= _MOST_CHANNELS or hints.channel is not None:
            by_channel = array if shape[0] <= shape[1] else array.T
            return by_channel[hints.channel_of(name, min(shape))][None], False
    elif not (
        array.ndim == 1
        if is_complex
        else array.dtype.kind in "fiu" and array.ndim in (2, 3) and 2 in shape[-2:]
    ):
        raise RecordingError(
            f"{name} is {array.dtype} of shape {shape}, which is not complex IQ. Save complex "
            "samples, or I and Q as (samples, 2) or (bursts, samples, 2)."
        )
    hints.channel_of(name, 1)
    if not is_complex and shape[-1] != 2:
        array = array.swapaxes(-1, -2)
    cut = array.ndim == (2 if is_complex else 3)
    return array if cut else array[None], cut


def _decoded(values: np.ndarray) -> Samples:
    if values.dtype.kind in "iu" and values.dtype.itemsize <= 2:
        return Datatype(values.dtype).decode(values.tobytes())
    with np.errstate(over="ignore", invalid="ignore"):
        if values.dtype.kind == "c":
            return np.array(values, np.complex64, order="C")
        return np.array(values, np.float32, order="C").view(np.complex64)[:, 0]


def _mapped(path: Path) -> np.ndarray:
    """Mapping refuses arrays of objects, which only a pickle could load."""
    Stored.whole(path)
    with parsing(path, "a whole NumPy array of numbers"):
        return np.lib.format.open_memmap(path, mode="r")


def _annotations(path: Path, recording: Recording) -> tuple[Annotation, ...]:
    labels, count = _mapped(path), len(recording.segments)
    if labels.size != count or labels.dtype.kind not in "fiuU":
        raise RecordingError(
            f"{path} is {labels.dtype} of shape {labels.shape}. It needs one label for each of "
            f"the {count:,} bursts in {recording.name}."
        )
    with parsing(path, "an array of labels"):
        names = [
            f"{label:.15g}" if isinstance(label, float) else str(label)
            for label in labels.ravel().tolist()
        ]
    length = recording.length // count
    return tuple(
        Annotation(row * length, (row + 1) * length, name) for row, name in enumerate(names)
    )
