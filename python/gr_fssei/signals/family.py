"""What a family of signals provides to the rest of the product."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Burst, Floats, Samples
from gr_fssei.signals.buffer import SampleBuffer
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.simulation import Fleet


class Span(NamedTuple):
    """Where a detector found a burst, in working samples from the start of the segment."""

    start: float
    end: int
    keep_start: int
    keep_end: int
    noise_power: float
    receiver_dc: complex
    defect: str | None = None
    claimed_id: str | None = None


class Detector(Protocol):
    """Finds bursts in one segment. Its results never depend on how the samples were chunked."""

    def scan(self, buffer: SampleBuffer, final: bool) -> list[Span]:
        """The bursts that are now complete. With `final`, no more samples will come."""

    @property
    def needed_from(self) -> int:
        """The first sample that a later scan may still read."""


@dataclass(frozen=True, slots=True)
class Flaw:
    """One measured property of a transmitter."""

    name: str
    relative: bool = False
    """It varies in proportion to its size, so it is compared on a log scale."""
    follows_carrier: float = 0
    """How far it moves for each ppm of the carrier's offset, where one crystal sets both.

    It is compared with that taken out, so the crystal counts once and the receiver's not at all.
    """


@dataclass(frozen=True, slots=True)
class Analysis:
    """A batch of bursts, measured and conditioned. NaN marks what a burst could not give."""

    values: Floats
    sigmas: Floats
    modulations: NDArray[np.int64]
    snr_db: Floats
    cfo_hz: Floats
    band_hz: Floats
    """The lower and upper edge of each burst, from the carrier."""
    slices: Samples
    """The encoder's window, before the z-score."""
    slice_noise: Floats
    """The noise in each slice, relative to the signal. NaN keeps a slice out of the score."""
    defects: list[str | None]

    @classmethod
    def blank(cls, count: int, flaws: int, window: int) -> "Analysis":
        """To be filled in a row at a time."""
        return cls(
            values=np.full((count, flaws), np.nan),
            sigmas=np.full((count, flaws), np.nan),
            modulations=np.zeros(count, np.int64),
            snr_db=np.full(count, np.nan),
            cfo_hz=np.full(count, np.nan),
            band_hz=np.full((count, 2), np.nan),
            slices=np.zeros((count, window), np.complex64),
            slice_noise=np.full(count, np.nan),
            defects=[None] * count,
        )


@dataclass(frozen=True, slots=True)
class Family:
    profile_type: type[Profile]
    flaws: tuple[Flaw, ...]
    """The first is the carrier's offset in ppm."""
    modulations: tuple[str, ...]
    window: int
    conditioning: int
    """Goes up with any change in what `analyse` returns for the same burst."""
    bursts_per_device: int
    """How many a gallery keeps."""
    detector: Callable[[Any, float, bool], Detector]
    """Takes the profile, the working rate, and whether the segment is ready cut."""
    analyse: Callable[[Sequence[Burst]], Analysis]
    fleet: Fleet | None = None
    """Simulated radios, whose bursts warm up a detector that decodes."""
    min_sample_rate: float = 0
    address_digits: int = 0
    """In hex, of the address that its detector reads from a burst. 0 if it reads none."""
    payload: Callable[[Burst], NDArray[np.uint8]] | None = None
    """A burst's first 112 bits, for the control of an evaluation that sees nothing else."""
