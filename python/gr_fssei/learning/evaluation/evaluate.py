"""All protocols on one set of recordings."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Floats, Indices, Samples
from gr_fssei.core.defaults import COMPUTE, EPISODES, SHOTS, WAYS, Compute
from gr_fssei.core.errors import ErrorHandler, UsageError
from gr_fssei.core.progress import Progress, no_progress
from gr_fssei.learning.corpus import Corpus
from gr_fssei.learning.evaluation import open_set
from gr_fssei.learning.evaluation.few_shot import (
    ANOTHER_SESSION,
    SAME_SESSION,
    draw_episodes,
    episode_figures,
)
from gr_fssei.learning.evaluation.methods import (
    MODEL,
    AnyOf,
    Method,
    Scored,
    controls,
    embed_rows,
    model_methods,
)
from gr_fssei.learning.evaluation.open_set import Table
from gr_fssei.learning.impairments import Cell, cells_of, perturb
from gr_fssei.learning.reading import Reading, build_corpus, leave_out, open_all
from gr_fssei.learning.recipe import Grid, load_recipe
from gr_fssei.learning.splits import seen_in_training
from gr_fssei.model.bundle import Model
from gr_fssei.pipeline.claims import read_only
from gr_fssei.pipeline.detection import tuned_like
from gr_fssei.pipeline.fingerprint import Fingerprinter
from gr_fssei.pipeline.galleries import Method as Choice
from gr_fssei.pipeline.galleries import PathLike
from gr_fssei.recordings.recording import Hints
from gr_fssei.recordings.sources import Sources

UNSEEN, TRAINED_ON = "unseen", "trained on"
_MAX_MAPPED = 1500
_FEW_QUERIES = 100


@dataclass
class Evaluation:
    model: str
    bursts: int
    devices: int
    sessions: int
    notes: list[str] = field(default_factory=list)
    """What the data could not support, and what else a reader must know."""
    tables: dict[str, Table] = field(default_factory=dict)
    embeddings: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """`z_spec` of a sample of the bursts, for a map."""
    embedded_devices: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("model", "bursts", "devices", "sessions", "notes")
        } | self.tables


def evaluate(
    sources: Sources,
    *,
    labels: str,
    only: PathLike | None = None,
    model: PathLike | None = None,
    profile: PathLike | None = None,
    sessions: str | None = None,
    ways: int = WAYS,
    shots: Sequence[int] = SHOTS,
    episodes: int = EPISODES,
    seed: int = 0,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    format: str | None = None,
    channel: int | None = None,
    on_error: ErrorHandler = leave_out,
    carrier: float | None = None,
    compute: Compute = COMPUTE,
    progress: Progress = no_progress,
) -> Evaluation:
    if ways < 2 or episodes < 1 or min(shots, default=0) < 1:
        raise UsageError("An evaluation needs at least 2 ways, 1 shot and 1 episode.")
    choice = Choice.chosen(profile, model, compute)
    fingerprinter = choice.fingerprinter
    recordings = open_all(sources, Hints(sample_rate, center_frequency, format, channel), on_error)
    signal = tuned_like(choice.profile, recordings[0], carrier)
    cap, wanted = load_recipe("default").cap, None if only is None else read_only(only, signal)
    reading = Reading(signal, labels, sessions, (), cap, None, carrier, seed, wanted)
    with tempfile.TemporaryDirectory(prefix="fssei-evaluate-") as scratch:
        corpus = build_corpus(recordings, reading, Path(scratch), progress)
        if len(corpus.devices) < 2:
            raise UsageError(
                f"All bursts have the label {corpus.devices[0]}. An evaluation needs two devices: "
                "check --labels."
            )
        run = _Run(corpus, choice.model, fingerprinter, np.random.default_rng(seed), progress)
        if sessions is None:
            run.note(
                "No --sessions was given, so each capture of a device counts as a session of its "
                "own."
            )
        run.few_shot(ways, shots, episodes, signal.sample_rate or 0)
        run.galleries()
    return run.result


class _Run:
    def __init__(
        self,
        corpus: Corpus,
        model: Model,
        fingerprinter: Fingerprinter,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        self._corpus, self._model, self._fingerprinter, self._rng, self._progress = (
            corpus,
            model,
            fingerprinter,
            rng,
            progress,
        )
        self.result = Evaluation(
            model.name, len(corpus.rows), len(corpus.devices), len(corpus.sessions)
        )
        trained, known_device = seen_in_training(corpus, model.card.provenance)
        self._held: NDArray[np.bool_] = ~trained
        if not self._held.any():
            raise UsageError(
                f"The model {model.name} was trained on every one of these bursts. Give it others."
            )
        self._groups = {
            UNSEEN: np.flatnonzero(~known_device),
            TRAINED_ON: np.flatnonzero(known_device),
        }
        if known_device.any():
            self.note(
                f"The model was trained on {self._devices_in(self._groups[TRAINED_ON])} of these "
                "devices, so they are "
                f"not called unseen. The {trained.sum()} bursts that it was trained on are never "
                "queries."
            )
        if self._held.sum() < _FEW_QUERIES:
            self.note(f"Only {self._held.sum()} bursts can be queried, so every figure is rough.")
        self._embeddings = embed_rows(
            corpus, np.arange(len(corpus.rows)), fingerprinter.embed, progress
        )
        self._methods = self._methods_for(self._embeddings) | controls(
            corpus, model.card.calibration
        )
        self.result.tables["training"] = [checkup.model_dump() for checkup in model.card.history]

    def note(self, text: str) -> None:
        self.result.notes.append(text)

    def few_shot(self, ways: int, shots: Sequence[int], count: int, sample_rate: float) -> None:
        drawn = []
        if self._devices_in(self._groups[UNSEEN]) < 2:
            self.note("Unseen devices cannot be tested: fewer than two were kept from training.")
        for (devices, rows), protocol in (
            (g, p) for g in self._groups.items() for p in (ANOTHER_SESSION, SAME_SESSION)
        ):
            if self._devices_in(rows[self._held[rows]]) < 2:
                continue
            sets = {
                k: draw_episodes(
                    self._corpus, rows, self._held, protocol, ways, k, count, self._rng
                )
                for k in shots
            }
            drawn += [(devices, protocol, episodes) for episodes in sets.values() if episodes]
            if missing := ", ".join(str(k) for k, episodes in sets.items() if not episodes):
                lack = "other sessions" if protocol == ANOTHER_SESSION else "one session"
                self.note(
                    f"No episodes for {devices}, {protocol}, {missing} shots: fewer than "
                    f"two have enough bursts in {lack}."
                )
        if any(episodes.shares_captures for *_, episodes in drawn):
            self.note(
                "Same session episodes take support and queries from one capture, so its channel "
                "can stand in for the device."
            )
        used = [
            rows.ravel() for *_, episodes in drawn for rows in (episodes.support, episodes.queries)
        ]
        methods = self._perturbed(np.unique(np.concatenate(used)), sample_rate) if used else {}
        table = self.result.tables["episodes"] = []
        for done, (devices, protocol, episodes) in enumerate(drawn, 1):
            _, size, k = episodes.support.shape
            setting = {
                "devices": devices,
                "protocol": protocol,
                "ways": size,
                "shots": k,
                "bursts": np.unique(episodes.queries).size,
                "chance": 1 / size,
            }
            table += [
                setting | {"method": name} | episode_figures(*episodes.ranks(method))
                for name, method in methods.items()
            ]
            self._progress("Episodes", done, len(drawn))

    def galleries(self) -> None:
        corpus, tables = self._corpus, self.result.tables
        unseen = self._devices_in(self._groups[UNSEEN])
        rows = self._groups[UNSEEN] if unseen >= 3 else np.arange(len(corpus.rows))
        if self._groups[TRAINED_ON].size:
            self.note(
                "The gallery figures are of "
                f"{'the unseen devices alone' if unseen >= 3 else 'all devices, seen or not'}."
            )
        mapped = np.sort(self._rng.permutation(rows[self._held[rows]])[:_MAX_MAPPED])
        self.result.embeddings = self._embeddings[mapped]
        self.result.embedded_devices = [
            corpus.devices[device] for device in corpus.rows["device"][mapped]
        ]
        trial, across = open_set.main_trial(corpus, rows, self._held)
        if trial is None:
            self.note(
                "No gallery can be tested: fewer than two devices have bursts both to enrol and to "
                "query."
            )
            return
        if across:
            tables["session_matrix"] = open_set.session_matrix(
                corpus, rows, self._held, self._methods
            )
            if len(corpus.sessions) > open_set.MAX_SESSIONS:
                self.note(f"The session matrix shows the {open_set.MAX_SESSIONS} largest sessions.")
        else:
            self.note(
                "There is only one session, so there is no session matrix, and no figure here says "
                "anything of another day."
            )
        scores = {
            name: method.gallery(trial.enrolled, trial.queries)
            for name, method in self._methods.items()
        }
        tables["snr"] = open_set.by_snr(corpus, trial, scores)
        tables["confusion"] = open_set.confusion(corpus, trial, scores[MODEL])
        if len(trial.devices) < 3:
            self.note("Strangers and calibration cannot be tested with two devices.")
        else:
            tables |= open_set.strangers(
                trial, scores, cast(Scored, self._methods[MODEL]), self._rng
            )

    def _devices_in(self, rows: Indices) -> int:
        return np.unique(self._corpus.rows["device"][rows]).size

    def _methods_for(self, embeddings: Floats) -> dict[str, Method]:
        return model_methods(
            self._corpus, self._fingerprinter, self._model.card.calibration, embeddings
        )

    def _perturbed(self, rows: Indices, sample_rate: float) -> dict[str, Method]:
        """A recipe with a grid has its test episodes perturbed too."""
        if not self._model.card.recipe.get("grid"):
            return self._methods
        grid = Grid.model_validate(self._model.card.recipe["grid"])
        stated = "; ".join(
            f"{name} {', '.join(f'{value:g}' for value in values)}" for name, values in grid
        )
        self.note(
            "For the model and its encoder, each episode is perturbed by one cell of the recipe's "
            f"grid: {stated}."
        )

        def embed(cell: Cell, slices: Samples) -> Floats:
            return self._fingerprinter.embed(perturb(slices, cell, sample_rate, self._rng))

        cells, variants = cells_of(grid), []
        for done, cell in enumerate(cells, 1):
            variants.append(self._methods_for(embed_rows(self._corpus, rows, partial(embed, cell))))
            self._progress("Perturbing", done, len(cells))
        return self._methods | {
            name: AnyOf(self._methods[name], [v[name] for v in variants]) for name in variants[0]
        }
