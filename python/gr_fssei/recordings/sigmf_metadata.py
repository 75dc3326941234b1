"""SigMF metadata for recordings that grow while they are written."""

import json
import math
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gr_fssei.core.burst import Segment
from gr_fssei.core.records import Identification

_VERSION = "1.2.0"
_EXTENSION = {"name": "fssei", "version": "1.0.0", "optional": True}
# A radio whose clock was never set counts from 0, and that is no date.
_DATES_S = (datetime(1990, 1, 1, tzinfo=UTC).timestamp(), datetime(9000, 1, 1).timestamp())

Fields = dict[str, Any]


def capture_of(segment: Segment) -> Fields:
    capture: Fields = {"core:sample_start": segment.start_offset}
    if segment.center_frequency is not None:
        capture["core:frequency"] = segment.center_frequency
    if segment.start_time_s is not None and _DATES_S[0] < segment.start_time_s < _DATES_S[1]:
        date = datetime.fromtimestamp(segment.start_time_s, UTC)
        capture["core:datetime"] = date.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return capture


def annotation_of(
    record: Identification, start: int, count: int, label: str | None, band: tuple[float, float]
) -> Fields:
    """A viewer draws a box only where the band is given."""
    comment = record.verdict + (f": {record.reason}" if record.reason else "")
    if record.confidence is not None and math.isfinite(record.confidence):
        comment += f", confidence {record.confidence:.2f}"
    return {
        "core:sample_start": start,
        "core:sample_count": count,
        "core:freq_lower_edge": band[0],
        "core:freq_upper_edge": band[1],
        "core:comment": comment,
        "fssei:record": record.to_dict(),
    } | ({} if label is None else {"core:label": label})


def write_metadata(
    path: Path,
    datatype: str,
    sample_rate: float,
    recorder: str,
    captures: Iterable[Fields],
    annotations: Iterable[Fields] = (),
    receiver: str | None = None,
) -> None:
    """The file is replaced whole, so a reader or a kill never finds half of it."""
    notes = list(annotations)
    facts: Fields = {
        "core:datatype": datatype,
        "core:sample_rate": sample_rate,
        "core:version": _VERSION,
        "core:recorder": recorder,
    }
    if notes:
        facts["core:extensions"] = [_EXTENSION]
    if receiver:
        facts["core:hw"] = receiver
    draft = path.with_name(f".{path.stem}.draft")
    try:
        draft.write_text(
            json.dumps({"global": facts, "captures": list(captures), "annotations": notes}) + "\n"
        )
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
