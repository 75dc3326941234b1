"""The commands that take samples: detect, enroll, identify and record."""

import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import gr_fssei
from gr_fssei.blocks import defaults
from gr_fssei.blocks.probes import has_gnu_radio
from gr_fssei.cli import options
from gr_fssei.cli.options import Live, with_live_options
from gr_fssei.cli.output import (
    INPUT_ERROR,
    Problems,
    RecordPrinter,
    percent,
    print_json,
    print_records,
    tell,
)
from gr_fssei.core.defaults import COMPUTE, FALSE_ACCEPT
from gr_fssei.core.errors import UsageError
from gr_fssei.core.records import Identification
from gr_fssei.core.text import counted, printable

if TYPE_CHECKING:
    from gr_fssei.blocks.publisher import Publisher
    from gr_fssei.cli.live import Session
    from gr_fssei.pipeline.harvest import Enrolled
    from gr_fssei.recordings.recording import Hints


def _hints(rate: float | None, frequency: float | None, format: str | None, live: Live) -> "Hints":
    from gr_fssei.recordings.recording import Hints  # `fssei --help` loads no NumPy

    return Hints(rate, frequency, format, live.channel)


def _is_live(
    sources: list[str], live: Live, claims: str | None = None, **live_only: object
) -> bool:
    if any(name == "-" or name.startswith(("uhd:", "soapy:", "zmq:")) for name in sources):
        if len(sources) > 1:
            raise UsageError("Give a live source by itself, with no other source.")
        if claims:
            raise UsageError("--claims runs its decoder on recordings. See `fssei record`.")
        return True
    changed = {k: v for k, v in asdict(live).items() if v != getattr(Live(), k)}
    for option, value in (changed | live_only).items():
        if value is not None and option != "channel":
            raise UsageError(
                f"--{option.replace('_', '-')} is for a live source: {options.LIVE_SOURCES}"
            )
    return False


@contextmanager
def _session(source: str, hints: "Hints", carrier: float | None, live: Live) -> Iterator["Session"]:
    """The first Ctrl-C or SIGTERM ends it cleanly. A second ends the process at once."""
    stop = threading.Event()

    def handle(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=stop.set).start()  # the interrupted code may hold the event's lock

    with ExitStack() as handlers:
        for number in (signal.SIGINT, signal.SIGTERM):
            handlers.callback(signal.signal, number, signal.signal(number, handle))
        from gr_fssei.cli.live import Session

        yield Session(source, hints, carrier, live, stop)


@with_live_options
def detect(
    sources: options.AnySources,
    profile: options.Profile,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    format: options.Format = None,
    carrier: options.Carrier = None,
    claims: options.Claims = None,
    as_json: options.Json = False,
    *,
    live: Live,
) -> None:
    """List the bursts, with no gallery."""
    hints = _hints(rate, frequency, format, live)
    if _is_live(sources, live, claims):
        with _session(sources[0], hints, carrier, live) as session:
            session.detect(str(profile), as_json)
        return
    problems = Problems()
    records = gr_fssei.detect(
        sources, str(profile), **asdict(hints), carrier=carrier, claims=claims, on_error=problems
    )
    from gr_fssei.signals.registry import load_profile

    print_records(records, RecordPrinter(as_json, load_profile(str(profile))), problems)


@with_live_options
def enroll(
    gallery: options.GalleryPath,
    sources: options.AnySources,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Enrol one device under this name.")
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option("--labels", metavar="HOW", help="Enrol many: " + options.WAYS_TO_LABEL),
    ] = None,
    only: options.Only = None,
    profile: options.Profile = None,
    model: options.Model = None,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    format: options.Format = None,
    carrier: options.Carrier = None,
    claims: options.Claims = None,
    receiver: options.Receiver = None,
    compute: options.ComputeOn = COMPUTE,
    as_json: options.Json = False,
    count: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Live: stop after this many usable bursts. By default, all that are kept.",
        ),
    ] = None,
    *,
    live: Live,
) -> None:
    """Teach a gallery some devices. The first call makes it, and takes --profile or --model."""
    hints = _hints(rate, frequency, format, live)
    if _is_live(sources, live, claims, count=count):
        if name is None or labels is not None or only:
            raise UsageError("A live source has no labels. Enrol one device from it, with --name.")
        with _session(sources[0], hints, carrier, live) as session:
            report = session.enroll(gallery, name, count, profile, model, receiver, compute)
            _print_enrolled([report], as_json)
        if session.lost:
            raise session.lost
        return
    problems = Problems()
    reports = gr_fssei.enroll(
        gallery,
        sources,
        name=name,
        labels=labels,
        profile=profile,
        model=model,
        **asdict(hints),
        on_error=problems,
        carrier=carrier,
        receiver=receiver,
        only=only,
        claims=claims,
        compute=compute,
    )
    _print_enrolled(reports, as_json)
    problems.fail_if_any()
    if any(report.refused for report in reports):
        raise SystemExit(INPUT_ERROR)


def _print_enrolled(reports: list["Enrolled"], as_json: bool) -> None:
    for report in reports:
        for source in report.empty_sources:
            tell(f"warning: {source} has no bursts.")
        for source in report.unlike_sources:
            tell(
                f"warning: {source} does not resemble the rest of {report.device}, and was taken "
                "on trust. If it is from another receiver, run `fssei gallery calibrate` first."
            )
        if report.refused:
            tell(f"error: {report.refused}")
        if report.looks_like is not None:
            tell(
                f"warning: {report.device} looks like {report.looks_like} (expected confusion "
                f"{percent(report.confusion or 0)}). If they are two radios, expect `ambiguous`."
            )
        if as_json:
            print_json(vars(report))
            continue
        reasons = ", ".join(f"{count} {reason}" for reason, count in report.left_out.items())
        left_out = f"left out {report.left_out.total()}" + (f" ({reasons})" if reasons else "")
        if report.device is None:
            print(f"Of no device: {left_out}.")
        else:
            took = counted(report.taken, "burst")
            kept = f"The gallery keeps {report.bursts}."
            print(f"{printable(report.device)}: took {took}, {left_out}. {kept}")


@with_live_options
def identify(
    gallery: options.GalleryPath,
    sources: options.AnySources,
    false_accept: Annotated[
        float,
        typer.Option(metavar="SHARE", help="The share of strangers' bursts that may get a name."),
    ] = FALSE_ACCEPT,
    pool: options.Pool = False,
    adapt: options.Adapt = False,
    alarms: Annotated[
        bool, typer.Option("--alarms", help="Print each spoofing's start and end, and no records.")
    ] = False,
    replay: Annotated[
        bool, typer.Option("--replay", help="Send the files through a GNU Radio flowgraph.")
    ] = False,
    realtime: Annotated[
        bool, typer.Option("--realtime", help="Replay, at the pace of a radio.")
    ] = False,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    format: options.Format = None,
    carrier: options.Carrier = None,
    claims: options.Claims = None,
    receiver: options.Receiver = None,
    compute: options.ComputeOn = COMPUTE,
    as_json: options.Json = False,
    zmq: Annotated[
        str | None,
        typer.Option(
            "--zmq",
            metavar="ENDPOINT",
            help="Also publish the records over ZeroMQ. A bare port is bound on loopback.",
        ),
    ] = None,
    zmq_encoding: Annotated[
        defaults.Encoding, typer.Option(help="pmt is for the stock ZMQ SUB Message Source.")
    ] = defaults.ENCODING,
    annotate: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the verdicts on recordings here, as SigMF."),
    ] = None,
    save_bursts: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Live: save bursts here, as SigMF.")
    ] = None,
    save_verdicts: Annotated[
        str, typer.Option(metavar="LIST", help="Which to save, such as unknown,ambiguous.")
    ] = defaults.VERDICTS,
    save_megabytes: Annotated[
        float, typer.Option(metavar="MB", help="The cap on the saved bursts.")
    ] = defaults.MAX_MEGABYTES,
    save_when_full: Annotated[
        defaults.WhenFull, typer.Option(help="rotate deletes the oldest saved bursts.")
    ] = defaults.WHEN_FULL,
    *,
    live: Live,
) -> None:
    """Name the device behind each burst."""
    hints = _hints(rate, frequency, format, live)
    judging: dict[str, Any] = {
        "false_accept": false_accept,
        "pool": pool,
        "adapt": adapt,
        "receiver": receiver,
        "compute": compute,
    }
    from gr_fssei.pipeline.galleries import profile_of

    printer = RecordPrinter(as_json, profile_of(gr_fssei.Gallery(gallery)), quiet=alarms)
    if alarms:
        judging["on_alarm"] = printer.print_alarm
    is_live = _is_live(sources, live, claims, save_bursts=save_bursts)
    if is_live and (replay or realtime or annotate):
        raise UsageError("--replay, --realtime and --annotate are for files. See `fssei record`.")
    with ExitStack() as stack:
        publisher = None
        if zmq is not None:
            from gr_fssei.blocks.publisher import Publisher

            # Bound first, so that subscribers can connect while the model loads.
            publisher = stack.enter_context(closing(Publisher(zmq, zmq_encoding)))
        if is_live:
            session = stack.enter_context(_session(sources[0], hints, carrier, live))
            saving = (save_bursts, save_verdicts, save_megabytes, save_when_full)
            session.identify(gallery, judging, printer, publisher, saving if save_bursts else None)
            return
        problems = Problems()
        if claims:
            if replay or realtime:
                raise UsageError("--claims does not go through a flowgraph. Leave out --replay.")
            judging["claims"] = claims
        records = _identify_files(
            gallery, sources, hints, carrier, judging, replay, realtime, problems
        )
        if annotate:
            from gr_fssei.pipeline.annotation import Annotator

            records = Annotator(annotate, gallery, sources, hints, carrier).passing(records)
        print_records(_published(records, publisher) if publisher else records, printer, problems)


def _identify_files(
    gallery: Path,
    sources: list[str],
    hints: "Hints",
    carrier: float | None,
    judging: dict[str, Any],
    replay: bool,
    realtime: bool,
    problems: Problems,
) -> Iterator[Identification]:
    shared: dict[str, Any] = judging | {"carrier": carrier, "on_error": problems}
    if not (replay or realtime):
        return gr_fssei.identify(gallery, sources, **asdict(hints), **shared)
    if not has_gnu_radio():
        raise UsageError("This Python has no GNU Radio. Leave out --replay, or install with ./run.")
    from gr_fssei.blocks.replay import replay as through_flowgraph
    from gr_fssei.recordings.sources import open_recordings

    recordings = open_recordings(sources, hints, problems)
    return through_flowgraph(gallery, recordings, realtime=realtime, **shared)


def _published(
    records: Iterable[Identification], publisher: "Publisher"
) -> Iterator[Identification]:
    for record in records:
        publisher.send(record)
        yield record


@with_live_options
def record(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=options.LIVE_SOURCES)],
    out: Annotated[
        Path, typer.Option("--out", metavar="NAME", help="Write NAME.sigmf-meta and -data.")
    ],
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    format: options.Format = None,
    store: Annotated[
        Literal["cf32", "cs16"], typer.Option(help="cs16 takes half the room, and clips at 1.")
    ] = "cf32",
    *,
    live: Live,
) -> None:
    """Save a live source as a SigMF recording."""
    if not _is_live([source], Live()):
        raise UsageError(f"{source} is not a live source. Give {options.LIVE_SOURCES}")
    with _session(source, _hints(rate, frequency, format, live), None, live) as session:
        session.record(out, store == "cs16")
