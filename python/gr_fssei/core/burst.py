"""Samples as they were received."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.complex64]
Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Segment:
    """An unbroken stretch of a source. No burst spans two segments."""

    start_offset: int
    sample_rate: float
    center_frequency: float | None = None
    start_time_s: float | None = None
    ready_cut: bool = False
    """The stretch was cut to fit a burst, so there may be no quiet around it."""

    def time_at(self, offset: int) -> float | None:
        if self.start_time_s is None:
            return None
        return self.start_time_s + (offset - self.start_offset) / self.sample_rate


@dataclass(slots=True, eq=False)
class FrontEnd:
    """What a source's bursts have shown of its receiver so far. Measuring one adds to it."""

    image: complex = 0j
    """The receiver's IQ imbalance: it turns y into y + image * conj(y)."""
    image_variance: float = 0.01**2


@dataclass(frozen=True, slots=True)
class Burst:
    """One transmission with a margin: at the working rate, on its carrier, unconditioned."""

    samples: Samples
    sample_rate: float
    sync: float
    """Where in `samples` the preamble or the first pulse starts, to a fraction of a sample."""
    noise_power: float
    receiver_dc: complex
    carrier: float | None
    """The nominal carrier in Hz, which offsets are measured from."""
    clipped_share: float
    context: Samples | None = None
    """The air around the burst, where the profile has a raw window."""
    front_end: FrontEnd = field(default_factory=FrontEnd)
    """Shared by the bursts of one source at one tuning."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """A burst and its place in a source."""

    burst: Burst
    source: str
    segment: Segment
    burst_id: int
    start_offset: int
    end_offset: int
    defect: str | None
    """Why the burst cannot be trusted, where finding it already showed that."""
    receiver: str | None = None
    """The name that the source gives its receiver."""
    claimed_id: str | None = None
