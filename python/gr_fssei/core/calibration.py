"""What a model knows of how fingerprints vary. Training makes it and scoring reads it."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from gr_fssei.core.strict import Strict

PAIR_RATES = [10 ** (-step / 2) for step in range(1, 11)]
VARIANCES = ("noise_scale", "burst", "session", "rough_burst", "rough_session", "device")


class Spread(Strict):
    """For one modulation, the variances of each dimension of the fingerprint.

    On a steady day a radio's flaws scatter normally. On a rough one (another receiver, another
    temperature, a poor room) they scatter more widely, with heavy tails.
    """

    noise_scale: list[NonNegativeFloat]
    """Turns a burst's own uncertainty into a variance."""
    burst: list[PositiveFloat]
    """From burst to burst in one capture, beyond the noise."""
    session: list[PositiveFloat]
    """From one day or place to another."""
    rough_burst: list[PositiveFloat]
    rough_session: list[PositiveFloat]
    rough_share: Annotated[float, Field(gt=0, lt=1)]
    """How many days are rough."""
    device: list[NonNegativeFloat]
    """From one unit of a make to another. At zero a match proves nothing, and a mismatch counts."""
    thresholds: Annotated[
        list[float], Field(min_length=len(PAIR_RATES), max_length=len(PAIR_RATES))
    ]
    """The rarity that a stranger's match with one device reaches, at each of `PAIR_RATES`."""
    temperature: PositiveFloat
    """Turns the differences between scores into log odds among the enrolled devices."""
    enrolled_slope: PositiveFloat
    enrolled_midpoint: float
    """Of the logistic curve from the gallery's mean odds to the chance that it holds the sender."""


class Calibration(Strict):
    measured: PositiveInt
    """How many of the dimensions are measurements. The rest are the encoder's."""
    spreads: list[Spread]
    """One for each of the family's modulations, in its order."""

    @property
    def dimensions(self) -> int:
        return len(self.spreads[0].burst)

    @model_validator(mode="after")
    def _same_lengths(self) -> Self:
        if len({len(getattr(spread, name)) for spread in self.spreads for name in VARIANCES}) != 1:
            raise ValueError("every spread needs one value for each dimension")
        return self
