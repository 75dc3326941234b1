"""The N-way k-shot protocol."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Floats, Indices
from gr_fssei.learning.corpus import Corpus, groups_of
from gr_fssei.learning.evaluation.methods import Method

SAME_SESSION, ANOTHER_SESSION = "same session", "another session"
QUERIES = 15
_MIN_QUERIES = 5  # from a capture that also gives the support
_EPISODES_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class Episodes:
    support: Indices
    """Rows of the corpus, shaped (episodes, ways, shots)."""
    queries: Indices
    """Shaped (episodes, ways, queries)."""
    shares_captures: bool
    """Some support came from the same capture as its queries."""

    def ranks(self, method: Method) -> tuple[Indices, Indices]:
        """For each query, the way it is given, and how many ways rank above its own."""
        count, ways, _ = self.queries.shape
        parts = np.array_split(np.arange(count), count // _EPISODES_AT_ONCE + 1)
        scores = np.concatenate(
            [method.episodes(self.support[p], self.queries[p].reshape(len(p), -1)) for p in parts]
        )
        order = np.argsort(-scores.reshape(count, ways, QUERIES, ways), axis=3, kind="stable")
        return order[..., 0], np.argmax(order == np.arange(ways)[:, None, None], axis=3)


class _Device:
    """Draws one device's support and queries. Queries are never bursts that were trained on."""

    def __init__(
        self, corpus: Corpus, rows: Indices, held: NDArray[np.bool_], protocol: str, shots: int
    ) -> None:
        self._rows, self._held, self._shots, self._same = (
            rows,
            held[rows],
            shots,
            protocol == SAME_SESSION,
        )
        self._session = np.unique(corpus.rows["session"][rows], return_inverse=True)[1]
        self._capture = np.unique(
            corpus.rows["capture"][rows] * len(rows) + self._session, return_inverse=True
        )[1]
        self._session_sizes = np.bincount(self._session)
        in_session, in_capture = (
            self._session_sizes[self._session],
            np.bincount(self._capture)[self._capture],
        )
        self._alone = in_session == in_capture
        if self._same:
            able = np.where(
                self._alone, in_session >= shots + _MIN_QUERIES, in_session - in_capture >= shots
            )
        else:
            able = len(rows) - in_session >= shots
        self.anchors = np.flatnonzero(able & self._held)
        self.shares_captures = self._same and bool(self._alone[self.anchors].any())

    def draw(self, rng: np.random.Generator) -> tuple[Indices, Indices]:
        anchor = self.anchors[rng.integers(self.anchors.size)]
        asked = self._session == self._session[anchor]
        if not self._same:
            whole = np.flatnonzero(self._session_sizes >= self._shots)
            whole = whole[whole != self._session[anchor]]
            pool = self._session == whole[rng.integers(whole.size)] if whole.size else ~asked
        elif self._alone[anchor]:
            pool = asked.copy()
            pool[anchor] = False
        else:
            pool, asked = (
                asked & (self._capture != self._capture[anchor]),
                self._capture == self._capture[anchor],
            )
        fresh = pool & self._held
        if np.count_nonzero(fresh) >= self._shots + _MIN_QUERIES:
            pool = fresh
        elif np.count_nonzero(pool & ~asked | pool & ~self._held) >= self._shots:
            pool = pool & ~(asked & self._held)  # the few held-out bursts are needed as queries
        support = rng.permutation(np.flatnonzero(pool))[: self._shots]
        asked &= self._held
        asked[support] = False
        queries = rng.permutation(np.flatnonzero(asked))
        return self._rows[support], self._rows[queries[np.arange(QUERIES) % queries.size]]


def draw_episodes(
    corpus: Corpus,
    rows: Indices,
    held: NDArray[np.bool_],
    protocol: str,
    ways: int,
    shots: int,
    count: int,
    rng: np.random.Generator,
) -> Episodes | None:
    """With fewer ways if there are too few devices. None if not even two can give an episode."""
    devices = [
        _Device(corpus, rows[group], held, protocol, shots)
        for group in groups_of(corpus.rows["device"][rows])
    ]
    devices = [device for device in devices if device.anchors.size]
    ways = min(ways, len(devices))
    if ways < 2:
        return None
    support, queries = (
        np.empty((count, ways, shots), np.int64),
        np.empty((count, ways, QUERIES), np.int64),
    )
    for episode in range(count):
        for way, device in enumerate(rng.choice(len(devices), ways, replace=False).tolist()):
            support[episode, way], queries[episode, way] = devices[device].draw(rng)
    return Episodes(support, queries, any(device.shares_captures for device in devices))


def episode_figures(given: Indices, ranks: Indices) -> dict[str, float]:
    """Each figure's mean over the episodes and its standard deviation, from `Episodes.ranks`."""
    ways = given.shape[1]
    confusion = (given[..., None] == np.arange(ways)).sum(axis=2)
    right, named = np.diagonal(confusion, axis1=1, axis2=2), confusion.sum(axis=1)
    by_episode: dict[str, Floats] = {
        "accuracy": (ranks == 0).mean(axis=(1, 2)),
        "precision": (right / np.maximum(named, 1)).mean(axis=1),
        "recall": (right / given.shape[2]).mean(axis=1),
        "macro_f1": (2 * right / (named + given.shape[2])).mean(axis=1),
    }
    figures: dict[str, float] = {}
    for name, values in by_episode.items():
        figures |= {name: float(values.mean()), f"{name}_std": float(values.std())}
    return figures | {f"top_{top}": float(np.mean(ranks < top)) for top in (2, 3)}
