"""The record of one burst. Its fields are the same in Python, JSON and PMT."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, TypedDict

Verdict = Literal["known", "unknown", "ambiguous", "spoofed", "unusable"]


class Candidate(TypedDict):
    device: str
    score: float


@dataclass(frozen=True, slots=True)
class Detection:
    """A burst as found, before any gallery is asked."""

    source: str
    burst_id: int
    start_offset: int
    end_offset: int
    rx_time: float | None
    sample_rate: float
    center_frequency: float | None
    snr_db: float | None
    cfo_hz: float | None
    claimed_id: str | None

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


@dataclass(frozen=True, slots=True)
class Identification(Detection):
    """A burst and the verdict on it."""

    verdict: Verdict
    device: str | None
    nearest: str | None
    score: float | None
    confidence: float | None
    emitter: str | None
    candidates: list[Candidate]
    measurements: dict[str, float]
    reason: str | None


@dataclass(frozen=True, slots=True)
class Alarm:
    """Other hardware has begun, or has ceased, to use a device's address."""

    event: Literal["start", "end"]
    claimed_id: str
    device: str
    """The address's owner."""
    bursts: int
    """How many were `spoofed` so far."""
    source: str
    burst_id: int
    start_offset: int
    rx_time: float | None
    """These four are of the burst that raised the alarm, or of the last that kept it up."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
