"""The base of what is read from profiles, recipes and model cards."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """A misspelt key or a NaN is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
