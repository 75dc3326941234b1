"""Simulated air: bursts as a receiver would record them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from gr_fssei.core.burst import Samples
from gr_fssei.signals.simulation import Fleet, complex_normal

_NOISE_AMPLITUDE = np.float32(0.003)


@dataclass(frozen=True, slots=True)
class Air:
    samples: Samples
    starts: np.ndarray
    ends: np.ndarray

    def burst_at(self, start_offset: int, end_offset: int) -> int | None:
        """Which of the transmitted bursts a detection is, if it is one."""
        middle = (start_offset + end_offset) // 2
        index = int(np.searchsorted(self.starts, middle, side="right")) - 1
        return index if index >= 0 and middle < self.ends[index] else None


@dataclass(frozen=True, slots=True)
class Receiver:
    """The flaws of a receiver. One oscillator sets its tuning and its clock."""

    oscillator_ppm: float
    carrier_over_rate: float
    image: complex = 0j
    dc: complex = 0j
    """Relative to the noise."""

    @classmethod
    def draw(cls, fleet: Fleet, rng: np.random.Generator) -> "Receiver":
        """Within 2.5 ppm, with an image of -50 to -35 dB and DC as strong as the noise."""
        image, dc = np.exp(2j * np.pi * rng.random(2))
        image *= 10 ** (rng.uniform(-50, -35) / 20)
        return cls(rng.uniform(-2.5, 2.5), fleet.carrier / fleet.sample_rate, image, dc)

    def sampled(self, burst: Samples) -> Samples:
        """To first order in the clock's error, which stays well under a sample."""
        lag = 1e-6 * self.oscillator_ppm * np.arange(burst.size)
        slope = fft.ifft(fft.fft(burst) * 2j * np.pi * fft.fftfreq(burst.size))
        return (burst - lag * slope) * np.exp(-2j * np.pi * self.carrier_over_rate * lag)


def receive(
    bursts: Sequence[Samples],
    rng: np.random.Generator,
    *,
    gap: int,
    snr_db: tuple[float, float] = (20, 30),
    period: int = 0,
    receiver: Receiver | None = None,
) -> Air:
    """Lay bursts out in steady noise, `gap` apart or one to a `period`, each at its own SNR."""
    lengths = np.array([burst.size for burst in bursts])
    slots = np.maximum(lengths + gap, period)
    starts = gap + np.cumsum(slots) - slots
    samples = complex_normal(gap + int(slots.sum()), rng)
    for burst, start in zip(bursts, starts, strict=True):
        heard = receiver.sampled(burst) if receiver else burst
        samples[start : start + burst.size] += heard * np.float32(10 ** (rng.uniform(*snr_db) / 20))
    if receiver:
        samples += receiver.image * samples.conj() + receiver.dc
    samples *= _NOISE_AMPLITUDE
    return Air(samples, starts, starts + lengths)
