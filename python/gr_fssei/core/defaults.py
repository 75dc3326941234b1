"""Defaults that the command line, the Python interface and the blocks share."""

from typing import Final, Literal

Compute = Literal["auto", "cpu", "cuda"]

COMPUTE: Final = "auto"
FALSE_ACCEPT: Final = 0.01
