"""What the timing of some bursts shows: the gap that parts them, and the runs that they share."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import median_filter

from gr_fssei.core.burst import Floats

_INNER_QUANTILE = 0.75  # a train has at least four pulses, so this gap is within one
_BREAK = 3  # gaps between trains are this many times as long as those within one
_STRAY_SHARE = 0.005
_MAX_RUNS, _MIN_RUNS = 32, 8
_TOLERANCE = 0.25
AGREEING_SHARE = 0.75


def longest_inner_gap(gaps: Floats) -> float:
    """Among the gaps between all pulses: the longest that still lies within a train."""
    longest = float(np.quantile(gaps, _INNER_QUANTILE))
    while (near := gaps[(gaps > longest) & (gaps <= _BREAK * longest)]).size > (
        _STRAY_SHARE * gaps.size
    ):
        longest = float(np.median(near))
    return longest


def runs_of(levels: Floats) -> tuple[int, Floats]:
    """Where a burst's levels start, and the length of each run with its level's sign."""
    changes = np.flatnonzero(np.diff(levels)) + 1
    glitch = int(np.quantile(np.diff(changes), 0.25)) // 2 if changes.size > 1 else 0
    levels = median_filter(levels, min(glitch, 64) | 1, mode="nearest")
    starts = np.flatnonzero(np.diff(levels, prepend=np.nan))
    runs = np.diff(starts) * levels[starts[:-1]]
    first = int(np.argmax(runs > 0)) if runs.size else 0  # an edge may have left a sliver before it
    return int(starts[first]), runs[first:]


def shared_runs(bursts: Sequence[Floats]) -> Floats:
    """The opening that most bursts share. It is empty if that is too short to tell a signal by."""
    table = np.full((len(bursts), _MAX_RUNS), np.nan)
    for row, runs in zip(table, bursts, strict=True):
        row[: runs.size] = runs[:_MAX_RUNS]
    shared: list[float] = []
    for column in range(_MAX_RUNS):
        runs = table[:, column]
        usual = np.median(runs[np.isfinite(runs)]) if np.isfinite(runs).any() else 0
        agreeing = np.abs(runs - usual) <= max(_TOLERANCE * abs(usual), 2)
        # Most must agree at each step, and those that are left must still be most of all.
        if not usual or agreeing.mean() < AGREEING_SHARE or agreeing.sum() < len(bursts) / 2:
            break
        table = table[agreeing]
        shared.append(float(runs[agreeing].mean()))
    return np.array(shared if len(shared) >= _MIN_RUNS else [])
