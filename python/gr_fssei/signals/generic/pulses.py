"""The first look at a burst: where it lies in frequency, and when its carrier is on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from gr_fssei.core.burst import Burst, Floats, Samples
from gr_fssei.core.jit import kernel

_SPECTRUM_S = 1e-3
_SPECTRUM_FRAMES = 32
_ENVELOPE_S = 32e-6


@dataclass(frozen=True, slots=True)
class PulseTrain:
    """Frequencies are in radians a sample and times in samples."""

    band: tuple[float, float]
    centre: float
    samples: Samples
    """Moved down by `centre`."""
    narrow: Samples
    """The same, filtered to about its own band."""
    smoothing: int
    """The length of that filter."""
    guard: int
    """How far from an edge the carrier has settled."""
    rises: Floats
    falls: Floats
    level: float

    def interiors(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return self.rises.astype(np.int64) + self.guard + 1, self.falls.astype(
            np.int64
        ) - self.guard


def find_pulses(burst: Burst) -> PulseTrain | None:
    samples = burst.samples - np.complex64(burst.receiver_dc)
    width = max(round(_ENVELOPE_S * burst.sample_rate), 4)
    if samples.size < 8 * width:
        return None
    low, high = _occupied_band(samples, burst)
    centre = (low + high) / 2
    _shift(samples, -centre)
    smoothing = int(np.clip(2.5 / (high - low), 1, width // 2)) | 1
    narrow = uniform_filter1d(samples.view(np.float32).reshape(-1, 2), smoothing, axis=0)
    narrow = narrow.view(np.complex64)[:, 0]

    envelope = uniform_filter1d(np.abs(narrow), width | 1, mode="constant")
    noise = np.sqrt(burst.noise_power / smoothing)
    loud = envelope[envelope > max(1.8 * noise, envelope.max() / 8)]
    if loud.size < 4 * width:
        return None
    level = float(np.median(loud[:: max(loud.size // 512, 1)]))
    # Half of the level nearby follows a burst that fades, as one from a turning wheel does.
    nearby = maximum_filter1d(envelope[::width], 9)
    rises, falls = _crossings(
        envelope, nearby, width, max(level / 4, 1.6 * noise, min(2.5 * noise, level / 2))
    )
    guard = (width + smoothing) // 2
    long_enough = falls - rises > 2 * guard + width
    if not long_enough.any():
        return None
    return PulseTrain(
        (low, high),
        centre,
        samples,
        narrow,
        smoothing,
        guard,
        rises[long_enough],
        falls[long_enough],
        level,
    )


def _occupied_band(samples: Samples, burst: Burst) -> tuple[float, float]:
    """The span of the spectrum within 10 dB of its peak, in the burst's strongest frames."""
    size = 1 << int(np.log2(np.clip(_SPECTRUM_S * burst.sample_rate * 1.4, 32, samples.size)))
    frames = samples[: samples.size // size * size].reshape(-1, size)
    energy = np.einsum("fn,fn->f", frames.view(np.float32), frames.view(np.float32))
    strongest = np.argsort(-energy, kind="stable")[:_SPECTRUM_FRAMES]
    spectra = fft.fft(frames[strongest[energy[strongest] >= energy.max() / 8]])
    density = uniform_filter1d(np.mean(np.abs(spectra).astype(float) ** 2, axis=0), 5, mode="wrap")
    excess = fft.fftshift(density) - size * burst.noise_power
    threshold = min(max(excess.max() / 10, 2 * size * burst.noise_power), excess.max())
    bins = np.flatnonzero(excess >= threshold) - size // 2
    return 2 * np.pi * (bins[0] - 0.5) / size, 2 * np.pi * (bins[-1] + 0.5) / size


@kernel
def _shift(samples: Samples, radians_per_sample: float) -> None:
    step, rotation = np.exp(1j * radians_per_sample), 1.0 + 0j
    for n in range(samples.size):
        samples[n] *= rotation
        rotation *= step


@kernel
def _crossings(
    envelope: NDArray[np.float32], nearby: NDArray[np.float32], width: int, lowest: float
) -> tuple[Floats, Floats]:
    """The times, to a fraction of a sample, at which pulses pass half their height."""
    edges = np.empty(envelope.size // width + 2)
    count = 0
    on = False
    for n in range(envelope.size):
        threshold = max(nearby[n // width] / 2, lowest)
        if (envelope[n] > threshold) == on:
            continue
        on = not on
        change = envelope[n] - envelope[n - 1] if n else 0.0
        time = n - (min(max((envelope[n] - threshold) / change, 0.0), 1.0) if change else 0.0)
        if count and time - edges[count - 1] < width:
            count -= 1  # a glitch, not a pulse or a gap
        else:
            edges[count] = time
            count += 1
    if on:
        edges[count] = envelope.size - 1
        count += 1
    return edges[0:count:2].copy(), edges[1:count:2].copy()
