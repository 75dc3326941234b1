"""How well each burst fits each enrolled device.

A score is close to the log of the odds that the burst is that device and not another unit of the
same make. Each dimension adds its own evidence, so a missing one is simply left out.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Floats
from gr_fssei.core.calibration import Calibration
from gr_fssei.core.jit import vector_kernel
from gr_fssei.gallery.prototypes import TAIL_FREEDOM, Fingerprints, Prototype

OTHER_MODULATION = -100.0
"""The most that a device of another modulation scores."""
_PRIOR_FREEDOM = 4  # how many captures the model's own idea of the spread is worth
_NEUTRAL = 0.15  # added for each dimension, so that one that tells little adds 0 on average
_ALLOWANCE = 1.4  # where the units of a make do not differ, only a misfit beyond 3 sigma counts


class Scorer:
    def __init__(self, prototypes: Sequence[Prototype], calibration: Calibration) -> None:
        def table(field: str) -> Floats:
            rows = [getattr(prototype, field) for prototype in prototypes]
            return np.array(rows).reshape(len(rows), calibration.dimensions)

        self._modulations = np.array([p.modulation for p in prototypes], np.int64)
        self._noise_scale = np.array([spread.noise_scale for spread in calibration.spreads])
        self._between = np.array([spread.device for spread in calibration.spreads])
        variances, shares = table("noise"), table("session_share")
        seen = {
            name: (table(f"{name}_scatter"), table(f"{name}_freedom"))
            for name in ("burst", "session")
        }
        for modulation, spread in enumerate(calibration.spreads):
            rows = self._modulations == modulation
            for name, weight in (("burst", 1), ("session", 1 + shares[rows])):
                scatter, freedom = seen[name]
                variances[rows] += weight * _widened(
                    getattr(spread, name), scatter[rows], freedom[rows]
                )
        self._means = np.ascontiguousarray(table("mean").T)
        self._variances = np.ascontiguousarray(variances.T)

    def score(self, bursts: Fingerprints) -> Floats:
        """A row a burst and a column a device."""
        return score_arrays(
            bursts.values,
            bursts.variances * self._noise_scale[bursts.modulations],
            self._between[bursts.modulations],
            bursts.modulations,
            self._means,
            self._variances,
            self._modulations,
        )


def _widened(prior: list[float], scatter: Floats, freedom: Floats) -> Floats:
    """A gallery may show its radios to wander more than the model's did, but never less.

    Captures made within a minute say nothing of tomorrow.
    """
    pooled = (_PRIOR_FREEDOM * np.array(prior) + scatter.sum(axis=0)) / (
        _PRIOR_FREEDOM + freedom.sum(axis=0)
    )
    return np.maximum(prior, pooled)


@vector_kernel
def score_arrays(
    values: Floats,
    noise: Floats,
    between: Floats,
    modulations: NDArray[np.int64],
    means: Floats,
    variances: Floats,
    device_modulations: NDArray[np.int64],
) -> Floats:
    """The bursts' arrays have a row a burst, and the devices' a row a dimension.

    The device follows Student's t. A stranger follows a wider Cauchy: it may be another make.
    """
    dimensions, devices = means.shape
    scores = np.zeros((len(values), devices))
    squared_odds = np.ones(devices)
    for burst in range(len(values)):
        row = scores[burst]
        for dimension in range(dimensions):
            value, own, apart = (
                values[burst, dimension],
                noise[burst, dimension],
                2 * between[burst, dimension],
            )
            lift = np.exp(2 * _NEUTRAL) if apart else np.exp(2 * _ALLOWANCE)
            mean, spread = means[dimension], variances[dimension]
            for device in range(devices):
                variance, gap = spread[device] + own, (value - mean[device]) ** 2
                as_device = (1 + gap / (TAIL_FREEDOM * variance)) ** (TAIL_FREEDOM + 1)
                as_stranger = (1 + gap / (2 * variance + apart)) ** 2
                odds = lift * (1 + apart / variance) * as_stranger / as_device
                if not apart:  # a match earns only enough to break a tie
                    odds = min(odds, 1 + 1e-3 * odds)
                squared_odds[device] *= max(odds, 1e-30) if odds == odds else 1.0
            # One logarithm serves as many dimensions as the product can hold.
            if dimension % 10 == 9 or dimension == dimensions - 1:
                for device in range(devices):
                    row[device] += 0.5 * np.log(squared_odds[device])
                    squared_odds[device] = 1.0
        for device in range(devices):
            if device_modulations[device] != modulations[burst]:
                row[device] = OTHER_MODULATION + min(row[device], 0.0)
    return scores
