"""A picture of what `fssei profile learn` found."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import uniform_filter1d
from scipy.signal import welch

from gr_fssei.core.units import format_hertz
from gr_fssei.pipeline.profile_learning import LearnedProfile

_FOUND = "tab:orange"
_MAX_ROWS, _MAX_POINTS, _SPECTRUM_POINTS = 60, 4000, 512
_RUNS_SHOWN = 64


def draw_profile(learned: LearnedProfile, path: Path) -> None:
    figure = Figure((11, 7), layout="constrained")
    for index, draw in enumerate((_length, _band, _gaps, _sync), 1):
        draw(figure.add_subplot(2, 2, index), learned)
    figure.savefig(path, dpi=100)


def _length(axes: Axes, learned: LearnedProfile) -> None:
    middle = np.argsort(learned.lengths_s)[learned.lengths_s.size // 2]
    burst, length_ms = learned.sightings[middle].burst, 1e3 * learned.lengths_s[middle]
    step = burst.samples.size // _MAX_POINTS + 1
    power = uniform_filter1d(np.abs(burst.samples).astype(float) ** 2, max(step, 8))[::step]
    times_ms = 1e3 * (step * np.arange(power.size) - burst.sync) / burst.sample_rate
    axes.plot(times_ms, 10 * np.log10(np.maximum(power / (burst.noise_power or 1), 0.1)), lw=0.7)
    axes.axvspan(0, length_ms, color=_FOUND, alpha=0.15)
    title = f"A typical burst: {learned.modulation.upper()}, {length_ms:.3g} ms"
    axes.set(title=title, xlabel="ms", ylabel="dB above the noise")


def _band(axes: Axes, learned: LearnedProfile) -> None:
    total, rate = np.zeros(_SPECTRUM_POINTS), learned.sightings[0].burst.sample_rate
    for sighting in learned.sightings:
        samples = sighting.burst.samples
        size = min(samples.size, _SPECTRUM_POINTS)
        density = welch(samples, nperseg=size, nfft=total.size, return_onesided=False)[1]
        total += np.fft.fftshift(density) / density.sum()
    kilohertz = np.fft.fftshift(np.fft.fftfreq(total.size)) * rate / 1e3
    axes.plot(kilohertz, 10 * np.log10(total / total.max() + 1e-12), lw=0.9)
    axes.axvspan(*np.divide(learned.profile.band or (0, 0), 1e3), color=_FOUND, alpha=0.15)
    width = format_hertz(round(float(np.median(learned.bandwidths_hz)), -2))
    axes.set(title=f"The band of all bursts: one takes {width}", ylabel="dB")
    axes.set_xlabel("kHz from the carrier")


def _gaps(axes: Axes, learned: LearnedProfile) -> None:
    gaps_ms, limit_ms = 1e3 * learned.gaps_s, 1e3 * learned.profile.gap_s
    both = np.append(gaps_ms, limit_ms)
    bins = np.geomspace(both.min() / 2, both.max() * 2, 60).tolist()
    axes.hist(gaps_ms, bins, log=bool(gaps_ms.size))
    axes.axvline(limit_ms, color=_FOUND)
    title = f"Gaps between pulses: over {limit_ms:.3g} ms ends a burst"
    axes.set(title=title, xscale="log", xlabel="ms", ylabel="gaps")


def _sync(axes: Axes, learned: LearnedProfile) -> None:
    rows = learned.levels[:: len(learned.levels) // _MAX_ROWS + 1]
    reaches = [np.append(np.flatnonzero(np.diff(row)), row.size)[:_RUNS_SHOWN][-1] for row in rows]
    times = np.linspace(0, np.median(reaches), _MAX_POINTS)
    image = [np.interp(times, np.arange(row.size), row, right=0) for row in rows]
    extent = (0, 1e3 * times[-1] / learned.sightings[0].burst.sample_rate, len(rows), 0)
    axes.imshow(image, "Greys", aspect="auto", extent=extent, interpolation="nearest")
    title = "How each burst opens: no common sync sequence"
    if sync := learned.profile.sync:
        axes.axvspan(0, 1e3 * np.abs(sync.runs_s).sum(), color=_FOUND, alpha=0.3)
        title = f"The sync sequence: in {learned.synced} of {len(learned.levels)} bursts"
    axes.set(title=title, xlabel="ms (black is 1, white is 0)", ylabel="burst")
