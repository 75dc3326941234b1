"""From fingerprints to verdicts against one state of a gallery, with pooling and adaptation."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Indices, Sighting
from gr_fssei.core.records import Candidate, Verdict
from gr_fssei.gallery.drift import follow, leashed
from gr_fssei.gallery.pooling import Pooler
from gr_fssei.gallery.prototypes import Fingerprints
from gr_fssei.gallery.verdicts import NOBODY, Decisions, Judge
from gr_fssei.pipeline.galleries import Snapshot

Match = tuple[Verdict, list[Candidate], float | None, float]
"""The verdict, the candidates, the confidence, and the shortfall with the claimed device."""
NO_MATCH: Match = ("unknown", [], None, np.nan)

_MAX_SCORES = 1 << 20  # held at once, however large the gallery


class Matcher:
    def __init__(self, snapshot: Snapshot, false_accept: float, adapt: bool, pool: bool) -> None:
        self._snapshot, self._scorer, self._adapt = snapshot, snapshot.scorer, adapt
        self._judge = Judge(self._scorer, false_accept, snapshot.owners)
        self._pooler = Pooler(self._scorer.calibration, false_accept) if pool else None
        self._moved: set[int] = set()
        stored = ~np.isnan(snapshot.shifts[:, 0])
        self._shifts = np.nan_to_num(snapshot.shifts)
        if adapt:  # drift is a walk, so it goes on from the last capture
            latest = snapshot.prototypes.fields.latest[:, : self._shifts.shape[1]]
            for look in np.flatnonzero(~stored & latest.any(axis=1)):
                self._shifts[look] = leashed(latest[look], self._scorer, look)
        self._shifted = adapt or stored.any()

    def match(
        self, bursts: Fingerprints, sightings: Sequence[Sighting], usable: NDArray[np.bool_]
    ) -> list[Match]:
        if not self._snapshot.names:
            return [NO_MATCH] * len(sightings)
        owners, places = self._snapshot.addresses, self._snapshot.places
        claims = np.array(
            [places.get(owners.get(s.claimed_id or "", ""), NOBODY) for s in sightings]
        )
        most = 1 if self._adapt else _MAX_SCORES // len(self._shifts) + 1
        matches = []
        for first in range(0, len(bursts), most):
            rows = slice(first, first + most)
            part = own = bursts[rows]
            if self._pooler:
                part = self._pooled(self._pooler, own, sightings[rows], usable[rows])
            decided = self._decide(part, claims[rows])
            if self._adapt and decided.known[0] and usable[first]:
                look = int(decided.looks[0])
                self._shifts[look] = follow(self._shifts[look], self._scorer, look, own)
                self._moved.add(int(decided.candidates[0, 0]))
            matches += self._matches(decided)
        return matches

    def unsaved(self) -> list[tuple[bytes, int]]:
        """The shifts and the id of each device that has moved since `saved`."""
        owners, ids = self._snapshot.owners, self._snapshot.ids
        return [(self._shifts[owners == n].astype("<f8").tobytes(), ids[n]) for n in self._moved]

    def saved(self) -> None:
        self._moved.clear()

    def _decide(self, bursts: Fingerprints, claims: Indices | None = None) -> Decisions:
        return self._judge.decide(bursts, self._shifts if self._shifted else None, claims)

    def _pooled(
        self,
        pooler: Pooler,
        bursts: Fingerprints,
        sightings: Sequence[Sighting],
        usable: NDArray[np.bool_],
    ) -> Fingerprints:
        alone, rows = self._decide(bursts), np.flatnonzero(usable)
        devices = np.where(alone.known, alone.candidates[:, 0], NOBODY)
        places = [
            (sighting.source, sighting.start_offset / sighting.segment.sample_rate)
            for sighting in (sightings[row] for row in rows)
        ]
        pooled = pooler.pooled(bursts[rows], places, devices[rows])
        values, variances = bursts.values.copy(), bursts.variances.copy()
        values[rows], variances[rows] = pooled.values, pooled.variances
        return Fingerprints(values, variances, bursts.modulations)

    def _matches(self, decided: Decisions) -> list[Match]:
        names = self._snapshot.names
        kinds = (decided.known, decided.ambiguous, decided.spoofed)
        verdicts = np.select(kinds, ("known", "ambiguous", "spoofed"), "unknown")
        return [
            (
                verdict,
                [Candidate(device=names[d], score=s) for d, s in zip(devices, scores, strict=True)],
                confidence,
                shortfall,
            )
            for verdict, devices, scores, confidence, shortfall in zip(
                verdicts.tolist(),
                decided.candidates.tolist(),
                decided.scores.round(2).tolist(),
                decided.confidence.round(4).tolist(),
                decided.shortfalls.tolist(),
                strict=True,
            )
        ]
