"""PMT's serial form, to and from Python's values.

One `deserialize_str` or `serialize_str` is several times as fast as a call for each value, and
ZeroMQ carries this form.
"""

import struct
from functools import lru_cache
from typing import Any

import numpy as np

from gr_fssei.core.errors import MessageError
from gr_fssei.core.records import Identification

(_TRUE, _FALSE, _SYMBOL, _INT32, _DOUBLE, _COMPLEX, _NIL) = range(7)
(_PAIR, _VECTOR, _DICTIONARY, _UNIFORM_VECTOR, _UINT64, _TUPLE, _INT64) = range(7, 14)
_ENTRY, _END = bytes([_DICTIONARY, _PAIR]), bytes([_NIL])
_CONSTANTS = {_TRUE: True, _FALSE: False, _NIL: None}
_NUMBERS = {
    tag: struct.Struct(f">B{code}")
    for tag, code in {_INT32: "i", _DOUBLE: "d", _UINT64: "Q", _INT64: "q"}.items()
}
_ELEMENTS = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8", "c8", "c16")
_MAX_SYMBOL_BYTES = 0xFFFF
_pack_double = _NUMBERS[_DOUBLE].pack

# Symbols are never freed, so text that comes off the air must not become one.
_OFF_THE_AIR = ("claimed_id", "emitter")


def record_fields(record: Identification) -> dict[str, Any]:
    """A record as PMT holds it."""
    fields = record.to_dict()
    for key in _OFF_THE_AIR:
        fields[key] = fields[key] and fields[key].encode()
    return fields


def record_from(fields: Any) -> Identification:
    """Keys beyond the record's are left out."""
    try:
        own = {name: fields[name] for name in Identification.__dataclass_fields__}
        for key in _OFF_THE_AIR:
            own[key] = own[key] and own[key].decode()
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise MessageError("It is not an identification record.") from error
    own["measurements"] = own["measurements"] or {}  # PMT's empty dictionary is its nil
    return Identification(**own)


@lru_cache(maxsize=4096)
def _symbol(text: str) -> bytes:
    encoded = text.encode(errors="backslashreplace")[:_MAX_SYMBOL_BYTES]
    return struct.pack(">BH", _SYMBOL, len(encoded)) + encoded


def encode(value: Any) -> bytes:
    if isinstance(value, float):
        return _pack_double(_DOUBLE, value)
    if value is None:
        return _END
    if isinstance(value, str):
        return _symbol(value)
    if isinstance(value, bool):
        return bytes([_TRUE if value else _FALSE])
    if isinstance(value, int | np.uint64):
        tag = _INT64 if isinstance(value, int) else _UINT64
        return _NUMBERS[tag].pack(tag, value)
    if isinstance(value, dict):
        return b"".join([_ENTRY + _symbol(k) + encode(v) for k, v in value.items()]) + _END
    if isinstance(value, complex):
        return struct.pack(">Bdd", _COMPLEX, value.real, value.imag)
    if isinstance(value, np.generic):
        return encode(value.item())
    if isinstance(value, bytes):
        value = np.frombuffer(value, np.uint8)
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.str[1:] in _ELEMENTS:
        element = value.dtype.str[1:]
        header = struct.pack(">BBIBB", _UNIFORM_VECTOR, _ELEMENTS.index(element), value.size, 1, 0)
        return header + value.astype(f">{element}").tobytes()
    tag = _TUPLE if isinstance(value, tuple) else _VECTOR
    return struct.pack(">BI", tag, len(value)) + b"".join(map(encode, value))


def decode(data: bytes, position: int = 0) -> tuple[Any, int]:
    """The value at a position, and where it ends. A pair gives a tuple, and a u8vector bytes."""
    try:
        return _decode(data, position)
    except (LookupError, RecursionError, TypeError, ValueError, struct.error) as error:
        raise MessageError("It is not a well-formed PMT.") from error


def _decode(data: bytes, at: int) -> tuple[Any, int]:
    tag = data[at]
    if tag == _SYMBOL:
        (size,) = struct.unpack_from(">H", data, at + 1)
        (text,) = struct.unpack_from(f"{size}s", data, at + 3)
        return text.decode(errors="surrogateescape"), at + 3 + size
    if number := _NUMBERS.get(tag):
        return number.unpack_from(data, at)[1], at + number.size
    if tag == _PAIR:
        first, at = _decode(data, at + 1)
        second, at = _decode(data, at)
        return (first, second), at
    if tag == _DICTIONARY:
        entries: dict[Any, Any] = {}
        while data[at] == _DICTIONARY:
            (key, value), at = _decode(data, at + 1)
            entries.setdefault(key, value)  # as in PMT, the first of a repeated key counts
        return entries, _decode(data, at)[1]
    if tag == _COMPLEX:
        return complex(*struct.unpack_from(">dd", data, at + 1)), at + 17
    if tag == _UNIFORM_VECTOR:
        code, size, padding = struct.unpack_from(">BIB", data, at + 1)
        at += 7 + padding
        array = np.frombuffer(data, f">{_ELEMENTS[code]}", size, at)
        return array.astype(_ELEMENTS[code]) if code else array.tobytes(), at + array.nbytes
    if tag in (_VECTOR, _TUPLE):
        (size,) = struct.unpack_from(">I", data, at + 1)
        items, at = [], at + 5
        for _ in range(size):
            item, at = _decode(data, at)
            items.append(item)
        return items if tag == _VECTOR else tuple(items), at
    return _CONSTANTS[tag], at + 1
