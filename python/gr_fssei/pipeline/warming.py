"""Compiling or loading every kernel before a radio starts."""

import numpy as np

from gr_fssei.core.burst import Samples, Segment
from gr_fssei.signals.analysis import analyse
from gr_fssei.signals.finder import BurstFinder
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of
from gr_fssei.signals.simulation import complex_normal

_ANY_RATE = 250e3
_ANY_CARRIER = 1e9


def warm_up(profile: Profile) -> None:
    """Sends a piece of each keying through the tuner, the detector and the measurements."""
    family, rng = family_of(profile), np.random.default_rng(0)
    rate = profile.sample_rate or max(_ANY_RATE, family.min_sample_rate)
    tuned = profile.model_copy(update={"sample_rate": rate, "carrier": _ANY_CARRIER})
    finder = BurstFinder(tuned, "warm-up")
    segment = Segment(0, 2 * rate, _ANY_CARRIER + rate / 64, ready_cut=True)
    _send(finder, profile, segment, _pieces(rng), rng)
    if fleet := family.fleet:  # a detector that decodes gets no further without a real burst
        finder = BurstFinder(profile.model_copy(update={"sample_rate": fleet.sample_rate}), "")
        bursts = [np.pad(burst, 400) for burst in fleet.draw(1, rng)[0].transmit(1, rng)]
        _send(finder, profile, Segment(0, fleet.sample_rate), bursts, rng)


def _send(
    finder: BurstFinder,
    profile: Profile,
    segment: Segment,
    pieces: list[Samples],
    rng: np.random.Generator,
) -> None:
    for piece in pieces:
        noisy = piece + np.float32(0.01) * complex_normal(piece.size, rng)
        if sightings := finder.feed(segment, noisy) + finder.finish():
            analyse(profile, [sighting.burst for sighting in sightings])


def _pieces(rng: np.random.Generator) -> list[Samples]:
    bits = np.repeat(rng.integers(0, 2, 48), 80)
    signs = 2 * bits - 1
    keyed = (bits, np.exp(0.2j * np.cumsum(signs)), signs)
    return [np.pad(piece, 400).astype(np.complex64) for piece in keyed]
