"""Joins each burst's evidence with that of the recent bursts of the same transmitter.

Within one capture a radio's flaws hold far stiller than from day to day, so bursts can be matched
with each other more surely than with a gallery. A burst in any doubt stands alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gr_fssei.core.burst import Floats, Indices
from gr_fssei.core.calibration import Calibration
from gr_fssei.gallery.evidence import log_odds, rarity
from gr_fssei.gallery.kinship import panel_of
from gr_fssei.gallery.prototypes import Fingerprints
from gr_fssei.gallery.verdicts import NOBODY, threshold

PAUSE_S = 5.0
"""A longer silence ends a pool."""
_MAX_POOLS = 32
_MEMORY = 16  # bursts: older evidence fades, as the radio or the room may move
_SESSIONS = 0.02  # of the day-to-day variance, allowed for between consecutive bursts
_LEAD = np.log(100)  # in log odds, that one pool needs over the others
_SHARE_OF_FALSE_ACCEPT = 0.25  # a stranger that joins a pool takes its name


@dataclass(slots=True, eq=False)
class _Pool:
    source: str
    modulation: int
    mean: Floats
    noise: Floats
    time_s: float
    device: int
    """That one of its bursts was `known` as by itself."""


class Pooler:
    def __init__(self, calibration: Calibration, false_accept: float) -> None:
        self._calibration = calibration
        self._thresholds = [
            [
                threshold(spread, _SHARE_OF_FALSE_ACCEPT * false_accept, count)
                for count in range(1, _MAX_POOLS + 1)
            ]
            for spread in calibration.spreads
        ]
        self._scales = np.array([spread.noise_scale for spread in calibration.spreads])
        self._jitters = np.array([spread.rough_burst for spread in calibration.spreads])
        self._pools: list[_Pool] = []

    def pooled(
        self, bursts: Fingerprints, places: Sequence[tuple[str, float]], devices: Indices
    ) -> Fingerprints:
        """`places` is each burst's source and time, and `devices` what it is known as alone."""
        values, scales = bursts.values.copy(), self._scales[bursts.modulations]
        noise = bursts.variances * scales
        for row, (source, time_s) in enumerate(places):
            burst = _Pool(
                source,
                bursts.modulations[row],
                values[row].copy(),
                noise[row].copy(),
                time_s,
                devices[row],
            )
            pool = self._take(burst)
            values[row], noise[row] = pool.mean, pool.noise
        return Fingerprints(values, noise / np.maximum(scales, 1e-30), bursts.modulations)

    def _take(self, burst: _Pool) -> _Pool:
        pools = [
            pool
            for pool in self._pools
            if (pool.source, pool.modulation) == (burst.source, burst.modulation)
            and 0 <= burst.time_s - pool.time_s <= PAUSE_S
            and (pool.device == burst.device or NOBODY in (pool.device, burst.device))
        ]
        if pools:
            scores, rare = self._compared(burst, pools)
            best, *rivals = (
                pools[i] for i in np.argsort(-scores) if scores[i] >= scores.max() - _LEAD
            )
            if scores.max() > 0:
                if rivals and self._compared(best, rivals)[0].min() <= 0:
                    return burst  # it could be either of two transmitters
                if rare < self._thresholds[burst.modulation][len(pools) - 1]:
                    return burst
                self._pools = [pool for pool in self._pools if pool not in (best, *rivals)]
                burst = self._joined(best, burst)
        self._pools = [*self._pools[1 - _MAX_POOLS :], burst]
        return burst

    def _compared(self, one: _Pool, others: list[_Pool]) -> tuple[Floats, float]:
        """The scores, and the rarity of the best."""
        means, noise = np.array([(pool.mean, pool.noise) for pool in others]).transpose(1, 0, 2)
        panel, used = panel_of(means, noise, self._calibration, one.modulation, _SESSIONS)
        own = one.noise[used][None]
        scores = log_odds(panel, one.mean[used][None], own)[0]
        return scores, rarity(panel, own, scores.argmax()[None], scores.max()[None])[0]

    def _joined(self, pool: _Pool, burst: _Pool) -> _Pool:
        jitter = self._jitters[burst.modulation]
        earlier = np.maximum(pool.noise + jitter / 2, (burst.noise + jitter) / _MEMORY)
        weight = earlier / (earlier + burst.noise + jitter)
        mean = pool.mean + weight * (burst.mean - pool.mean)
        noise = (1 - weight) ** 2 * pool.noise + weight**2 * burst.noise
        for side in (burst, pool):  # what only one of the two has
            lacking = np.isnan(mean)
            mean[lacking], noise[lacking] = side.mean[lacking], side.noise[lacking]
        device = max(pool.device, burst.device)
        return _Pool(burst.source, burst.modulation, mean, noise, burst.time_s, device)
