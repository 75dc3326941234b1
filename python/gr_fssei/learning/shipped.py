"""Makes the shipped models again: `python -m gr_fssei.learning.shipped [NAME...]`."""

import argparse
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gr_fssei.core.burst import Floats
from gr_fssei.core.calibration import VARIANCES, Calibration, Spread
from gr_fssei.learning.calibrate import Observed, fit_decisions, fit_spread
from gr_fssei.learning.dataset import Dataset, Plan, simulate
from gr_fssei.learning.episodes import EpisodeSampler
from gr_fssei.learning.projection import unnamed_directions
from gr_fssei.learning.recipe import Schedule
from gr_fssei.learning.trainer import Trainer, new_encoder
from gr_fssei.model.bundle import PROJECTION, SHIPPED, Architecture, ModelCard, save_model
from gr_fssei.model.runtime import FrozenEncoder, one_thread
from gr_fssei.pipeline.fingerprint import join, measured
from gr_fssei.signals.adsb.synthesise import AdsbFleet
from gr_fssei.signals.generic.measure import MODULATIONS
from gr_fssei.signals.generic.synthesise import SensorFleet
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of, load_profile
from gr_fssei.signals.wifi.quirks import QUIRKS, formless
from gr_fssei.signals.wifi.synthesise import WifiFleet
from gr_fssei.signals.zscore import zscore

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Curriculum:
    recipe: Schedule
    training: list[Plan]
    plain: list[Plan]
    """Units that differ in named flaws only."""
    rough: list[Plan]
    """Shows how much one radio varies on a rough day."""
    steady: list[list[Plan]]
    """Conditions in which strangers are hard to reject. The first shows the steady variances."""
    rough_shares: tuple[float, ...]
    """For each modulation."""
    sibling_shares: tuple[float, ...]
    """For each modulation, the share of strangers taken to be of an enrolled device's own make."""
    embedding: int = 32
    encoder_doubt: float = 1
    """Widens the encoder's variances, where each make has its noise in directions of its own."""


_REFERENCE = WifiFleet()
_FRAMES = ((63, 12), (63, 12), (14, 6), (14, 24), (63, 6), (150, 24), (200, 54))
_VARIED = replace(
    _REFERENCE, frames=_FRAMES, quirks=QUIRKS, quirk_size=0.4, ageing=0.06, late_echo=0.06
)
_ROUGH = replace(_VARIED, drift_ppm=1.3, image_drift=0.003, leak_drift=0.006)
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
_TWINS = replace(_WIDE, frames=((63, 12), (14, 6)), twins=True, quirk_size=1.2, ageing=0.01)
_AIRCRAFT = AdsbFleet()
_AGEING_AIRCRAFT = replace(_AIRCRAFT, drift_hz=15e3, ageing=0.05, echo=0.06, ringing=0.03)
_ANY_AIRCRAFT = replace(
    _AIRCRAFT,
    rise_s=(30e-9, 130e-9),
    fall_s=(30e-9, 240e-9),
    width_s=70e-9,
    am_pm=0.45,
    ageing=0.01,
)


def _aircraft(fleet: AdsbFleet, makes: int, units: int, sessions: int, *rates: float) -> list[Plan]:
    return [
        Plan(replace(fleet, sample_rate=rate), makes, units, sessions, 4, (15, 35))
        for rate in rates
    ]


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
    makes: int,
    units: int,
    sessions: int,
    spread: float,
    snr_db: tuple[float, float],
    roughness: float = 1,
) -> list[Plan]:
    return [
        Plan(
            SensorFleet(kind, shape_spread=spread, roughness=roughness),
            makes,
            units,
            sessions,
            3,
            snr_db,
        )
        for kind in MODULATIONS
    ]


CURRICULA = {
    "wifi": Curriculum(
        _schedule(steps=16000, episodes=1, ways=32, shots=4),
        training=[
            Plan(_WIDE, 60, 48, 3, 4, (15, 35)),
            Plan(_REFERENCE, 40, 48, 3, 4, (18, 32)),
            Plan(_TWINS, 300, 48, 2, 4, (20, 35)),
            Plan(replace(_TWINS, quirks=(formless,)), 240, 48, 2, 4, (20, 35)),
        ],
        plain=[Plan(replace(_WIDE, quirks=(), ageing=0), 12, 128, 2, 5)],
        rough=[Plan(_ROUGH, 8, 128, 3, 5, (10, 35))],
        steady=[
            [Plan(_REFERENCE, 2, 2500, 2, 10), Plan(_REFERENCE, 1, 500, 2, 10, (10, 35))],
            [Plan(_REFERENCE, 1, 2000, 2, 10, (10, 15))],
            [Plan(replace(_REFERENCE, frames=_FRAMES), 1, 2000, 2, 10, (15, 35))],
        ],
        rough_shares=(0.015,),
        sibling_shares=(1.0,),
        embedding=88,
    ),
    "generic": Curriculum(
        _schedule(steps=4000, episodes=4, ways=8, shots=3),
        training=_sensors(120, 10, 3, 0.5, (15, 35)),
        plain=_sensors(10, 20, 2, 0, (15, 35)),
        rough=_sensors(30, 10, 3, 0.5, (10, 35), roughness=2.5),
        steady=[_sensors(20, 40, 2, 0, (12, 35))],
        rough_shares=(0.2, 0.12, 0.12),
        encoder_doubt=30,
        # Units that run on a crystal differ in little but their carrier: see docs/accuracy.md.
        sibling_shares=(1.0, 0.06, 0.06),
    ),
    "adsb": Curriculum(
        _schedule(steps=4000, episodes=1, ways=24, shots=3),
        training=_aircraft(_ANY_AIRCRAFT, 12, 32, 2, 10e6, 20e6, 40e6)
        + _aircraft(replace(_ANY_AIRCRAFT, twins=True, ringing=0.08), 20, 32, 2, 10e6, 20e6, 40e6),
        plain=_aircraft(_AIRCRAFT, 1, 200, 2, 20e6),
        rough=_aircraft(replace(_AGEING_AIRCRAFT, aliased=True), 1, 500, 3, 12e6),
        steady=[
            [Plan(_AIRCRAFT, 1, 1500, 2, 8), Plan(_AIRCRAFT, 1, 300, 2, 8, (10, 35))],
            [Plan(_AIRCRAFT, 1, 600, 2, 6, (10, 15))],
            _aircraft(_AIRCRAFT, 1, 600, 2, 2e6, 2.4e6),
            [Plan(replace(_AIRCRAFT, sample_rate=8e6), 1, 2000, 2, 8)],
        ],
        rough_shares=(0.05,),
        sibling_shares=(1.0,),
        encoder_doubt=5,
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
        Architecture.for_window(family_of(profile).window).model_copy(
            update={"embedding": curriculum.embedding}
        ),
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

    def embedded(plans: list[Plan]) -> tuple[Dataset, Floats]:
        data = simulate(profile, plans, rng)
        return data, encoder.embed(zscore(data.analysis.slices))[1].astype(float)

    def observed(plans: list[Plan]) -> Observed:
        data, embeddings = embedded(plans)
        flaws, noise = measured(family, data.analysis), data.analysis.slice_noise
        prints = join(flaws, embeddings @ projection, noise)
        return Observed(data.makes, data.devices, data.sessions, prints)

    plain, embeddings = embedded(curriculum.plain)
    sliced = np.isfinite(plain.analysis.slice_noise)
    plain = plain[sliced]
    projection = unnamed_directions(plain.makes, plain.devices, plain.sessions, embeddings[sliced])
    rough, *steady = (observed(plans) for plans in (curriculum.rough, *curriculum.steady))
    named, drafts = len(family.flaws), []
    for modulation, share in enumerate(curriculum.rough_shares):
        fields = fit_spread(steady[0], rough, modulation, share).model_dump()
        for key in VARIANCES:
            # Only a gallery can show that real units differ in what the encoder finds.
            factor = 0 if key == "device" else curriculum.encoder_doubt
            fields[key][named:] = [factor * value for value in fields[key][named:]]
        drafts.append(Spread(**fields))
    draft = Calibration(measured=named, spreads=drafts)
    spreads = [
        fit_decisions(draft, modulation, steady, share)
        for modulation, share in enumerate(curriculum.sibling_shares)
    ]
    return projection, Calibration(measured=named, spreads=spreads)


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
