"""What is known of a device, from its enrolled fingerprints."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Floats, Indices
from gr_fssei.core.calibration import Calibration, Spread

VERSION = 1
"""Goes up with any change in how a prototype is made, so that cached ones are made again."""

TAIL_FREEDOM = 5
"""Of the Student's t that one radio's fingerprints follow on a rough day."""
MAX_LOOKS = 8
_MAX_SURPRISE = 25  # in variances: the most that one outlier may widen the gallery's spread
_MIN_SESSION_SHARE = 0.5  # captures may come from one sitting, so many count as no more than two
_ANOTHER_LOOK_SIGMAS = 3.5

Rows = Indices | NDArray[np.bool_] | slice


@dataclass(frozen=True, slots=True)
class Fingerprints:
    """A row a burst. NaN marks a dimension that a burst could not give."""

    values: Floats
    variances: Floats
    """Each burst's own uncertainty, before calibration."""
    modulations: Indices

    @classmethod
    def joined(cls, parts: Sequence["Fingerprints"]) -> "Fingerprints":
        columns = zip(*((p.values, p.variances, p.modulations) for p in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def less_offsets(self, offsets_ppm: Floats | float) -> "Fingerprints":
        """As heard without the receivers' offsets. Only the first dimension, the carrier, moves."""
        values = self.values.copy()
        values[:, 0] -= offsets_ppm
        return Fingerprints(values, self.variances, self.modulations)

    def __getitem__(self, rows: Rows) -> "Fingerprints":
        return Fingerprints(self.values[rows], self.variances[rows], self.modulations[rows])

    def __len__(self) -> int:
        return len(self.values)


class Fields(NamedTuple):
    """Of prototypes. Each has a column a dimension."""

    mean: Floats
    noise: Floats
    """The variance of the mean that comes from noise."""
    usual_noise: Floats
    """That of one burst."""
    burst_share: Floats
    """The share of the burst-to-burst variance that is left in the mean."""
    session_share: Floats
    """The same for the day-to-day variance."""
    burst_scatter: Floats
    """The sum of squares seen within captures, beyond the noise."""
    burst_freedom: Floats
    session_scatter: Floats
    """The same between captures."""
    session_freedom: Floats
    latest: Floats
    """How far the last capture had drifted from the mean."""
    wobble: Floats
    """The direction in which its bursts scatter most beyond the noise, as long as that sigma."""


@dataclass(frozen=True, slots=True)
class Prototypes:
    """A row a look. A device has one look, or more if its captures are far apart."""

    rows: NDArray[np.float32]
    """The fields one after another, then the modulation."""

    @classmethod
    def of(cls, fields: Fields, modulations: Indices | int) -> "Prototypes":
        table = np.hstack([np.atleast_2d(field) for field in fields])
        return cls(np.c_[table, np.broadcast_to(modulations, len(table))].astype("<f4"))

    @classmethod
    def joined(cls, parts: Sequence["Prototypes"]) -> "Prototypes":
        return cls(np.concatenate([part.rows for part in parts]))

    @classmethod
    def from_bytes(cls, data: bytes, dimensions: int) -> "Prototypes":
        return cls(np.frombuffer(data, "<f4").reshape(-1, len(Fields._fields) * dimensions + 1))

    def to_bytes(self) -> bytes:
        return self.rows.tobytes()

    def __getitem__(self, rows: Rows) -> "Prototypes":
        return Prototypes(self.rows[rows])

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def fields(self) -> Fields:
        return Fields(*np.split(self.rows[:, :-1], len(Fields._fields), axis=1))

    @property
    def modulations(self) -> Indices:
        return self.rows[:, -1].astype(np.int64)


class Mean(NamedTuple):
    """Of each column of a table."""

    value: Floats
    noise: Floats
    share: Floats
    """How much of the rows' spread is left in the mean."""
    scatter: Floats
    """The sum of squares beyond the noise."""
    freedom: Floats


def commonest(modulations: Indices) -> int:
    return int(np.argmax(np.bincount(modulations)))


def make_prototypes(
    bursts: Fingerprints, captures: Indices, calibration: Calibration, looks: int = MAX_LOOKS
) -> Prototypes:
    """One device's looks. Averages within each capture and then across them, oldest first."""
    modulation = commonest(bursts.modulations)
    own = bursts.modulations == modulation
    bursts, captures, spread = bursts[own], captures[own], calibration.spreads[modulation]
    noise, jitter = bursts.variances * spread.noise_scale, np.array(spread.rough_burst)
    days = np.array(
        [
            robust_mean(bursts.values[captures == capture], noise[captures == capture], jitter)
            for capture in np.unique(captures)
        ]
    )
    present = np.isfinite(noise)
    usual = np.where(present, noise, 0).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    strays = bursts.values - days[np.unique(captures, return_inverse=True)[1], 0]
    wobble, encoded = np.zeros(usual.size), slice(calibration.measured, None)
    wobble[encoded] = _wobble(strays[:, encoded], (noise + jitter)[:, encoded], len(days))
    parts = [
        _look(Mean(*days[group].transpose(1, 0, 2)), usual, wobble, spread)
        for group in _alike_days(Mean(*days.transpose(1, 0, 2)), spread, looks)
    ]
    return Prototypes.joined([Prototypes.of(part, modulation) for part in parts])


def chance_variance(dimensions: int, freedom: int) -> float:
    """The most that white noise shows in any direction: the Marchenko-Pastur edge and a margin."""
    return 1.2 * (1 + (dimensions / freedom) ** 0.5) ** 2


def _wobble(strays: Floats, variances: Floats, captures: int) -> Floats:
    """A real radio's scatter is not white in the encoder's dimensions, as a simulated one's is."""
    rows = np.isfinite(strays).all(axis=1)
    freedom = int(rows.sum()) - captures
    if freedom < 1 or not strays.shape[1]:
        return np.zeros(strays.shape[1])
    sigmas = np.sqrt(variances[rows])
    _, lengths, axes = np.linalg.svd(strays[rows] / sigmas, full_matrices=False)
    excess = lengths[0] ** 2 / freedom - chance_variance(strays.shape[1], freedom)
    return axes[0] * np.median(sigmas, axis=0) * np.sqrt(max(excess, 0))


def _alike_days(days: Mean, spread: Spread, looks: int) -> list[list[int]]:
    """A mean of captures far apart, as from a hot and a cold day, would fit none of them."""
    telling = np.array(spread.device) > 0
    values = days.value[:, telling]
    variances = (days.noise + days.share * spread.burst + spread.session)[:, telling]
    groups = [[0]]
    for day in range(1, len(values)):
        squares = (values[:day] - values[day]) ** 2 / (variances[:day] + variances[day])
        counts = np.isfinite(squares).sum(axis=1)
        excess = (np.nansum(squares, axis=1) - counts) / np.sqrt(2 * np.maximum(counts, 1))
        distances = [excess[group].mean() for group in groups]
        if min(distances) > _ANOTHER_LOOK_SIGMAS and len(groups) < looks:
            groups.append([day])
        else:
            groups[int(np.argmin(distances))].append(day)
    return groups


def _look(days: Mean, usual_noise: Floats, wobble: Floats, spread: Spread) -> Fields:
    across = robust_mean(days.value, days.noise, np.array(spread.rough_session))
    drifted = spread.session / (spread.session + days.noise[-1] + days.share[-1] * spread.burst)
    return Fields(
        across.value,
        across.noise,
        usual_noise,
        across.share * days.share.max(axis=0),
        np.maximum(across.share, _MIN_SESSION_SHARE),
        days.scatter.sum(axis=0),
        days.freedom.sum(axis=0),
        across.scatter,
        across.freedom,
        np.nan_to_num(drifted * (days.value[-1] - across.value)),
        wobble,
    )


def robust_mean(values: Floats, noise: Floats, spread: Floats) -> Mean:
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
        weights /= np.maximum(weights.sum(axis=0), 1e-300)
        mean = (weights * values).sum(axis=0)
    freedom = np.maximum(count - 1, 0)
    squares = np.minimum((values - mean) ** 2, _MAX_SURPRISE * (noise + spread))
    # Noisy rows say little about the spread, so each counts by how much of its variance that is.
    say = (precision * spread) ** 2
    scatter = (say * (squares * count / np.maximum(freedom, 1) - noise)).sum(axis=0)
    scatter *= freedom / np.maximum(say.sum(axis=0), 1)
    return Mean(
        np.where(count > 0, mean, np.nan),
        np.where(count > 0, (weights**2 * noise).sum(axis=0), np.nan),
        (weights**2).sum(axis=0),
        scatter,
        freedom,
    )
