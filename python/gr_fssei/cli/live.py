"""The commands on a live source. Everything is loaded and warm before the source is opened."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from gr_fssei.blocks.evidence import Evidence
from gr_fssei.blocks.live.listening import Listener
from gr_fssei.blocks.live.naming import live_source
from gr_fssei.blocks.meter import Meter
from gr_fssei.blocks.publisher import Publisher
from gr_fssei.blocks.ticker import Ticker
from gr_fssei.blocks.watch import Watch, warn
from gr_fssei.cli.options import Live
from gr_fssei.cli.output import RecordPrinter, tell
from gr_fssei.core.burst import Sighting
from gr_fssei.core.defaults import Compute
from gr_fssei.core.errors import RecordingError, SourceLostError, UsageError
from gr_fssei.core.records import Detection
from gr_fssei.core.text import counted
from gr_fssei.gallery.store import Gallery, check_name
from gr_fssei.pipeline.detection import detection_fields
from gr_fssei.pipeline.enrolment import enrolment_method
from gr_fssei.pipeline.harvest import Enrolled
from gr_fssei.pipeline.identification import Identifier
from gr_fssei.pipeline.on_air import Gathering, settled
from gr_fssei.pipeline.warming import warm_up
from gr_fssei.recordings.recorder import Recorder
from gr_fssei.recordings.recording import Hints
from gr_fssei.signals.analysis import analyse
from gr_fssei.signals.finder import BurstFinder
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import load_profile
from gr_fssei.signals.tuner import plan_tuning


class Session:
    """One command's use of one live source."""

    def __init__(
        self, name: str, hints: Hints, carrier: float | None, live: Live, stop: threading.Event
    ) -> None:
        if not (live.duration is None or live.duration > 0) or not live.reopen_for >= 0:
            raise UsageError("--duration and --reopen-for are in seconds, such as 10.")
        self._name, self._hints, self._carrier, self._live = name, hints, carrier, live
        self._stop = stop
        self.lost: SourceLostError | None = None
        """What cut an enrolment short."""

    def detect(self, profile_name: str, as_json: bool) -> None:
        profile = load_profile(profile_name)
        printer = RecordPrinter(as_json, profile)

        def process(sightings: list[Sighting]) -> None:
            analysis = analyse(profile, [sighting.burst for sighting in sightings])
            for fields in detection_fields(sightings, analysis):
                printer.print(Detection(*fields))

        with self._opened(profile):
            self._watch(profile, process, printer.summary)

    def identify(
        self,
        gallery: Path,
        options: dict[str, Any],
        printer: RecordPrinter,
        publisher: Publisher | None,
        saving: tuple[Any, ...] | None,
    ) -> None:
        """`options` are the `Identifier`'s, and `saving` the arguments of `Evidence`."""
        identifier = Identifier(gallery, **options)
        identifier.warm_up()
        evidence = Evidence(*saving) if saving else None

        def process(sightings: list[Sighting]) -> None:
            records = identifier.identify(sightings)
            self._meter.count(records)
            for sighting, record in zip(sightings, records, strict=True):
                if publisher:
                    publisher.send(record)
                if evidence:
                    evidence.save(sighting.burst, record, sighting.receiver)
                printer.print(record)

        with self._opened(identifier.profile), ExitStack() as stack:
            stack.callback(identifier.finish)
            if evidence:
                evidence.open()
                stack.callback(evidence.close)
            self._watch(identifier.profile, process, printer.summary, options["receiver"])

    def enroll(
        self,
        gallery: Path,
        name: str,
        count: int | None,
        profile: str | None,
        model: str | None,
        receiver: str | None,
        compute: Compute,
    ) -> Enrolled:
        """What was heard is enrolled however the listening ends."""
        check_name(name)
        method = enrolment_method(gallery, profile, model, compute)
        gathering = Gathering(name, method.profile, count)
        method.fingerprinter  # noqa: B018  A missing card must fail before the radio starts.
        if Gallery(gallery).exists():
            identifier = Identifier(gallery, compute=compute)
            identifier.warm_up()
        elif gallery.parent.is_dir():
            identifier = None
        else:
            raise UsageError(f"The gallery {gallery} cannot be made. Check that its folder exists.")

        def process(sightings: list[Sighting]) -> None:
            gathering.offer(sightings, identifier.identify(sightings) if identifier else None)
            if gathering.complete:
                self._stop.set()

        def summary() -> str:
            return f"{counted(len(gathering.sightings), 'burst')} to enrol"

        with self._opened(method.profile):
            if identifier is None:
                method = settled(method, self._source.timeline.segment, self._carrier)
            try:
                self._watch(method.profile, process, summary, receiver)
            except SourceLostError as error:
                if not gathering.sightings:
                    raise
                self.lost = error
        return gathering.enroll(gallery, method)

    def record(self, out: Path, as_integers: bool) -> None:
        recorder = Recorder(out, as_integers)
        with self._opened(None):
            recorder.receiver, timeline = self._source.receiver, self._source.timeline
            meter = Meter()
            ticker = Ticker(lambda: meter.show(timeline.overflows))
            ticker.start()
            try:
                for segment, samples in self._listener.chunks():
                    meter.measure(samples)
                    recorder.write(segment, samples)
            finally:
                ticker.stop()
                recorder.close()
                if recorder.paths:
                    tell(
                        f"Recorded {recorder.seconds:g} s to {', '.join(map(str, recorder.paths))}"
                        f"; {counted(timeline.overflows, 'overflow')}"
                    )

    @contextmanager
    def _opened(self, profile: Profile | None) -> Iterator[None]:
        live = self._live
        usual = Hints(profile.sample_rate, self._carrier or profile.carrier) if profile else Hints()
        radio = {
            "gain_db": live.gain,
            "antenna": live.antenna,
            "channel": live.channel,
            "clock_source": live.clock_source,
            "lo_offset_hz": live.lo_offset,
        }
        given = {key: value for key, value in radio.items() if value is not None}
        source = self._source = live_source(self._name, self._hints, usual, given)
        self._listener = Listener(source, self._stop, live.duration, live.reopen_for)
        if profile:
            warm_up(profile)
        try:
            source.open(self._stop)
        except RecordingError:
            if self._stop.is_set():
                tell("Stopped before the source was open.")
                raise SystemExit from None
            raise
        try:
            if profile:
                plan_tuning(profile, source.name, source.timeline.segment, self._carrier)
            tell(f"Listening to {source.name}. {source.description}".strip())
            yield
        finally:
            source.close()

    def _watch(
        self,
        profile: Profile,
        process: Callable[[list[Sighting]], None],
        summary: Callable[[], str],
        receiver: str | None = None,
    ) -> None:
        source = self._source
        on_overload = self._live.on_overload or ("drop" if source.keeps_time else "wait")
        finder = BurstFinder(profile, source.name, self._carrier, warn, receiver or source.receiver)
        watch = Watch(finder, source.timeline, process, on_overload, show_status=True)
        self._meter = watch.meter
        watch.open()
        try:
            for chunk in self._listener.chunks():
                watch.feed(*chunk)
                if watch.worker.error:
                    break
        finally:
            watch.close()
            if self._listener.seconds or self._stop.is_set():
                tell(
                    f"{summary()}; {watch.worker.drops.count:,} dropped, "
                    f"{counted(source.timeline.overflows, 'overflow')}, "
                    f"in {self._listener.seconds:.4g} s of samples"
                )
        if watch.worker.error:
            raise watch.worker.error
