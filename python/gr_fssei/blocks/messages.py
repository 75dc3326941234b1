"""Python's values and identification records as PMTs."""

from typing import Any

import pmt

from gr_fssei.blocks import wire
from gr_fssei.core.errors import MessageError
from gr_fssei.core.records import Identification


def to_pmt(value: Any) -> Any:
    return pmt.deserialize_str(wire.encode(value))


def from_pmt(message: Any) -> Any:
    try:
        serial = pmt.serialize_str(message)
    except (RuntimeError, TypeError, ValueError) as error:
        raise MessageError("It holds a value that has no serial form.") from error
    return wire.decode(serial)[0]


def to_message(record: Identification) -> Any:
    return to_pmt(wire.record_fields(record))


def from_message(message: Any) -> Identification:
    return wire.record_from(from_pmt(message))
