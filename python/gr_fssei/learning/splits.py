"""The 7:2:1 split into training, validation and test. No stretch of time lies in two parts."""

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Indices
from gr_fssei.learning.corpus import Corpus, groups_of
from gr_fssei.model.bundle import Provenance

TRAINING, VALIDATION, TEST, DROPPED = range(4)
MIN_DEVICES_TO_HOLD_OUT = 10
_MIN_CAPTURES_TO_HOLD_OUT = 5


def _parts(count: int, least: int) -> Indices:
    test, validation = max(round(0.1 * count), least), max(round(0.2 * count), least)
    return np.repeat([TRAINING, VALIDATION, TEST], [count - validation - test, validation, test])


def split(
    corpus: Corpus, by: str, named_sessions: bool, rng: np.random.Generator
) -> tuple[Indices, str]:
    """Each row's part, and what the split was made by."""
    rows = corpus.rows
    if by == "device" and len(corpus.devices) >= MIN_DEVICES_TO_HOLD_OUT:
        return _guarded(
            rows, rng.permutation(_parts(len(corpus.devices), 2))[rows["device"]]
        ), "device"
    parts, units = np.zeros(len(rows), np.int64), set()
    for group in groups_of(rows["device"], rows["session"] * (by == "time" and named_sessions)):
        captures = [group[members] for members in groups_of(rows["capture"][group])]
        units.add("capture" if len(captures) >= _MIN_CAPTURES_TO_HOLD_OUT else "time")
        if len(captures) >= _MIN_CAPTURES_TO_HOLD_OUT:
            for capture, part in zip(
                captures, rng.permutation(_parts(len(captures), 1)), strict=True
            ):
                parts[capture] = part
        else:
            for capture in captures:
                starts, place = np.unique(rows["start"][capture], return_inverse=True)
                parts[capture] = _parts(starts.size, int(starts.size >= 3))[place]
    return _guarded(rows, parts), " and ".join(sorted(units))


def _guarded(rows: np.ndarray, parts: Indices) -> Indices:
    """Drops each burst whose samples reach back into an earlier one of another part."""
    for capture in groups_of(rows["capture"]):
        reach = [-(1 << 62)] * DROPPED
        ordered = capture[np.argsort(rows["start"][capture], kind="stable")]
        for row, start, end in zip(
            ordered.tolist(),
            rows["start"][ordered].tolist(),
            rows["end"][ordered].tolist(),
            strict=True,
        ):
            part = parts[row]
            if any(start < reached for other, reached in enumerate(reach) if other != part):
                parts[row] = DROPPED
            else:
                reach[part] = max(reach[part], end)
    return parts


def provenance_of(corpus: Corpus, parts: Indices, inherited: Provenance) -> Provenance:
    rows = corpus.rows[parts <= VALIDATION]
    captures = {digest: list(stretches) for digest, stretches in inherited.captures.items()}
    for group in groups_of(rows["capture"], rows["device"]):
        stretch = (int(rows["start"][group].min()), int(rows["end"][group].max()))
        captures.setdefault(corpus.captures[rows["capture"][group[0]]], []).append(stretch)
    devices = {
        *inherited.devices,
        *(corpus.devices[device] for device in np.unique(rows["device"])),
    }
    return Provenance(devices=sorted(devices), captures=captures)


def seen_in_training(
    corpus: Corpus, provenance: Provenance
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each row, whether its samples were seen, and whether its device was under any name."""
    rows, samples = corpus.rows, np.zeros(len(corpus.rows), bool)
    for capture in groups_of(rows["capture"]):
        for start, end in provenance.captures.get(corpus.captures[rows["capture"][capture[0]]], []):
            samples[capture] |= (rows["start"][capture] < end) & (rows["end"][capture] > start)
    devices = (
        np.isin(corpus.devices, provenance.devices)
        if provenance.devices
        else np.zeros(len(corpus.devices), bool)
    )
    devices[rows["device"][samples]] = True
    return samples, devices[rows["device"]]
