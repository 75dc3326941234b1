"""The settings of the generic family."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from gr_fssei.core.strict import Strict
from gr_fssei.signals.profile import Hertz, Profile

MAX_SECONDS = 60
Seconds = Annotated[float, Field(gt=0, le=MAX_SECONDS)]
_MAX_SYNC_RUNS = 1024


class Sync(Strict):
    """What each burst of a signal has near its start, as `bits` at a `baud` or as `runs_us`."""

    modulation: Literal["ook", "fsk", "psk"]
    bits: Annotated[str, Field(pattern=r"^[01 ]+$", max_length=_MAX_SYNC_RUNS)] | None = None
    baud: Annotated[Hertz, Field(ge=1, le=2e9)] | None = None
    runs_us: Annotated[tuple[float, ...], Field(max_length=_MAX_SYNC_RUNS)] | None = None
    """How long each level lasts: positive for a 1, and negative for a 0."""
    within_s: Seconds = 0.02
    """How far into a burst it may start."""
    min_match: Annotated[float, Field(gt=0, lt=1)] = 0.75

    @property
    def runs_s(self) -> list[float]:
        if self.bits and self.baud:
            return [(2 * int(bit) - 1) / self.baud for bit in self.bits.replace(" ", "")]
        return [run / 1e6 for run in self.runs_us or ()]

    @model_validator(mode="before")
    @classmethod
    def _bits_are_text(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and isinstance(fields.get("bits"), int):
            raise ValueError("put the bits in quotes, or YAML reads them as a number")
        return fields

    @model_validator(mode="after")
    def _one_template(self) -> Self:
        if not (self.bits is None) == (self.baud is None) == (self.runs_us is not None):
            raise ValueError("give either bits with baud, or runs_us")
        if not min(self.runs_s, default=0) < 0 < max(self.runs_s):
            raise ValueError("the template must have both levels")
        if sum(map(abs, self.runs_s)) > MAX_SECONDS:
            raise ValueError(f"the template must last under {MAX_SECONDS} s")
        return self


class GenericProfile(Profile):
    average_s: Seconds
    floor_s: Seconds
    on_db: Annotated[float, Field(gt=0, le=100)]
    off_db: Annotated[float, Field(gt=0, le=100)]
    gap_s: Seconds
    max_burst_s: Seconds
    sync: Sync | None = None

    @model_validator(mode="after")
    def _off_below_on(self) -> Self:
        if self.off_db > self.on_db:
            raise ValueError("off_db must not be above on_db")
        return self

    @model_serializer(mode="wrap")
    def _without_absent_sync(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A gallery's stamp hashes this, and must stay valid where there is no template."""
        return {key: value for key, value in serialise(self).items() if key != "sync" or value}
