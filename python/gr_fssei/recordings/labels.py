"""Which device each burst of a recording belongs to."""

import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

from gr_fssei.core.errors import RecordingError, UsageError
from gr_fssei.recordings.recording import Recording

BurstLabel = Callable[[int, int], str | None]
"""From a burst's start and end offsets to its label, if it has one."""

Labeller = Callable[[Recording], BurstLabel]


def fixed_label(label: str) -> Labeller:
    return lambda recording: lambda start, end: label


def labeller(how: str) -> Labeller:
    """The labeller for a value of `--labels`."""
    if how == "folder":
        return lambda recording: fixed_label(Path(recording.name).absolute().parent.name)(recording)
    if how == "annotations":
        return _by_annotation
    if how.startswith("filename:"):
        return _by_file_name(how.removeprefix("filename:"))
    raise UsageError(f"--labels {how} is not known. Use folder, annotations or filename:REGEX.")


def _by_file_name(expression: str) -> Labeller:
    try:
        pattern = re.compile(expression)
    except re.error as error:
        raise UsageError(
            f"--labels filename:{expression} is no regular expression: {error}."
        ) from error

    def label(recording: Recording) -> BurstLabel:
        match = pattern.search(Path(recording.name).name)
        name = match and match[1 if pattern.groups else 0]
        if not name:
            raise RecordingError(f"{recording.name} has no {expression} in its name to label it.")
        return fixed_label(name)(recording)

    return label


def _by_annotation(recording: Recording) -> BurstLabel:
    notes = [note for note in recording.annotations if note.label]
    if not notes:
        raise RecordingError(f"{recording.name} has no annotation with a core:label.")
    starts = [note.start_offset for note in notes]
    reach = list(accumulate((note.end_offset for note in notes), max))

    def label(start: int, end: int) -> str | None:
        middle = (start + end) // 2
        index = bisect_right(starts, middle) - 1
        covering = set()
        while index >= 0 and reach[index] > middle:
            if notes[index].end_offset > middle:
                covering.add(notes[index].label)
            index -= 1
        return covering.pop() if len(covering) == 1 else None

    return label
