"""The odds that a burst is one device and not another unit of the same make.

Each dimension adds its own evidence, so a missing one is simply left out.
"""

from typing import NamedTuple

import numpy as np

from gr_fssei.core.burst import Floats, Indices
from gr_fssei.core.jit import vector_kernel
from gr_fssei.gallery.prototypes import TAIL_FREEDOM

_NEUTRAL = 0.15  # added for each dimension, so that one that tells little adds 0 on average
_HEAVY_TAILS = 18  # on a rough day, this loss of score allows twice the misfit of a normal law
_VETO_SIGMAS = 3.5  # where the units of a make do not differ, only a misfit this large counts


class Panel(NamedTuple):
    """What bursts are compared with. The tables have a row a dimension and a column a device."""

    means: Floats
    steady: Floats
    """The variance of a burst about the mean on a steady day, beyond the burst's own noise."""
    rough: Floats
    proven: Floats
    """For each dimension, the variance of the gap between two units that a match may count on."""
    apart: Floats
    """The same for telling these devices from each other. It is never less."""
    rough_share: float


@vector_kernel
def log_odds(panel: Panel, values: Floats, noise: Floats) -> Floats:
    """A row a burst and a column a device.

    On a steady day the device and the stranger are both normal. On a rough one the device follows
    Student's t, and the stranger a wider Cauchy: it may be another make.
    """
    dimensions, devices = panel.means.shape
    scores = np.empty((len(values), devices))
    steady, rough = np.empty(devices), np.empty(devices)
    # Squared odds are multiplied up, so that one logarithm serves many dimensions.
    steady_odds, rough_odds = np.ones(devices), np.ones(devices)
    for burst in range(len(values)):
        steady[:], rough[:] = np.log1p(-panel.rough_share), np.log(panel.rough_share)
        for dimension in range(dimensions):
            value, own = values[burst, dimension], noise[burst, dimension]
            proven, apart = panel.proven[dimension], panel.apart[dimension]
            means, narrow, wide = (
                panel.means[dimension],
                panel.steady[dimension],
                panel.rough[dimension],
            )
            lift = np.exp(2 * _NEUTRAL * (1 if proven else 2))
            for device in range(devices):
                gap = (value - means[device]) ** 2
                usual, unusual = narrow[device] + own, wide[device] + own
                weight = apart / (apart + usual)
                peak = (1 + proven / usual) * (1 + weight - proven / (proven + usual))
                as_device = (1 + gap / (TAIL_FREEDOM * unusual)) ** -(TAIL_FREEDOM + 1)
                odds = lift * (1 + proven / unusual) * (1 + gap / (2 * unusual + apart)) ** 2
                odds *= as_device
                if not proven:
                    misfit = gap / (_VETO_SIGMAS**2 * unusual)
                    veto = (1 + 1e-3 * misfit + misfit**4) ** -2  # a small misfit breaks a tie
                    peak *= veto
                    odds = veto * odds if apart else veto
                known = odds == odds
                steady[device] -= 0.5 * weight * gap / usual if known else 0.0
                steady_odds[device] *= max(peak, 1e-30) if known else 1.0
                rough_odds[device] *= max(odds, 1e-30) if known else 1.0
            if dimension % 10 == 9 or dimension == dimensions - 1:
                for device in range(devices):
                    steady[device] += 0.5 * np.log(steady_odds[device])
                    rough[device] += 0.5 * np.log(rough_odds[device])
                    steady_odds[device] = rough_odds[device] = 1.0
        for device in range(devices):
            lead = abs(steady[device] - rough[device])
            scores[burst, device] = max(steady[device], rough[device])
            if lead < 12:
                scores[burst, device] += np.log1p(np.exp(-lead))
    return scores


@vector_kernel
def rarity(panel: Panel, noise: Floats, devices: Indices, scores: Floats) -> Floats:
    """Minus the log of the chance that a stranger, heard as well as each burst, scores as high.

    It is the same for a weak burst as for a strong one, where a threshold on the score is not.
    """
    rarities = np.empty(scores.size)
    for burst, device in enumerate(devices):
        steady = np.nan_to_num(panel.proven / (panel.steady[:, device] + noise[burst]))
        rough = np.nan_to_num(panel.proven / (panel.rough[:, device] + noise[burst]))
        steady_peak = 0.5 * np.log1p(steady).sum() + np.log1p(-panel.rough_share)
        rough_peak = 0.5 * np.log1p(rough).sum() + np.log(panel.rough_share)
        rough_peak += _NEUTRAL * np.count_nonzero(rough)
        chance = _chance_within(
            steady, max(np.logaddexp(steady_peak, rough_peak) - scores[burst], 1e-3)
        )
        loss = rough_peak - scores[burst]
        if loss > 0:
            chance += _chance_within(rough, loss * (1 + loss / _HEAVY_TAILS))
        rarities[burst] = -np.log(min(chance, 1.0))
    return rarities


@vector_kernel
def _chance_within(ratios: Floats, loss: float) -> float:
    """That half a sum of squared normals times `ratios` is under `loss`, by the saddle point."""
    if loss >= 0.5 * ratios.sum():
        return 0.5
    tilt = log_chance = curvature = 0.0
    for step in range(5):
        mean = curvature = 0.0
        for ratio in ratios:
            tilted = ratio / (1 + tilt * ratio)
            mean += 0.5 * tilted
            curvature += 0.5 * tilted**2
        if step < 4:  # Newton's method on 1 / mean, which is nearly a line
            tilt += mean * (mean / loss - 1) / curvature
    for ratio in ratios:
        log_chance -= 0.5 * np.log1p(tilt * ratio)
    return np.exp(log_chance + tilt * loss) / np.sqrt(2 + 2 * np.pi * tilt**2 * curvature)
