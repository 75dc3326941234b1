"""The commands that make models and their data: train, simulate, export and recipe."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import gr_fssei
from gr_fssei.cli import options
from gr_fssei.cli.output import Problems, counted, print_json, print_table, printable, tell
from gr_fssei.cli.progress import progress_bar
from gr_fssei.core.defaults import COMPUTE
from gr_fssei.core.errors import UsageError

if TYPE_CHECKING:
    from gr_fssei.learning.training import Trained


def train(
    sources: options.Sources,
    profile: options.Profile,
    labels: options.Labels,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The folder to write the model to.")],
    only: options.Only = None,
    sessions: options.Sessions = None,
    train_sessions: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Use these sessions only.")
    ] = None,
    recipe: Annotated[
        str, typer.Option(metavar="R", help="default, paper, or a recipe's YAML file.")
    ] = "default",
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="Fine-tune this model, not the shipped one."),
    ] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Start from random weights.")
    ] = False,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="In place of the recipe's.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="In place of the recipe's.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the model at --out.")] = False,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    format: options.Format = None,
    channel: options.Channel = None,
    carrier: options.Carrier = None,
    compute: options.ComputeOn = COMPUTE,
    as_json: options.Json = False,
) -> None:
    """Train a model on labelled recordings. After a kill, the same command goes on where it was."""
    problems = Problems()
    with progress_bar() as progress:
        trained = gr_fssei.train(
            sources,
            out,
            profile=str(profile),
            labels=labels,
            only=only,
            sessions=sessions,
            train_sessions=[
                name.strip() for names in train_sessions or [] for name in names.split(",")
            ],
            recipe=recipe,
            model=model,
            from_scratch=from_scratch,
            steps=steps,
            seed=seed,
            force=force,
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
        print_json(asdict(trained) | {"recipe": trained.recipe.model_dump()})
    else:
        _describe(trained)
    problems.fail_if_any()


def _describe(trained: "Trained") -> None:
    recipe, comparison = trained.recipe, trained.comparison
    parts = (
        f"{part} {counted(trained.bursts[part], 'burst')} of {counted(n, 'device')}"
        for part, n in trained.devices.items()
    )
    print(f"Split by {trained.split_by}: {'; '.join(parts)}.")
    print(
        f"Trained on {recipe.ways}-way {recipe.shots}-shot episodes for {trained.steps} steps, and "
        f"kept step {trained.best_step}."
    )
    if recipe.grid:
        print(
            "Perturbed, in the units assumed: "
            f"{'; '.join(f'{name} {values}' for name, values in recipe.grid)}."
        )
    if comparison is None:
        print("The test part is too small to say whether the model is any good.")
    else:
        print(
            f"\nAccuracy on the test part: {comparison.ways}-way, {comparison.shots}-shot, "
            f"{comparison.protocol}."
        )
        rows = [("new", comparison.accuracy), (comparison.baseline, comparison.baseline_accuracy)]
        print_table(
            ("", *comparison.accuracy),
            [(name, *(f"{v:.4f}" for v in row.values())) for name, row in rows if row],
        )
        if comparison.baseline:
            verdict = "is better than" if comparison.better else "is no better than"
            print(
                printable(
                    f"On these recordings the new model {verdict} the model {comparison.baseline}."
                )
            )
    print(
        printable(
            f"Wrote {trained.model}. Use it with `fssei enroll GALLERY SOURCE --model "
            f"{trained.model}`."
        )
    )


def simulate(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder for the recordings.")],
    profile: options.Profile = "wifi",
    devices: Annotated[int, typer.Option(min=1, max=100_000, metavar="N")] = 16,
    sessions: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="Of each device.")
    ] = 3,
    bursts: Annotated[
        int, typer.Option(min=1, max=10_000, metavar="N", help="In each session.")
    ] = 60,
    snr: Annotated[tuple[float, float], typer.Option(metavar="LOW HIGH", help="In dB.")] = (20, 30),
    modulation: Annotated[
        str, typer.Option(metavar="M", help="For generic: ook, fsk or psk.")
    ] = "ook",
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="Another seed gives other radios.")
    ] = 0,
) -> None:
    """Write labelled SigMF recordings of a simulated fleet, as DIR/DEVICE/sessionN."""
    import numpy as np

    from gr_fssei.learning.simulated_sigmf import fleet_for, named_radios, write_fleet
    from gr_fssei.signals.registry import load_profile

    if not -20 <= snr[0] <= snr[1] <= 100:
        raise UsageError("--snr takes the lowest and the highest SNR, between -20 and 100 dB.")
    # A stream of its own, so that no seed draws radios that a shipped model was trained on.
    fleet, rng = fleet_for(load_profile(str(profile)), modulation), np.random.default_rng([seed, 1])
    with progress_bar() as progress:
        write_fleet(
            out,
            fleet,
            named_radios(fleet, devices, seed, rng),
            sessions,
            bursts,
            rng,
            snr,
            progress,
        )
    tell(f"Wrote {counted(devices * sessions, 'simulated recording')} to {out}.")


def export(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A model's folder, or a shipped model's name.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The TorchScript file to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file.")] = False,
) -> None:
    """Write a model's encoder as a TorchScript file that `torch.jit.load` runs."""
    from gr_fssei.model.bundle import load_model
    from gr_fssei.model.runtime import load_encoder

    if out.exists() and not force:
        raise UsageError(f"{out} already exists. Choose another --out, or add --force.")
    loaded = load_model(model)
    out.write_bytes(load_encoder(loaded, "cpu").to_bytes())
    window = loaded.card.architecture.window
    tell(
        f"Wrote {out}. It takes z-scored slices of shape (batch, {window}, 2), and gives z_shared "
        "and z_spec."
    )


def recipe(
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="default or paper.")] = "default",
) -> None:
    """Print a shipped recipe, to copy and change."""
    from gr_fssei.learning.recipe import SHIPPED_RECIPES

    if name not in SHIPPED_RECIPES:
        raise UsageError(f"{name} is not a shipped recipe. Use {' or '.join(SHIPPED_RECIPES)}.")
    print(SHIPPED_RECIPES[name].read_text(encoding="utf-8"), end="")
