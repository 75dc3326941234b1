"""Makes the shipped models again: `python -m gr_fssei.learning.shipped [NAME...]`."""

import argparse
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gr_fssei.core.calibration import Calibration
from gr_fssei.learning.calibrate import Observed, fit_decisions, fit_projection, fit_spread
from gr_fssei.learning.dataset import Plan, simulate
from gr_fssei.learning.episodes import EpisodeSampler
from gr_fssei.learning.recipe import Schedule
from gr_fssei.learning.trainer import Trainer, new_encoder
from gr_fssei.model.bundle import PROJECTION, SHIPPED, Architecture, ModelCard, save_model
from gr_fssei.model.runtime import FrozenEncoder, one_thread
from gr_fssei.pipeline.fingerprint import join, measured
from gr_fssei.signals.generic.measure import MODULATIONS
from gr_fssei.signals.generic.synthesise import SensorFleet
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of, load_profile
from gr_fssei.signals.wifi.synthesise import WifiFleet
from gr_fssei.signals.zscore import zscore

_DIMENSIONS = 6  # of `z_spec` that are scored

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Curriculum:
    recipe: Schedule
    training: list[Plan]
    varied: list[Plan]
    """Shows how much one radio varies."""
    alike: list[list[Plan]]
    """Conditions in which strangers are hard to reject. The first shows how units differ."""
    sibling_shares: tuple[float, ...]
    """For each modulation, the share of strangers taken to be of an enrolled device's own make."""
    encoder_only_objects: bool = False
    """A mismatch in `z_spec` counts against a device, but a match earns nothing."""


_REFERENCE = WifiFleet()
_VARIED = replace(
    _REFERENCE,
    frames=((63, 12), (63, 12), (14, 6), (14, 24), (63, 6), (150, 24), (200, 54)),
    unnamed=1,
    ageing=0.04,
)
_WIDE = replace(
    _VARIED,
    carrier_ppm=25,
    iq_gain_db=0.6,
    iq_phase_deg=4.5,
    leak_dbc=(-46, -25),
    am_am=(-0.05, 0.002),
    am_pm=0.028,
    ramp_s=(0.02e-6, 0.55e-6),
    startup_ppm=1.6,
    settling_s=(5e-6, 30e-6),
    rician_k_db=(0, 15),
    delay_spread_s=(20e-9, 90e-9),
)


def _schedule(steps: int, episodes: int, ways: int, shots: int) -> Schedule:
    return Schedule(
        steps=steps,
        episodes=episodes,
        ways=ways,
        shots=shots,
        queries=shots,
        temperature=8,
        orthogonality=0.1,
        learning_rate=3e-3,
        weight_decay=0.05,
        validate_every=steps // 20,
        patience=20,
        seed=0,
    )


def _sensors(
    makes: int, units: int, sessions: int, spread: float, snr_db: tuple[float, float]
) -> list[Plan]:
    return [
        Plan(SensorFleet(kind, shape_spread=spread), makes, units, sessions, 3, snr_db)
        for kind in MODULATIONS
    ]


CURRICULA = {
    "wifi": Curriculum(
        _schedule(steps=8000, episodes=1, ways=32, shots=4),
        training=[Plan(_WIDE, 40, 128, 3, 5, (15, 35)), Plan(_VARIED, 30, 128, 3, 5, (18, 32))],
        varied=[Plan(_VARIED, 8, 128, 3, 5, (10, 35)), Plan(_WIDE, 2, 128, 3, 5, (10, 35))],
        alike=[
            [Plan(_REFERENCE, 8, 200, 2, 10)],
            [Plan(_REFERENCE, 4, 200, 2, 10, (10, 15))],
            [Plan(replace(_REFERENCE, frames=((14, 24), (200, 54))), 4, 200, 2, 10, (15, 35))],
        ],
        sibling_shares=(1.0,),
    ),
    "generic": Curriculum(
        _schedule(steps=4000, episodes=4, ways=8, shots=3),
        training=_sensors(120, 10, 3, 0.5, (15, 35)),
        varied=_sensors(30, 10, 3, 0.5, (10, 35)),
        alike=[_sensors(20, 40, 2, 0, (12, 35))],
        # Units that run on a crystal differ in little but their carrier: see docs/accuracy.md.
        sibling_shares=(1.0, 0.05, 0.05),
        # Cheap receivers clip, which leaves the encoder out: a name must be in reach without it.
        encoder_only_objects=True,
    ),
}


def make_model(name: str, folder: Path, curriculum: Curriculum) -> None:
    profile = load_profile(name)
    _log.info("%s: simulating", name)
    training = simulate(profile, curriculum.training, np.random.default_rng(curriculum.recipe.seed))
    training, schedule = training[np.isfinite(training.analysis.slice_noise)], curriculum.recipe
    labels = (training.makes, training.devices, training.sessions, np.zeros_like(training.sessions))
    sampler = EpisodeSampler(*labels, schedule.ways, schedule.shots, schedule.queries)
    slices, architecture = (
        training.analysis.slices,
        Architecture.for_window(family_of(profile).window),
    )
    trainer = Trainer(
        new_encoder(architecture, slices, schedule.seed),
        schedule,
        lambda rng: slices[sampler.draw(rng)],
    )
    encoder = trainer.run()
    tensors = {key: value.numpy().copy() for key, value in encoder.state_dict().items()}
    _log.info("%s: calibrating", name)
    tensors[PROJECTION], calibration = calibrate(profile, FrozenEncoder(encoder, "cpu"), curriculum)
    radios = np.unique(training.devices).size
    card = ModelCard(
        conditioning=family_of(profile).conditioning,
        architecture=architecture,
        profile=profile.model_dump(mode="json"),
        recipe=curriculum.recipe.model_dump(),
        trained_on=f"{len(training.devices)} simulated bursts of {radios} simulated radios",
        calibration=calibration,
        history=trainer.history,
    )
    save_model(folder, card, tensors, overwrite=True)
    _log.info("%s: written to %s", name, folder)


def calibrate(
    profile: Profile, encoder: FrozenEncoder, curriculum: Curriculum
) -> tuple[np.ndarray, Calibration]:
    """The projection of `z_spec` and the calibration, from radios that training did not see."""
    family, rng = family_of(profile), np.random.default_rng(curriculum.recipe.seed + 1)
    held_out = [simulate(profile, plans, rng) for plans in (curriculum.varied, *curriculum.alike)]
    embeddings = [encoder.embed(zscore(data.analysis.slices))[1].astype(float) for data in held_out]
    first, sliced = held_out[0], np.isfinite(held_out[0].analysis.slice_noise)
    flaws = measured(family, first.analysis).values
    projection = fit_projection(
        first.makes[sliced],
        first.devices[sliced],
        embeddings[0][sliced],
        flaws[sliced],
        _DIMENSIONS,
    )
    varied, *alike = (
        Observed(
            data.makes,
            data.devices,
            data.sessions,
            join(measured(family, data.analysis), embedded @ projection, data.analysis.slice_noise),
        )
        for data, embedded in zip(held_out, embeddings, strict=True)
    )
    if curriculum.encoder_only_objects:
        units = replace(alike[0].fingerprints, values=alike[0].fingerprints.values.copy())
        units.values[:, len(family.flaws) :] = np.nan
    else:
        units = alike[0].fingerprints
    shares = list(enumerate(curriculum.sibling_shares))
    draft = Calibration(
        spreads=[
            fit_spread(varied, replace(alike[0], fingerprints=units), modulation)
            for modulation, _ in shares
        ]
    )
    spreads = [fit_decisions(draft, modulation, alike, share) for modulation, share in shares]
    return projection, Calibration(spreads=spreads)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the shipped models on simulated fleets.")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"of {', '.join(CURRICULA)}; all by default"
    )
    parser.add_argument(
        "--out", type=Path, default=SHIPPED, help="the folder to hold a folder for each"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(CURRICULA):
        parser.error(f"there is no shipped model named {', '.join(unknown)}")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    with one_thread():  # the result then does not depend on the number of cores
        for name in arguments.names or CURRICULA:
            make_model(name, arguments.out / name, CURRICULA[name])


if __name__ == "__main__":
    main()
