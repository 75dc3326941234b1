"""Measures, on radios kept out of training, how fingerprints vary and what strangers score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.optimize

from gr_fssei.core.burst import Floats, Indices
from gr_fssei.core.calibration import PAIR_RATES, VARIANCES, Calibration, Spread
from gr_fssei.gallery.prototypes import TAIL_FREEDOM, Fingerprints, Prototypes, make_prototypes
from gr_fssei.gallery.scoring import Scorer
from gr_fssei.gallery.verdicts import posterior

_MIN_EXCEEDANCES = 200  # rarer matches are extrapolated, not counted
# Thresholds are set for a lower rate than is asked for, as fleets differ. The rarest rate is that
# of large galleries, which have a margin of their own: a chance match there is often ambiguous.
_SAFETY = np.array([1.15] * (len(PAIR_RATES) - 1) + [1.0])
_GALLERIES = (8, 128, 1000)
_MAX_SCORES = 2_000_000  # of one gallery, for fitting the confidence
_MIN_BURSTS = 12
_OUTLIER_WIDTH = 3
_TINY, _HUGE = 1e-14, 1e12


@dataclass(frozen=True, slots=True)
class Observed:
    """A row a burst, in order of make, device and session."""

    makes: Indices
    devices: Indices
    sessions: Indices
    fingerprints: Fingerprints


def _fit_variance(
    squares: Floats, noise: Floats, scale: float | None, outliers: float | None
) -> tuple[float, float]:
    """Fit variance = constant + scale * noise by maximum likelihood.

    The fit is Student's t, or the normal core that is left without a share of `outliers`.
    """
    typical = max(float(np.median(squares)) / 0.455, _TINY)
    constant, fitted = (
        typical / 2,
        scale if scale is not None else typical / 2 / max(float(np.median(noise)), _TINY),
    )
    for _ in range(80):
        variance = constant + fitted * noise
        ratios, say = squares / variance, 1 / variance
        if outliers is None:
            ratios *= (TAIL_FREEDOM + 1) / (TAIL_FREEDOM + ratios)
        else:
            lead = np.minimum(ratios * (1 - _OUTLIER_WIDTH**-2) / 2, 50)
            say /= 1 + outliers / (1 - outliers) / _OUTLIER_WIDTH * np.exp(lead)
            ratios = np.minimum(ratios, 100)
        constant = max(constant * np.average(ratios, weights=say), 1e-3 * typical)
        if scale is None:
            fitted *= np.average(ratios, weights=say * noise + _TINY)
    return constant, fitted


def _variances(
    observed: Observed, modulation: int, dimension: int, outliers: float | None
) -> list[float]:
    prints, found = observed.fingerprints, [np.nan] * 4
    rows = (prints.modulations == modulation) & np.isfinite(prints.values[:, dimension])
    if rows.sum() < max(0.1 * np.sum(prints.modulations == modulation), _MIN_BURSTS):
        return found
    values, noise = prints.values[rows, dimension], prints.variances[rows, dimension]
    labels = np.stack([observed.makes, observed.devices, observed.sessions], axis=1)[rows]
    # Neighbours within a session give the first variance. Their means then give the next.
    for place, depth in enumerate((3, 2, 1), 1):
        pairs = np.all(labels[1:, :depth] == labels[:-1, :depth], axis=1)
        if not pairs.any():
            continue
        squares, pair_noise = np.diff(values)[pairs] ** 2 / 2, (noise[1:] + noise[:-1])[pairs] / 2
        first = np.isnan(found[0])
        found[place], scale = _fit_variance(squares, pair_noise, None if first else 1.0, outliers)
        if first:
            found[0] = scale
        group = np.concatenate([[0], np.cumsum(~pairs)])
        weights = 1 / (found[place] + scale * noise)
        noise = 1 / np.bincount(group, weights)
        values, labels = (
            np.bincount(group, weights * values) * noise,
            labels[np.append(True, ~pairs)],
        )
    return found


def variances_of(observed: Observed, modulation: int, outliers: float | None = None) -> Floats:
    """Rows: the noise scale, and the variance by burst, session and device. NaN where unknown."""
    dimensions = range(observed.fingerprints.values.shape[1])
    return np.array([_variances(observed, modulation, d, outliers) for d in dimensions]).T


def spread_fields(steady: Floats, rough: Floats) -> dict[str, Any]:
    """From two tables of `variances_of`. What is unknown gets a width that never counts."""
    table = np.vstack([steady[:3], np.fmax(rough[1:3], steady[1:3]), steady[3]])
    table = np.where(np.isnan(table), np.array([[1, _HUGE, _HUGE, _HUGE, _HUGE, 0]]).T, table)
    # So little may be the estimate's own error, and must earn nothing.
    table[-1, table[-1] < table[2]] = 0
    return dict(zip(VARIANCES, table.tolist(), strict=True))


def fit_spread(steady: Observed, rough: Observed, modulation: int, rough_share: float) -> Spread:
    undecided = {
        "rough_share": rough_share,
        "thresholds": [0.0] * len(PAIR_RATES),
        "temperature": 1,
        "enrolled_slope": 1,
        "enrolled_midpoint": 0,
    }
    tables = variances_of(steady, modulation, rough_share), variances_of(rough, modulation)
    return Spread.model_validate(spread_fields(*tables) | undecided)


def _trials(
    observed: Observed, calibration: Calibration, modulation: int
) -> list[tuple[Prototypes, Fingerprints, Indices]]:
    """For each make, session 0 enrolled and the rest as queries, with the truth of each."""
    prints, trials = observed.fingerprints, []
    for make in np.unique(observed.makes):
        own = (observed.makes == make) & (prints.modulations == modulation)
        enrolling = np.flatnonzero(own & (observed.sessions == 0))
        devices, firsts = np.unique(observed.devices[enrolling], return_index=True)
        queries = own & np.isin(observed.devices, devices) & (observed.sessions > 0)
        if devices.size > 1 and queries.any():
            prototypes = [
                make_prototypes(prints[rows], observed.sessions[rows], calibration)
                for rows in np.split(enrolling, firsts[1:])
            ]
            truth = np.searchsorted(devices, observed.devices[queries])
            trials.append((Prototypes.joined(prototypes), prints[queries], truth))
    return trials


def fit_decisions(
    calibration: Calibration, modulation: int, conditions: Sequence[Observed], sibling_share: float
) -> Spread:
    """Set the thresholds that hold under every condition, and the scale of the confidence.

    What the data is too small to show stays as it is. `sibling_share` of strangers are taken to
    be of the same make as the device they are tried on.
    """
    thresholds, galleries = [], []
    for observed in conditions:
        rarities, pairs = [], 0
        for prototypes, queries, truth in _trials(observed, calibration, modulation):
            scorer = Scorer(prototypes, calibration)
            scores = scorer.score(queries)
            rows, looks = np.nonzero((scores > 0) & (truth[:, None] != np.arange(len(prototypes))))
            rarities.append(scorer.rarity(queries[rows], looks, scores[rows, looks]))
            pairs += scores.size - len(queries)
            for size in _GALLERIES:
                near = np.flatnonzero(truth < 2 * size)  # half are enrolled and half are strangers
                near = near[:: near.size * size // _MAX_SCORES + 1]
                if len(prototypes) >= 2 * size and near.size:
                    galleries.append((scores[near, :size], truth[near]))
        if pairs:
            thresholds.append(_tail(np.concatenate(rarities), pairs, sibling_share))
    update = _fit_confidence(galleries) if galleries else {}
    if thresholds:
        update["thresholds"] = np.max(thresholds, axis=0).tolist()
    return calibration.spreads[modulation].model_copy(update=update)


def _tail(rarities: Floats, pairs: int, sibling_share: float) -> Floats:
    """Of the `pairs` tried, `rarities` are those that scored above 0. The rest never pass."""
    # A share below 1 is a guess, and a margin on a guess would add nothing.
    rates = np.array(PAIR_RATES) / (_SAFETY if sibling_share == 1 else sibling_share)
    counted = np.maximum(rates, min(_MIN_EXCEEDANCES / pairs, 0.05))
    if not rarities.size:
        return -np.log(rates)
    counted = np.minimum(counted, 0.9 * rarities.size / pairs)
    return np.quantile(rarities, 1 - counted * pairs / rarities.size) + np.log(counted / rates)


def _fit_confidence(galleries: list[tuple[Floats, Indices]]) -> dict[str, Any]:
    by_size = [
        [np.concatenate(parts) for parts in zip(*same, strict=True)]
        for size in _GALLERIES
        if (same := [gallery for gallery in galleries if gallery[0].shape[1] == size])
    ]

    def log_loss(guess: Floats, scores: Floats, truth: Indices) -> float:
        enrolled, right = truth < scores.shape[1], scores.argmax(axis=1) == truth
        chances = posterior(scores, scores.max(axis=1), *np.tile(guess, (len(scores), 1)).T)
        share, held = np.clip(chances, 1e-6, 1 - 1e-6)
        among = np.log(np.where(right, share, 1 - share))[enrolled]
        return -float(among.sum() + np.log(np.where(enrolled, held, 1 - held)).sum()) / len(scores)

    best = scipy.optimize.minimize(
        lambda guess: sum(log_loss(guess, *gallery) for gallery in by_size),
        [1.0, 1.0, 0.0],
        bounds=[(0.5, 3), (0.1, 3), (-10, 10)],
    )
    return dict(
        zip(("temperature", "enrolled_slope", "enrolled_midpoint"), best.x.tolist(), strict=True)
    )
