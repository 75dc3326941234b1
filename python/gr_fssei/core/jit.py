"""How per-sample loops are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., object])


def kernel(function: _Function) -> _Function:
    """Compile in strict arithmetic, so that a result never depends on where a loop starts."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def vector_kernel(function: _Function) -> _Function:
    """Compile with sums free to be reordered into SIMD lanes. NaN keeps its meaning."""
    relaxed = {"reassoc", "contract", "nsz", "arcp"}
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=relaxed)
    return cast(_Function, compiler(function))
