"""Defaults that the command line, the Python interface and the blocks share."""

from typing import Final, Literal

Compute = Literal["auto", "cpu", "cuda"]

COMPUTE: Final = "auto"
FALSE_ACCEPT: Final = 0.01

# The paper's protocol. It does not state its number of ways.
WAYS: Final = 5
SHOTS: Final = (5, 10, 20, 30, 40)
EPISODES: Final = 1000
