"""Few-shot episodes and their losses."""

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gr_fssei.learning.dataset import Dataset, Indices


class EpisodeSampler:
    """Draws units of one make, with the support from one session and the queries from others.

    Were both from one session, the room would be the easiest thing to learn.
    """

    def __init__(self, data: Dataset, ways: int, shots: int, queries: int) -> None:
        self._ways, self._shots, self._queries = ways, shots, queries
        rows: defaultdict[tuple[int, int], defaultdict[int, list[int]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for row in np.flatnonzero(np.isfinite(data.analysis.slice_noise)).tolist():
            rows[data.makes[row], data.devices[row]][data.sessions[row]].append(row)
        makes = defaultdict(list)
        for (make, _), sessions in rows.items():
            if len(sessions) > 1:
                makes[make].append([np.array(session) for session in sessions.values()])
        self._makes = [units for units in makes.values() if len(units) >= ways]
        if not self._makes:
            raise ValueError(f"an episode needs {ways} units of one make with two sessions each")

    def draw(self, rng: np.random.Generator) -> Indices:
        """Rows of the data, shaped (ways, shots + queries)."""
        units = self._makes[rng.integers(len(self._makes))]
        episode = np.empty((self._ways, self._shots + self._queries), np.int64)
        for way, unit in enumerate(rng.permutation(len(units))[: self._ways]):
            first, *others = (units[unit][index] for index in rng.permutation(len(units[unit])))
            episode[way, : self._shots] = np.resize(rng.permutation(first), self._shots)
            episode[way, self._shots :] = np.resize(
                rng.permutation(np.concatenate(others)), self._queries
            )
        return episode


def prototype_loss(specific: Tensor, shots: int, temperature: float) -> tuple[Tensor, Tensor]:
    """Cross-entropy and accuracy of `z_spec` shaped (episodes, ways, shots + queries, width)."""
    episodes, ways = specific.shape[:2]
    prototypes = specific[:, :, :shots].mean(2)
    queries = specific[:, :, shots:].flatten(1, 2)
    logits = (
        -(queries[:, :, None] - prototypes[:, None]).square().sum(3).flatten(0, 1) / temperature
    )
    truth = (
        torch.arange(ways, device=specific.device)
        .repeat_interleave(specific.shape[2] - shots)
        .repeat(episodes)
    )
    return functional.cross_entropy(logits, truth), (logits.argmax(1) == truth).float().mean()


def orthogonality_loss(shared: Tensor, specific: Tensor) -> Tensor:
    """The mean squared inner product of the two batch-normalised embeddings, per dimension."""
    shared, specific = (
        functional.batch_norm(z, None, None, training=True) for z in (shared, specific)
    )
    return (shared * specific).sum(1).square().mean() / shared.shape[1]
