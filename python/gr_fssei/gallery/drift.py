"""Lets looks follow the bursts that they are `known` by, on a leash."""

import numpy as np

from gr_fssei.core.burst import Floats
from gr_fssei.gallery.prototypes import Fingerprints
from gr_fssei.gallery.scoring import Scorer

STEP = 0.2
"""The most of the way to a burst that a look moves."""
LEASH = 3
"""How far it may get from where it was enrolled, in standard deviations of a day's drift."""


def follow(shift: Floats, scorer: Scorer, look: int, burst: Fingerprints) -> Floats:
    """A look's shift after one more burst. A flaw that does not drift stays where it is."""
    spread, measured = scorer.calibration.spreads[burst.modulations[0]], slice(shift.size)
    gap = burst.values[0, measured] - scorer.prototypes[look : look + 1].fields.mean[0, measured]
    noise = (burst.variances[0] * spread.noise_scale + spread.burst)[measured]
    drift = np.array(spread.session[measured])
    step = np.nan_to_num(STEP * drift / (drift + noise) * (gap - shift))
    return leashed(shift + step, scorer, look)


def leashed(shift: Floats, scorer: Scorer, look: int) -> Floats:
    leash = np.nan_to_num(LEASH * scorer.drift(look))
    return np.clip(shift, -leash, leash)
