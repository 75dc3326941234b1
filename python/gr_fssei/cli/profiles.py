"""`fssei profile`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import gr_fssei
from gr_fssei.cli import options
from gr_fssei.cli.output import Problems, print_json, print_table, tell
from gr_fssei.core.errors import UsageError

if TYPE_CHECKING:
    from gr_fssei.pipeline.profile_learning import LearnedProfile

app = typer.Typer(help="Make a profile for another signal.", rich_markup_mode=None)


@app.command()
def learn(
    sources: options.Sources,
    out: Annotated[
        Path, typer.Option(metavar="FILE.yml", help="The profile. Its picture goes to FILE.png.")
    ],
    sync: Annotated[bool, typer.Option(help="Look for a sync sequence.")] = True,
    force: Annotated[bool, typer.Option("--force", help="Replace both files.")] = False,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    format: options.Format = None,
    channel: options.Channel = None,
    carrier: options.Carrier = None,
    as_json: options.Json = False,
) -> None:
    """Find a signal's burst length, bandwidth, gaps and sync sequence, and draw them."""
    from gr_fssei.reports.profile_picture import draw_profile
    from gr_fssei.signals.registry import is_profile_file

    if not is_profile_file(out):
        raise UsageError(f"--out takes the name of a YAML file, such as my.yml, not {out}.")
    picture, problems = out.with_suffix(".png"), Problems()
    for path in (out, picture):
        if path.exists() and not force:
            raise UsageError(f"{path} already exists. Choose another --out, or add --force.")
    learned = gr_fssei.learn_profile(
        sources,
        name=out.stem,
        sync=sync,
        sample_rate=rate,
        center_frequency=frequency,
        format=format,
        channel=channel,
        carrier=carrier,
        on_error=problems,
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(learned.to_yaml(), encoding="utf-8")
    draw_profile(learned, picture)
    if as_json:
        print_json(_findings(learned))
    else:
        print_table(("found", "value"), _findings(learned).items())
    if learned.profile.sync:
        tell(
            "Bursts without the sync sequence will be passed over. If the capture has only one "
            "device, the sequence may take in its address: shorten runs_us, or give --no-sync."
        )
    tell(f"Wrote {out} and {picture}. Use it with --profile {out}.")
    problems.fail_if_any()


def _findings(learned: "LearnedProfile") -> dict[str, Any]:
    from statistics import median

    sync = learned.profile.sync
    return {
        "bursts": len(learned.sightings),
        "modulation": learned.modulation,
        "length_s": round(float(median(learned.lengths_s)), 6),
        "bandwidth_hz": round(median(learned.bandwidths_hz)),
        "gap_s": learned.profile.gap_s,
        "sync_s": sync and round(sum(map(abs, sync.runs_s)), 6),
        "bursts_with_sync": learned.synced,
    }


@app.command()
def show(
    profile: Annotated[str, typer.Argument(metavar="P", help="A profile's name or YAML file.")],
) -> None:
    """Check a profile, and print it to copy and change."""
    from gr_fssei.signals.registry import load_profile, profile_as_yaml

    print(profile_as_yaml(load_profile(profile)), end="")
