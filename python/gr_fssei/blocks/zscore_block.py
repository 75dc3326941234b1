"""The third stage: the normalisation of the encoder's input."""

import numpy as np

from gr_fssei.blocks import pdus
from gr_fssei.blocks.parameters import method_of
from gr_fssei.blocks.stage_block import StageBlock, with_slice
from gr_fssei.pipeline.galleries import PathLike
from gr_fssei.signals.zscore import zscore as normalised


class zscore(StageBlock):
    """Gives each window a complex mean of 0 and a power of 1.

    Input:
        in: PDUs from `conditioner`.
    Output:
        out: PDUs of the stage `zscored`.
    Parameters:
        model: A shipped name, a model's folder or a gallery.
    """

    def __init__(self, model: PathLike) -> None:
        self._method = method_of(model)
        super().__init__(["out"])
        self._open_stage()

    def _read(self, pdu: pdus.Pdu) -> list[pdus.Pdu]:
        return [with_slice(pdu, pdus.CONDITIONED, self._method)]

    def _work(self, batch: list[pdus.Pdu]) -> None:
        self._send(batch, pdus.ZSCORED, normalised(np.stack([pdu.samples() for pdu in batch])))
