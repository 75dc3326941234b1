"""Flaws of simulated radios that no measurement names. They are the encoder's to find.

Each takes a generator and a size, and draws one radio's flaw. Size 1 is a cheap radio, with an
error near -32 dB. Waveforms have a row a frame, at twice the sample rate.
"""

from collections.abc import Callable

import numpy as np

from gr_fssei.core.burst import Floats, Samples
from gr_fssei.signals.simulation import complex_normal

Distortion = Callable[[Samples, Floats, np.random.Generator], np.ndarray]
"""From waveforms and their time in seconds to the error that is added to them."""
Quirk = Callable[[np.random.Generator, float], Distortion]


def _level(waveforms: Samples) -> np.ndarray:
    return waveforms.real**2 + waveforms.imag**2


def _changes(values: np.ndarray, delays: tuple[int, ...], taps: Samples) -> np.ndarray:
    steps = (np.roll(values, delay, 1) - values for delay in delays)
    return np.sum([tap * step for tap, step in zip(taps, steps, strict=True)], axis=0)


def amplifier_memory(rng: np.random.Generator, size: float) -> Distortion:
    """The gain follows the power of a moment ago."""
    delays = tuple(rng.choice([-1, 1, 2, 3, 4, 6, 9, 14], 2))
    taps = 0.012 * size * complex_normal(2, rng)
    return lambda sent, *_: sent * _changes(_level(sent), delays, taps)


def saturation(rng: np.random.Generator, size: float) -> Distortion:
    """Compression that no cubic fits: a knee at the peaks, and crossover near zero."""
    knee, (peaks, crossover) = rng.uniform(1, 2.5), size * complex_normal(2, rng)

    def distort(sent: Samples, *_: object) -> np.ndarray:
        level = _level(sent)
        bend = np.tanh(level - knee) - 0.45 * np.minimum(level, 4) + 0.9
        return sent * (0.04 * peaks * bend + 0.08 * crossover * np.exp(-3 * level))

    return distort


def uneven_image(rng: np.random.Generator, size: float) -> Distortion:
    """IQ imbalance that depends on frequency, as unmatched filters and a skew give."""
    taps = 0.012 * size * complex_normal(4, rng) * np.array([1.5, 1.5, 0.5, 0.3], np.float32)
    return lambda sent, *_: _changes(sent.conj(), (-1, 1, 2, 4), taps)


def filter_ripple(rng: np.random.Generator, size: float) -> Distortion:
    """A room does the same, so the encoder has to learn to leave most of it alone."""
    delays, taps = tuple(rng.integers(1, 13, 2)), 0.02 * size * complex_normal(2, rng)
    return lambda sent, *_: _changes(sent, delays, taps)


def phase_noise(rng: np.random.Generator, size: float) -> Distortion:
    step = size * rng.uniform(0, 0.0015)

    def distort(sent: Samples, _: Floats, rng: np.random.Generator) -> np.ndarray:
        phase = step * np.cumsum(rng.standard_normal(sent.shape, np.float32), axis=1)
        return sent * (np.cos(phase) - 1 + 1j * np.sin(phase))

    return distort


def warming(rng: np.random.Generator, size: float) -> Distortion:
    """Gain and phase that settle after the start, at several speeds."""
    times = np.exp(rng.uniform(np.log(0.3e-6), np.log(12e-6), (3, 1)))
    depths = 0.04 * size * complex_normal(3, rng)
    return lambda sent, seconds, _: sent * (depths @ np.exp(-seconds / times)).astype(np.complex64)


def ringing(rng: np.random.Generator, size: float) -> Distortion:
    """A synthesiser or a gain loop that overshoots."""
    hertz, depths = rng.uniform(50e3, 500e3), 0.05 * size * complex_normal(2, rng)

    def distort(sent: Samples, seconds: Floats, _: object) -> np.ndarray:
        angle = 2 * np.pi * hertz * seconds
        swing = (depths[0] * np.cos(angle) + depths[1] * np.sin(angle)) * np.exp(-seconds / 6e-6)
        return sent * swing.astype(np.complex64)

    return distort


def mixer_products(rng: np.random.Generator, size: float) -> Distortion:
    """I and Q compress each on its own."""
    of_i, of_q = 0.025 * size * complex_normal(2, rng)
    return lambda sent, *_: (
        of_i * sent.real * (sent.real**2 - 1.5) + of_q * sent.imag * (sent.imag**2 - 1.5)
    )


def formless(rng: np.random.Generator, size: float) -> Distortion:
    """No real flaw, but a random error waveform: it keeps the encoder open to any other kind."""
    if rng.random() < 0.5:
        error = complex_normal(1024, rng)
    else:  # it repeats as the training fields do, like any flaw that depends on the signal alone
        short, long = complex_normal(32, rng), complex_normal(128, rng)
        error = 0.6 * np.concatenate([np.tile(short, 10), long[64:], long, long])
    error = (0.04 * size * error).astype(np.complex64)
    return lambda sent, *_: np.resize(error, sent.shape[1])


QUIRKS: tuple[Quirk, ...] = (
    amplifier_memory,
    saturation,
    uneven_image,
    filter_ripple,
    phase_noise,
    warming,
    ringing,
    mixer_products,
)
