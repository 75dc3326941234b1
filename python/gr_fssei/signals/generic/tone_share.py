"""Tells a carrier that is keyed from one that is only on."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from gr_fssei.core.burst import Samples

_LINE_BINS = 5  # the main lobe of a Hann window
_LINE_SHARE = 0.7


def is_bare_carrier(samples: Samples) -> bool:
    """Most of the power lies in one spectral line."""
    power = np.abs(fft.fft(samples * np.hanning(samples.size))) ** 2
    line = _LINE_BINS * uniform_filter1d(power, _LINE_BINS, mode="wrap").max()
    return bool(line >= _LINE_SHARE * power.sum())
