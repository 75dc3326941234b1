"""Measures, on radios kept out of training, how fingerprints vary and what strangers score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
import scipy.optimize
from numpy.typing import NDArray

from gr_fssei.core.burst import Floats
from gr_fssei.core.calibration import PAIR_RATES, Calibration, Spread
from gr_fssei.gallery.prototypes import TAIL_FREEDOM, Fingerprints, make_prototype
from gr_fssei.gallery.scoring import Scorer
from gr_fssei.gallery.verdicts import posterior
from gr_fssei.learning.dataset import Indices

_MIN_EXCEEDANCES = 30  # rarer scores are extrapolated, not counted
_SAFETY = 2  # thresholds are set for half the rate asked for, as fleets differ
_GALLERY = 8
_MIN_BURSTS = 12
_TINY, _HUGE = 1e-14, 1e12


@dataclass(frozen=True, slots=True)
class Observed:
    """A row a burst, in order of make, device and session."""

    makes: Indices
    devices: Indices
    sessions: Indices
    fingerprints: Fingerprints


def group_means(values: Floats, groups: Indices) -> tuple[Floats, Indices, Indices]:
    """Each group's mean and size, and each row's group counted from 0."""
    _, index, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    totals = np.zeros((sizes.size, *values.shape[1:]))
    np.add.at(totals, index, values)
    return (totals.T / sizes).T, sizes, index


def fit_projection(
    makes: Indices, devices: Indices, embeddings: Floats, measured: Floats, dimensions: int
) -> NDArray[np.float32]:
    """The directions of `z_spec` that tell units apart in ways that the measurements do not.

    Any other direction would count a measured flaw twice.
    """
    centres, _, device = group_means(embeddings, devices)
    within = np.cov((embeddings - centres[device]).T)
    present = np.isfinite(measured)
    flaws = group_means(np.where(present, measured, 0), device)[0] / np.maximum(
        group_means(present, device)[0], _TINY
    )
    make = np.zeros(len(centres), np.int64)
    make[device] = makes
    for table in (centres, flaws):
        means, _, index = group_means(table, make)
        table -= means[index]
    flaws /= flaws.std(axis=0) + _TINY
    explained = flaws @ np.linalg.pinv(flaws, 1e-3) @ centres
    nuisance = within + 3 * np.cov(explained.T)
    nuisance += 1e-4 * np.trace(nuisance) / len(nuisance) * np.eye(len(nuisance))
    directions = scipy.linalg.eigh(np.cov((centres - explained).T), nuisance)[1]
    return directions[:, ::-1][:, :dimensions].astype(np.float32)


def _fit_variance(
    squares: Floats, noise: Floats, scale: float | None = None
) -> tuple[float, float]:
    """Fit variance = constant + scale * noise by maximum likelihood, with the scorer's tails."""
    typical = max(float(np.median(squares)) / 0.455, _TINY)
    constant, fitted = (
        typical / 2,
        scale if scale is not None else typical / 2 / max(float(np.median(noise)), _TINY),
    )
    for _ in range(60):
        variance = constant + fitted * noise
        capped = (TAIL_FREEDOM + 1) * squares / (TAIL_FREEDOM * variance + squares)
        constant = max(constant * np.average(capped, weights=1 / variance), 1e-3 * typical)
        if scale is None:
            fitted *= np.average(capped, weights=noise / variance + _TINY)
    return constant, fitted


def _variances(observed: Observed, modulation: int, dimension: int) -> list[float]:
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
        found[place], scale = _fit_variance(squares, pair_noise, None if first else 1.0)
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


def variances_of(observed: Observed, modulation: int) -> Floats:
    """Rows: the noise scale, and the variance by burst, session and device. NaN where unknown."""
    dimensions = range(observed.fingerprints.values.shape[1])
    return np.array([_variances(observed, modulation, dimension) for dimension in dimensions]).T


def spread_fields(variances: Floats) -> dict[str, Any]:
    """A dimension whose variance is unknown gets one so wide that it never counts."""
    scale, burst, session, device = np.where(
        np.isnan(variances), np.array([[1, _HUGE, _HUGE, 0]]).T, variances
    )
    device[device < session] = 0  # so little may be the estimate's own error, and must earn nothing
    return {
        "noise_scale": scale.tolist(),
        "burst": burst.tolist(),
        "session": session.tolist(),
        "device": device.tolist(),
    }


def fit_spread(varied: Observed, alike: Observed, modulation: int) -> Spread:
    """How one radio varies comes from `varied`, and how units differ from the more uniform `alike`.

    Either choice lowers what a match is worth, so neither errs towards a wrong name.
    """
    variances = np.vstack(
        [variances_of(varied, modulation)[:3], variances_of(alike, modulation)[3]]
    )
    undecided = {
        "thresholds": [0.0] * len(PAIR_RATES),
        "temperature": 1,
        "enrolled_slope": 1,
        "enrolled_midpoint": 0,
    }
    return Spread.model_validate(spread_fields(variances) | undecided)


def score_makes(
    observed: Observed, calibration: Calibration
) -> list[tuple[Floats, Indices, Indices]]:
    """For each make, enrol session 0 and score the rest. Gives scores, truth and modulations."""
    prints, results = observed.fingerprints, []
    for make in np.unique(observed.makes):
        enrolling = (observed.makes == make) & (observed.sessions == 0)
        devices = np.unique(observed.devices[enrolling])
        prototypes = []
        for device in devices:
            rows = np.flatnonzero(enrolling & (observed.devices == device))
            prototypes.append(make_prototype(prints[rows], observed.sessions[rows], calibration))
        queries = np.isin(observed.devices, devices) & (observed.sessions > 0)
        scores = Scorer(prototypes, calibration).score(prints[queries])
        results.append(
            (
                scores,
                np.searchsorted(devices, observed.devices[queries]),
                prints.modulations[queries],
            )
        )
    return results


def fit_decisions(
    calibration: Calibration, modulation: int, conditions: Sequence[Observed], sibling_share: float
) -> Spread:
    """Set the thresholds that hold under every condition, and the scale of the confidence.

    What the data is too small to show stays as it is. `sibling_share` of strangers are taken to
    be of the same make as the device they are tried on.
    """
    thresholds, galleries = [], []
    for observed in conditions:
        strangers = []
        for scores, truth, modulations in score_makes(observed, calibration):
            own = modulations == modulation
            scores, truth = scores[own], truth[own]
            strangers.append(scores[truth[:, None] != np.arange(scores.shape[1])])
            near = truth < 2 * _GALLERY  # half of these are enrolled and half are strangers
            if scores.shape[1] >= 2 * _GALLERY and near.any():
                galleries.append((scores[near, :_GALLERY], truth[near]))
        if sum(part.size for part in strangers):
            thresholds.append(_tail(np.concatenate(strangers), sibling_share))
    update = (
        _fit_confidence(*map(np.concatenate, zip(*galleries, strict=True))) if galleries else {}
    )
    if thresholds:
        update["thresholds"] = np.max(thresholds, axis=0).tolist()
    return calibration.spreads[modulation].model_copy(update=update)


def _tail(scores: Floats, sibling_share: float) -> Floats:
    rates = np.array(PAIR_RATES) / (_SAFETY * sibling_share)
    counted = np.clip(rates, min(_MIN_EXCEEDANCES / scores.size, 0.1), 0.1)
    # Below 0 the burst is more like a stranger than like the device, whatever rate was asked for.
    return np.maximum(np.quantile(scores, 1 - counted) + np.maximum(np.log(counted / rates), 0), 0)


def _fit_confidence(scores: Floats, truth: Indices) -> dict[str, Any]:
    enrolled, right = truth < scores.shape[1], scores.argmax(axis=1) == truth

    def log_loss(guess: Floats) -> float:
        share, held = np.clip(
            posterior(scores, *np.tile(guess, (len(scores), 1)).T), 1e-6, 1 - 1e-6
        )
        among = np.log(np.where(right, share, 1 - share))[enrolled]
        return -float(among.sum() + np.log(np.where(enrolled, held, 1 - held)).sum()) / len(scores)

    best = scipy.optimize.minimize(
        log_loss, [1.0, 1.0, 0.0], bounds=[(0.5, 3), (0.1, 3), (-10, 10)]
    )
    return dict(
        zip(("temperature", "enrolled_slope", "enrolled_midpoint"), best.x.tolist(), strict=True)
    )
