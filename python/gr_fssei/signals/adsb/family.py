"""The adsb family."""

from typing import Annotated

from pydantic import Field

from gr_fssei.signals.adsb.condition import WINDOW
from gr_fssei.signals.adsb.detect import AdsbDetector
from gr_fssei.signals.adsb.measure import FLAWS, analyse, payload
from gr_fssei.signals.adsb.mode_s import CHIP_RATE
from gr_fssei.signals.adsb.synthesise import AdsbFleet
from gr_fssei.signals.family import Family
from gr_fssei.signals.profile import Hertz, Profile


class AdsbProfile(Profile):
    sample_rate: Annotated[Hertz, Field(ge=CHIP_RATE, le=2e9)] | None = None


FAMILY = Family(
    profile_type=AdsbProfile,
    flaws=FLAWS,
    modulations=("ppm",),
    window=WINDOW,
    conditioning=1,
    bursts_per_device=200,
    detector=lambda profile, sample_rate, ready_cut: AdsbDetector(sample_rate, ready_cut),
    analyse=analyse,
    fleet=AdsbFleet(),
    min_sample_rate=CHIP_RATE,
    address_digits=6,
    payload=payload,
)
