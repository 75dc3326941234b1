"""The commands that read recordings: detect, enroll and identify."""

from importlib.util import find_spec
from typing import Annotated

import typer

import gr_fssei
from gr_fssei.cli import options
from gr_fssei.cli.output import (
    Problems,
    counted,
    percent,
    print_json,
    print_records,
    printable,
    tell,
)
from gr_fssei.core.defaults import COMPUTE, FALSE_ACCEPT
from gr_fssei.core.errors import UsageError


def has_gnu_radio() -> bool:
    return find_spec("gnuradio") is not None


def detect(
    sources: options.Sources,
    profile: options.Profile,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    format: options.Format = None,
    carrier: options.Carrier = None,
    as_json: options.Json = False,
) -> None:
    """List the bursts in recordings, with no gallery."""
    problems = Problems()
    records = gr_fssei.detect(
        sources,
        str(profile),
        sample_rate=rate,
        center_frequency=frequency,
        format=format,
        carrier=carrier,
        on_error=problems,
    )
    print_records(records, as_json, problems)


def enroll(
    gallery: options.GalleryPath,
    sources: options.Sources,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Enrol one device under this name.")
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option("--labels", metavar="HOW", help="Enrol many: " + options.WAYS_TO_LABEL),
    ] = None,
    profile: options.Profile = None,
    model: options.Model = None,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    format: options.Format = None,
    carrier: options.Carrier = None,
    receiver: options.Receiver = None,
    compute: options.ComputeOn = COMPUTE,
    as_json: options.Json = False,
) -> None:
    """Teach a gallery some devices. The first call makes it, and takes --profile or --model."""
    reports = gr_fssei.enroll(
        gallery,
        sources,
        name=name,
        labels=labels,
        profile=profile,
        model=model,
        sample_rate=rate,
        center_frequency=frequency,
        format=format,
        carrier=carrier,
        receiver=receiver,
        compute=compute,
    )
    for report in reports:
        for source in report.empty_sources:
            tell(f"warning: {source} has no bursts.")
        for source in report.unlike_sources:
            tell(
                f"warning: {source} does not resemble the rest of {report.device}, and was taken "
                "on trust. If it is from another receiver, run `fssei gallery calibrate` first."
            )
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


def identify(
    gallery: options.GalleryPath,
    sources: options.Sources,
    false_accept: Annotated[
        float,
        typer.Option(metavar="SHARE", help="The share of strangers' bursts that may get a name."),
    ] = FALSE_ACCEPT,
    pool: options.Pool = False,
    adapt: options.Adapt = False,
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
    receiver: options.Receiver = None,
    compute: options.ComputeOn = COMPUTE,
    as_json: options.Json = False,
) -> None:
    """Name the device behind each burst."""
    problems = Problems()
    if replay or realtime:
        if not has_gnu_radio():
            raise UsageError(
                "This Python has no GNU Radio. Leave out --replay, or install with ./run."
            )
        from gr_fssei.blocks.replay import replay as through_flowgraph
        from gr_fssei.recordings.recording import Hints
        from gr_fssei.recordings.sources import open_recordings

        records = through_flowgraph(
            gallery,
            open_recordings(sources, Hints(rate, frequency, format), problems),
            realtime=realtime,
            carrier=carrier,
            false_accept=false_accept,
            compute=compute,
            on_error=problems,
        )
    else:
        records = gr_fssei.identify(
            gallery,
            sources,
            sample_rate=rate,
            center_frequency=frequency,
            format=format,
            carrier=carrier,
            false_accept=false_accept,
            pool=pool,
            adapt=adapt,
            receiver=receiver,
            compute=compute,
            on_error=problems,
        )
    print_records(records, as_json, problems)
