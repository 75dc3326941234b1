"""Pickles of lists, dictionaries and NumPy arrays, read without running their code.

NumPy's own constructors can be made to take bytes for pointers, so stand-ins take their place.
"""

import pickle
import pickletools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np


class _Dtype:
    def __init__(self, code: str, *_: object) -> None:
        self._code, self._order = code, "="

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._order = state[1]

    def values(self, data: bytes, shape: tuple[int, ...], order: Any = "C") -> np.ndarray:
        if not re.fullmatch(r"[<>=|][bfiuSU]\d{1,4}", code := self._order + self._code):
            raise pickle.UnpicklingError("it has an array of neither numbers nor text")
        return np.frombuffer(data, code).reshape(shape, order=order)


class PickledArray:
    values: np.ndarray

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, fortran, data = state
        self.values = _Dtype.values(dtype, data, shape, "F" if fortran else "C")

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)


def _from_buffer(data: bytes, dtype: _Dtype, shape: tuple[int, ...], order: str) -> PickledArray:
    array = PickledArray()
    array.values = _Dtype.values(dtype, data, shape, order)
    return array


_STAND_INS = {
    ("numpy", "ndarray"): PickledArray,
    ("numpy", "dtype"): _Dtype,
    ("numpy.core.multiarray", "_reconstruct"): PickledArray,
    ("numpy.core.multiarray", "scalar"): lambda dtype, data: _Dtype.values(dtype, data, ()).item(),
    ("numpy.core.numeric", "_frombuffer"): _from_buffer,
    ("_codecs", "encode"): lambda text, encoding: str.encode(text, "latin1"),
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_in: Any = _STAND_INS.get((module.replace("numpy._core", "numpy.core"), name))
        if stand_in is None:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is no NumPy array")
        # A wrapper of its own, since a pickle may set attributes on what it is given.
        return lambda *arguments: stand_in(*arguments)


def load_arrays(path: Path) -> Any:
    with path.open("rb") as file:
        # The unpickler allocates whatever a length or a memo index asks for, so check them first.
        for count, (opcode, argument, _) in enumerate(pickletools.genops(file)):
            if opcode.name.endswith("PUT") and int(argument or 0) > count:
                raise pickle.UnpicklingError("it is damaged")
        file.seek(0)
        return _ArraysOnly(file).load()
