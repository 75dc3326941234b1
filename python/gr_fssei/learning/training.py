"""From a user's labelled recordings to a model that a gallery can use."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gr_fssei.core.burst import Indices
from gr_fssei.core.defaults import COMPUTE, Compute
from gr_fssei.core.errors import ErrorHandler, FsseiError, UsageError
from gr_fssei.core.progress import Progress, no_progress
from gr_fssei.core.units import format_hertz
from gr_fssei.learning import splits
from gr_fssei.learning.batches import Batches
from gr_fssei.learning.corpus import Corpus
from gr_fssei.learning.evaluation.comparison import Comparison, compare
from gr_fssei.learning.evaluation.methods import embed_rows
from gr_fssei.learning.reading import Reading, leave_out, open_all
from gr_fssei.learning.recalibrate import recalibrate
from gr_fssei.learning.recipe import Recipe, load_recipe
from gr_fssei.learning.selection import rows_to_learn_from
from gr_fssei.learning.trainer import Trainer, new_encoder
from gr_fssei.learning.workspace import Workspace
from gr_fssei.model.bundle import (
    PROJECTION,
    Architecture,
    Model,
    ModelCard,
    Provenance,
    check_destination,
    load_model,
    save_model,
)
from gr_fssei.model.runtime import FrozenEncoder, build_encoder, choose_device
from gr_fssei.pipeline.claims import read_only
from gr_fssei.pipeline.detection import tuned_like
from gr_fssei.pipeline.galleries import PathLike
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.sources import Sources
from gr_fssei.signals.analysis import window_of
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of, load_profile
from gr_fssei.signals.zscore import zscore

_MAX_CALIBRATION_BURSTS = 60_000

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Trained:
    model: str
    recipe: Recipe
    split_by: str
    devices: dict[str, int]
    bursts: dict[str, int]
    """Both by part: training, validation and test."""
    steps: int
    best_step: int
    comparison: Comparison | None
    """With the model it started from, or the shipped one. None if the test part is too small."""


def train(
    sources: Sources,
    out: PathLike,
    *,
    profile: PathLike,
    labels: str,
    only: PathLike | None = None,
    sessions: str | None = None,
    train_sessions: Sequence[str] = (),
    recipe: PathLike = "default",
    model: PathLike | None = None,
    from_scratch: bool = False,
    steps: int | None = None,
    seed: int | None = None,
    force: bool = False,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    format: str | None = None,
    channel: int | None = None,
    on_error: ErrorHandler = leave_out,
    carrier: float | None = None,
    compute: Compute = COMPUTE,
    progress: Progress = no_progress,
) -> Trained:
    """Train a model into the folder `out`. After a kill, the same call goes on where it was."""
    chosen = load_recipe(recipe, steps=steps, seed=seed, from_scratch=from_scratch or None)
    device, signal = choose_device(compute), load_profile(profile)
    start = load_model(model or signal.family)
    if model is not None and (
        chosen.from_scratch or start.profile.family != signal.family or start.profile.raw_window
    ):
        raise UsageError(
            f"Only a conditioned {signal.family} model can be fine-tuned, and not from scratch."
        )
    if train_sessions and sessions is None:
        raise UsageError(
            "--train-sessions needs --sessions, to say which session each burst is in."
        )
    check_destination(Path(out), force)
    workspace = Workspace(Path(out))
    stated_carrier = signal.carrier  # a gallery takes its own from its first enrolment
    recordings = open_all(sources, Hints(sample_rate, center_frequency, format, channel), on_error)
    signal = _settled(signal, recordings, carrier).model_copy(
        update={"raw_window": chosen.raw_window}
    )
    reading = Reading(
        signal,
        labels,
        sessions,
        tuple(train_sessions),
        chosen.cap,
        chosen.impairments,
        carrier,
        chosen.seed,
        None if only is None else read_only(only, signal),
    )
    try:
        corpus = workspace.corpus(recordings, reading, f"{chosen!r} {start.digest}", progress)
        parts, split_by = splits.split(
            corpus, chosen.split_by, sessions is not None, np.random.default_rng(chosen.seed)
        )
        training, validation = rows_to_learn_from(corpus, parts, chosen)
    except FsseiError:
        workspace.remove()
        raise

    architecture = (
        Architecture.for_window(window_of(signal))
        if chosen.from_scratch
        else start.card.architecture
    )
    typical = training[:: len(training) // 1000 + 1]
    encoder = (
        new_encoder(architecture, corpus.slices(typical), chosen.seed)
        if chosen.from_scratch
        else build_encoder(start)
    )
    batches = (
        Batches(corpus, rows, chosen, signal.sample_rate or 0) for rows in (training, validation)
    )
    trainer = Trainer(encoder, chosen, next(batches), next(batches), device)
    encoder = trainer.run(workspace.checkpoint, progress)
    tensors = {name: value.numpy().copy() for name, value in encoder.state_dict().items()}

    frozen = FrozenEncoder(encoder, device)
    fitting, held_out = (
        _thinned(np.flatnonzero(parts == part)) for part in (splits.TRAINING, splits.VALIDATION)
    )
    embeddings = embed_rows(
        corpus, np.concatenate([fitting, held_out]), lambda s: frozen.embed(zscore(s))[1], progress
    )
    shipped = load_model(signal.family).card.calibration
    tensors[PROJECTION], calibration = recalibrate(
        corpus, fitting, held_out, embeddings, shipped, chosen
    )
    devices, bursts = _counts(corpus, parts)
    card = ModelCard(
        conditioning=family_of(signal).conditioning,
        architecture=architecture,
        profile=signal.model_dump(mode="json") | {"carrier": stated_carrier},
        recipe=chosen.model_dump(),
        trained_on=f"{bursts['training']} bursts of {devices['training']} devices, "
        f"split by {split_by}, "
        + (
            "from random weights"
            if chosen.from_scratch
            else f"from the model {Path(start.name).name}"
        ),
        calibration=calibration,
        provenance=splits.provenance_of(
            corpus, parts, Provenance() if chosen.from_scratch else start.card.provenance
        ),
        history=trainer.history,
    )
    save_model(Path(out), card, tensors, force)
    comparison = _comparison(corpus, parts, start, load_model(Path(out).absolute()), compute)
    workspace.remove()
    return Trained(
        str(out),
        chosen,
        split_by,
        devices,
        bursts,
        trainer.history[-1].step,
        trainer.best_step,
        comparison,
    )


def _settled(profile: Profile, recordings: list[Recording], carrier: float | None) -> Profile:
    """Where the profile leaves them open, the rate and carrier are those of most recordings."""
    tunings = [(r.segments[0].sample_rate, r.segments[0].center_frequency) for r in recordings]
    usual = recordings[tunings.index(Counter(tunings).most_common(1)[0][0])]
    settled = tuned_like(profile, usual, carrier)
    if len(rates := Counter(rate for rate, _ in tunings)) > 1:
        mix = ", ".join(
            f"{count} at {format_hertz(rate, 'S/s')}" for rate, count in rates.most_common()
        )
        _log.warning(
            "The sample rates are mixed (%s). All are resampled to %s.",
            mix,
            format_hertz(settled.sample_rate or 0, "S/s"),
        )
    return settled


def _thinned(rows: Indices) -> Indices:
    return rows[:: len(rows) // _MAX_CALIBRATION_BURSTS + 1]


def _counts(corpus: Corpus, parts: Indices) -> tuple[dict[str, int], dict[str, int]]:
    names = ("training", "validation", "test")
    members = [
        corpus.rows["device"][(parts == part) & (corpus.rows["take"] == 0)]
        for part in range(len(names))
    ]
    return (
        {name: np.unique(devices).size for name, devices in zip(names, members, strict=True)},
        {name: devices.size for name, devices in zip(names, members, strict=True)},
    )


def _comparison(
    corpus: Corpus, parts: Indices, start: Model, trained: Model, compute: Compute
) -> Comparison | None:
    """A model of raw slices cannot be fed to the shipped one, and stands alone."""
    held = parts == splits.TEST
    rows = np.flatnonzero(
        (corpus.rows["take"] == 0) & np.isin(corpus.rows["device"], corpus.rows["device"][held])
    )
    return compare(
        corpus, rows, held, None if trained.profile.raw_window else start, trained, compute
    )
