"""What the `command` port takes, and what the `status` port answers."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, StrictInt, ValidationError, model_validator

from gr_fssei.core.errors import MessageError, first_problem
from gr_fssei.core.strict import Strict
from gr_fssei.pipeline.harvest import Enrolled


def _listed(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, bytes):
        return list(value)
    return [value] if isinstance(value, int) else value


class Command(Strict):
    command: Literal["enroll", "remove", "reload"]
    device: str | None = None
    count: Annotated[int, Field(gt=0)] | None = None
    burst_ids: Annotated[list[StrictInt], BeforeValidator(_listed), Field(min_length=1)] | None = (
        None
    )
    source: str | None = None
    """Whose bursts are meant, where a block hears several sources."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.command != "reload" and self.device is None:
            raise ValueError(f"{self.command} needs a device")
        if self.count and self.burst_ids:
            raise ValueError("give either count or burst_ids")
        return self


def parse_command(fields: Any) -> Command:
    """From a dictionary, or a PDU's."""
    if isinstance(fields, tuple) and fields:
        fields = fields[0]
    if not isinstance(fields, dict):
        raise MessageError("A command is a dictionary with the key `command`.")
    try:
        return Command.model_validate(fields)
    except ValidationError as error:
        raise MessageError(f"The command is malformed: {first_problem(error)}.") from error


def answer(
    command: Command | None, error: object = None, report: Enrolled | None = None
) -> dict[str, Any]:
    return {
        "command": command and command.command,
        "device": command and command.device,
        "ok": error is None,
        "error": None if error is None else str(error),
        "taken": report and report.taken,
        "left_out": report and dict(report.left_out),
        "bursts": report and report.bursts,
        "looks_like": report and report.looks_like,
    }
