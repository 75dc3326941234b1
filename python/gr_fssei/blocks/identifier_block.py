"""The last stage: from embeddings and flaws to verdicts."""

import numpy as np

from gr_fssei.blocks import pdus
from gr_fssei.blocks.stage_block import StageBlock
from gr_fssei.blocks.verdict_block import OUTPUTS, VerdictBlock
from gr_fssei.core.burst import Sighting
from gr_fssei.core.defaults import COMPUTE, FALSE_ACCEPT, Compute
from gr_fssei.core.errors import MessageError
from gr_fssei.core.records import Identification
from gr_fssei.pipeline.fingerprint import measured
from gr_fssei.pipeline.galleries import PathLike


class identifier(StageBlock, VerdictBlock):
    """Scores each burst against a gallery.

    Input:
        in: PDUs from `encoder`.
        command: As for `fingerprinter`.
    Output:
        identity, bursts, status, alarms: As for `fingerprinter`.
    Parameters:
        model: The gallery. Changes to it are picked up while running.
        false_accept: The share of strangers' bursts that may get a name.
        compute: Where the encoder runs when a device is enrolled: auto, cpu or cuda.
        pool, adapt: As for `fingerprinter`.
        receiver: The same. By default, the one that each PDU names.
    """

    def __init__(
        self,
        model: PathLike,
        false_accept: float = FALSE_ACCEPT,
        compute: Compute = COMPUTE,
        pool: bool = False,
        adapt: bool = False,
        receiver: str | None = None,
    ) -> None:
        super().__init__(OUTPUTS)
        self._open_console(
            model,
            false_accept=false_accept,
            compute=compute,
            pool=pool,
            adapt=adapt,
            receiver=receiver or None,
        )
        self._open_stage()

    def _read(self, pdu: pdus.Pdu) -> list[tuple[pdus.Pdu, Sighting]]:
        method = self._console.identifier.method
        pdu.check(pdus.EMBEDDED, method)
        size = method.model.card.architecture.embedding
        if pdu.vector.dtype.kind != "f" or pdu.vector.size != size:
            raise MessageError(f"The PDU's vector must be {size} floats.")
        return [(pdu, pdu.sighting(method))]

    def _work(self, batch: list[tuple[pdus.Pdu, Sighting]]) -> None:
        embedded, sightings = zip(*batch, strict=True)
        analysis = pdus.joined_analysis(embedded)
        embeddings = np.array([pdu.vector for pdu in embedded], float)

        def judge() -> list[Identification]:
            scorer = self._console.identifier
            scorer.follow_gallery()
            embedded[0].check(pdus.EMBEDDED, scorer.method)  # the gallery may just have moved
            joiner = scorer.method.fingerprinter
            flaws = measured(joiner.family, analysis)
            fingerprints = joiner.joined(flaws, embeddings, analysis.slice_noise)
            return scorer.judge(sightings, analysis, fingerprints)

        self._publish(sightings, self._console.hear(sightings, judge))
