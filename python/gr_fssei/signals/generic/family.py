"""The generic family."""

from gr_fssei.signals.family import Detector, Family
from gr_fssei.signals.generic.condition import WINDOW
from gr_fssei.signals.generic.detect import GenericDetector
from gr_fssei.signals.generic.measure import FLAWS, MODULATIONS, analyse
from gr_fssei.signals.generic.profile import GenericProfile
from gr_fssei.signals.generic.sync import SyncDetector


def _detector(profile: GenericProfile, sample_rate: float, ready_cut: bool) -> Detector:
    by_power = GenericDetector(profile, sample_rate, ready_cut)
    if profile.sync is None:
        return by_power
    return SyncDetector(by_power, profile.sync, sample_rate, ready_cut)


FAMILY = Family(
    profile_type=GenericProfile,
    flaws=FLAWS,
    modulations=MODULATIONS,
    window=WINDOW,
    conditioning=1,
    bursts_per_device=60,
    detector=_detector,
    analyse=analyse,
)
