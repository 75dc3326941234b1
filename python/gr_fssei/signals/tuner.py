"""Shifts, filters and resamples a source to the profile's carrier and rate."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Samples, Segment
from gr_fssei.core.errors import RecordingError
from gr_fssei.core.jit import kernel, vector_kernel
from gr_fssei.core.units import format_hertz
from gr_fssei.signals.buffer import SampleBuffer
from gr_fssei.signals.profile import Profile

_HALF_WIDTH = 24  # in periods of the kept bandwidth: flat to 92% of it, -70 dB from 108%
_KAISER_BETA = 6.5
_MAX_PHASES = 1024
_MAX_DECIMATION = 4000
_MAX_INTERPOLATION = 256
_MIXER_BLOCK = 1024


@dataclass(frozen=True, slots=True)
class Tuning:
    """How one segment maps onto a profile."""

    source_rate: float
    working_rate: float
    carrier: float | None
    shift_hz: float
    """The carrier as seen from the source's centre."""

    @property
    def changes_samples(self) -> bool:
        return self.shift_hz != 0 or self.source_rate != self.working_rate


def plan_tuning(profile: Profile, source: str, segment: Segment, carrier: float | None) -> Tuning:
    """Choose the carrier and working rate for a segment, or refuse one that misses the signal."""
    rate, centre = segment.sample_rate, segment.center_frequency
    working_rate = profile.sample_rate or rate
    low, high = profile.band or (0.0, 0.0)

    def holds(shift: float) -> bool:
        return -rate / 2 <= shift + low and shift + high <= rate / 2

    nominal = carrier or profile.carrier or centre
    shift = nominal - centre if nominal and centre else 0.0
    if not holds(shift) and profile.changes_channel and carrier is None:
        nominal, shift = centre, 0.0
    if not holds(shift):
        middle = centre or 0.0
        raise RecordingError(
            f"{source} cannot hold the signal: at {format_hertz(rate, 'S/s')} it covers "
            f"{_range(middle - rate / 2, middle + rate / 2)}, and the {profile.name} signal takes "
            f"{_range(middle + shift + low, middle + shift + high)}. Record wider, or retune."
        )
    if rate > _MAX_DECIMATION * working_rate:
        raise RecordingError(
            f"{source} is over {_MAX_DECIMATION} times as fast as the working rate of "
            f"{format_hertz(working_rate, 'S/s')}. Decimate it first."
        )
    if working_rate > _MAX_INTERPOLATION * rate:
        raise RecordingError(
            f"{source} is over {_MAX_INTERPOLATION} times as slow as the working rate of "
            f"{format_hertz(working_rate, 'S/s')}. Record faster."
        )
    return Tuning(rate, working_rate, nominal, shift)


def _range(low: float, high: float) -> str:
    return f"{format_hertz(low)} to {format_hertz(high)}"


class Tuner:
    """Working sample n is source position n * ratio, whatever the chunks were."""

    def __init__(self, tuning: Tuning) -> None:
        # Only what both bands hold is kept, or a shift would wrap one edge round to the other.
        low = max(-tuning.source_rate / 2, tuning.shift_hz - tuning.working_rate / 2)
        high = min(tuning.source_rate / 2, tuning.shift_hz + tuning.working_rate / 2)
        self.ratio = Fraction(tuning.source_rate / tuning.working_rate).limit_denominator(1 << 24)
        self._taps = _phase_table(
            (high - low) / tuning.source_rate,
            (high + low) / 2 / tuning.source_rate,
            min(self.ratio.denominator, _MAX_PHASES),
        )
        self._reach = self._taps.shape[2] // 4
        self._turns_per_sample = Fraction(-tuning.shift_hz) / Fraction(tuning.working_rate)
        self._fine_turns = np.exp(
            2j * np.pi * float(self._turns_per_sample) * np.arange(_MIXER_BLOCK)
        ).astype(np.complex64)

    def needed_from(self, working_position: int) -> int:
        """The first source sample that a working sample depends on."""
        return math.floor(working_position * self.ratio) - self._reach

    def run(self, source: SampleBuffer, working: SampleBuffer, final: bool) -> None:
        """Add to `working` every sample that `source` now determines."""
        first = working.end
        count = math.ceil((source.end - (0 if final else self._reach)) / self.ratio) - first
        if count <= 0:
            return
        step, denominator = self.ratio.as_integer_ratio()
        position, remainder = divmod(first * step, denominator)
        last = (first + count - 1) * step // denominator
        window = source.padded(position - self._reach + 1, last + self._reach + 1)
        output = working.extend(count)
        _resample(window.view(np.float32), self._taps, remainder, step, denominator, output)
        if self._turns_per_sample:
            block, offset = divmod(first, _MIXER_BLOCK)
            turns, whole = (self._turns_per_sample * _MIXER_BLOCK).as_integer_ratio()
            blocks = range(block, (first + count - 1) // _MIXER_BLOCK + 1)
            coarse = np.array([index * turns % whole / whole for index in blocks])
            _mix(output, coarse, self._fine_turns, offset)


@lru_cache(maxsize=8)
def _phase_table(width: float, centre: float, phases: int) -> NDArray[np.float32]:
    """For each fractional delay, the band-pass taps that give I and Q from interleaved I and Q."""
    reach = 8 * math.ceil(_HALF_WIDTH / width / 8)
    if reach > 1024:
        phases = min(
            phases, 16
        )  # a signal this oversampled barely moves in a sixteenth of a sample
    lag = np.arange(phases + 1)[:, None] / phases - np.arange(1 - reach, reach + 1)
    window = np.i0(_KAISER_BETA * np.sqrt(1 - (lag / reach) ** 2)) / np.i0(_KAISER_BETA)
    taps = width * np.sinc(width * lag) * window * np.exp(2j * np.pi * centre * lag)
    rows = np.stack([taps.conj(), 1j * taps.conj()], axis=1)
    return rows.astype(np.complex64).view(np.float32)


@vector_kernel
def _resample(
    values: NDArray[np.float32],
    taps: NDArray[np.float32],
    remainder: int,
    step: int,
    denominator: int,
    output: Samples,
) -> None:
    phase_scale = (taps.shape[0] - 1) / denominator
    whole_step, part_step = divmod(step, denominator)
    position = 0
    for n in range(output.size):
        phase = int(remainder * phase_scale + 0.5)
        to_real, to_imag, window = taps[phase, 0], taps[phase, 1], values[2 * position :]
        real = imag = np.float32(0)
        for k in range(to_real.size):
            real += to_real[k] * window[k]
            imag += to_imag[k] * window[k]
        output[n] = complex(real, imag)
        position += whole_step
        remainder += part_step
        if remainder >= denominator:
            remainder -= denominator
            position += 1


@kernel
def _mix(samples: Samples, coarse_turns: NDArray[np.float64], fine: Samples, offset: int) -> None:
    done = 0
    for turns in coarse_turns:
        coarse = np.complex64(np.exp(2j * np.pi * turns))
        part, rotations = samples[done : done + fine.size - offset], fine[offset:]
        for n in range(part.size):
            part[n] *= coarse * rotations[n]
        done += part.size
        offset = 0
