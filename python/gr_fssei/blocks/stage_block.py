"""What the stage blocks that take PDUs have in common."""

from typing import Any

import numpy as np

from gr_fssei.blocks import pdus
from gr_fssei.blocks.base import Block
from gr_fssei.core.errors import MessageError
from gr_fssei.pipeline.galleries import Method
from gr_fssei.signals.analysis import window_of


class StageBlock(Block):
    """Reads each PDU by itself, so that a bad one spoils no other, and works on them together."""

    def _open_stage(self) -> None:
        self._listen("in", self._take, closed=self._finish)

    def _read(self, pdu: pdus.Pdu) -> list[Any]:
        """What a PDU adds to the batch."""
        raise NotImplementedError

    def _work(self, batch: list[Any]) -> None:
        raise NotImplementedError

    def _send(self, batch: list[pdus.Pdu], stage: str, vectors: np.ndarray) -> None:
        pairs = zip(batch, vectors, strict=True)
        self._outlet.publish("out", [pdu.next_stage(stage, vector) for pdu, vector in pairs])

    def _take(self, messages: list[Any]) -> None:
        parts = self._each(messages, lambda message: self._read(pdus.Pdu(message)))
        if batch := [item for part in parts for item in part]:
            try:
                self._work(batch)
            except Exception:
                self._each(batch, lambda item: self._work([item]))


def with_slice(pdu: pdus.Pdu, stage: str, method: Method) -> pdus.Pdu:
    """A PDU whose vector is the encoder's window."""
    pdu.check(stage, method)
    window = window_of(method.profile)
    if pdu.samples().size != window or not np.isfinite(pdu.vector).all():
        raise MessageError(f"The PDU's vector must be {window} finite samples.")
    return pdu
