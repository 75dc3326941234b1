#!/usr/bin/env python3
"""Print the identity messages of a recording: `replay_flowgraph.py GALLERY RECORDING`."""

import sys

from gnuradio import blocks, gr

from gr_fssei.blocks import fingerprinter, sigmf_source


def main(gallery: str, recording: str) -> None:
    source = sigmf_source(recording)
    identify = fingerprinter(gallery, source.sample_rate, source.center_frequency, source=recording)
    printer = blocks.message_debug()

    flowgraph = gr.top_block()
    flowgraph.connect(source, identify)
    flowgraph.msg_connect(identify, "identity", printer, "print")
    flowgraph.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
