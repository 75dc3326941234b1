"""The fourth stage: from windows to embeddings."""

import numpy as np

from gr_fssei.blocks import pdus
from gr_fssei.blocks.parameters import method_of
from gr_fssei.blocks.stage_block import StageBlock, with_slice
from gr_fssei.core.defaults import COMPUTE, Compute
from gr_fssei.pipeline.galleries import PathLike
from gr_fssei.signals.analysis import window_of


class encoder(StageBlock):
    """Runs the network on each window.

    Input:
        in: PDUs from `zscore`.
    Output:
        out: PDUs of the stage `embedded`, whose vector is `z_spec` in floats.
    Parameters:
        model: A shipped name, a model's folder or a gallery.
        compute: Where it runs: auto, cpu or cuda.
    """

    def __init__(self, model: PathLike, compute: Compute = COMPUTE) -> None:
        from gr_fssei.model.runtime import load_encoder  # PyTorch loads only when it is needed

        self._method = method_of(model)
        self._encoder = load_encoder(self._method.model, compute)
        self._encoder.embed(np.ones((1, window_of(self._method.profile)), np.complex64))
        super().__init__(["out"])
        self._open_stage()

    def _read(self, pdu: pdus.Pdu) -> list[pdus.Pdu]:
        return [with_slice(pdu, pdus.ZSCORED, self._method)]

    def _work(self, batch: list[pdus.Pdu]) -> None:
        _, specific = self._encoder.embed(np.stack([pdu.samples() for pdu in batch]))
        self._send(batch, pdus.EMBEDDED, specific)
