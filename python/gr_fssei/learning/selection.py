"""Which bursts the encoder learns from, or why there are too few."""

import logging

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Indices
from gr_fssei.core.errors import UsageError
from gr_fssei.learning.corpus import Corpus
from gr_fssei.learning.recipe import Recipe
from gr_fssei.learning.splits import TRAINING, VALIDATION

_MAX_NAMED = 10

_log = logging.getLogger(__name__)


def rows_to_learn_from(corpus: Corpus, parts: Indices, recipe: Recipe) -> tuple[Indices, Indices]:
    """The rows for training, and for validation."""
    if len(corpus.devices) < 2:
        raise UsageError(
            f"All bursts have the label {corpus.devices[0]}. "
            "Training needs at least two devices: check --labels."
        )
    devices, needed = corpus.rows["device"], recipe.shots + recipe.queries
    counts = _recorded(corpus, parts == TRAINING)
    fit = counts >= needed
    short = np.flatnonzero(~fit & (counts > 0))[:_MAX_NAMED]
    few = ", ".join(f"{corpus.devices[device]} has {counts[device]}" for device in short)
    if fit.sum() < 2:
        raise UsageError(
            f"An episode needs {needed} training bursts of each of two devices ({few}). "
            "Record more, or lower the recipe's shots and queries."
        )
    if few:
        _log.warning("Not trained on, as an episode needs %d bursts: %s.", needed, few)
    if not recipe.blend and fit.sum() < recipe.ways:
        _log.warning(
            "Episodes have %d ways, not %d: there are no more devices.", fit.sum(), recipe.ways
        )

    # A clipped slice shows the receiver, and the level at which each device happened to be heard.
    clean = np.isfinite(corpus.rows["slice_noise"])
    training = (parts == TRAINING) & fit[devices] & clean
    if np.count_nonzero(_recorded(corpus, training)) < 2:
        raise UsageError(
            "Fewer than two devices have bursts that are neither clipped nor too weak to show "
            "their shape, so the encoder has nothing to learn from. Record again with less gain."
        )
    for validation in ((parts == VALIDATION) & clean, parts == VALIDATION):
        if np.unique(devices[validation]).size >= 2:
            return np.flatnonzero(training), np.flatnonzero(validation)
    raise UsageError("Fewer than two devices have bursts to spare for validation. Record more.")


def _recorded(corpus: Corpus, chosen: NDArray[np.bool_]) -> Indices:
    """How many of the chosen bursts each device has, made-up days apart."""
    devices = corpus.rows["device"][chosen & (corpus.rows["take"] == 0)]
    return np.bincount(devices, minlength=len(corpus.devices))
