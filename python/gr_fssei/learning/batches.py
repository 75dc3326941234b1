"""Episodes of a corpus, as the encoder is fed them."""

import numpy as np

from gr_fssei.core.burst import Indices, Samples
from gr_fssei.learning.corpus import Corpus, groups_of
from gr_fssei.learning.episodes import EpisodeSampler
from gr_fssei.learning.impairments import cells_of, perturb
from gr_fssei.learning.recipe import Recipe


class Batches:
    """Draws episodes from some of a corpus's rows."""

    def __init__(self, corpus: Corpus, rows: Indices, recipe: Recipe, sample_rate: float) -> None:
        self._corpus, self._rows, self._recipe, self._sample_rate = (
            corpus,
            rows,
            recipe,
            sample_rate,
        )
        table = corpus.rows[rows]
        devices = groups_of(table["device"])
        self._device = np.unique(table["device"], return_inverse=True)[1]
        # Blending makes new radios, so an episode may then have more ways than there are devices.
        ways = recipe.ways if recipe.blend else min(recipe.ways, len(devices))
        labels = (np.zeros(len(table), np.int64), table["device"], table["session"], table["take"])
        self._sampler = EpisodeSampler(
            *labels,
            ways=ways,
            shots=recipe.shots,
            queries=recipe.queries,
            across_sessions=recipe.across_sessions,
        )
        self._cells = cells_of(recipe.grid) if recipe.grid else []
        if recipe.blend:
            self._means = np.array(
                [corpus.slices(rows[group[:: len(group) // 1000 + 1]]).mean(0) for group in devices]
            )

    def __call__(self, rng: np.random.Generator) -> Samples:
        """One episode, shaped (ways, shots + queries, window)."""
        drawn = self._sampler.draw(rng)
        slices = self._corpus.slices(self._rows[drawn])
        if self._recipe.blend:
            slices += self._blends(self._device[drawn[:, 0]], rng)[:, None]
        if self._cells:
            slices = perturb(
                slices, self._cells[rng.integers(len(self._cells))], self._sample_rate, rng
            )
        return slices

    def _blends(self, devices: Indices, rng: np.random.Generator) -> Samples:
        """For each way, what turns its device into a new one from the same population.

        A conditioned slice is close to linear in the flaws, so a mixture of devices is a device.
        """
        count = len(self._means)
        centred = self._means - self._means.mean(0)
        weights = rng.standard_normal((len(devices), count)) / np.sqrt(count - 1)
        weights[np.arange(len(devices)), devices] -= 1
        blended = (rng.random(len(devices)) < self._recipe.blend) | (
            np.arange(len(devices)) >= count
        )
        return np.einsum("wd,dn->wn", (weights * blended[:, None]).astype(np.float32), centred)
