"""Simulated recordings that several tests share."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import gr_fssei
from gr_fssei.core.burst import Segment
from gr_fssei.learning.reception import Air, receive
from gr_fssei.recordings.sigmf_writer import write_sigmf
from gr_fssei.signals.finder import BurstFinder
from gr_fssei.signals.registry import family_of, load_profile
from gr_fssei.signals.simulation import Fleet

NAMES = ["alpha", "bravo", "charlie"]


@dataclass
class Scene:
    """Three enrolled radios, and another session of theirs with a stranger (None) in it."""

    fleet: Fleet
    profile: str
    radios: list
    today: Path
    gallery: Path
    air: Air
    senders: list
    tomorrow: Path

    @property
    def tuning(self):
        return {"sample_rate": self.fleet.sample_rate, "center_frequency": self.fleet.carrier}

    def identify(self, samples, **options):
        return list(gr_fssei.identify(self.gallery, samples, **self.tuning | options))


def make_scene(folder, fleet, profile, seed):
    rng = np.random.default_rng(seed)
    radios = fleet.draw(len(NAMES) + 1, rng)
    for name, radio in zip(NAMES, radios, strict=False):
        (folder / "today" / name).mkdir(parents=True)
        save(
            folder / "today" / name / "capture",
            receive(radio.transmit(10, rng), rng, gap=fleet.gap).samples,
            fleet,
        )
    gr_fssei.enroll(folder / "gallery", folder / "today", labels="folder", profile=profile)
    sessions = [radio.transmit(3, rng) for radio in radios]
    air = receive(
        [burst for turn in zip(*sessions, strict=True) for burst in turn], rng, gap=fleet.gap
    )
    tomorrow = save(folder / "tomorrow", air.samples, fleet)
    return Scene(
        fleet,
        profile,
        radios,
        folder / "today",
        folder / "gallery",
        air,
        [*NAMES, None] * 3,
        tomorrow,
    )


def save(stem, samples, fleet, annotations=()):
    return write_sigmf(stem, samples, fleet.sample_rate, fleet.carrier, "Simulated", annotations)


def find(profile, samples, rate, frequency=None, sizes=(1 << 16,), ready_cut=False):
    """The sightings in samples that are fed in chunks of the given sizes, over and over."""
    finder = BurstFinder(load_profile(profile) if isinstance(profile, str) else profile, "test")
    segment, sightings, done, turn = Segment(0, rate, frequency, ready_cut=ready_cut), [], 0, 0
    while done < samples.size:
        size = sizes[turn % len(sizes)]
        sightings += finder.feed(segment, samples[done : done + size].astype(np.complex64))
        done, turn = done + size, turn + 1
    return sightings + finder.finish()


def measure(profile, samples, rate, frequency):
    """The analysis of every burst, and its flaws by name."""
    family = family_of(load_profile(profile))
    analysis = family.analyse(
        [sighting.burst for sighting in find(profile, samples, rate, frequency)]
    )
    return analysis, dict(zip((flaw.name for flaw in family.flaws), analysis.values.T, strict=True))


def shifted(samples, turns_per_sample):
    return (samples * np.exp(2j * np.pi * turns_per_sample * np.arange(samples.size))).astype(
        np.complex64
    )


def assert_same_records(first, second):
    """The encoder's last bits may differ with the batch size, and nothing else may."""
    assert len(first) == len(second)
    for one, other in zip(first, second, strict=True):
        one, other = (dict(r if isinstance(r, dict) else r.to_dict()) for r in (one, other))
        assert abs((one.pop("score") or 0) - (other.pop("score") or 0)) < 0.02
        assert abs((one.pop("confidence") or 0) - (other.pop("confidence") or 0)) < 0.001
        assert [c["device"] for c in one.pop("candidates")] == [
            c["device"] for c in other.pop("candidates")
        ]
        assert one == other
