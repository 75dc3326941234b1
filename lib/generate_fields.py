"""Writes the Python record's fields as a C++ header: `generate_fields.py FILE`."""

import sys
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from gr_fssei.core.records import Candidate, Identification, Verdict

_TYPES = {
    bool: "bool",
    int: "std::int64_t",
    float: "double",
    str: "std::string",
    Verdict: "verdict_t",
    Candidate: "candidate",
}
_CONTAINERS = {list: "std::vector", dict: "std::map", UnionType: "std::optional"}


def cpp_type(hint: Any) -> str:
    if hint in _TYPES:
        return _TYPES[hint]
    parts = [cpp_type(part) for part in get_args(hint) if part is not NoneType]
    return f"{_CONTAINERS[get_origin(hint)]}<{', '.join(parts)}>"


def fields_of(record: type) -> list[str]:
    return [f"{name}, {cpp_type(hint)}" for name, hint in get_type_hints(record).items()]


def header() -> str:
    lists = {
        "VERDICTS": list(get_args(Verdict)),
        "CANDIDATE_FIELDS": fields_of(Candidate),
        "IDENTIFICATION_FIELDS": fields_of(Identification),
    }
    macros = [
        " \\\n".join([f"#define FSSEI_{name}(X)", *(f"    X({entry})" for entry in entries)])
        for name, entries in lists.items()
    ]
    return (
        "\n\n".join(["// Generated from gr_fssei/core/records.py.\n#pragma once", *macros]) + "\n"
    )


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(header())
