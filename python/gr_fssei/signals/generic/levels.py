"""A burst as the two levels that it was keyed with, whatever its carrier, phase and strength."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from gr_fssei.core.burst import Floats
from gr_fssei.signals.generic.pulses import PulseTrain

_PHASE_SPAN = 32  # a carrier's phase is followed over this many smoothing lengths
_MIN_PHASE_SPAN = 128


def levels_of(train: PulseTrain, modulation: str) -> Floats:
    """For each sample: 1 for on, the upper tone or the first phase, and -1 for the other.

    Between the pulses of FSK and PSK it is 0.
    """
    edges = np.stack([train.rises, train.falls], axis=1).ravel()
    on = np.searchsorted(edges, np.arange(train.narrow.size)) % 2 == 1
    if modulation == "ook":
        return np.where(on, 1.0, -1.0)
    keyed = _frequency(train, on) if modulation == "fsk" else _in_phase(train, on)
    return np.where(on, np.sign(keyed), 0.0)


def _frequency(train: PulseTrain, on: np.ndarray) -> Floats:
    """From the midpoint of the two tones, which does not depend on the data."""
    samples = train.narrow.astype(complex)
    turns = np.angle(samples * np.roll(samples, 1).conj())
    frequency = uniform_filter1d(turns, max(train.smoothing, 3))
    return frequency - np.quantile(frequency[on], [0.1, 0.9]).mean()


def _in_phase(train: PulseTrain, on: np.ndarray) -> Floats:
    """Squaring takes the keying off, and leaves twice the carrier."""
    samples = train.narrow.astype(complex)
    size = fft.next_fast_len(2 * samples.size)
    doubled = fft.fftfreq(size)[np.argmax(np.abs(fft.fft(samples**2, size)))]
    samples *= np.exp(-1j * np.pi * doubled * np.arange(samples.size))
    wander = uniform_filter1d(samples**2, max(_PHASE_SPAN * train.smoothing, _MIN_PHASE_SPAN))
    in_phase = (samples * np.exp(-0.5j * np.unwrap(np.angle(wander)))).real
    return in_phase * np.sign(in_phase[on][: 2 * train.smoothing].sum() or 1)
