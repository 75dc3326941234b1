"""The panel as Qt draws it. Names come from users, so nothing here is rich text."""

import queue
import time
from collections.abc import Callable, Sequence
from typing import Any

from PyQt5.QtCore import QSize, Qt, QTimer
from PyQt5.QtGui import QPalette
from PyQt5.QtWidgets import (
    QAbstractItemView,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLineEdit,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from gr_fssei.blocks.defaults import ENROLL_COUNT
from gr_fssei.blocks.panel.roster import Roster, Row
from gr_fssei.core.text import counted, printable
from gr_fssei.gallery.store import MAX_NAME_LENGTH

_REFRESH_MS = 250
_ON_THE_AIR_S = 10


def _label(text: str = "", bold: bool = False) -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.PlainText)
    label.setWordWrap(True)
    label.setText(text)
    font = label.font()
    font.setBold(bold)
    label.setFont(font)
    return label


def _ago(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit} ago"
    return "now"


def _number(value: object, form: str, scale: float = 1) -> str:
    return format(value * scale, form) if isinstance(value, int | float) else "-"


class _Table(QTableWidget):
    def __init__(self, first: str, *others: str) -> None:
        headings = (first, "Last seen", "Bursts", "SNR (dB)", *others)
        super().__init__(0, len(headings))
        self.rows: list[Row] = []
        self.setHorizontalHeaderLabels(headings)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.Stretch)
        self.horizontalHeader().setHighlightSections(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.setEditTriggers(QAbstractItemView.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectRows)
        self.setSelectionMode(QAbstractItemView.SingleSelection)

    def sizeHint(self) -> QSize:
        """Small enough for the window that Companion opens."""
        line = self.fontMetrics().height()
        return QSize(32 * line, 7 * line)

    def chosen(self) -> Row | None:
        lines = self.selectionModel().selectedRows()
        return self.rows[lines[0].row()] if lines else None

    def fill(self, rows: list[Row], more: Callable[[Row], Sequence[str]]) -> None:
        """The selection follows its name, since a row above it may go."""
        chosen, names = self.chosen(), [row.name for row in rows]
        moved = names != [row.name for row in self.rows]
        if moved:
            self.clearSelection()
        self.rows = rows
        self.setRowCount(len(rows))
        for line, row in enumerate(rows):
            age = time.monotonic() - row.seen_at
            group = QPalette.Active if age < _ON_THE_AIR_S else QPalette.Disabled
            cells = (row.name, _ago(age), f"{row.bursts:,}", _number(row.latest.snr_db, ".0f"))
            for column, text in enumerate((*cells, *more(row))):
                item = QTableWidgetItem(printable(text))
                item.setForeground(self.palette().brush(group, QPalette.Text))
                if column:
                    item.setTextAlignment(Qt.AlignCenter)
                self.setItem(line, column, item)
        if moved and chosen and chosen.name in names:
            self.selectRow(names.index(chosen.name))


class PanelWidget(QWidget):
    def __init__(self, title: str, roster: Roster, send: Callable[[dict[str, Any]], None]) -> None:
        super().__init__()
        self.answers: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._title, self._roster, self._send = title, roster, send
        self._being_named: dict[str, str] = {}
        self.heading, self.message = _label(bold=True), _label()
        self.devices = _Table("Device", "Confidence")
        self.devices.setSelectionMode(QAbstractItemView.NoSelection)
        self.strangers = _Table("Stranger", "CFO (kHz)", "Nearest")
        self.name = QLineEdit()
        self.name.setPlaceholderText("Name")
        self.name.setMaxLength(MAX_NAME_LENGTH)
        self.name_stranger = QPushButton("Name the selected stranger")
        self.enrol_next = QPushButton(f"Enrol the next {ENROLL_COUNT} bursts")
        self.name_stranger.clicked.connect(self._name_stranger)
        self.name.returnPressed.connect(self.name_stranger.click)
        self.enrol_next.clicked.connect(self._enrol_next)
        self.name.textChanged.connect(self._enable_buttons)
        self.strangers.itemSelectionChanged.connect(self._enable_buttons)

        layout, controls = QVBoxLayout(self), QHBoxLayout()
        for control in (self.name, self.name_stranger, self.enrol_next):
            controls.addWidget(control)
        layout.addWidget(self.heading)
        layout.addWidget(self.devices, 1)
        layout.addWidget(_label("Strangers, grouped by carrier offset", bold=True))
        layout.addWidget(self.strangers, 1)
        layout.addLayout(controls)
        layout.addWidget(self.message)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(_REFRESH_MS)
        self.refresh()

    def refresh(self) -> None:
        while not self.answers.empty():
            self._show_answer(self.answers.get())
        devices = self._roster.devices()
        self.devices.fill(devices, lambda row: [_number(row.latest.confidence, ".1%")])
        self.strangers.fill(
            self._roster.strangers(),
            lambda row: [_number(row.latest.cfo_hz, "+.1f", 1e-3), row.latest.nearest or "-"],
        )
        active = sum(time.monotonic() - row.seen_at < _ON_THE_AIR_S for row in devices)
        heading = f"{self._title}: {counted(active, 'device')}"
        if self._roster.unclear:
            heading += f", and {counted(self._roster.unclear, 'burst')} ambiguous or unusable"
        if self._roster.spoofed:
            heading += f"; {counted(self._roster.spoofed, 'burst')} SPOOFED"
        self.heading.setText(heading)
        self._enable_buttons()

    def _typed(self) -> str:
        return self.name.text().strip()

    def _enable_buttons(self) -> None:
        self.enrol_next.setEnabled(bool(self._typed()))
        self.name_stranger.setEnabled(bool(self._typed() and self.strangers.chosen()))

    def _name_stranger(self) -> None:
        if row := self.strangers.chosen():
            self._being_named[self._typed()] = row.name
            self._enrol("Enrolling", burst_ids=list(row.burst_ids), source=row.latest.source)

    def _enrol_next(self) -> None:
        self._enrol(f"Waiting for {ENROLL_COUNT} bursts of", count=ENROLL_COUNT)

    def _enrol(self, doing: str, **which: Any) -> None:
        self.message.setText(printable(f"{doing} {self._typed()}."))
        self._send({"command": "enroll", "device": self._typed()} | which)
        self.name.clear()

    def _show_answer(self, answer: dict[str, Any]) -> None:
        device = str(answer.get("device"))
        stranger = self._being_named.pop(device, None)
        if not answer.get("ok"):
            self.message.setText(printable(answer.get("error")))
        elif answer.get("command") == "enroll":
            self._roster.forget([stranger] if stranger else [])
            taken = _number(answer.get("taken"), ",")
            alike = f" It looks like {other}." if (other := answer.get("looks_like")) else ""
            self.message.setText(printable(f"Enrolled {device}. Bursts taken: {taken}.{alike}"))
