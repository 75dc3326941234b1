"""A newly trained model beside the one that it should replace, on the test part."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Indices
from gr_fssei.core.defaults import Compute
from gr_fssei.learning.corpus import Corpus
from gr_fssei.learning.evaluation.few_shot import ANOTHER_SESSION, SAME_SESSION, draw_episodes
from gr_fssei.learning.evaluation.methods import MODEL, embed_rows, model_methods
from gr_fssei.model.bundle import Model
from gr_fssei.pipeline.fingerprint import Fingerprinter

_EPISODES, _WAYS = 400, 16


@dataclass(frozen=True, slots=True)
class Comparison:
    protocol: str
    ways: int
    shots: int
    accuracy: dict[str, float]
    """Of the new model, and of its encoder alone."""
    baseline: str | None
    baseline_accuracy: dict[str, float]
    better: bool
    """By more than two standard errors, counting each test burst once."""


def compare(
    corpus: Corpus,
    rows: Indices,
    held: NDArray[np.bool_],
    baseline: Model | None,
    trained: Model,
    compute: Compute,
) -> Comparison | None:
    rng = np.random.default_rng(0)
    for protocol, shots in [(p, k) for p in (ANOTHER_SESSION, SAME_SESSION) for k in (10, 5, 2)]:
        if episodes := draw_episodes(corpus, rows, held, protocol, _WAYS, shots, _EPISODES, rng):
            break
    else:
        return None

    def accuracies(model: Model) -> dict[str, float]:
        fingerprinter = Fingerprinter(model, compute)
        embeddings = embed_rows(
            corpus, np.union1d(episodes.support, episodes.queries), fingerprinter.embed
        )
        methods = model_methods(corpus, fingerprinter, model.card.calibration, embeddings)
        return {
            name: float(np.mean(episodes.ranks(method)[1] == 0)) for name, method in methods.items()
        }

    new, old = accuracies(trained), accuracies(baseline) if baseline else {}
    variance = (
        sum(side[MODEL] * (1 - side[MODEL]) for side in (new, old) if side)
        / np.unique(episodes.queries).size
    )
    better = bool(old) and new[MODEL] - old[MODEL] > 2 * variance**0.5
    return Comparison(
        protocol,
        episodes.support.shape[1],
        shots,
        new,
        baseline.name if baseline else None,
        old,
        bool(better),
    )
