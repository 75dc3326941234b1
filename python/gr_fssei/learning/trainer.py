"""Episodic training of the encoder."""

import logging

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, PositiveInt

from gr_fssei.learning.dataset import Dataset
from gr_fssei.learning.episodes import EpisodeSampler, orthogonality_loss, prototype_loss
from gr_fssei.model.bundle import Architecture
from gr_fssei.model.encoder import Encoder
from gr_fssei.signals.zscore import zscore

_REPORTS = 10

_log = logging.getLogger(__name__)


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    steps: PositiveInt
    episodes: PositiveInt
    """To each update."""
    ways: PositiveInt
    shots: PositiveInt = 4
    queries: PositiveInt = 4
    temperature: PositiveFloat = 8
    orthogonality: NonNegativeFloat = 0.1
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.05
    seed: int = 0


def train(data: Dataset, recipe: Recipe) -> tuple[Architecture, Encoder]:
    rng = np.random.default_rng(recipe.seed)
    torch.manual_seed(recipe.seed)
    architecture = Architecture(window=data.analysis.slices.shape[1])
    encoder = Encoder(architecture)
    slices = torch.view_as_real(torch.from_numpy(zscore(data.analysis.slices)))
    _centre(encoder, slices)
    sampler = EpisodeSampler(data, recipe.ways, recipe.shots, recipe.queries)
    optimiser = torch.optim.AdamW(encoder.parameters(), weight_decay=recipe.weight_decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, recipe.steps, pct_start=0.1
    )
    accuracies = []
    for step in range(1, recipe.steps + 1):
        rows = np.stack([sampler.draw(rng) for _ in range(recipe.episodes)])
        shared, specific = encoder(slices[rows.ravel()])
        loss, accuracy = prototype_loss(
            specific.reshape(*rows.shape, -1), recipe.shots, recipe.temperature
        )
        optimiser.zero_grad()
        (loss + recipe.orthogonality * orthogonality_loss(shared, specific)).backward()
        torch.nn.utils.clip_grad_norm_(encoder.parameters(), 2.0)
        optimiser.step()
        schedule.step()
        accuracies.append(accuracy.item())
        if step % max(recipe.steps // _REPORTS, 1) == 0:
            _log.info(
                "step %d of %d: episode accuracy %.3f", step, recipe.steps, np.mean(accuracies)
            )
            accuracies.clear()
    return architecture, encoder.eval()


@torch.no_grad()
def _centre(encoder: Encoder, slices: torch.Tensor) -> None:
    """Start with what all slices share taken out, so that the first updates see the differences."""
    encoder.position_bias.sub_(encoder.stem(slices.mean(0).reshape(encoder.steps, -1)))
