"""Keeps blocks alive. The scheduler holds no Python reference, and crashes if one is collected."""

from collections import deque

_running: set[object] = set()
# `lock()` stops a block that `unlock()` will start again, so a stopped one is not let go at once.
_stopped: deque[object] = deque(maxlen=32)


def hold(block: object) -> None:
    _running.add(block)


def release(block: object) -> None:
    _stopped.append(block)
    _running.discard(block)
