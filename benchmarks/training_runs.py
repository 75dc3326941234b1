"""Training on simulated fleets: `python benchmarks/training_runs.py [PART...]`, or all parts."""

import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import gr_fssei
from gr_fssei.core.burst import Samples
from gr_fssei.core.progress import no_progress
from gr_fssei.learning.evaluation.few_shot import (
    ANOTHER_SESSION,
    draw_episodes,
    episode_figures,
)
from gr_fssei.learning.evaluation.methods import controls, embed_rows, model_methods
from gr_fssei.learning.reading import Reading, build_corpus, open_all
from gr_fssei.learning.simulated_sigmf import fleet_for, named_radios, write_fleet
from gr_fssei.model.bundle import load_model
from gr_fssei.pipeline.fingerprint import Fingerprinter
from gr_fssei.recordings.recording import Hints
from gr_fssei.signals.registry import load_profile
from gr_fssei.signals.simulation import Radio
from simulated_fleets import SEED

FLEET = fleet_for(load_profile("wifi"), "ook")
SESSIONS = r"filename:session\d+"


@dataclass(frozen=True)
class Rippled:
    """A radio whose supply makes its gain ripple. The shipped model never saw that flaw."""

    radio: Radio
    ripple: np.ndarray
    """The complex depth at 1, 2 and 3 MHz."""

    def transmit(self, count: int, rng: np.random.Generator) -> list[Samples]:
        bursts = self.radio.transmit(count, rng)
        turns = np.outer(np.arange(bursts[0].size), [1e6, 2e6, 3e6]) / FLEET.sample_rate
        gain = 1 + (np.exp(2j * np.pi * turns) @ self.ripple).real
        return [(burst * gain).astype(np.complex64) for burst in bursts]


def simulated(
    folder: Path, devices: int, seed: int, bursts: int = 60, rippled: bool = False
) -> Path:
    rng = np.random.default_rng([SEED, seed])
    radios = named_radios(FLEET, devices, seed, rng)
    if rippled:  # all else is the same in every radio
        twin = FLEET.draw(1, np.random.default_rng(SEED))[0]
        radios = {
            name: Rippled(twin, 0.012 * (rng.standard_normal((3, 2)) @ [1, 1j])) for name in radios
        }
    write_fleet(folder, FLEET, radios, 3, bursts, rng)
    return folder


def by_gallery(model: Path | str, unseen: Path) -> dict[str, float]:
    """Through `enroll` and `identify`: ten bursts of session 1, then all of the others."""
    with tempfile.TemporaryDirectory() as scratch:
        gallery = Path(scratch) / "gallery"
        for recording in open_all(sorted(unseen.glob("*/session1.sigmf-meta")), Hints()):
            samples = recording.read(0, recording.annotations[9].end_offset + 100)
            tuning = {"sample_rate": FLEET.sample_rate, "center_frequency": FLEET.carrier}
            gr_fssei.enroll(
                gallery, samples, name=recording.annotations[0].label, model=model, **tuning
            )
        records = list(gr_fssei.identify(gallery, sorted(unseen.glob("*/session[23].sigmf-meta"))))
    truths = [Path(record.source).parent.name for record in records]
    return {
        "queries": len(records),
        "errors": sum(r.nearest != truth for r, truth in zip(records, truths, strict=True)),
        "named": round(
            np.mean([r.device == truth for r, truth in zip(records, truths, strict=True)]), 4
        ),
    }


def by_episodes(model: Path | str, recordings: Path, ways: int) -> dict[tuple[str, str], float]:
    evaluation = gr_fssei.evaluate(
        recordings, labels="folder", sessions=SESSIONS, model=model, ways=ways, shots=[10]
    )
    rows = [
        row for row in evaluation.tables["episodes"] if row["method"] in ("model", "encoder alone")
    ]
    return {(row["protocol"], row["method"]): round(row["accuracy"], 4) for row in rows}


def timed_training(recordings: Path, out: Path, **options: object) -> None:
    began = time.perf_counter()
    trained = gr_fssei.train(recordings, out, profile="wifi", labels="folder", **options)
    print(
        f"{out.name}: {time.perf_counter() - began:.0f} s, {trained.steps} steps, kept "
        f"{trained.best_step}"
    )


def default_recipe(scratch: Path) -> None:
    seen, unseen = simulated(scratch / "seen", 32, 1), simulated(scratch / "unseen", 16, 2)
    for name, from_scratch in (("fine-tuned", False), ("from-scratch", True)):
        timed_training(seen, scratch / name, from_scratch=from_scratch)
        print(" ", by_gallery(scratch / name, unseen), by_episodes(scratch / name, unseen, 16))


def new_flaw(scratch: Path) -> None:
    seen, unseen = (
        simulated(scratch / "seen", 32, 3, rippled=True),
        simulated(scratch / "unseen", 16, 4, rippled=True),
    )
    timed_training(seen, scratch / "fine-tuned")
    for model in ("wifi", scratch / "fine-tuned"):
        print(" ", Path(model).name, by_gallery(model, unseen), by_episodes(model, unseen, 16))


def side_by_side(scratch: Path, base: str, orthogonality: float) -> None:
    """A recipe from random weights, on held-out time of its own devices, and on unseen ones."""
    seen, unseen = (
        simulated(scratch / "seen", 32, 1, bursts=160),
        simulated(scratch / "unseen", 16, 2, bursts=30),
    )
    recipe = scratch / "recipe.yml"
    recipe.write_text(
        f"base: {base}\northogonality: {orthogonality}\nfrom_scratch: true\nsplit_by: time\n"
    )
    timed_training(seen, scratch / "model", recipe=recipe, sessions=SESSIONS)
    print("  devices trained on", by_episodes(scratch / "model", seen, 5))
    print("  unseen devices", by_episodes(scratch / "model", unseen, 5))


def episode_speed(scratch: Path, devices: int = 34, bursts: int = 100) -> float:
    """Seconds to draw 1,000 episodes and score them by the model and every control."""
    model = load_model("wifi")
    recordings = open_all(simulated(scratch / "fleet", devices, 5, bursts), Hints())
    corpus = build_corpus(
        recordings,
        Reading(model.profile, "folder", None, (), bursts, None, None, 0),
        scratch,
        no_progress,
    )
    rows, fingerprinter = np.arange(len(corpus.rows)), Fingerprinter(model, "cpu")
    embeddings = embed_rows(corpus, rows, fingerprinter.embed)
    began = time.perf_counter()
    methods = model_methods(corpus, fingerprinter, model.card.calibration, embeddings) | controls(
        corpus, model.card.calibration
    )
    episodes = draw_episodes(
        corpus, rows, rows >= 0, ANOTHER_SESSION, 5, 10, 1000, np.random.default_rng(0)
    )
    for method in methods.values():
        episode_figures(*episodes.ranks(method))
    seconds = time.perf_counter() - began
    print(f"1,000 episodes on {len(rows)} bursts, {len(methods)} methods: {seconds:.2f} s")
    return seconds


PARTS = {
    "default": default_recipe,
    "new-flaw": new_flaw,
    "episodes": episode_speed,
    "paper": lambda scratch: side_by_side(scratch, "paper", 0.1),
    "paper-no-orthogonality": lambda scratch: side_by_side(scratch, "paper", 0),
    "ours": lambda scratch: side_by_side(scratch, "default", 0.1),
    "ours-no-orthogonality": lambda scratch: side_by_side(scratch, "default", 0),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(part, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](Path(folder))
