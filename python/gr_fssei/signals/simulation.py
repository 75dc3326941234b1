"""What a family's simulated radios look like from outside."""

from typing import Protocol

import numpy as np

from gr_fssei.core.burst import Samples


class Radio(Protocol):
    def transmit(self, count: int, rng: np.random.Generator) -> list[Samples]:
        """Bursts of one new session (a place and a day), at unit power and free of noise."""


class Fleet(Protocol):
    """A population of radios."""

    @property
    def sample_rate(self) -> float: ...

    @property
    def carrier(self) -> float: ...

    @property
    def gap(self) -> int:
        """Samples of quiet that keep two bursts apart."""

    def draw(self, count: int, rng: np.random.Generator) -> list[Radio]:
        """Units of one make."""


def complex_normal(size: int, rng: np.random.Generator) -> Samples:
    """White Gaussian noise of unit power."""
    return (rng.standard_normal(2 * size, np.float32) * np.float32(0.5**0.5)).view(np.complex64)
