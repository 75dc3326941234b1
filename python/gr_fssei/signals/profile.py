"""What every profile says. Each family adds its own detection settings."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from gr_fssei.core.strict import Strict
from gr_fssei.core.units import parse_hertz

Hertz = Annotated[float, BeforeValidator(parse_hertz)]


class Profile(Strict):
    """How one kind of signal is found, aligned and sliced, and at what working rate."""

    name: str
    family: str
    sample_rate: Annotated[Hertz, Field(ge=1e3, le=2e9)] | None = None
    """The working rate. Left out, it is that of the first enrolment."""
    carrier: Annotated[Hertz, Field(gt=0)] | None = None
    """The nominal carrier. Left out, it is the tuning of the first enrolment."""
    band: tuple[Hertz, Hertz] | None = None
    """What a source must hold, in Hz from the carrier. Left out, the first enrolment sets it."""
    changes_channel: bool = False
    """A source that does not hold the carrier is taken to be on a channel of its own."""
    min_snr_db: float
    """Weaker bursts are unusable."""
    raw_window: Annotated[int, Field(ge=96, le=1 << 16)] | None = None
    """The encoder is fed this many samples as received, and its output alone is scored."""

    @property
    def context(self) -> tuple[int, int]:
        """How many samples of the raw window lie before a burst's start, and how many after."""
        window = self.raw_window or 0
        return window // 8, window - window // 8

    @model_validator(mode="after")
    def _band_in_order(self) -> Self:
        if self.band is not None and self.band[0] >= self.band[1]:
            raise ValueError("band must go from its lower edge to its upper one")
        return self
