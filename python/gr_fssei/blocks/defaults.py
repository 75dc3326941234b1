"""Defaults that the blocks and the live commands share."""

from typing import Any, Final, Literal, get_args

from gr_fssei.core.errors import UsageError

Overload = Literal["wait", "drop"]
Encoding = Literal["json", "pmt"]
WhenFull = Literal["stop", "rotate"]

ON_OVERLOAD: Final = "wait"
SOURCE: Final = "stream"
ENROLL_COUNT: Final = 10
ENCODING: Final = "json"
VERDICTS: Final = "unknown"
MAX_MEGABYTES: Final = 1000.0
WHEN_FULL: Final = "stop"
REOPEN_FOR_S: Final = 60.0


def check_choice(parameter: str, value: object, choices: Any) -> None:
    """`choices` is a `Literal` type."""
    if value not in get_args(choices):
        raise UsageError(f"{parameter} must be {' or '.join(get_args(choices))}, not {value}.")
