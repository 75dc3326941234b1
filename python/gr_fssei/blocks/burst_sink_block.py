"""Evidence: chosen bursts, saved as SigMF."""

import os
from collections.abc import Iterable
from typing import Any

from gr_fssei.blocks import pdus, wire
from gr_fssei.blocks.base import Block
from gr_fssei.blocks.defaults import MAX_MEGABYTES, VERDICTS, WHEN_FULL, WhenFull
from gr_fssei.blocks.evidence import Evidence


class burst_sink(Block):
    """Saves bursts as SigMF recordings that `fssei enroll` and `fssei train` take.

    Input:
        bursts: PDUs from the port `bursts` of `fingerprinter` or `identifier`.
    Parameters:
        folder: Where they go, in a folder for each verdict, and below `known` for each device.
        verdicts: Which to save, such as "unknown,ambiguous".
        max_megabytes: The cap on the folder's saved bursts, earlier runs' included.
        when_full: `stop` saves no more, and `rotate` deletes the oldest.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        verdicts: str | Iterable[str] = VERDICTS,
        max_megabytes: float = MAX_MEGABYTES,
        when_full: WhenFull = WHEN_FULL,
    ) -> None:
        self._evidence = Evidence(folder, verdicts, max_megabytes, when_full)
        super().__init__()
        self._listen("bursts", self._take, self._evidence.open, self._evidence.close)

    @property
    def saved(self) -> int:
        return self._evidence.saved

    @property
    def skipped(self) -> int:
        """Bursts that the cap or the disk had no room for."""
        return self._evidence.skips.count

    def _take(self, messages: list[Any]) -> None:
        self._each(messages, self._save)

    def _save(self, message: Any) -> None:
        pdu = pdus.Pdu(message)
        pdu.check(pdus.IDENTIFIED)
        self._evidence.save(pdu.burst(), wire.record_from(pdu.fields), pdu.place().receiver)
