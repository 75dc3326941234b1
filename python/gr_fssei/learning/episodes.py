"""Few-shot episodes and their losses."""

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gr_fssei.core.burst import Indices
from gr_fssei.learning.corpus import groups_of


class EpisodeSampler:
    """Draws units of one make, with the support from one session and the queries from others.

    Were both from one session, the room would be the easiest thing to learn. A unit with one
    session falls back on its takes (made-up other days), and with one take on its bursts.
    """

    def __init__(
        self,
        makes: Indices,
        devices: Indices,
        sessions: Indices,
        takes: Indices,
        ways: int,
        shots: int,
        queries: int,
        across_sessions: bool = True,
    ) -> None:
        self._across_sessions = across_sessions
        self._ways, self._shots, self._queries = ways, shots, queries
        units = defaultdict(list)
        for rows in groups_of(makes, devices):
            by_session = [rows[group] for group in groups_of(sessions[rows])]
            days = [
                [session[group] for group in groups_of(takes[session])] for session in by_session
            ]
            units[makes[rows[0]]].append(days if len(days) > 1 else [[take] for take in days[0]])
        self._makes = [make for make in units.values() if len(make) > 1]

    def draw(self, rng: np.random.Generator) -> Indices:
        """Rows, shaped (ways, shots + queries). Units recur if there are fewer than ways."""
        units = self._makes[rng.integers(len(self._makes))]
        episode = np.empty((self._ways, self._shots + self._queries), np.int64)
        for way, unit in enumerate(np.resize(rng.permutation(len(units)), self._ways)):
            first, *others = (units[unit][index] for index in rng.permutation(len(units[unit])))
            support = rng.permutation(first[rng.integers(len(first))])
            if others and self._across_sessions:
                queries = rng.permutation(np.concatenate([take for day in others for take in day]))
            else:
                cut = min(self._shots, (support.size + 1) // 2)
                support, queries = support[:cut], support[min(cut, support.size - 1) :]
            episode[way] = np.concatenate(
                [np.resize(support, self._shots), np.resize(queries, self._queries)]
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
