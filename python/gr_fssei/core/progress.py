"""How long jobs tell of their progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Told what is being done, how much of it is, and how much there is."""


def no_progress(stage: str, done: int, total: int) -> None: ...
