"""What the blocks that give verdicts have in common."""

from collections.abc import Sequence
from typing import Any

from gr_fssei.blocks import pdus
from gr_fssei.blocks.base import Block
from gr_fssei.blocks.commands import answer, parse_command
from gr_fssei.blocks.console import Console
from gr_fssei.blocks.messages import from_pmt, to_message, to_pmt
from gr_fssei.core.burst import Sighting
from gr_fssei.core.records import Alarm, Identification
from gr_fssei.pipeline.alarms import AlarmHandler
from gr_fssei.pipeline.galleries import PathLike

OUTPUTS = ("identity", "bursts", "status", "alarms")


class VerdictBlock(Block):
    published = 0
    """Records so far."""

    def _open_console(
        self, gallery: PathLike, on_alarm: AlarmHandler | None = None, **options: Any
    ) -> None:
        def raise_alarm(alarm: Alarm) -> None:
            fields = alarm.to_dict() | {"claimed_id": alarm.claimed_id.encode()}
            self._outlet.publish("alarms", [to_pmt(fields)])
            if on_alarm:
                on_alarm(alarm)

        self._console = Console(gallery, self._reply, on_alarm=raise_alarm, **options)
        self._listen("command", self._obey)

    def _publish(self, sightings: Sequence[Sighting], records: list[Identification]) -> None:
        self._outlet.publish("identity", [to_message(record) for record in records])
        if self._outlet.is_heard("bursts"):
            self._outlet.publish("bursts", list(map(pdus.identified, sightings, records)))
        self.published += len(records)

    def _obey(self, messages: list[Any]) -> None:
        for message in messages:
            try:
                self._console.obey(parse_command(from_pmt(message)))
            except Exception as error:  # whatever went wrong, the sender gets its answer
                self._reply(answer(None, error))

    def _reply(self, fields: dict[str, Any]) -> None:
        if not fields["ok"]:
            self._faults.add(fields["error"])
        self._outlet.publish("status", [to_pmt(fields)])

    def _finish(self) -> None:
        try:
            self._console.finish()
        finally:
            super()._finish()
