"""Identification records as PMT dictionaries."""

import struct
from functools import lru_cache
from typing import Any

import pmt

from gr_fssei.core.records import Identification

# Symbols are never freed, so text that comes off the air must not become one.
_OFF_THE_AIR = ("claimed_id", "emitter")

# The tags of PMT's serial form. One `deserialize_str` is several times as fast as building a
# dictionary call by call.
_SYMBOL, _DOUBLE, _NIL, _VECTOR, _UNIFORM_VECTOR, _INT64 = 0x02, 0x04, b"\x06", 0x08, 0x0A, 0x0D
_DICTIONARY_ENTRY = b"\x09\x07"
_pack_double, _pack_integer = struct.Struct(">Bd").pack, struct.Struct(">Bq").pack


def to_message(record: Identification) -> Any:
    fields = record.to_dict()
    for key in _OFF_THE_AIR:
        fields[key] = fields[key] and fields[key].encode()
    return pmt.deserialize_str(_serialise(fields))


def from_message(message: Any) -> Identification:
    fields = pmt.to_python(message)
    for key in _OFF_THE_AIR:
        fields[key] = None if fields[key] is None else bytes(fields[key]).decode()
    fields["measurements"] = fields["measurements"] or {}  # PMT's empty dictionary is its nil
    return Identification(**fields)


@lru_cache(maxsize=4096)
def _symbol(text: str) -> bytes:
    encoded = text.encode(errors="backslashreplace")
    return struct.pack(">BH", _SYMBOL, len(encoded)) + encoded


def _serialise(value: Any) -> bytes:
    if isinstance(value, float):
        return _pack_double(_DOUBLE, value)
    if value is None:
        return _NIL
    if isinstance(value, str):
        return _symbol(value)
    if isinstance(value, int):
        return _pack_integer(_INT64, value)
    if isinstance(value, dict):
        return (
            b"".join([_DICTIONARY_ENTRY + _symbol(k) + _serialise(v) for k, v in value.items()])
            + _NIL
        )
    if isinstance(value, bytes):
        return struct.pack(">BBIBB", _UNIFORM_VECTOR, 0, len(value), 1, 0) + value
    return struct.pack(">BI", _VECTOR, len(value)) + b"".join(map(_serialise, value))
