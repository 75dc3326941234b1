"""Measuring and slicing a batch of bursts as their profile says."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gr_fssei.core.burst import Burst
from gr_fssei.signals.family import Analysis
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of


def analyse(profile: Profile, bursts: Sequence[Burst]) -> Analysis:
    analysis = family_of(profile).analyse(bursts)
    if profile.raw_window is None:
        return analysis
    slices = np.stack([burst.context for burst in bursts if burst.context is not None])
    return replace(analysis, slices=slices, slice_noise=10 ** (-analysis.snr_db / 10))


def window_of(profile: Profile) -> int:
    return profile.raw_window or family_of(profile).window
