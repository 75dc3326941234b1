"""Calibrates a model that was trained on a user's captures, on the part held out from training.

A user's few devices cannot show rare events, so the family's shipped calibration is the starting
point. The user's data may widen a spread or raise a threshold, and never the other way.
"""

from dataclasses import replace

import numpy as np

from gr_fssei.core.burst import Floats, Indices
from gr_fssei.core.calibration import Calibration, Spread
from gr_fssei.gallery.prototypes import Fingerprints
from gr_fssei.learning.calibrate import (
    Observed,
    fit_decisions,
    spread_fields,
    variances_of,
)
from gr_fssei.learning.corpus import Corpus
from gr_fssei.learning.projection import fit_projection, group_means
from gr_fssei.learning.recipe import Recipe
from gr_fssei.pipeline.fingerprint import join

_DIMENSIONS = 8
_MIN_DEVICES_TO_NARROW = 8
_T_TO_NORMAL = 1.35  # a fit with heavy tails takes normal data to be narrower than it is
_ROUGHER = 3


def recalibrate(
    corpus: Corpus,
    training: Indices,
    held_out: Indices,
    embeddings: Floats,
    shipped: Calibration,
    recipe: Recipe,
) -> tuple[np.ndarray, Calibration]:
    """The projection of `z_spec`, and the calibration. `embeddings` spans the whole corpus."""
    rows, flaws, encoder_alone = corpus.rows, corpus.flaws, recipe.raw_window is not None
    named = flaws.values.shape[1]
    # A made-up day counts as a session. Neighbours in this order differ in their real one.
    radios, days = rows["device"], rows["take"] * len(corpus.sessions) + rows["session"]
    if not recipe.across_sessions:
        # Such a model knows a radio within one session only, so that is what is calibrated.
        radios = radios * len(corpus.sessions) + rows["session"]
        days = 2 * rows["take"] + np.isin(np.arange(len(rows)), held_out)

    def observed(chosen: Indices, fingerprints: Fingerprints) -> Observed:
        order = np.lexsort((days[chosen], radios[chosen]))
        devices, sessions = radios[chosen][order], days[chosen][order]
        counted = np.cumsum(np.append(0, (np.diff(sessions) != 0) | (np.diff(devices) != 0)))
        sessions = counted - counted[np.searchsorted(devices, devices)]
        return Observed(np.zeros_like(devices), devices, sessions, fingerprints[chosen[order]])

    sliced = training[np.isfinite(rows["slice_noise"][training])]
    telling = flaws.values[sliced][
        :, _tells_apart(flaws.values[sliced], radios[sliced]) & (not encoder_alone)
    ]
    projection = fit_projection(
        np.zeros_like(sliced), radios[sliced], embeddings[sliced], telling, _DIMENSIONS
    )
    prints = join(flaws, embeddings @ projection, rows["slice_noise"])
    both = np.concatenate([training, held_out])
    everything, unseen = observed(both, prints), observed(held_out, prints)
    recorded = observed(both[rows["take"][both] == 0], prints)

    def spread(modulation: int, prior: Spread) -> Spread:
        steady = np.array([prior.noise_scale, prior.burst, prior.session, prior.device])[:, :named]
        rough = steady.copy()
        rough[1:3] = prior.rough_burst[:named], prior.rough_session[:named]
        real = variances_of(recorded, modulation)[:, :named]
        steady[1:3] = np.fmax(steady[1:3], real[1:3])
        if np.unique(recorded.devices).size >= _MIN_DEVICES_TO_NARROW:
            steady[3] = np.fmin(steady[3], real[3])
        learnt, fresh = (variances_of(part, modulation)[:, named:] for part in (everything, unseen))
        # The projection was fitted to the training part, which flatters it. What the held-out part
        # is too small to confirm stays unknown, and so does not count.
        learnt[:2], learnt[2] = np.maximum(learnt[:2], fresh[:2]), np.fmax(learnt[2], fresh[2])
        learnt[3] = np.minimum(learnt[3], fresh[3])
        learnt[2] = np.where(np.isnan(learnt[2]), learnt[1], learnt[2])  # with one session to go by
        # A direction that one burst cannot read adds more doubt than proof.
        usual = learnt[0] * np.median(rows["slice_noise"][sliced]) + learnt[1] + learnt[2]
        learnt[3, learnt[3] < usual] = 0
        tables = np.hstack([steady, _T_TO_NORMAL * learnt]), np.hstack([rough, _ROUGHER * learnt])
        return prior.model_copy(update=spread_fields(*tables))

    draft = Calibration(
        measured=named, spreads=[spread(*numbered) for numbered in enumerate(shipped.spreads)]
    )
    # Within sessions, the training part is enrolled and the held-out part is queried.
    tried = unseen if recipe.across_sessions else everything
    if encoder_alone:
        blank = tried.fingerprints.values.copy()
        blank[:, :named] = np.nan
        tried = replace(tried, fingerprints=replace(tried.fingerprints, values=blank))
    spreads = []
    for modulation, prior in enumerate(shipped.spreads):
        fitted = fit_decisions(draft, modulation, [tried], sibling_share=1)
        # Units that only their carrier tells apart would raise the threshold out of every reach.
        distinct = np.count_nonzero(fitted.device) > 1
        thresholds = (
            np.maximum(prior.thresholds, fitted.thresholds)
            if distinct
            else np.array(prior.thresholds)
        )
        spreads.append(fitted.model_copy(update={"thresholds": thresholds.tolist()}))
    return projection, Calibration(measured=named, spreads=spreads)


def _tells_apart(values: Floats, devices: Indices) -> np.ndarray:
    """The measurements that differ more between these devices than within them."""
    complete = np.isfinite(values).mean(axis=0) > 0.9
    filled = np.ma.masked_invalid(values)
    filled = filled.filled(filled.mean(axis=0).filled(0))
    return complete & (group_means(filled, devices)[0].var(axis=0) > 0.5 * filled.var(axis=0))
