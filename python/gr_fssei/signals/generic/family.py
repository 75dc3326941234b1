"""The generic family."""

from gr_fssei.signals.family import Family
from gr_fssei.signals.generic.condition import WINDOW
from gr_fssei.signals.generic.detect import GenericDetector
from gr_fssei.signals.generic.measure import FLAWS, MODULATIONS, analyse
from gr_fssei.signals.generic.profile import GenericProfile

FAMILY = Family(
    profile_type=GenericProfile,
    flaws=FLAWS,
    modulations=MODULATIONS,
    window=WINDOW,
    conditioning=1,
    bursts_per_device=60,
    detector=GenericDetector,
    analyse=analyse,
)
