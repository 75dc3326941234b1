"""Simulated air: bursts as a receiver would record them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gr_fssei.core.burst import Samples
from gr_fssei.signals.simulation import complex_normal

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


def receive(
    bursts: Sequence[Samples],
    rng: np.random.Generator,
    *,
    gap: int,
    snr_db: tuple[float, float] = (20, 30),
    period: int = 0,
) -> Air:
    """Lay bursts out in steady noise, `gap` apart or one to a `period`, each at its own SNR."""
    lengths = np.array([burst.size for burst in bursts])
    slots = np.maximum(lengths + gap, period)
    starts = gap + np.cumsum(slots) - slots
    samples = complex_normal(gap + int(slots.sum()), rng)
    for burst, start in zip(bursts, starts, strict=True):
        samples[start : start + burst.size] += burst * np.float32(10 ** (rng.uniform(*snr_db) / 20))
    samples *= _NOISE_AMPLITUDE
    return Air(samples, starts, starts + lengths)
