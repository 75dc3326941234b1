"""Pools the evidence against each address into one start and one end of a spoofing.

It is a cumulative sum. A burst that only just fails adds little, so an honest radio's bad day
raises nothing, and honest bursts take little away, so they cannot drown a clone among them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from gr_fssei.core.records import Alarm, Identification

AlarmHandler = Callable[[Alarm], None]

QUIET_S = 30.0
"""An alarm ends after this long without evidence, or five of its usual intervals if longer."""
_INTERVALS = 5
_LEAST, _MOST = 2.0, 10.0  # a spoofed burst adds the least, and its shortfall
_LEAK = 0.3  # for each honest burst
_LEVEL = 20.0
_CHECK_S = 1.0
_MAX_SOURCES = 1024


@dataclass(slots=True)
class _Suspicion:
    device: str
    last: Identification
    first_s: float
    last_s: float
    level: float = 0.0
    bursts: int = 0
    raised: bool = False


class AlarmWatch:
    """Time is that of the samples, counted on from one source to the next."""

    def __init__(self, on_alarm: AlarmHandler) -> None:
        self._on_alarm = on_alarm
        self._suspicions: dict[str, _Suspicion] = {}
        self._now_s = self._next_check_s = 0.0
        self._clocks: dict[str, tuple[float, float]] = {}

    def hear(self, record: Identification, owner: str | None, shortfall: float) -> None:
        """`owner` is the device whose address the burst claims."""
        self._advance(record)
        address = record.claimed_id
        if address is None or owner is None or record.verdict == "unusable":
            return
        suspicion = self._suspicions.get(address)
        if record.verdict == "spoofed":
            if suspicion is None:
                suspicion = _Suspicion(owner, record, self._now_s, self._now_s)
                self._suspicions[address] = suspicion
            weight = min(_LEAST + max(shortfall, 0), _MOST)
            suspicion.level = min(suspicion.level + weight, 2 * _LEVEL)
            suspicion.bursts += 1
            if suspicion.level >= _LEVEL:
                suspicion.last, suspicion.last_s = record, self._now_s
                if not suspicion.raised:
                    suspicion.raised = True
                    self._tell("start", address, suspicion)
        elif suspicion:
            suspicion.level = max(suspicion.level - _LEAK, 0)
            if not (suspicion.level or suspicion.raised):
                del self._suspicions[address]

    def finish(self) -> None:
        for address in list(self._suspicions):
            self._end(address)

    def _advance(self, record: Identification) -> None:
        own_s = record.start_offset / record.sample_rate
        before_s, then_s = self._clocks.pop(record.source, (0.0, self._now_s))
        self._now_s = max(self._now_s, then_s + max(own_s - before_s, 0))
        self._clocks[record.source] = own_s, self._now_s
        if len(self._clocks) > _MAX_SOURCES:
            del self._clocks[next(iter(self._clocks))]
        if self._now_s >= self._next_check_s:
            self._next_check_s = self._now_s + _CHECK_S
            for address, one in list(self._suspicions.items()):
                interval = (one.last_s - one.first_s) / max(one.bursts - 1, 1)
                if one.raised and self._now_s - one.last_s > max(QUIET_S, _INTERVALS * interval):
                    self._end(address)

    def _end(self, address: str) -> None:
        if (suspicion := self._suspicions.pop(address)).raised:
            self._tell("end", address, suspicion)

    def _tell(self, event: Literal["start", "end"], address: str, suspicion: _Suspicion) -> None:
        last = suspicion.last
        place = (last.source, last.burst_id, last.start_offset, last.rx_time)
        self._on_alarm(Alarm(event, address, suspicion.device, suspicion.bursts, *place))
