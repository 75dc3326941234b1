"""The second stage: from bursts to their flaws and the encoder's window."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from gr_fssei.blocks import pdus
from gr_fssei.blocks.parameters import method_of
from gr_fssei.blocks.stage_block import StageBlock
from gr_fssei.core.burst import FrontEnd, Sighting
from gr_fssei.core.errors import MessageError
from gr_fssei.pipeline.fingerprint import name_flaws
from gr_fssei.pipeline.galleries import PathLike
from gr_fssei.pipeline.warming import warm_up
from gr_fssei.signals.analysis import analyse
from gr_fssei.signals.finder import BurstFinder
from gr_fssei.signals.registry import family_of

_MAX_SOURCES = 1024


class _Memory:
    """What a finder would keep of one source."""

    def __init__(self) -> None:
        self.ids = itertools.count()
        self.tuning: object = None
        self.front_end = FrontEnd()


class conditioner(StageBlock):
    """Measures each burst's flaws, takes the link out of it, and cuts the encoder's window.

    Input:
        in: PDUs from `burst_slicer`, or another detector's, which need only `sample_rate`.
    Output:
        out: PDUs of the stage `conditioned`, with `snr_db`, `cfo_hz` and `measurements`.
    Parameters:
        model: A shipped name, a model's folder or a gallery.
    """

    def __init__(self, model: PathLike) -> None:
        self._method = method_of(model)
        warm_up(self._method.profile)
        self._memory_of = lru_cache(_MAX_SOURCES)(lambda source: _Memory())
        super().__init__(["out"])
        self._open_stage()

    def _read(self, pdu: pdus.Pdu) -> list[tuple[pdus.Pdu, Sighting]]:
        if "stage" in pdu.fields:
            pdu.check(pdus.BURST, self._method)
            sightings = [pdu.sighting(self._method)]
        elif not (sightings := list(self._align(pdu))):
            raise MessageError(f"The PDU holds no {self._method.profile.name} burst.")
        return [(pdu, self._on_its_front_end(sighting)) for sighting in sightings]

    def _align(self, pdu: pdus.Pdu) -> Iterator[Sighting]:
        """Another detector's PDU is a ready-cut piece."""
        place = pdu.place()
        finder = BurstFinder(self._method.profile, place.source, receiver=place.receiver)
        for sighting in finder.feed(place.segment(ready_cut=True), pdu.samples()) + finder.finish():
            own = next(self._memory_of(place.source).ids)
            burst_id = own if place.burst_id is None else place.burst_id
            yield replace(
                sighting, burst_id=burst_id, claimed_id=sighting.claimed_id or place.address
            )

    def _on_its_front_end(self, sighting: Sighting) -> Sighting:
        tuning = (sighting.segment.sample_rate, sighting.segment.center_frequency)
        memory = self._memory_of(sighting.source)
        if memory.tuning != tuning:
            memory.tuning, memory.front_end = tuning, FrontEnd()
        return replace(sighting, burst=replace(sighting.burst, front_end=memory.front_end))

    def _work(self, batch: list[tuple[pdus.Pdu, Sighting]]) -> None:
        profile = self._method.profile
        analysis = analyse(profile, [sighting.burst for _, sighting in batch])
        messages = []
        for row, (pdu, sighting) in enumerate(batch):
            values, carrier_known = analysis.values[row].tolist(), bool(sighting.burst.carrier)
            fields = pdus.sighting_fields(sighting, self._method) | {
                "snr_db": _known(analysis.snr_db[row]),
                "cfo_hz": _known(analysis.cfo_hz[row]),
                "measurements": name_flaws(family_of(profile), values, carrier_known),
                "analysis": pdus.analysis_row(analysis, row),
            }
            messages.append(pdu.next_stage(pdus.CONDITIONED, analysis.slices[row], **fields))
        self._outlet.publish("out", messages)


def _known(value: float) -> float | None:
    return value if value == value else None
