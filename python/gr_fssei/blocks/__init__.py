"""The GNU Radio blocks. This is the only package that imports `gnuradio` or `pmt`."""

from gr_fssei.blocks.fingerprinter_block import fingerprinter
from gr_fssei.blocks.sigmf_source_block import sigmf_source

__all__ = ["fingerprinter", "sigmf_source"]
