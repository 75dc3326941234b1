"""The normalisation of the encoder's input."""

import numpy as np

from gr_fssei.core.burst import Samples


def zscore(slices: Samples) -> Samples:
    """Give each row a complex mean of 0 and a power of 1."""
    centred = slices - slices.mean(axis=-1, keepdims=True)
    values = centred.view(np.float32)
    power = np.einsum("...n,...n->...", values, values) / slices.shape[-1]
    values /= np.sqrt(np.maximum(power, np.float32(1e-30)))[..., None]
    return centred
