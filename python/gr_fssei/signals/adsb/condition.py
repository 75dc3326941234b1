"""A reply with the link taken out, and the encoder's window: its mean rise and its mean fall.

Averaging around edges leaves the hardware's shape, and nothing of the address or any other bit.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from gr_fssei.core.burst import Floats, Samples
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.adsb.mode_s import Bits

WINDOW = 96
FILTER_VARIANCE = 0.5
"""Of the smoothing, in squared samples. It makes a fit the same at any fractional delay."""
_LAGS = np.linspace(-0.4, 0.4, WINDOW // 2)  # in chips: no other edge is this near
_TRACKED_CHIPS = 10  # on each side of a chip, for its phase
_SPECTRUM = 1024


class Steady(NamedTuple):
    samples: np.ndarray
    """Smoothed, with the carrier's phase removed and pulses near 1."""
    level: float
    coherence: float
    carrier: tuple[float, float]
    """In radians a chip, with its variance."""
    drift: tuple[float, float]


@vector_kernel
def chip_sums(samples: Samples, start: float, chip: float, chips: Bits) -> np.ndarray:
    """The mean of each chip that is on."""
    sums = np.zeros(chips.size, np.complex128)
    for index in np.flatnonzero(chips):
        first, end = start + index * chip, start + (index + 1) * chip
        for n in range(max(int(first + 0.5), 0), min(int(end + 0.5) + 1, samples.size)):
            sums[index] += samples[n] * (max(min(n + 0.5, end) - max(n - 0.5, first), 0) / chip)
    return sums


def strongest_tone(sums: np.ndarray) -> float:
    return (
        2 * np.pi * ((int(np.argmax(np.abs(fft.fft(sums, _SPECTRUM)))) / _SPECTRUM + 0.5) % 1 - 0.5)
    )


@vector_kernel
def steadied(samples: Samples, start: float, chip: float, sums: np.ndarray, tone: float) -> Steady:
    count = sums.size
    turned = sums * np.exp(-1j * tone * (np.arange(count) + 0.5))
    running = np.zeros(count + 1, np.complex128)
    running[1:] = np.cumsum(turned)
    phases, nearby = np.zeros(count), np.zeros(count, np.complex128)
    for n in range(count):
        nearby[n] = (
            running[min(n + _TRACKED_CHIPS + 1, count)] - running[max(n - _TRACKED_CHIPS, 0)]
        )
        phases[n] = (
            phases[n - 1] + np.angle(nearby[n] * nearby[n - 1].conjugate())
            if n
            else np.angle(nearby[0])
        )
    on = np.flatnonzero(sums)
    aligned = turned[on] * np.exp(-1j * phases[on])
    place = on / count - 0.5
    design = np.stack((np.ones(on.size), place, place**2 / 2))
    inverse, observed = np.linalg.inv(design @ design.T), phases[on] + np.angle(aligned)
    curve = inverse @ (design @ observed)
    error = np.mean((observed - curve @ design) ** 2) + 1e-12
    level = max(np.mean(aligned.real), 1e-30)

    steady = np.zeros(samples.size + 2, np.complex128)
    step = np.exp(-1j * tone / chip)
    rotation, undo = np.exp(1j * tone * start / chip) / level, np.exp(-1j * phases)
    for n in range(samples.size):
        steady[n + 1] = (
            samples[n] * rotation * undo[min(max(int((n - start) / chip), 0), count - 1)]
        )
        rotation *= step
    return Steady(
        (steady[:-2] + 2 * steady[1:-1] + steady[2:]) / 4,
        level,
        level / max(np.mean(np.abs(aligned)), 1e-30),
        (tone + curve[1] / count, error * inverse[1, 1] / count**2),
        (curve[2] / count, error * inverse[2, 2] / count**2),
    )


@vector_kernel
def encoder_window(steady: np.ndarray, edges: Floats, chip: float) -> Samples:
    window = np.zeros((2, _LAGS.size), np.complex128)
    for index, edge in enumerate(edges):
        for column, lag in enumerate(_LAGS):
            place = min(max(edge + lag * chip, 0.0), steady.size - 1.001)
            n = int(place)
            window[index % 2, column] += steady[n] + (place - n) * (steady[n + 1] - steady[n])
    return (window.ravel() * (2 / edges.size)).astype(np.complex64)
