"""The C++ reader on messages that the Python block made: `qa_identification.py PROGRAM`."""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import pmt
from gnuradio import blocks, gr

import gr_fssei
from gr_fssei.blocks import fingerprinter, sigmf_source
from gr_fssei.blocks.messages import from_message, to_message
from gr_fssei.learning.demo_fleet import record_demo


def published(folder: Path) -> dict[str, list[Any]]:
    recordings = record_demo(folder, seed=0)
    gr_fssei.enroll(folder / "gallery", recordings.today, labels="folder", profile="wifi")
    flowgraph, block = gr.top_block(), fingerprinter(folder / "gallery", 20e6)
    sinks = {port: blocks.message_debug() for port in ("identity", "bursts")}
    flowgraph.connect(sigmf_source(recordings.tomorrow), block)
    for port, sink in sinks.items():
        flowgraph.msg_connect(block, port, sink, "store")
    flowgraph.run()
    return {port: list(map(s.get_message, range(s.num_messages()))) for port, s in sinks.items()}


def read_in_cpp(messages: list[Any]) -> list[Any]:
    serial = b"".join(map(pmt.serialize_str, messages))
    done = subprocess.run(sys.argv[1], input=serial, capture_output=True, check=True)
    return list(map(json.loads, done.stdout.splitlines()))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        messages = published(Path(scratch))
    records = list(map(from_message, messages["identity"]))
    assert {"known", "unknown"} <= {record.verdict for record in records}
    for port in messages:
        assert read_in_cpp(messages[port]) == [record.to_dict() for record in records], port

    rare = replace(records[0], device='café "1"', claimed_id="4d2023", start_offset=1 << 40)
    bare = replace(records[0], rx_time=1777629600.25, candidates=[], measurements={})
    assert read_in_cpp([to_message(rare), to_message(bare)]) == [rare.to_dict(), bare.to_dict()]

    good = messages["identity"][0]
    malformed = {
        "expected a dictionary": pmt.intern("known"),
        "score: expected this key": pmt.dict_delete(good, pmt.intern("score")),
        "burst_id: expected an integer": pmt.dict_add(good, pmt.intern("burst_id"), pmt.PMT_NIL),
        "verdict: expected a verdict": pmt.dict_add(good, pmt.intern("verdict"), pmt.intern("x")),
    }
    assert read_in_cpp(list(malformed.values())) == list(malformed)


if __name__ == "__main__":
    main()
