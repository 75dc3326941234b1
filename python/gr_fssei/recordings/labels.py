"""Which device, or which session, each burst of a recording belongs to."""

import logging
import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate
from pathlib import Path

from gr_fssei.core.errors import RecordingError, UsageError
from gr_fssei.recordings import rtl_433
from gr_fssei.recordings.label_table import LABEL_COLUMNS, Entry, LabelTable
from gr_fssei.recordings.recording import Recording

BurstLabel = Callable[[int, int], str | None]
"""From a burst's start and end offsets to its label, if it has one."""

Labeller = Callable[[Recording], BurstLabel]

_EARLY_SAMPLES = 64  # how far before a burst's start a decoder may place it

_log = logging.getLogger(__name__)


def fixed_label(label: str) -> Labeller:
    return lambda recording: lambda start, end: label


def labeller(
    how: str, columns: tuple[str, ...] = LABEL_COLUMNS, among: Iterable[Recording] = ()
) -> Labeller:
    """For a value of `--labels` or `--sessions`. `columns` are those of a CSV file."""
    if how == "folder":
        return _by_folder(among)
    if how == "annotations":
        return _by_annotation
    if how == "rtl_433":
        program = rtl_433.find_decoder()
        return lambda recording: _by_entries(recording, rtl_433.decode(program, recording))
    if how.startswith("filename:"):
        return _by_file_name(how.removeprefix("filename:"))
    if Path(how).is_file():
        return _by_table(Path(how), columns)
    raise UsageError(
        f"{how} is no way to label. Use folder, annotations, claimed, rtl_433, filename:REGEX, "
        "or the path of a CSV file."
    )


def _by_folder(among: Iterable[Recording]) -> Labeller:
    def folder_of(recording: Recording) -> Path:
        return Path(os.path.normpath(Path(recording.name).absolute())).parent

    above = {parent for folder in set(map(folder_of, among)) for parent in folder.parents}

    def label(recording: Recording) -> BurstLabel:
        if folder_of(recording) in above:
            raise RecordingError(
                f"{recording.name} has no label: it lies beside the folders, not in one."
            )
        return fixed_label(folder_of(recording).name)(recording)

    return label


def _by_file_name(expression: str) -> Labeller:
    try:
        pattern = re.compile(expression)
    except re.error as error:
        raise UsageError(f"filename:{expression} is no regular expression: {error}.") from error

    def label(recording: Recording) -> BurstLabel:
        match = pattern.search(Path(recording.name).name)
        name = match and match[1 if pattern.groups else 0]
        if not name:
            raise RecordingError(f"{recording.name} has no {expression} in its name to label it.")
        return fixed_label(name)(recording)

    return label


def _by_annotation(recording: Recording) -> BurstLabel:
    entries: list[Entry] = [
        (n.start_offset, n.end_offset, n.label) for n in recording.annotations if n.label
    ]
    if not entries:
        raise RecordingError(f"{recording.name} has no annotation with a core:label.")
    label = _by_entries(recording, entries)
    # A frame that was cut short may give a length that reaches far beyond its piece.
    ends = [segment.start_offset for segment in recording.segments[1:]] + [recording.length]
    return lambda start, end: label(
        start, min(end, ends[bisect_right(ends, start, hi=len(ends) - 1)])
    )


def _by_table(path: Path, columns: tuple[str, ...]) -> Labeller:
    table = LabelTable(path, columns)

    def label(recording: Recording) -> BurstLabel:
        entries = table.entries(recording.name)
        if not entries:
            raise RecordingError(f"{recording.name} has no label in {path}.")
        return _by_entries(recording, entries)

    return label


def _by_entries(recording: Recording, entries: list[Entry]) -> BurstLabel:
    """A stretch labels each burst whose middle it covers, and a point the burst that it lies in."""
    points = sorted(
        (start, name) for start, end, name in entries if start is not None and end is None
    )
    stretches = sorted(
        (start or 0, recording.length if end is None else end, name)
        for start, end, name in entries
        if start is None or end is not None
    )
    places, starts = [place for place, _ in points], [start for start, _, _ in stretches]
    reach = list(accumulate((end for _, end, _ in stretches), max))
    reported: set[frozenset[str]] = set()

    def label(start: int, end: int) -> str | None:
        early = min(_EARLY_SAMPLES, (end - start) // 8)
        names = {
            name
            for _, name in points[
                bisect_left(places, start - early) : bisect_left(places, end - early)
            ]
        }
        middle = (start + end) // 2
        index = bisect_right(starts, middle) - 1
        while index >= 0 and reach[index] > middle:
            if stretches[index][1] > middle:
                names.add(stretches[index][2])
            index -= 1
        if len(names) > 1 and frozenset(names) not in reported:
            reported.add(frozenset(names))
            both = " and ".join(sorted(names))
            _log.warning(
                "%s: the labels %s conflict at sample %d, so such bursts get none.",
                recording.name,
                both,
                start,
            )
        return names.pop() if len(names) == 1 else None

    return label
