"""Episodic training of the encoder."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gr_fssei.core.burst import Samples
from gr_fssei.core.errors import UsageError
from gr_fssei.core.progress import Progress, no_progress
from gr_fssei.learning.episodes import orthogonality_loss, prototype_loss
from gr_fssei.learning.recipe import Schedule
from gr_fssei.model.bundle import Architecture, Checkup
from gr_fssei.model.encoder import Encoder
from gr_fssei.signals.zscore import zscore

Episodes = Callable[[np.random.Generator], Samples]
"""Draws one episode, shaped (ways, shots + queries, window)."""

_VALIDATION_EPISODES = 24

_log = logging.getLogger(__name__)


def new_encoder(architecture: Architecture, typical: Samples, seed: int) -> Encoder:
    """Random weights, with what the slices share taken out so that updates see the differences."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(seed)
        encoder = Encoder(architecture)
        slices = torch.view_as_real(torch.from_numpy(zscore(typical)))
        if encoder.by_step:
            encoder.position_bias.sub_(encoder.stem(slices.mean(0).reshape(encoder.steps, -1)))
        else:
            power = (
                slices.reshape(len(slices), len(encoder.position_gain), -1).square().mean((0, 2))
            )
            encoder.position_gain.mul_((power / power.max())[:, None])  # quiet air starts unheard
    return encoder


class Trainer:
    def __init__(
        self,
        encoder: Encoder,
        schedule: Schedule,
        training: Episodes,
        validation: Episodes | None = None,
        device: str = "cpu",
    ) -> None:
        self._encoder = encoder.to(device)
        self._schedule, self._training, self._validation, self._device = (
            schedule,
            training,
            validation,
            device,
        )
        self._rng = np.random.default_rng(schedule.seed)
        self._optimiser = torch.optim.AdamW(
            encoder.parameters(), weight_decay=schedule.weight_decay
        )
        self._rate = torch.optim.lr_scheduler.OneCycleLR(
            self._optimiser, schedule.learning_rate, max(schedule.steps, 20), pct_start=0.1
        )
        self._scaler = torch.amp.GradScaler("cuda", enabled=device == "cuda")
        self._best: dict[str, torch.Tensor] = {}
        self.history: list[Checkup] = []

    def run(self, checkpoint: Path | None = None, progress: Progress = no_progress) -> Encoder:
        """Train to the end, or until validation stops improving. Gives the best weights seen."""
        schedule = self._schedule
        if checkpoint and checkpoint.exists():
            self._restore(torch.load(checkpoint, map_location="cpu", weights_only=True))
            _log.warning("Resuming from step %d of an earlier run.", self.history[-1].step)
        else:
            self._check(0, [])  # the weights it starts from compete too
        step, recent = self.history[-1].step, []
        while (
            step < schedule.steps
            and len(self.history) - 1 - self._best_checkup() < schedule.patience
        ):
            step += 1
            recent.append(self._update())
            progress("Training", step, schedule.steps)
            if step % schedule.validate_every == 0 or step == schedule.steps:
                self._check(step, recent)
                recent = []
                if checkpoint:
                    self._save(checkpoint)
        self._encoder.load_state_dict(self._best)
        return self._encoder.cpu().eval()

    @property
    def best_step(self) -> int:
        return self.history[self._best_checkup()].step

    def _losses(self, episodes: Samples) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        slices = (
            torch.view_as_real(torch.from_numpy(zscore(episodes))).flatten(0, 2).to(self._device)
        )
        with torch.autocast(self._device, enabled=self._device == "cuda"):
            shared, specific = self._encoder(slices)
        # Distances between near neighbours need more than half precision.
        shared, specific = shared.float(), specific.float()
        shaped = specific.reshape(*episodes.shape[:3], -1)
        return *prototype_loss(
            shaped, self._schedule.shots, self._schedule.temperature
        ), orthogonality_loss(shared, specific)

    def _update(self) -> tuple[float, float]:
        self._encoder.train()
        self._optimiser.zero_grad()
        episodes = np.stack([self._training(self._rng) for _ in range(self._schedule.episodes)])
        loss, accuracy, entanglement = self._losses(episodes)
        self._scaler.scale(loss + self._schedule.orthogonality * entanglement).backward()
        self._scaler.unscale_(self._optimiser)
        torch.nn.utils.clip_grad_norm_(self._encoder.parameters(), 2.0)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._rate.step()
        return loss.item(), accuracy.item()

    @torch.no_grad()
    def _check(self, step: int, recent: list[tuple[float, float]]) -> None:
        trained: list[Any] = np.mean(recent, axis=0).tolist() if recent else [None, None]
        if recent and not np.isfinite(trained[0]):
            raise UsageError("Training diverged. Lower the recipe's learning_rate.")
        validated: list[Any] = [None, None]
        if self._validation:
            self._encoder.eval()
            rng = np.random.default_rng(self._schedule.seed + 1)  # the same episodes every time
            results = [
                self._losses(self._validation(rng)[None])[:2] for _ in range(_VALIDATION_EPISODES)
            ]
            validated = torch.tensor(results).mean(0).tolist()
        self.history.append(
            Checkup(**dict(zip(Checkup.model_fields, [step, *trained, *validated], strict=True)))
        )
        _log.info("%s", self.history[-1])
        if self._best_checkup() == len(self.history) - 1:
            self._best = {name: value.clone() for name, value in self._encoder.state_dict().items()}

    def _best_checkup(self) -> int:
        losses = [checkup.validation_loss or 0.0 for checkup in self.history]
        return len(losses) - 1 - int(np.argmin(losses[::-1]))

    def _parts(self) -> dict[str, Any]:
        return {
            "encoder": self._encoder,
            "optimiser": self._optimiser,
            "rate": self._rate,
            "scaler": self._scaler,
        }

    def _save(self, path: Path) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        history = [checkup.model_dump() for checkup in self.history]
        with path.with_suffix(".new").open("wb") as file:
            torch.save(
                state
                | {"best": self._best, "history": history, "rng": self._rng.bit_generator.state},
                file,
            )
            file.flush()
            os.fsync(file.fileno())
        path.with_suffix(".new").replace(path)

    def _restore(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            if state[name]:  # a run on the CPU has no scaler's state
                part.load_state_dict(state[name])
        self._best, self._rng.bit_generator.state = state["best"], state["rng"]
        self.history = [Checkup(**fields) for fields in state["history"]]
