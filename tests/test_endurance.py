"""Short runs of the benchmarks of the live parts."""

import pytest

pytest.importorskip("gnuradio")

import enrolment_kills
import live_speed
import overload_soak


@pytest.mark.parametrize("path", overload_soak.PATHS)
def test_overload_leaves_memory_flat_and_every_burst_counted(path):
    figures = overload_soak.soak(path, seconds=6)
    assert figures["dropped"] > 0 and figures["unaccounted for"] == 0
    # Keeping the dropped bursts would take 11 kB each. The bounded queues fill up to 60 MB.
    assert figures["most MB, last tenth"] - figures["most MB, second tenth"] < 80


@pytest.mark.parametrize("way", [enrolment_kills.by_command_port, enrolment_kills.by_command_line])
def test_a_kill_loses_no_acknowledged_enrolment(way):
    tally = enrolment_kills.measure(way, kills=3)
    assert tally["acknowledged"] >= 3
    assert tally["lost"] == tally["damaged"] == tally["half enrolled"] == 0


def test_the_live_speed_benchmark_runs():
    assert all(figure > 0 for figure in live_speed.measure(seconds=0.05, repeats=1).values())
