import os
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("gnuradio")
pytest.importorskip("PyQt5.QtWidgets")

from gnuradio import gr
from PyQt5.QtCore import Qt
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication, QLabel

from flowgraphs import Valve, finish, running
from gr_fssei.blocks import fingerprinter, qt_panel
from gr_fssei.blocks.panel.roster import MAX_STRANGERS, Roster
from gr_fssei.learning.reception import receive
from support import until


@pytest.fixture(scope="session")
def application():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    return QApplication.instance() or QApplication([])


def column(table, index):
    return [table.item(row, index).text() for row in range(table.rowCount())]


def test_a_stranger_is_named_with_the_button(application, gallery, wifi, rng):
    flowgraph, valve, panel = gr.top_block(), Valve(), qt_panel("<h1>Lab")
    block, widget, name = fingerprinter(gallery, **wifi.tuning), panel.widget, "<b>delta</b>"
    flowgraph.connect(valve, block)
    for port in ("identity", "status"):
        flowgraph.msg_connect(block, port, panel, port)
    flowgraph.msg_connect(panel, "command", block, "command")
    widget.show()

    def shows(condition):
        until(lambda: application.processEvents() or condition())

    def play(radio):
        bursts = [*radio.transmit(8, rng), np.zeros(5000, np.complex64)]
        valve.play(receive(bursts, rng, gap=600).samples)

    with running(flowgraph):
        play(wifi.radios[3])
        shows(lambda: column(widget.strangers, 2) == ["8"])
        play(wifi.radios[0])
        shows(lambda: column(widget.devices, 0) == ["alpha"])
        assert column(widget.devices, 4)[0].endswith("%")
        QTest.keyClicks(widget.name, name)
        assert not widget.name_stranger.isEnabled()
        widget.strangers.selectRow(0)
        QTest.mouseClick(widget.name_stranger, Qt.LeftButton)
        shows(lambda: widget.message.text() == f"Enrolled {name}. Bursts taken: 8.")
        play(wifi.radios[3])
        shows(lambda: column(widget.devices, 0) == [name, "alpha"])
        assert {label.textFormat() for label in widget.findChildren(QLabel)} == {Qt.PlainText}
        valve.end()
        finish(flowgraph)  # though the commands go round in a circle
    QTest.keyClicks(widget.name, "late")
    QTest.mouseClick(widget.enrol_next, Qt.LeftButton)
    shows(lambda: "has ended" in widget.message.text())


def test_strangers_are_grouped_by_carrier_and_bounded(wifi):
    record, roster = replace(wifi.identify(wifi.air.samples)[0], verdict="unknown"), Roster()
    for burst_id, cfo_hz in enumerate([1000, 9000, 1100, 950]):
        roster.add(replace(record, burst_id=burst_id, cfo_hz=cfo_hz))
    assert [list(row.burst_ids) for row in roster.strangers()] == [[0, 2, 3], [1]]
    for step in range(500):
        roster.add(replace(record, cfo_hz=2000 * step))
    assert len(roster.strangers()) == MAX_STRANGERS
