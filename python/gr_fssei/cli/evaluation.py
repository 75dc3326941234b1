"""`fssei evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

import gr_fssei
from gr_fssei.cli import options
from gr_fssei.cli.output import Problems, print_json, print_table, printable, tell
from gr_fssei.cli.progress import progress_bar
from gr_fssei.core.defaults import COMPUTE, EPISODES, SHOTS, WAYS
from gr_fssei.core.errors import UsageError


def evaluate(
    sources: options.Sources,
    labels: options.Labels,
    model: options.Model = None,
    profile: options.Profile = None,
    only: options.Only = None,
    sessions: options.Sessions = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.html", help="Write a report, with its tables and plots in FILE-files."
        ),
    ] = None,
    ways: Annotated[int, typer.Option(metavar="N", help="Devices in an episode.")] = WAYS,
    shots: Annotated[str, typer.Option(metavar="K,K", help="Bursts of support.")] = ",".join(
        map(str, SHOTS)
    ),
    episodes: Annotated[int, typer.Option(metavar="N", max=100_000)] = EPISODES,
    seed: Annotated[int, typer.Option(min=0, metavar="N")] = 0,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    format: options.Format = None,
    channel: options.Channel = None,
    carrier: options.Carrier = None,
    compute: options.ComputeOn = COMPUTE,
    as_json: options.Json = False,
) -> None:
    """Measure a model on labelled recordings, beside controls."""
    from gr_fssei.reports.tables import summaries

    if not all(count.strip().isdecimal() for count in shots.split(",")):
        raise UsageError(f"--shots takes whole numbers, such as 5,10, not {shots}.")
    if report is not None and report.suffix.lower() not in (".html", ".htm"):
        raise UsageError(
            f"--report takes the name of an HTML file, such as report.html, not {report}."
        )
    problems = Problems()
    with progress_bar() as progress:
        evaluation = gr_fssei.evaluate(
            sources,
            labels=labels,
            only=only,
            model=model,
            profile=profile,
            sessions=sessions,
            ways=ways,
            shots=[int(count) for count in shots.split(",")],
            episodes=episodes,
            seed=seed,
            sample_rate=rate,
            center_frequency=frequency,
            format=format,
            channel=channel,
            on_error=problems,
            carrier=carrier,
            compute=compute,
            progress=progress,
        )
    if as_json:
        print_json(evaluation.to_dict())
    else:
        print(
            printable(
                f"{evaluation.model}: {evaluation.bursts} bursts of {evaluation.devices} devices."
            )
        )
        for note in evaluation.notes:
            print(printable(f"- {note}"))
        for summary in summaries(evaluation):
            print(f"\n{summary.title}")
            print_table(summary.header, summary.rows)
    if report is not None:
        from gr_fssei.reports.evaluation_page import write_report

        tell(f"Wrote {report}, and its tables and plots to {write_report(evaluation, report)}.")
    problems.fail_if_any()
