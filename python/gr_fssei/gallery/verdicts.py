"""From scores to verdicts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Floats, Indices
from gr_fssei.core.calibration import PAIR_RATES, Spread
from gr_fssei.gallery.prototypes import Fingerprints
from gr_fssei.gallery.scoring import Scorer

CANDIDATES = 3
MIN_SHARE = 0.95
"""Of the odds among enrolled devices, for one of them to be named."""
# A burst is other hardware if it scores this far under what it could, within these bounds.
_SPOOFED_SHORTFALL, _SPOOFED_SCORES = 15.0, (-4.0, 0.5)
NOBODY = -1
_LEFT_BEHIND = np.log(0.1)  # the odds that a device is back where it was enrolled, as a rival
_DOUBLING_DRIFTS = 4  # a look that has moved this far lets twice as many strangers in


@dataclass(frozen=True, slots=True)
class Decisions:
    """A row a burst."""

    candidates: Indices
    """The best few devices, the nearest first."""
    scores: Floats
    looks: Indices
    """The nearest device's look that fits best."""
    confidence: Floats
    known: NDArray[np.bool_]
    ambiguous: NDArray[np.bool_]
    shortfalls: Floats
    """How far under the line of `spoofed` a burst scores with the device it claims, or NaN."""
    spoofed: NDArray[np.bool_]


def threshold(spread: Spread, false_accept: float, devices: int) -> float:
    """The rarity that a stranger reaches against any of the devices at the given rate."""
    wanted, table = np.log(devices / false_accept), -np.log(PAIR_RATES)
    return float(np.interp(wanted, table, spread.thresholds) + max(wanted - table[-1], 0))


class Judge:
    """`owners` gives each look's device, in order. By default each look is a device."""

    def __init__(self, scorer: Scorer, false_accept: float, owners: Indices | None = None) -> None:
        looks, spreads = len(scorer.prototypes), scorer.calibration.spreads
        self._scorer = scorer
        self._owners = np.arange(looks) if owners is None else owners
        self._firsts = np.flatnonzero(np.diff(self._owners, prepend=-1))
        self._thresholds = np.array([threshold(s, false_accept, max(looks, 1)) for s in spreads])
        self._curves = np.array(
            [(s.temperature, s.enrolled_slope, s.enrolled_midpoint) for s in spreads]
        )

    def decide(
        self, bursts: Fingerprints, shifts: Floats | None = None, claims: Indices | None = None
    ) -> Decisions:
        """With `shifts`, a look fits both where it was enrolled and where it has drifted to.

        `claims` is the device whose address each burst carries, or NOBODY.
        """
        fits = ranks = self._scorer.score(bursts)
        if shifts is not None:
            moved = self._scorer.score(bursts, shifts)
            fits, ranks = np.maximum(moved, fits), np.maximum(moved, fits + _LEFT_BEHIND)
        looks = ranks.argmax(axis=1)
        fit = fits[np.arange(looks.size), looks]
        rarity = self._scorer.rarity(bursts, looks, fit)
        if shifts is not None:
            drifts = np.array([self._scorer.drift(look) for look in looks])
            distance = np.sqrt(np.nansum((shifts[looks] / drifts) ** 2, axis=1))
            rarity -= np.log1p(np.minimum(distance / _DOUBLING_DRIFTS, 1))
        # Below 0 a burst is more like a stranger than like the device, whatever rate was asked for.
        passes = (rarity >= self._thresholds[bursts.modulations]) & (fit > 0)

        if self._firsts.size < self._owners.size:
            ranks, fits = (np.maximum.reduceat(t, self._firsts, axis=1) for t in (ranks, fits))
        count = min(CANDIDATES, ranks.shape[1])
        few = np.sort(np.argpartition(-ranks, count - 1, axis=1)[:, :count], axis=1)
        order = np.argsort(-np.take_along_axis(ranks, few, axis=1), axis=1, kind="stable")
        candidates = np.take_along_axis(few, order, axis=1)
        best = np.take_along_axis(ranks, candidates, axis=1)
        best[:, 0] = fit
        share, enrolled = posterior(ranks, fit, *self._curves[bursts.modulations].T)
        alone = share >= MIN_SHARE
        ambiguous = ~alone & (passes | (enrolled > 0.5))
        known = passes & alone
        claims = np.full(looks.size, NOBODY) if claims is None else claims
        rows, shortfalls = np.flatnonzero(claims != NOBODY), np.full(looks.size, np.nan)
        if rows.size:
            peaks = self._scorer.peak(bursts[rows], self._firsts[claims[rows]])
            line = np.clip(peaks - _SPOOFED_SHORTFALL, *_SPOOFED_SCORES)
            shortfalls[rows] = line - fits[rows, claims[rows]]
        spoofed = np.where(known, (claims != NOBODY) & (candidates[:, 0] != claims), shortfalls > 0)
        verdicts = (known & ~spoofed, ambiguous & ~spoofed, shortfalls, spoofed)
        return Decisions(candidates, best, looks, share * enrolled, *verdicts)


def posterior(
    scores: Floats, fit: Floats, temperature: Floats, slope: Floats, midpoint: Floats
) -> tuple[Floats, Floats]:
    """The nearest's share among the enrolled, and the probability that the burst is any of them.

    Before the burst is seen, a stranger is as likely as all enrolled devices together.
    """
    behind = (scores - scores.max(axis=1, keepdims=True)) / temperature[:, None]
    total = np.exp(np.maximum(behind, -60)).sum(axis=1)
    mean_odds = fit + temperature * np.log(total / scores.shape[1])
    return 1 / total, 0.5 + 0.5 * np.tanh(slope * (mean_odds - midpoint) / 2)
