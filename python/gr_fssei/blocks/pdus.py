"""The PDUs between the stage blocks: a dictionary with the record's keys, and a vector."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, TypeVar, get_origin

import numpy as np
import pmt
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from gr_fssei.blocks import wire
from gr_fssei.blocks.messages import from_pmt, to_pmt
from gr_fssei.blocks.tags import seconds
from gr_fssei.core.burst import Burst, Samples, Segment, Sighting
from gr_fssei.core.errors import MessageError, first_problem
from gr_fssei.core.records import Identification
from gr_fssei.pipeline.galleries import Method
from gr_fssei.recordings.recording import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE
from gr_fssei.signals.family import Analysis

BURST = "burst"
CONDITIONED = "conditioned"
ZSCORED = "zscored"
EMBEDDED = "embedded"
IDENTIFIED = "identified"

_MAX_SYNC_LEAD = 256  # a burst that began before its stream has its sync before its samples
_MAX_MAGNITUDE = 1e16

_Rate = Annotated[float, Field(ge=MIN_SAMPLE_RATE, le=MAX_SAMPLE_RATE)]
_Count = Annotated[int, Field(ge=0, lt=1 << 62)]
_Model = TypeVar("_Model", bound=BaseModel)


class Place(BaseModel):
    """Where a PDU says that its burst was."""

    model_config = ConfigDict(allow_inf_nan=False, strict=True)

    sample_rate: _Rate
    center_frequency: Annotated[float, Field(ge=0)] | None = None
    source: str = "pdu"
    burst_id: _Count | None = None
    start_offset: _Count = 0
    end_offset: _Count = 0
    rx_time: Annotated[float | None, BeforeValidator(seconds)] = None
    reason: str | None = None
    receiver: str | None = None
    claimed_id: bytes | str | None = None

    @property
    def address(self) -> str | None:
        claimed = self.claimed_id
        return claimed.decode(errors="replace") if isinstance(claimed, bytes) else claimed

    def segment(self, ready_cut: bool = False) -> Segment:
        frequency = self.center_frequency or None
        return Segment(self.start_offset, self.sample_rate, frequency, self.rx_time, ready_cut)


class _BurstFacts(BaseModel):
    """Those that the compiled stages trust."""

    model_config = ConfigDict(
        allow_inf_nan=False, strict=True, arbitrary_types_allowed=True, extra="allow"
    )

    sample_rate: _Rate
    sync: float
    noise_power: Annotated[float, Field(ge=0)]
    receiver_dc: complex
    carrier: Annotated[float, Field(gt=0)] | None
    clipped_share: Annotated[float, Field(ge=0, le=1)]


class Pdu:
    def __init__(self, message: Any) -> None:
        if not pmt.is_pdu(message):
            raise MessageError("It is no PDU: a pair of a dictionary and a uniform vector.")
        self.vector = np.asarray(from_pmt(pmt.cdr(message)))
        self._metadata = pmt.car(message)

    @cached_property
    def fields(self) -> dict[str, Any]:
        return from_pmt(self._metadata) or {}

    def _field(self, key: str) -> Any:
        """Without reading the rest, which two of the stages only pass on."""
        return from_pmt(pmt.dict_ref(self._metadata, pmt.intern(key), pmt.PMT_NIL))

    def next_stage(self, stage: str, vector: np.ndarray, **changes: Any) -> Any:
        added = to_pmt({"stage": stage} | changes)
        return pmt.cons(pmt.dict_update(self._metadata, added), to_pmt(vector))

    def check(self, stage: str, method: Method | None = None) -> None:
        if (got := self._field("stage")) != stage:
            raise MessageError(
                f"It takes PDUs of the stage {stage}, and this one's is {got}. The order is "
                "burst_slicer, conditioner, zscore, encoder, identifier, burst_sink."
            )
        if method and self._field("model") != _mark(method):
            raise MessageError("The PDU comes from another model. Give every stage the same one.")

    def samples(self) -> Samples:
        return _samples(self.vector)

    def place(self) -> Place:
        return _parsed(Place, self.fields)

    def burst(self) -> Burst:
        """Its samples are the vector, or lie in `burst` once the vector is something else."""
        facts = dict(_parsed(_BurstFacts, self.fields.get("burst")))
        facts["samples"] = samples = _samples(facts.get("samples", self.vector))
        if facts.get("context") is not None:
            facts["context"] = _samples(facts["context"])
        peak = float(np.abs(samples.view(np.float32)).max(initial=0)) + abs(facts["receiver_dc"])
        if not (peak < _MAX_MAGNITUDE and -_MAX_SYNC_LEAD <= facts["sync"] <= samples.size):
            raise MessageError("The PDU's burst has invalid samples, or its sync lies outside it.")
        return Burst(**facts)

    def sighting(self, method: Method) -> Sighting:
        burst, place, profile = self.burst(), self.place(), method.profile
        if (
            profile.sample_rate not in (None, burst.sample_rate)
            or (0 if burst.context is None else burst.context.size) != (profile.raw_window or 0)
            or not (
                profile.carrier in (None, burst.carrier)
                or profile.changes_channel
                or self.fields.get("carrier_given")
            )
        ):
            raise MessageError(
                "The burst was cut for another rate or carrier. Give every stage the gallery as "
                "its model."
            )
        offsets = (place.start_offset, place.end_offset)
        return Sighting(
            burst,
            place.source,
            place.segment(),
            place.burst_id or 0,
            *offsets,
            place.reason,
            place.receiver,
            place.address,
        )


def sliced(sighting: Sighting, method: Method, carrier_given: bool) -> Any:
    fields = {"stage": BURST, "carrier_given": carrier_given} | sighting_fields(sighting, method)
    return _with_samples(fields)


def identified(sighting: Sighting, record: Identification) -> Any:
    more = {"receiver": sighting.receiver, "burst": _burst_fields(sighting.burst)}
    return _with_samples(wire.record_fields(record) | {"stage": IDENTIFIED} | more)


def _with_samples(fields: dict[str, Any]) -> Any:
    samples = fields["burst"].pop("samples")
    return pmt.cons(to_pmt(fields), to_pmt(samples))


def sighting_fields(sighting: Sighting, method: Method) -> dict[str, Any]:
    segment = sighting.segment
    return {
        "model": _mark(method),
        "source": sighting.source,
        "burst_id": sighting.burst_id,
        "start_offset": sighting.start_offset,
        "end_offset": sighting.end_offset,
        "rx_time": segment.time_at(sighting.start_offset),
        "sample_rate": segment.sample_rate,
        "center_frequency": segment.center_frequency,
        "claimed_id": sighting.claimed_id and sighting.claimed_id.encode(),
        "reason": sighting.defect,
        "receiver": sighting.receiver,
        "burst": _burst_fields(sighting.burst),
    }


def analysis_row(analysis: Analysis, row: int) -> dict[str, Any]:
    """All of one burst's analysis but its slice, which is the PDU's vector."""
    return {field.name: getattr(analysis, field.name)[row] for field in _ANALYSIS}


def joined_analysis(batch: Sequence[Pdu]) -> Analysis:
    columns: dict[str, Any] = {"slices": np.empty((len(batch), 0), np.complex64)}
    for field in _ANALYSIS:
        column = [pdu.fields["analysis"][field.name] for pdu in batch]
        columns[field.name] = column if get_origin(field.type) is list else np.array(column)
    return Analysis(**columns)


_ANALYSIS = [field for field in dataclasses.fields(Analysis) if field.name != "slices"]
_BURST = [field.name for field in dataclasses.fields(Burst) if field.name != "front_end"]


def _burst_fields(burst: Burst) -> dict[str, Any]:
    return {name: getattr(burst, name) for name in _BURST}


def _mark(method: Method) -> str:
    return method.model.digest[:16]


def _samples(vector: Any) -> Samples:
    if not isinstance(vector, np.ndarray) or vector.dtype.kind != "c":
        raise MessageError("The PDU's vector must hold complex samples.")
    return vector.astype(np.complex64, copy=False)


def _parsed(model: type[_Model], fields: Any) -> _Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise MessageError(f"The PDU is malformed: {first_problem(error)}.") from error
