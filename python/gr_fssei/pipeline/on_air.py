"""Enrolling from a source that is running."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from itertools import groupby

from gr_fssei.core.burst import Segment, Sighting
from gr_fssei.core.errors import RecordingError, UsageError
from gr_fssei.core.records import Identification
from gr_fssei.gallery import store
from gr_fssei.gallery.store import Gallery
from gr_fssei.pipeline.detection import reasons_unusable, tuned_like
from gr_fssei.pipeline.enrolment import enroll_heard
from gr_fssei.pipeline.galleries import Method, PathLike
from gr_fssei.pipeline.harvest import Enrolled, Heard
from gr_fssei.recordings.recording import Recording
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of
from gr_fssei.signals.tuner import plan_tuning

RECENT_BURSTS = 2048
_RECENT_SAMPLES = 1 << 23


def settled(method: Method, segment: Segment, carrier: float | None) -> Method:
    """For a new gallery, whose rate and carrier are those of a stream."""
    nothing = Recording("", 0, [segment], lambda offset, count: NotImplemented)
    return replace(method, profile=tuned_like(method.profile, nothing, carrier))


def make_empty_gallery(
    gallery: PathLike, method: Method, segment: Segment, carrier: float | None
) -> None:
    method = settled(method, segment, carrier)
    if method.profile.band is None:  # no burst has shown its width yet
        edge = segment.sample_rate // 4
        method = replace(method, profile=method.profile.model_copy(update={"band": (-edge, edge)}))
    plan_tuning(method.profile, "The input", segment, carrier)
    method.fingerprinter  # noqa: B018  A missing card must fail before a file is made.
    with Gallery(gallery).changing(create=True) as database:
        store.write_setup(database, method.setup)
        method.refresh(database)


class Gathering:
    """The bursts that one device is about to be enrolled from."""

    def __init__(
        self, device: str, profile: Profile, count: int | None = None, source: str | None = None
    ) -> None:
        cap = family_of(profile).bursts_per_device
        if count is not None and not 0 < count <= cap:
            raise UsageError(f"A {profile.name} device is enrolled from 1 to {cap} bursts.")
        self.device = device
        self.sightings: list[Sighting] = []
        self.left_out: Counter[str] = Counter()
        self._profile = profile
        self._count = count or cap
        self._source = source

    @property
    def complete(self) -> bool:
        return len(self.sightings) >= self._count

    def offer(
        self, sightings: Sequence[Sighting], records: Sequence[Identification] | None
    ) -> None:
        """Others are on the air too, so a burst that is known as another device is left out."""
        if records is None:
            analysis = family_of(self._profile).analyse([s.burst for s in _apart(sightings)])
            reasons = reasons_unusable(sightings, analysis, self._profile)
        else:
            reasons = [
                record.reason if record.device in (None, self.device) else "of another device"
                for record in records
            ]
        for sighting, reason in zip(sightings, reasons, strict=True):
            if self.complete or self._source not in (None, sighting.source):
                continue
            if reason:
                self.left_out[reason] += 1
            else:
                self.sightings.append(sighting)

    def enroll(self, gallery: PathLike, method: Method, receiver: str | None = None) -> Enrolled:
        if not self.sightings:
            why = ", ".join(f"{count} {reason}" for reason, count in self.left_out.items())
            raise RecordingError(
                f"No burst of {self.device} was fit to enrol ({why or 'none was found'}). Check "
                "the tuning and the gain with `fssei detect`."
            )
        in_order = sorted(_apart(self.sightings), key=lambda sighting: sighting.source)
        stated = {sighting.source: sighting.receiver for sighting in in_order}
        sources = [
            Heard(source, receiver or stated[source], list(sightings), lambda sighting: self.device)
            for source, sightings in groupby(in_order, lambda sighting: sighting.source)
        ]
        (report,) = enroll_heard(gallery, method, sources)
        report.left_out += self.left_out
        return report


def _apart(sightings: Sequence[Sighting]) -> list[Sighting]:
    """Measuring a burst again must not count it twice in what is known of a running receiver."""
    copies = {sighting.burst.front_end: copy(sighting.burst.front_end) for sighting in sightings}
    return [
        replace(s, burst=replace(s.burst, front_end=copies[s.burst.front_end])) for s in sightings
    ]


class RecentBursts:
    """Known bursts are kept apart from the rest, so that a busy fleet pushes no stranger out."""

    def __init__(self) -> None:
        self._shelves = {known: _Shelf() for known in (False, True)}

    def add(self, sightings: Iterable[Sighting], records: Iterable[Identification]) -> None:
        for sighting, record in zip(sightings, records, strict=True):
            self._shelves[record.verdict == "known"].add(sighting)

    def hand_over(self, ids: Iterable[int], source: str | None, gathering: Gathering) -> None:
        wanted = set(ids)
        found = [
            sighting
            for shelf in self._shelves.values()
            for sighting in shelf.sightings
            if sighting.burst_id in wanted and source in (None, sighting.source)
        ]
        if len({sighting.source for sighting in found}) > 1:
            raise UsageError("Several sources have bursts with those ids. Name one as `source`.")
        gathering.sightings += sorted(found, key=lambda sighting: sighting.burst_id)
        missing = wanted - {sighting.burst_id for sighting in found}
        gathering.left_out += Counter({"no longer kept": len(missing)})


class _Shelf:
    def __init__(self) -> None:
        self.sightings: deque[Sighting] = deque()
        self._samples = 0

    def add(self, sighting: Sighting) -> None:
        self.sightings.append(sighting)
        self._samples += sighting.burst.samples.size
        while len(self.sightings) > RECENT_BURSTS or self._samples > _RECENT_SAMPLES:
            self._samples -= self.sightings.popleft().burst.samples.size
