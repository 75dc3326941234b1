"""The ways of naming a burst that an evaluation compares: the model, and its controls."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from gr_fssei.core.burst import Floats, Indices, Samples
from gr_fssei.core.calibration import Calibration
from gr_fssei.core.defaults import FALSE_ACCEPT
from gr_fssei.core.progress import Progress, no_progress
from gr_fssei.gallery.prototypes import (
    Fields,
    Fingerprints,
    Mean,
    Prototypes,
    make_prototypes,
    robust_mean,
)
from gr_fssei.gallery.scoring import Scorer
from gr_fssei.gallery.verdicts import Decisions, Judge
from gr_fssei.learning.corpus import Corpus
from gr_fssei.pipeline.fingerprint import Fingerprinter, join

MODEL, ENCODER = "model", "encoder alone"
_BATCH_SAMPLES = 1 << 21


class Method(Protocol):
    """Higher scores are better. Bursts are given as rows of the corpus."""

    def episodes(self, support: Indices, queries: Indices) -> Floats:
        """From (episodes, ways, shots) and (episodes, queries) to (episodes, queries, ways)."""

    def gallery(self, enrolled: Sequence[Indices], queries: Indices) -> Floats:
        """A row a query and a column a device."""


class NearestMean:
    """The paper's head: squared Euclidean distance to the mean of the support."""

    def __init__(self, features: Floats) -> None:
        self._features = np.nan_to_num(features)

    def episodes(self, support: Indices, queries: Indices) -> Floats:
        return _closeness(self._features[queries], self._features[support].mean(axis=2))

    def gallery(self, enrolled: Sequence[Indices], queries: Indices) -> Floats:
        return _closeness(
            self._features[queries],
            np.array([self._features[rows].mean(axis=0) for rows in enrolled]),
        )


def _closeness(queries: Floats, means: Floats) -> Floats:
    products = 2 * queries @ np.swapaxes(means, -1, -2)
    return products - (queries**2).sum(-1)[..., None] - (means**2).sum(-1)[..., None, :]


class Scored:
    """The scoring that `identify` does."""

    def __init__(
        self, fingerprints: Fingerprints, captures: Indices, calibration: Calibration
    ) -> None:
        self._prints, self._captures, self._calibration = fingerprints, captures, calibration

    def episodes(self, support: Indices, queries: Indices) -> Floats:
        """All episodes' prototypes are made at once, each as if from one capture."""
        prints, spreads = self._prints, self._calibration.spreads
        scale, burst = (
            np.array([getattr(s, name) for s in spreads]) for name in ("noise_scale", "rough_burst")
        )
        noise = prints.variances * scale[prints.modulations]
        votes = prints.modulations[support][..., None] == np.arange(len(spreads))
        kinds = votes.sum(axis=2).argmax(axis=2)
        values = np.where(
            (prints.modulations[support] == kinds[..., None])[..., None],
            prints.values[support],
            np.nan,
        )
        columns = (
            np.moveaxis(array, 2, 0).reshape(support.shape[2], -1)
            for array in (values, noise[support])
        )
        parts = robust_mean(next(columns), next(columns), burst[kinds].ravel())
        means = np.array(parts).reshape(len(parts), *kinds.shape, -1)
        scores = []
        for episode, rows in enumerate(queries):
            mean, none = Mean(*means[:, episode]), np.zeros(means.shape[2:])
            usual = mean.noise / np.maximum(mean.share, 1e-9)
            spent = (mean.scatter, mean.freedom, none, none, none, none)
            fields = Fields(mean.value, mean.noise, usual, mean.share, none + 1, *spent)
            scorer = Scorer(Prototypes.of(fields, kinds[episode]), self._calibration)
            scores.append(scorer.score(prints[rows]))
        return np.array(scores)

    def gallery(self, enrolled: Sequence[Indices], queries: Indices) -> Floats:
        return Scorer(self._prototypes(enrolled), self._calibration).score(self._prints[queries])

    def verdicts(
        self, enrolled: Sequence[Indices], parts: Sequence[Indices], queries: Indices
    ) -> list[Decisions]:
        """With each part of the devices in turn as the gallery."""
        prototypes = self._prototypes(enrolled)
        scorers = (Scorer(prototypes[part], self._calibration) for part in parts)
        return [Judge(scorer, FALSE_ACCEPT).decide(self._prints[queries]) for scorer in scorers]

    def _prototypes(self, enrolled: Sequence[Indices]) -> Prototypes:
        return Prototypes.joined(
            [
                make_prototypes(self._prints[rows], self._captures[rows], self._calibration, 1)
                for rows in enrolled
            ]
        )


def embed_rows(
    corpus: Corpus,
    rows: Indices,
    embed: Callable[[Samples], np.ndarray],
    progress: Progress = no_progress,
) -> Floats:
    """`z_spec` of some rows, in a table with a row for each of the corpus's."""
    size, parts = max(_BATCH_SAMPLES // corpus.all_slices.shape[1], 1), []
    for first in range(0, len(rows), size):
        parts.append(embed(corpus.slices(rows[first : first + size])))
        progress("Embedding", min(first + size, len(rows)), len(rows))
    table = np.zeros((len(corpus.rows), parts[0].shape[1]))
    table[rows] = np.concatenate(parts)
    return table


def model_methods(
    corpus: Corpus, fingerprinter: Fingerprinter, calibration: Calibration, embeddings: Floats
) -> dict[str, Method]:
    prints = fingerprinter.joined(corpus.flaws, embeddings, corpus.rows["slice_noise"])
    return {
        MODEL: Scored(prints, corpus.rows["capture"], calibration),
        ENCODER: NearestMean(embeddings),
    }


def controls(corpus: Corpus, calibration: Calibration) -> dict[str, Method]:
    """What can be had without the encoder. A model that does no better has learnt nothing more."""
    flaws, rows = corpus.flaws, corpus.rows
    nothing = np.full((len(rows), calibration.dimensions - flaws.values.shape[1]), np.nan)
    bits = np.unpackbits(rows["bits"], axis=1).astype(float)
    payload: dict[str, Method] = {"bits alone": NearestMean(bits)} if bits.any() else {}
    return payload | {
        "measurements alone": Scored(
            join(flaws, nothing, rows["slice_noise"]), rows["capture"], calibration
        ),
        "carrier offset alone": NearestMean(flaws.values[:, :1]),
        "signal level alone": NearestMean(rows["level_db"][:, None]),
    }


class AnyOf:
    """One method for each cell of a grid of perturbations. The episodes take the cells in turn."""

    def __init__(self, plain: Method, cells: Sequence[Method]) -> None:
        self._cells = cells
        self.gallery = plain.gallery

    def episodes(self, support: Indices, queries: Indices) -> Floats:
        scores = np.empty((*queries.shape, support.shape[1]))
        for first, method in enumerate(self._cells[: len(queries)]):
            turn = slice(first, None, len(self._cells))
            scores[turn] = method.episodes(support[turn], queries[turn])
        return scores
