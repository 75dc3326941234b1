"""The GNU Radio blocks and the live sources. No other package imports `gnuradio` or `pmt`."""

from typing import TYPE_CHECKING

from gr_fssei.core.lazy import loader

if TYPE_CHECKING:
    from gr_fssei.blocks.burst_sink_block import burst_sink
    from gr_fssei.blocks.burst_slicer_block import burst_slicer
    from gr_fssei.blocks.conditioner_block import conditioner
    from gr_fssei.blocks.encoder_block import encoder
    from gr_fssei.blocks.fingerprinter_block import fingerprinter
    from gr_fssei.blocks.identifier_block import identifier
    from gr_fssei.blocks.panel.block import qt_panel
    from gr_fssei.blocks.sigmf_source_block import sigmf_source
    from gr_fssei.blocks.zmq_publisher_block import zmq_publisher
    from gr_fssei.blocks.zscore_block import zscore

__all__ = [
    "burst_sink",
    "burst_slicer",
    "conditioner",
    "encoder",
    "fingerprinter",
    "identifier",
    "qt_panel",
    "sigmf_source",
    "zmq_publisher",
    "zscore",
]

# Only the panel needs Qt, and standard input and ZeroMQ need no GNU Radio.
__getattr__ = loader(
    __name__, {name: f"{name}_block" for name in __all__} | {"qt_panel": "panel.block"}
)
