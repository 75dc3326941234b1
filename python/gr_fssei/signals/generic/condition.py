"""The encoder's window: the burst's edges, each averaged over all of its kind.

Averaging around edges leaves the hardware's shape, and nothing of the order of the bits.
"""

import numpy as np

from gr_fssei.core.burst import Floats, Samples
from gr_fssei.signals.generic.pulses import PulseTrain
from gr_fssei.signals.generic.tones import Runs

_PART = 64
_LEAD = 16
WINDOW = 3 * _PART
_MAX_EDGES = 128
_MAGNIFICATION = 4


def _fold(values: np.ndarray, times: Floats, lags: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The mean of `values` at each lag from each time, over the places where it is valid."""
    places = np.clip(times[:_MAX_EDGES, None] + lags, 0, values.size - 1.001)
    whole = places.astype(np.int64)
    sampled = values[whole] + (places - whole) * (values[whole + 1] - values[whole])
    valid = valid[:_MAX_EDGES]
    return np.sum(sampled * valid, axis=0) / np.maximum(valid.sum(axis=0), 1)


def edge_shapes(train: PulseTrain, stride: float) -> tuple[tuple[Floats, Floats], float]:
    """The mean amplitude around a rise and, backwards, around a fall, with the pulse's own as 1.

    Also gives the amplitude at the weaker of the two, as a burst may fade.
    """
    amplitude = np.abs(train.samples)
    lags = stride * (np.arange(_PART) - _LEAD)
    widths = (train.falls - train.rises)[:, None]
    within = lags < widths - train.guard
    shapes, tops = [], []
    for times, direction in ((train.rises, 1), (train.falls, -1)):
        shape = _fold(amplitude, times, direction * lags, within)
        body = within[:_MAX_EDGES].any(axis=0) & (lags > train.guard / 2)
        top = shape[body].mean() if body.any() else train.level
        shapes.append(np.where(within[:_MAX_EDGES].any(axis=0), shape / top, 1.0))
        tops.append(top)
    return (shapes[0], shapes[1]), min(tops)


def encoder_window(
    train: PulseTrain,
    shapes: tuple[Floats, Floats],
    phase: Floats | None,
    runs: Runs | None,
    stride: float,
) -> Samples:
    """The rise (with j times the bend in a pulse's phase), the fall, and the changes of tone."""
    window = np.zeros((3, _PART), np.complex64)
    window[0], window[1] = shapes
    if runs is not None:
        lengths = runs.ends - runs.starts
        lags = np.linspace(0, np.quantile(lengths, 0.12), _PART)
        for sign, axis in ((1, 1), (-1, 1j)):
            times = runs.starts[runs.signs == sign]
            change = sign * _fold(runs.frequency, times, lags, np.ones((times.size, _PART), bool))
            window[2] += axis * change / max(np.abs(change).mean(), 1e-9)
    elif phase is not None:
        starts, ends = train.interiors()
        span = max(np.quantile(ends - starts, 0.15) - 2, 1)
        whole = starts[ends - starts > span].astype(float)
        curve = _fold(phase, whole, np.linspace(0, span, _PART), np.ones((whole.size, _PART), bool))
        window[0] += (
            1j * _MAGNIFICATION * np.clip(curve - np.linspace(curve[0], curve[-1], _PART), -1, 1)
        )
    return window.ravel()
