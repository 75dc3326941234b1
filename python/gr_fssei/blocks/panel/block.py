"""The panel as a block."""

from typing import Any

from PyQt5.QtWidgets import QApplication

from gr_fssei.blocks.base import Block
from gr_fssei.blocks.messages import from_message, from_pmt, to_pmt
from gr_fssei.blocks.panel.roster import Roster
from gr_fssei.blocks.panel.widget import PanelWidget
from gr_fssei.core.errors import MessageError, UsageError


class qt_panel(Block):
    """Shows who is on the air, and lets you name a stranger. Add `widget` to a layout.

    Input:
        identity, status: From the same ports of `fingerprinter` or `identifier`.
    Output:
        command: To the same port of that block.
    Parameters:
        title: The panel's heading.
    """

    def __init__(self, title: str = "On the air") -> None:
        if QApplication.instance() is None:
            raise UsageError("The panel needs a QApplication. In Companion, generate a QT GUI.")
        super().__init__(["command"])
        self._roster = Roster()
        self.widget = PanelWidget(str(title), self._roster, self._command)
        self._listen("identity", self._hear, closed=self._finish)
        self._listen("status", lambda messages: self._each(messages, self._note_answer))

    def _hear(self, messages: list[Any]) -> None:
        self._each(messages, lambda message: self._roster.add(from_message(message)))

    def _note_answer(self, message: Any) -> None:
        if not isinstance(answer := from_pmt(message), dict) or "ok" not in answer:
            raise MessageError("It is no answer from the port status.")
        self.widget.answers.put(answer)

    def _command(self, fields: dict[str, Any]) -> None:
        if self._outlet.publishing and self._outlet.is_heard("command"):
            self._outlet.publish("command", [to_pmt(fields)])
        else:
            error = "Nothing was enrolled: the flowgraph has ended, or command is not connected."
            self.widget.answers.put(fields | {"ok": False, "error": error})
