"""An evaluation's plots, as SVG."""

import io
import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from gr_fssei.learning.evaluation.evaluate import Evaluation
from gr_fssei.learning.evaluation.methods import MODEL
from gr_fssei.learning.evaluation.open_set import Table

_MAX_NAMED = 24  # more names than this on an axis or in a legend cannot be read
_MAX_NAME_LENGTH = 24
_STYLE: Any = {
    "text.parse_math": False,
    "svg.hashsalt": "fssei",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def draw_all(evaluation: Evaluation) -> dict[str, str]:
    """Each plot that the data supports, by name."""
    drawers: dict[str, tuple[Callable[[Axes, Table], None], Table]] = {
        name: (draw, evaluation.tables.get(name, []))
        for name, draw in (
            ("episodes", _by_shots),
            ("session_matrix", _sessions),
            ("confusion", _confusion),
            ("roc", _roc),
            ("snr", _by_snr),
            ("calibration", _calibration),
            ("training", _training),
            ("tsne", _map),
        )
    }
    plots = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, (draw, table) in drawers.items():
            if table:
                figure, svg = Figure((5.6, 4.2), layout="constrained"), io.StringIO()
                draw(figure.subplots(), table)
                figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
                plots[name] = svg.getvalue()
    return plots


def tsne_table(evaluation: Evaluation) -> Table:
    count = len(evaluation.embeddings)
    if count < 8 or not evaluation.embeddings.std(axis=0).any():
        return []
    places = TSNE(perplexity=min(30, (count - 1) / 3), random_state=0).fit_transform(
        evaluation.embeddings
    )
    return [
        {"device": name, "x": x, "y": y}
        for name, (x, y) in zip(evaluation.embedded_devices, places.tolist(), strict=True)
    ]


def _short(names: Iterable[str]) -> list[str]:
    plain = ("".join(char if char.isprintable() else "?" for char in name) for name in names)
    return [
        name if len(name) <= _MAX_NAME_LENGTH else f"…{name[1 - _MAX_NAME_LENGTH :]}"
        for name in plain
    ]


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def _lines(axes: Axes, table: Table, x: Callable[[dict], float], y: str, marker: str = "o") -> None:
    for method in dict.fromkeys(row["method"] for row in table):
        rows = [row for row in table if row["method"] == method]
        style = {"linewidth": 3, "zorder": 1} if method == MODEL else {"linewidth": 1.2}
        axes.plot(
            [x(row) for row in rows],
            [row[y] for row in rows],
            marker=marker,
            markersize=4,
            label=method,
            **style,
        )
    axes.set_ylim(-0.02, 1.02)
    axes.grid(alpha=0.3)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=3, frameon=False)


def _by_shots(axes: Axes, table: Table) -> None:
    first = table[0]
    rows = [
        row
        for row in table
        if all(row[key] == first[key] for key in ("devices", "protocol", "ways"))
    ]
    _lines(axes, rows, lambda row: row["shots"], "accuracy")
    axes.axhline(first["chance"], color="grey", linestyle=":")
    title = f"{first['ways']}-way, {first['protocol']}, devices {first['devices']} (dotted: chance)"
    axes.set(
        title=title,
        xlabel="shots",
        ylabel="accuracy",
        xticks=sorted({row["shots"] for row in rows}),
    )


def _roc(axes: Axes, table: Table) -> None:
    _lines(
        axes,
        [row for row in table if row["false_accept"]],
        lambda row: row["false_accept"],
        "true_accept",
        "",
    )
    axes.set(
        title="Strangers",
        xscale="log",
        xlabel="strangers accepted",
        ylabel="enrolled devices accepted",
    )
    axes.set_xticks([0.001, 0.01, 0.1, 1], ["0.1%", "1%", "10%", "100%"])


def _by_snr(axes: Axes, table: Table) -> None:
    _lines(axes, table, lambda row: (row["snr_db_from"] + row["snr_db_to"]) / 2, "accuracy")
    axes.set(title="Accuracy against SNR", xlabel="SNR (dB)", ylabel="accuracy")


def _calibration(axes: Axes, table: Table) -> None:
    confidence, accuracy, queries = (
        np.array([row[key] for row in table]) for key in ("confidence", "accuracy", "queries")
    )
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    axes.scatter(confidence, accuracy, s=12 + 300 * queries / queries.sum())
    axes.set(
        title="Calibration (larger dots hold more queries)",
        xlabel="confidence",
        ylabel="share with the right nearest",
    )


def _training(axes: Axes, table: Table) -> None:
    losses = axes.twinx()
    for colour, part in (("C0", "training"), ("C1", "validation")):
        rows = [row for row in table if row[f"{part}_loss"] is not None]
        for target, figure, style in ((axes, "accuracy", "-"), (losses, "loss", "--")):
            if rows:
                target.plot(
                    [row["step"] for row in rows],
                    [row[f"{part}_{figure}"] for row in rows],
                    f".{style}",
                    color=colour,
                    label=part,
                )
    losses.set(ylabel="prototype loss (dashed)", ylim=(0, None))
    losses.spines["right"].set_visible(True)
    axes.set(title="Training", xlabel="step", ylabel="episode accuracy (solid)", ylim=(0, 1.02))
    axes.legend(loc="center right", frameon=False)


def _grid(axes: Axes, shares: np.ndarray, names: list[str], scale: str) -> None:
    axes.figure.colorbar(
        axes.imshow(shares, vmin=0, vmax=1, cmap="Blues", interpolation="nearest"), label=scale
    )
    axes.set_facecolor("0.85")
    if len(names) <= _MAX_NAMED:
        axes.set_xticks(
            range(len(names)), _short(names), rotation=60, ha="right", rotation_mode="anchor"
        )
        axes.set_yticks(range(len(names)), _short(names))
    if len(names) <= 8:
        for (row, column), share in np.ndenumerate(shares):
            if share > 0:
                axes.text(
                    column,
                    row,
                    f"{share:.2f}",
                    ha="center",
                    va="center",
                    color="white" if share > 0.5 else "black",
                )


def _sessions(axes: Axes, table: Table) -> None:
    names = sorted({row[key] for key in ("enrolled", "queried") for row in table}, key=_natural)
    shares = np.full((len(names), len(names)), np.nan)
    for row in table:
        if row["method"] == MODEL:
            shares[names.index(row["enrolled"]), names.index(row["queried"])] = row["accuracy"]
    _grid(axes, shares, names, "accuracy (grey: no data)")
    axes.set(title="Sessions", xlabel="queried in", ylabel="enrolled in")


def _confusion(axes: Axes, table: Table) -> None:
    places = {
        name: place for place, name in enumerate(dict.fromkeys(row["device"] for row in table))
    }
    counts = np.zeros((len(places), len(places)))
    for row in table:
        counts[places[row["device"]], places[row["nearest"]]] = row["bursts"]
    _grid(
        axes,
        counts / counts.sum(axis=1, keepdims=True),
        list(places),
        "share of the device's bursts",
    )
    axes.set(title="Confusion", xlabel="nearest", ylabel="device")


def _map(axes: Axes, table: Table) -> None:
    names, colours = (
        list(dict.fromkeys(row["device"] for row in table)),
        matplotlib.colormaps["tab10"],
    )
    dots = []
    for index, name in enumerate(names):
        x, y = zip(*((row["x"], row["y"]) for row in table if row["device"] == name), strict=True)
        dots.append(
            axes.scatter(
                x, y, s=9, color=colours(index % 10), marker="o^sDv"[index // 10 % 5], linewidths=0
            )
        )
    if len(names) <= _MAX_NAMED:
        axes.legend(
            dots,
            _short(names),
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
            fontsize=7,
            markerscale=2,
        )
    axes.set(title="t-SNE of z_spec, by device", xticks=[], yticks=[])
