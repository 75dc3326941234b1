"""Measures, on radios kept out of training, how fingerprints vary and what strangers score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
import scipy.optimize

from gr_fssei.core.burst import Floats
from gr_fssei.core.calibration import PAIR_RATES, Calibration, Spread
from gr_fssei.gallery.prototypes import TAIL_FREEDOM, Fingerprints, make_prototype
from gr_fssei.gallery.scoring import Scorer
from gr_fssei.gallery.verdicts import posterior
from gr_fssei.learning.dataset import Dataset, Indices

SCORED_DIMENSIONS = 6
_MIN_EXCEEDANCES = 30  # rarer scores are extrapolated, not counted
_SAFETY = 2  # thresholds are set for half the rate asked for, as fleets differ
_GALLERY = 8
_TINY = 1e-14


@dataclass(frozen=True, slots=True)
class Observed:
    data: Dataset
    fingerprints: Fingerprints


def _means(values: Floats, groups: Indices) -> tuple[Floats, Indices, Indices]:
    """Each group's mean and size, and each row's group counted from 0."""
    _, index, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    totals = np.zeros((sizes.size, *values.shape[1:]))
    np.add.at(totals, index, values)
    return (totals.T / sizes).T, sizes, index


def fit_projection(data: Dataset, embeddings: Floats, measured: Floats) -> Floats:
    """The directions of `z_spec` that tell units apart in ways that the measurements do not.

    Any other direction would count a measured flaw twice.
    """
    usable = np.isfinite(data.analysis.slice_noise)
    data, embeddings, measured = data[usable], embeddings[usable], measured[usable]
    centres, _, device = _means(embeddings, data.devices)
    within = np.cov((embeddings - centres[device]).T)
    present = np.isfinite(measured)
    flaws = _means(np.where(present, measured, 0), device)[0] / np.maximum(
        _means(present, device)[0], _TINY
    )
    make = np.zeros(len(centres), np.int64)
    make[device] = data.makes
    for table in (centres, flaws):
        means, _, index = _means(table, make)
        table -= means[index]
    flaws /= flaws.std(axis=0) + _TINY
    explained = flaws @ np.linalg.lstsq(flaws, centres, rcond=1e-3)[0]
    nuisance = within + 3 * np.cov(explained.T)
    nuisance += 1e-4 * np.trace(nuisance) / len(nuisance) * np.eye(len(nuisance))
    directions = scipy.linalg.eigh(np.cov((centres - explained).T), nuisance)[1]
    return directions[:, ::-1][:, :SCORED_DIMENSIONS]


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


def _variances(
    observed: Observed, modulation: int, dimension: int
) -> tuple[float, float, float, float]:
    """The noise scale, then the variance by burst, by session and by device."""
    prints = observed.fingerprints
    rows = (prints.modulations == modulation) & np.isfinite(prints.values[:, dimension])
    if rows.sum() < 0.1 * np.sum(prints.modulations == modulation) or rows.sum() < 20:
        return 1.0, 1.0, 1.0, 0.0  # this modulation does not give the dimension
    values, noise = prints.values[rows, dimension], prints.variances[rows, dimension]
    data = observed.data
    labels = np.stack([data.makes, data.devices, data.sessions], axis=1)[rows]
    scales, constants = [], []
    # Neighbours within a session give the first variance. Their means then give the next.
    for depth in (3, 2, 1):
        pairs = np.all(labels[1:, :depth] == labels[:-1, :depth], axis=1)
        squares, pair_noise = np.diff(values)[pairs] ** 2 / 2, (noise[1:] + noise[:-1])[pairs] / 2
        constant, scale = _fit_variance(squares, pair_noise, None if depth == 3 else 1.0)
        scales.append(scale)
        constants.append(constant)
        group = np.concatenate([[0], np.cumsum(~pairs)])
        weights = 1 / (constant + scale * noise)
        noise = 1 / np.bincount(group, weights)
        values, labels = (
            np.bincount(group, weights * values) * noise,
            labels[np.append(True, ~pairs)],
        )
    return scales[0], constants[0], constants[1], constants[2]


def fit_spread(varied: Observed, alike: Observed, modulation: int) -> Spread:
    """How one radio varies comes from `varied`, and how units differ from the more uniform `alike`.

    Either choice lowers what a match is worth, so neither errs towards a wrong name.
    """
    dimensions = range(varied.fingerprints.values.shape[1])
    scale, burst, session, _ = np.array([_variances(varied, modulation, d) for d in dimensions]).T
    device = np.array([_variances(alike, modulation, d)[3] for d in dimensions])
    device[device < session] = 0  # so little may be the estimate's own error, and must earn nothing
    return Spread(
        noise_scale=scale.tolist(),
        burst=burst.tolist(),
        session=session.tolist(),
        device=device.tolist(),
        thresholds=[0.0] * len(PAIR_RATES),
        temperature=1,
        enrolled_slope=1,
        enrolled_midpoint=0,
    )


def score_makes(
    observed: Observed, calibration: Calibration
) -> list[tuple[Floats, Indices, Indices]]:
    """For each make, enrol session 0 and score the rest. Gives scores, truth and modulations."""
    data, prints, results = observed.data, observed.fingerprints, []
    for make in np.unique(data.makes):
        enrolling = (data.makes == make) & (data.sessions == 0)
        devices = np.unique(data.devices[enrolling])
        prototypes = []
        for device in devices:
            rows = np.flatnonzero(enrolling & (data.devices == device))
            prototypes.append(make_prototype(prints[rows], data.sessions[rows], calibration))
        queries = np.isin(data.devices, devices) & (data.sessions > 0)
        scores = Scorer(prototypes, calibration).score(prints[queries])
        results.append(
            (scores, np.searchsorted(devices, data.devices[queries]), prints.modulations[queries])
        )
    return results


def fit_decisions(
    calibration: Calibration, modulation: int, conditions: Sequence[Observed], sibling_share: float
) -> Spread:
    """Set the thresholds that hold under every condition, and the scale of the confidence.

    `sibling_share` of strangers are taken to be of the same make as the device they are tried on.
    """
    thresholds, galleries = [], []
    for observed in conditions:
        strangers = []
        for scores, truth, modulations in score_makes(observed, calibration):
            own = modulations == modulation
            scores, truth = scores[own], truth[own]
            strangers.append(scores[truth[:, None] != np.arange(scores.shape[1])])
            near = truth < 2 * _GALLERY  # half of these are enrolled and half are strangers
            if scores.shape[1] >= 2 * _GALLERY:
                galleries.append((scores[near, :_GALLERY], truth[near]))
        if sum(part.size for part in strangers):
            thresholds.append(_tail(np.concatenate(strangers), sibling_share))
    update = _fit_confidence(*map(np.concatenate, zip(*galleries, strict=True)))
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
