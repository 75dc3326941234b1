"""The process that holds a radio: `python -m gr_fssei.blocks.live.driver SETTINGS ENDPOINT`.

It answers with one line of JSON, then streams until its standard input ends.
"""

import json
import os
import re
import signal
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from gr_fssei.blocks.live.radio import QUEUED_FRAMES, Readback, Settings
from gr_fssei.recordings.recording import CHUNK_SAMPLES

_FRAME_S = 0.002
_LOCKING_S = 10
_LAST_WORDS_S = 5
_BUFFER_SAMPLES = 1 << 20


def _chosen(option: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise ValueError(f"it has no {option} {value}. Use {' or '.join(choices) or 'none'}.")
    return value


def _gain(wanted: float | None, lowest: float, highest: float) -> float:
    if wanted is not None and not lowest <= wanted <= highest:
        raise ValueError(f"its --gain goes from {lowest:g} to {highest:g} dB.")
    return (lowest + highest) / 2 if wanted is None else wanted


def _open_uhd(settings: Settings) -> tuple[Any, Readback]:
    from gnuradio import uhd

    radio = uhd.usrp_source(
        settings.arguments, uhd.stream_args("fc32", channels=[settings.channel])
    )
    if clock := settings.clock_source:
        radio.set_clock_source(_chosen("--clock-source", clock, radio.get_clock_sources(0)), 0)
        _await_lock(radio, clock)
    radio.set_samp_rate(settings.sample_rate)
    radio.set_center_freq(uhd.tune_request(settings.center_frequency, settings.lo_offset_hz), 0)
    span = radio.get_gain_range(0)
    radio.set_gain(_gain(settings.gain_db, span.start(), span.stop()), 0)
    if settings.antenna:
        radio.set_antenna(_chosen("--antenna", settings.antenna, radio.get_antennas(0)), 0)
    radio.set_time_now(uhd.time_spec(time.time()))  # so that rx_time is Unix time
    facts = radio.get_usrp_info(0)
    hardware = f"{facts.get('mboard_id', 'USRP')} {facts.get('mboard_serial', '')}".strip()
    return radio, Readback(
        radio.get_samp_rate(), radio.get_center_freq(0), radio.get_gain(0), hardware
    )


def _await_lock(radio: Any, clock: str) -> None:
    """An unlocked reference would shift every carrier offset."""
    if clock != "internal" and "ref_locked" in radio.get_mboard_sensor_names(0):
        deadline = time.monotonic() + _LOCKING_S
        while not radio.get_mboard_sensor("ref_locked", 0).to_bool():
            if time.monotonic() > deadline:
                raise ValueError(f"it does not lock to the {clock} reference. Check the cable.")
            time.sleep(0.1)


def _open_soapy(settings: Settings) -> tuple[Any, Readback]:
    from gnuradio import soapy

    # gr-soapy streams every channel up to the last one that is asked for.
    channel, count = settings.channel, settings.channel + 1
    offset = f"OFFSET={settings.lo_offset_hz}" if settings.lo_offset_hz else ""
    radio = soapy.source(settings.arguments, "fc32", count, "", "", [offset] * count, [""] * count)
    if clock := settings.clock_source:
        radio.set_clock_source(_chosen("--clock-source", clock, radio.list_clock_sources()))
    for each in range(count):
        radio.set_sample_rate(each, settings.sample_rate)
    radio.set_frequency(channel, settings.center_frequency)
    if radio.has_gain_mode(channel):
        radio.set_gain_mode(channel, False)  # a gain that moves within a burst is a false flaw
    span = radio.get_gain_range(channel)
    radio.set_gain(channel, _gain(settings.gain_db, span.minimum(), span.maximum()))
    if antenna := settings.antenna:
        radio.set_antenna(channel, _chosen("--antenna", antenna, radio.list_antennas(channel)))
    facts = dict(re.findall(r"(\w+)=([^,]*)", settings.arguments))  # gr-soapy tells none itself
    hardware = f"{facts.get('driver', 'Soapy')} {facts.get('serial', '')}".strip()
    return radio, Readback(
        radio.get_sample_rate(channel),
        radio.get_frequency(channel),
        radio.get_gain(channel),
        hardware,
    )


def _start(settings: Settings, endpoint: str) -> tuple[Any, Readback]:
    from gnuradio import blocks, gr, zeromq

    flowgraph = gr.top_block("fssei_radio", catch_exceptions=False)
    radio, readback = {"uhd": _open_uhd, "soapy": _open_soapy}[settings.driver](settings)
    sink = zeromq.push_sink(gr.sizeof_gr_complex, 1, endpoint, pass_tags=True, hwm=QUEUED_FRAMES)
    sink.set_output_multiple(min(int(_FRAME_S * readback.sample_rate) + 1, CHUNK_SAMPLES))
    sink.set_max_noutput_items(CHUNK_SAMPLES)
    radio.set_log_level("warn")  # or it tells of the next line
    radio.set_min_output_buffer(_BUFFER_SAMPLES)
    ports = radio.output_signature().max_streams()
    for port in range(ports - 1):
        flowgraph.connect((radio, port), blocks.null_sink(gr.sizeof_gr_complex))
    flowgraph.connect((radio, ports - 1), sink)
    flowgraph.start()
    return flowgraph, readback


def _cause(error: Exception) -> str:
    text = " ".join(str(error).split())
    if isinstance(error, ImportError):
        return f"{text}. `fssei doctor` names what to install."
    if isinstance(error, ValueError) and text.endswith("."):
        return text
    return f"{text.rstrip('.')}. `fssei doctor --radios` lists the radios."


def main() -> None:
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)  # drivers print what they like
        try:
            flowgraph, readback = _start(Settings(**json.loads(sys.argv[1])), sys.argv[2])
        except Exception as error:
            print(json.dumps({"error": _cause(error)}), file=answer)
            return
        print(json.dumps(asdict(readback)), file=answer)
    sys.stdin.read()
    signal.alarm(_LAST_WORDS_S)  # a driver whose radio has gone may never stop
    flowgraph.stop()
    flowgraph.wait()


if __name__ == "__main__":
    main()
