"""An evaluation's figures as people read them, and as CSV."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gr_fssei.learning.evaluation.evaluate import Evaluation
from gr_fssei.learning.evaluation.methods import MODEL
from gr_fssei.learning.evaluation.open_set import Table

_SETTING = ("devices", "protocol", "ways", "shots")


@dataclass(frozen=True, slots=True)
class Summary:
    title: str
    header: list[str]
    rows: list[list[str]]


def _cell(row: dict[str, Any], key: str) -> str:
    value = row[key]
    text = f"{value:.3f}" if isinstance(value, float) else str(value)
    return f"{text} ± {row[f'{key}_std']:.3f}" if f"{key}_std" in row else text


def _plain(title: str, table: Table, keys: tuple[str, ...] = ()) -> Summary:
    keys = keys or tuple(table[0] if table else ())
    return Summary(
        title,
        [key.replace("_", " ") for key in keys],
        [[_cell(row, key) for key in keys] for row in table],
    )


def _by_method(title: str, table: Table, keys: tuple[str, ...]) -> Summary:
    """The accuracy of each method, side by side."""
    lines: dict[tuple[str, ...], dict[str, str]] = {}
    for row in table:
        lines.setdefault(tuple(_cell(row, key) for key in keys), {})[row["method"]] = (
            f"{row['accuracy']:.3f}"
        )
    methods = list(dict.fromkeys(row["method"] for row in table))
    header = [key.replace("_", " ") for key in keys] + methods
    return Summary(
        title,
        header,
        [[*key, *(line[method] for method in methods)] for key, line in lines.items()],
    )


def summaries(evaluation: Evaluation) -> list[Summary]:
    def table(name: str) -> Table:
        return evaluation.tables.get(name, [])

    own = [row for row in table("episodes") if row["method"] == MODEL]
    figures = ("accuracy", "precision", "recall", "macro_f1", "top_2", "top_3")
    every = [
        _by_method(
            "Few-shot accuracy, beside the controls",
            table("episodes"),
            (*_SETTING, "bursts", "chance"),
        ),
        _plain(
            "The model's figures, with their standard deviation over episodes",
            own,
            _SETTING + figures,
        ),
        _by_method(
            "Accuracy by enrolling and querying session",
            table("session_matrix"),
            ("enrolled", "queried", "devices"),
        ),
        _plain(
            "Strangers, with each threshold set on this test's own strangers", table("strangers")
        ),
        _plain("The model's verdicts at its own default threshold", table("verdicts")),
        _by_method("Accuracy against SNR", table("snr"), ("snr_db_from", "snr_db_to", "bursts")),
    ]
    return [summary for summary in every if summary.rows]


def write_csv(path: Path, table: Table) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.DictWriter(file, list(table[0]))
        writer.writeheader()
        writer.writerows({key: _inert(value) for key, value in row.items()} for row in table)


def _inert(value: Any) -> Any:
    """A spreadsheet would run a label that looks like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
