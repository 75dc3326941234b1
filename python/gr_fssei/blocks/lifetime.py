"""Keeps blocks alive. The scheduler holds no Python reference, and crashes if one is collected."""

from collections import deque

_held: set[object] = set()
# `lock()` stops a block that `unlock()` will start again, so a stopped one is not let go at once.
_stopped: deque[object] = deque(maxlen=32)


def hold(block: object) -> None:
    _held.add(block)


def release(block: object, whole: object = None) -> None:
    """`whole` is the hierarchical block that `block` is part of. Each refers to the other."""
    whole = block if whole is None else whole
    if whole not in list(_stopped):
        _stopped.append(whole)
    _held.difference_update((block, whole))
