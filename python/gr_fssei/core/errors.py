"""Errors that a user can fix. Each message is one line that names the cause and the fix."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class FsseiError(Exception):
    """The base of every error that input or usage causes."""


class UsageError(FsseiError):
    """An argument is missing, out of range or at odds with another."""


class RecordingError(FsseiError):
    """A source cannot be read, or cannot hold the signal."""


class SourceLostError(RecordingError):
    """A live source stopped giving samples, and did not come back."""


class MessageError(FsseiError):
    """A PDU, a command or a frame is malformed, or not meant for the block that got it."""


class ProfileError(FsseiError):
    """A profile is unknown or invalid."""


class ModelError(FsseiError):
    """A model is missing, damaged or made for other input."""


class GalleryError(FsseiError):
    """A gallery cannot be opened, or cannot take the change."""


ErrorHandler = Callable[[RecordingError], None]
"""Told of a source that cannot be used. If it returns, the other sources go on."""


def raise_error(error: RecordingError) -> None:
    raise error


def first_problem(error: "ValidationError") -> str:
    """The first complaint of a failed validation, as `key: what is wrong`."""
    problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{key}: {message}" if key else message
