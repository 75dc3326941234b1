"""Who is on the air, as the panel shows it."""

import itertools
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from gr_fssei.core.records import Identification

MAX_DEVICES = 500
MAX_STRANGERS = 50
_BURSTS_TO_ENROL = 20
# Unknown bursts whose carriers lie this close are shown as one stranger.
_SAME_CARRIER_SHARE = 0.2e-6
_SAME_CARRIER_HZ = 300


@dataclass(slots=True)
class Row:
    name: str
    latest: Identification
    seen_at: float = 0
    bursts: int = 0
    burst_ids: deque[int] = field(default_factory=lambda: deque(maxlen=_BURSTS_TO_ENROL))


class Roster:
    """The scheduler's thread writes it, and Qt's reads it. The longest unseen give way.

    It has no lock: Companion's signal handler waits for the flowgraph on Qt's thread, wherever that
    was. Each side works on a copy of the rows instead.
    """

    def __init__(self) -> None:
        self.unclear = 0
        """Bursts that were ambiguous or unusable."""
        self.spoofed = 0
        self._devices: dict[str, Row] = {}
        self._strangers: dict[str, Row] = {}
        self._numbers = itertools.count(1)

    def add(self, record: Identification) -> None:
        if record.verdict == "known":
            _note(self._devices, str(record.device), record, MAX_DEVICES)
        elif record.verdict == "unknown":
            _note(self._strangers, self._stranger_of(record), record, MAX_STRANGERS)
        elif record.verdict == "spoofed":
            self.spoofed += 1
        else:
            self.unclear += 1

    def devices(self) -> list[Row]:
        return sorted(_copies(self._devices.values()), key=lambda row: row.name)

    def strangers(self) -> list[Row]:
        """In the order of their coming, so that a row stays where it is."""
        return sorted(_copies(self._strangers.values()), key=lambda r: (len(r.name), r.name))

    def forget(self, strangers: Iterable[str]) -> None:
        for name in strangers:
            self._strangers.pop(name, None)

    def _stranger_of(self, record: Identification) -> str:
        reach = max(_SAME_CARRIER_SHARE * (record.center_frequency or 0), _SAME_CARRIER_HZ)
        near = [
            (distance, row.name)
            for row in list(self._strangers.values())
            if row.latest.source == record.source
            and (distance := abs((row.latest.cfo_hz or 0) - (record.cfo_hz or 0))) < reach
        ]
        return min(near)[1] if near else f"stranger {next(self._numbers)}"


def _note(rows: dict[str, Row], name: str, record: Identification, most: int) -> None:
    row = rows.get(name) or Row(name, record)
    row.latest, row.seen_at, row.bursts = record, time.monotonic(), row.bursts + 1
    row.burst_ids.append(record.burst_id)
    rows[name] = row
    if len(rows) > most:
        rows.pop(min(list(rows.values()), key=lambda row: row.seen_at).name, None)


def _copies(rows: Iterable[Row]) -> list[Row]:
    return [replace(row, burst_ids=row.burst_ids.copy()) for row in list(rows)]
