"""How well each burst fits each look of a gallery."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr

from gr_fssei.core.burst import Floats, Indices
from gr_fssei.core.calibration import Calibration
from gr_fssei.gallery.evidence import Panel, log_odds, rarity
from gr_fssei.gallery.prototypes import TAIL_FREEDOM, Fingerprints, Prototypes
from gr_fssei.gallery.weighing import turned, weigh

OTHER_MODULATION = -100.0
"""The most that a device of another modulation scores."""


class _Kind(NamedTuple):
    """The looks of one modulation."""

    looks: Indices
    panel: Panel
    turn: Floats


class Scorer:
    def __init__(self, prototypes: Prototypes, calibration: Calibration) -> None:
        self.prototypes, self.calibration = prototypes, calibration
        self._noise_scale = np.array([spread.noise_scale for spread in calibration.spreads])
        self._modulations = prototypes.modulations
        self._places = np.zeros(len(prototypes), np.int64)
        self._kinds: dict[int, _Kind] = {}
        for modulation in np.unique(self._modulations).tolist():
            looks = np.flatnonzero(self._modulations == modulation)
            spread = calibration.spreads[modulation]
            self._places[looks] = np.arange(looks.size)
            self._kinds[modulation] = _Kind(
                looks, *weigh(prototypes[looks].fields, spread, calibration.measured)
            )

    @property
    def uses_encoder(self) -> bool:
        return any(kind.turn.size for kind in self._kinds.values())

    def score(self, bursts: Fingerprints, shifts: Floats | None = None) -> Floats:
        """A row a burst and a column a look. `shifts` moves each look's measurements."""
        scores = np.empty((len(bursts), len(self.prototypes)))
        for modulation, (looks, panel, turn) in self._kinds.items():
            if shifts is not None:
                panel = panel._replace(means=panel.means.copy())
                panel.means[: shifts.shape[1]] += shifts[looks].T
            part = log_odds(panel, turned(bursts.values, turn), self._noise(bursts, turn))
            other = bursts.modulations != modulation
            part[other] = OTHER_MODULATION + np.minimum(part[other], 0)
            if looks.size == scores.shape[1]:
                return part
            scores[:, looks] = part
        return scores

    def rarity(self, bursts: Fingerprints, looks: Indices, scores: Floats) -> Floats:
        """Of each burst's score with one look."""
        rarities = np.zeros(len(bursts))
        for modulation, (_, panel, turn) in self._kinds.items():
            rows = self._modulations[looks] == modulation
            noise = self._noise(bursts[rows], turn)
            rarities[rows] = rarity(panel, noise, self._places[looks[rows]], scores[rows])
        return rarities

    def peak(self, bursts: Fingerprints, looks: Indices) -> Floats:
        """About the most that each burst could score with one look."""
        peaks = np.zeros(len(bursts))
        for modulation, (_, panel, turn) in self._kinds.items():
            rows = self._modulations[looks] == modulation
            variances = panel.steady.T[self._places[looks[rows]]] + self._noise(bursts[rows], turn)
            peaks[rows] = 0.5 * np.nansum(np.log1p(panel.proven / variances), axis=1)
        return peaks

    def drift(self, look: int) -> Floats:
        """How far each measurement is expected to move from the look, as a standard deviation."""
        panel = self._kinds[self._modulations[look]].panel
        return np.sqrt(panel.steady[: self.calibration.measured, self._places[look]])

    def neighbour(self, look: int, others: np.ndarray) -> tuple[int, float] | None:
        """The closest of `others`, and the share of this look's bursts expected to be nearer it."""
        looks, panel, turn = self._kinds[self._modulations[look]]
        place, rivals = self._places[look], np.flatnonzero(others[looks])
        if not rivals.size:
            return None
        noise = turned(self.prototypes[look : look + 1].fields.usual_noise, turn**2).T
        gaps = (panel.means[:, rivals] - panel.means[:, [place]])[panel.apart > 0] ** 2

        def half_distance(table: Floats) -> Floats:
            own = table[panel.apart > 0][:, [place]]
            variances = own + noise[panel.apart > 0]
            squares = np.nansum(gaps / variances, axis=0) + 1e-12
            # Part of each gap is the two enrolment days' own drift, which parts nobody.
            return np.maximum(squares - np.nansum(own / variances), 0) / (2 * np.sqrt(squares))

        steady, rough = half_distance(panel.steady), half_distance(panel.rough)
        closest = np.lexsort((np.nansum(gaps / noise[panel.apart > 0], axis=0), steady))[0]
        on_rough_days = panel.rough_share * stdtr(TAIL_FREEDOM, -rough[closest])
        confusion = (1 - panel.rough_share) * ndtr(-steady[closest]) + on_rough_days
        return int(looks[rivals[closest]]), float(confusion)

    def _noise(self, bursts: Fingerprints, turn: Floats) -> Floats:
        return turned(bursts.variances * self._noise_scale[bursts.modulations], turn**2)
