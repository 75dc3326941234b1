"""How a burst's phase moves: one tone, two, or neither."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from gr_fssei.core.burst import Floats, Indices, Samples
from gr_fssei.core.jit import kernel
from gr_fssei.signals.generic.pulses import PulseTrain

_MIN_SEPARATION = 1.85  # half the tones' distance over their spread; noise split in two gives 1.3
_MIN_BALANCE = 0.55
_MIN_SWING = (
    0.75  # radians in a usual run: MSK gives 1.6, and the ripple from clipping less than 0.6
)


@dataclass(frozen=True, slots=True)
class Runs:
    """The stretches of a two-tone burst between one change of tone and the next."""

    starts: Floats
    ends: Floats
    signs: Floats
    frequency: Floats
    """Of every sample, smoothed, from the middle of the two tones."""


@kernel
def unwrapped_phase(samples: Samples, starts: Indices, ends: Indices) -> Floats:
    """Followed within the given stretches only, and 0 outside them."""
    phase = np.zeros(samples.size)
    for index in range(starts.size):
        for n in range(starts[index] + 1, ends[index]):
            step = samples[n] * samples[n - 1].conjugate()
            phase[n] = phase[n - 1] + np.arctan2(step.imag, step.real)
    return phase


@kernel
def fit_lines(phase: Floats, starts: Indices, ends: Indices) -> tuple[Floats, Floats]:
    """Each stretch's frequency, and the RMS of its phase about that line."""
    slopes, errors = np.empty(starts.size), np.empty(starts.size)
    for index in range(starts.size):
        count = ends[index] - starts[index]
        total = moment = squares = 0.0
        for n in range(count):
            value = phase[starts[index] + n] - phase[starts[index]]
            total += value
            moment += value * (n - (count - 1) / 2)
            squares += value * value
        slopes[index] = moment / (count * (count * count - 1.0) / 12)
        errors[index] = np.sqrt(
            max(squares - total * total / count - slopes[index] * moment, 0.0) / count
        )
    return slopes, errors


def find_runs(train: PulseTrain, phase: Floats) -> Runs | None:
    """The runs of an FSK burst, or None if it is not one."""
    starts, ends = train.interiors()
    width = max(train.smoothing, 3)
    marks = np.zeros(phase.size + 1, np.int8)
    roomy = ends - starts > 4 * width
    marks[starts[roomy] + width], marks[ends[roomy] - width] = 1, -1
    inside = np.cumsum(marks[:-1], dtype=np.int8) > 0
    if inside.sum() < 16 * width:
        return None
    frequency = uniform_filter1d(np.diff(phase, prepend=0.0), width)
    values = frequency[inside]
    values = values[:: max(values.size // 4096, 1)]
    values = np.clip(values, *np.quantile(values, [0.03, 0.97]))
    middle = float(values.mean())
    for _ in range(4):
        upper = values > middle
        if not 0.1 < upper.mean() < 0.9:
            return None
        low, high = values[~upper].mean(), values[upper].mean()
        middle = (low + high) / 2
    deviation = (high - low) / 2
    if deviation < _MIN_SEPARATION * np.std(np.abs(values - middle)):
        return None
    frequency -= middle
    begin, end, signs = _runs(frequency, inside, deviation / 3).T
    if signs.size < max(8, 3 * starts.size) or deviation * np.median(end - begin) < _MIN_SWING:
        return None
    # The jumps of keyed phase can pass for a second tone, but the amplitude dips in them.
    amplitudes = np.abs(train.narrow[np.rint((begin + end) / 2).astype(int)])
    weaker, stronger = sorted(np.median(amplitudes[signs == sign]) for sign in (-1, 1))
    if weaker < _MIN_BALANCE * stronger:
        return None
    return Runs(begin, end, signs, frequency)


@kernel
def _runs(frequency: Floats, inside: NDArray[np.bool_], hysteresis: float) -> Floats:
    """A row a run that has a change of tone at both ends: start, end and sign."""
    runs = np.empty((frequency.size // 2 + 1, 3))
    count, sign, crossing, start = 0, 0.0, 0.0, -1.0
    for n in range(1, frequency.size):
        if not (inside[n] and inside[n - 1]):
            sign, start = 0.0, -1.0
            continue
        if (frequency[n] > 0) != (frequency[n - 1] > 0):
            crossing = n - 0.5 - frequency[n] / (frequency[n] - frequency[n - 1])
        if abs(frequency[n]) > hysteresis and np.sign(frequency[n]) != sign:
            if start >= 0 and count < len(runs):
                runs[count, 0], runs[count, 1], runs[count, 2] = start, crossing, sign
                count += 1
            start = crossing if sign else -1.0
            sign = np.sign(frequency[n])
    return runs[:count]
