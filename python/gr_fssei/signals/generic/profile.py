"""The settings of the generic family."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from gr_fssei.signals.profile import Profile

Seconds = Annotated[float, Field(gt=0, le=60)]


class GenericProfile(Profile):
    average_s: Seconds
    floor_s: Seconds
    on_db: Annotated[float, Field(gt=0, le=100)]
    off_db: Annotated[float, Field(gt=0, le=100)]
    gap_s: Seconds
    max_burst_s: Seconds

    @model_validator(mode="after")
    def _off_below_on(self) -> Self:
        if self.off_db > self.on_db:
            raise ValueError("off_db must not be above on_db")
        return self
