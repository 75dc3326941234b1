"""What is known of one device, from its enrolled fingerprints."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Floats
from gr_fssei.core.calibration import Calibration

VERSION = 1
"""Goes up with any change in how a prototype is made, so that cached ones are made again."""

TAIL_FREEDOM = 5
"""Of the Student's t that one radio's fingerprints follow."""
_MAX_SURPRISE = 25  # in variances: the most that one outlier may widen the gallery's spread
_MIN_SESSION_SHARE = 0.5  # captures may come from one sitting, so many count as no more than two


@dataclass(frozen=True, slots=True)
class Fingerprints:
    """A row a burst. NaN marks a dimension that a burst could not give."""

    values: Floats
    variances: Floats
    """Each burst's own uncertainty, before calibration."""
    modulations: NDArray[np.int64]

    def __getitem__(self, rows: NDArray[np.int64] | NDArray[np.bool_]) -> "Fingerprints":
        return Fingerprints(self.values[rows], self.variances[rows], self.modulations[rows])


@dataclass(frozen=True, slots=True)
class Prototype:
    """Each field has a value for each dimension."""

    mean: Floats
    noise: Floats
    """The variance of the mean that comes from noise."""
    session_share: Floats
    """The share of the day-to-day variance that is left in the mean."""
    burst_scatter: Floats
    """The sum of squares seen within captures, beyond the noise."""
    burst_freedom: Floats
    session_scatter: Floats
    """The same between captures."""
    session_freedom: Floats
    modulation: int

    def to_bytes(self) -> bytes:
        rows = [getattr(self, field.name) for field in fields(self)[:-1]]
        return np.append(np.concatenate(rows), self.modulation).astype("<f8").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        values = np.frombuffer(data, "<f8")
        parts: list[Any] = [*values[:-1].reshape(len(fields(cls)) - 1, -1), int(values[-1])]
        return cls(*parts)


def commonest(modulations: NDArray[np.int64]) -> int:
    return int(np.argmax(np.bincount(modulations)))


def make_prototype(
    bursts: Fingerprints, captures: NDArray[np.int64], calibration: Calibration
) -> Prototype:
    """Averages within each capture and then across them, as a capture's bursts share a day."""
    modulation = commonest(bursts.modulations)
    own = bursts.modulations == modulation
    bursts, captures, spread = bursts[own], captures[own], calibration.spreads[modulation]
    noise = bursts.variances * spread.noise_scale
    within = [
        robust_mean(
            bursts.values[captures == capture], noise[captures == capture], np.array(spread.burst)
        )
        for capture in np.unique(captures)
    ]
    means, variances, burst_scatter, burst_freedom = np.array(within).transpose(1, 0, 2)
    session = np.array(spread.session)
    mean, variance, session_scatter, session_freedom = robust_mean(means, variances, session)
    share = 1 / (session_freedom + 1)
    return Prototype(
        mean,
        np.maximum(variance - share * session, 0),
        np.maximum(share, _MIN_SESSION_SHARE),
        burst_scatter.sum(axis=0),
        burst_freedom.sum(axis=0),
        session_scatter,
        session_freedom,
        modulation,
    )


def robust_mean(
    values: Floats, noise: Floats, spread: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Each column's mean and its variance, then the scatter beyond the noise and its freedom."""
    present = np.isfinite(values) & np.isfinite(noise)
    count = present.sum(axis=0)
    noise = np.where(present, noise, 0)
    precision = present / (noise + spread)
    # Starting from the median keeps a second transmitter in the capture out of the mean.
    ordered = np.sort(np.where(present, values, np.inf), axis=0)
    middle = np.take_along_axis(ordered, np.stack([(count - 1) // 2, count // 2]), axis=0)
    mean = np.where(count > 0, middle.mean(axis=0), 0)
    values = np.where(present, values, 0)
    for _ in range(3):
        weights = precision / (TAIL_FREEDOM + precision * (values - mean) ** 2)
        mean = (weights * values).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300)
    freedom = np.maximum(count - 1, 0)
    squares = np.minimum((values - mean) ** 2, _MAX_SURPRISE * (noise + spread))
    # Noisy rows say little about the spread, so each counts by how much of its variance that is.
    say = (precision * spread) ** 2
    scatter = (say * (squares * count / np.maximum(freedom, 1) - noise)).sum(axis=0)
    scatter *= freedom / np.maximum(say.sum(axis=0), 1)
    variance = 1 / np.maximum(precision.sum(axis=0), 1e-300)
    return (
        np.where(count > 0, mean, np.nan),
        np.where(count > 0, variance, np.nan),
        scatter,
        freedom,
    )
