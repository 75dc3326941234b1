"""The wifi family."""

from typing import Annotated

from pydantic import Field

from gr_fssei.signals.family import Family
from gr_fssei.signals.profile import Hertz, Profile
from gr_fssei.signals.wifi.condition import WINDOW
from gr_fssei.signals.wifi.detect import WifiDetector
from gr_fssei.signals.wifi.measure import FLAWS, analyse
from gr_fssei.signals.wifi.synthesise import WifiFleet


class WifiProfile(Profile):
    sample_rate: Annotated[Hertz, Field(ge=1e3, le=2e9)]
    """The OFDM clock: 64 times the subcarrier spacing."""
    band: tuple[Hertz, Hertz]


FAMILY = Family(
    profile_type=WifiProfile,
    flaws=FLAWS,
    modulations=("ofdm",),
    window=WINDOW,
    conditioning=1,
    bursts_per_device=200,
    detector=lambda profile, sample_rate, ready_cut: WifiDetector(ready_cut),
    analyse=analyse,
    fleet=WifiFleet(),
    address_digits=12,
)
