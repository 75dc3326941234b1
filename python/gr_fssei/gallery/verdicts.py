"""From scores to verdicts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Floats
from gr_fssei.core.calibration import PAIR_RATES, Calibration, Spread

CANDIDATES = 3
_MIN_SHARE = 0.95  # of the odds among enrolled devices, for one of them to be named


@dataclass(frozen=True, slots=True)
class Decisions:
    """A row a burst."""

    candidates: NDArray[np.int64]
    """The best few devices, the nearest first."""
    scores: Floats
    confidence: Floats
    known: NDArray[np.bool_]
    ambiguous: NDArray[np.bool_]


def threshold(spread: Spread, false_accept: float, devices: int) -> float:
    """The score that a stranger reaches against any of the devices at the given rate."""
    rarity, table = np.log(devices / false_accept), -np.log(PAIR_RATES)
    # Scores are log odds, so beyond the table they rise one for one with the log of the rarity.
    return float(np.interp(rarity, table, spread.thresholds) + max(rarity - table[-1], 0))


class Judge:
    def __init__(self, calibration: Calibration, false_accept: float, devices: int) -> None:
        spreads = calibration.spreads
        self._thresholds = np.array(
            [threshold(spread, false_accept, devices) for spread in spreads]
        )
        self._curves = np.array(
            [(s.temperature, s.enrolled_slope, s.enrolled_midpoint) for s in spreads]
        )

    def decide(self, scores: Floats, modulations: NDArray[np.int64]) -> Decisions:
        count = min(CANDIDATES, scores.shape[1])
        few = np.argpartition(-scores, count - 1, axis=1)[:, :count]
        order = np.argsort(-np.take_along_axis(scores, few, axis=1), axis=1, kind="stable")
        candidates = np.take_along_axis(few, order, axis=1)
        best = np.take_along_axis(scores, candidates, axis=1)
        share, enrolled = posterior(scores, *self._curves[modulations].T)
        fits, alone = best[:, 0] >= self._thresholds[modulations], share >= _MIN_SHARE
        return Decisions(
            candidates, best, share * enrolled, fits & alone, ~alone & (fits | (enrolled > 0.5))
        )


def posterior(
    scores: Floats, temperature: Floats, slope: Floats, midpoint: Floats
) -> tuple[Floats, Floats]:
    """The nearest's share among the enrolled, and the probability that the burst is any of them.

    Before the burst is seen, a stranger is as likely as all enrolled devices together.
    """
    best = scores.max(axis=1)
    total = np.exp(np.maximum((scores - best[:, None]) / temperature[:, None], -60)).sum(axis=1)
    mean_odds = best + temperature * np.log(total / scores.shape[1])
    return 1 / total, 0.5 + 0.5 * np.tanh(slope * (mean_odds - midpoint) / 2)
