"""What the few-shot protocol leaves out: whole galleries, sessions, strangers, SNR, calibration."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import auc, roc_curve

from gr_fssei.core.burst import Floats, Indices
from gr_fssei.core.defaults import FALSE_ACCEPT
from gr_fssei.learning.corpus import Corpus, groups_of
from gr_fssei.learning.evaluation.methods import Method, Scored

Table = list[dict[str, Any]]

SHOTS = 10
MAX_SESSIONS = 12
_MAX_SCORES = 4_000_000
_HALVINGS = 20
_SNR_STEP_DB = 5
_ROC_POINTS = np.concatenate([[0], np.logspace(-3, 0, 31)])


@dataclass(frozen=True, slots=True)
class Trial:
    """One gallery, and the bursts that are put to it."""

    devices: Indices
    enrolled: list[Indices]
    queries: Indices
    truth: Indices
    """Of each query, as a place in `devices`."""

    @classmethod
    def of(cls, corpus: Corpus, pairs: list[tuple[Indices, Indices]]) -> "Trial | None":
        pairs = [(enrolled, asked) for enrolled, asked in pairs if enrolled.size and asked.size]
        if len(pairs) < 2:
            return None
        most = max(_MAX_SCORES // len(pairs) ** 2, 1)
        queries = [asked[:: (asked.size - 1) // most + 1] for _, asked in pairs]
        truth = np.repeat(np.arange(len(pairs)), [asked.size for asked in queries])
        devices = corpus.rows["device"][[enrolled[0] for enrolled, _ in pairs]]
        return cls(devices, [enrolled for enrolled, _ in pairs], np.concatenate(queries), truth)


def main_trial(corpus: Corpus, rows: Indices, held: NDArray[np.bool_]) -> tuple[Trial | None, bool]:
    """Enrols from each device's first sessions and queries its others. Tells if it could."""
    across, within = [], []
    for group in groups_of(corpus.rows["device"][rows]):
        own = rows[group]
        sessions = sorted(
            (own[part] for part in groups_of(corpus.rows["session"][own])),
            key=lambda s: held[s].mean(),
        )
        used = min(
            int(np.searchsorted(np.cumsum([s.size for s in sessions]), SHOTS)) + 1,
            len(sessions) - 1,
        )
        if used:
            rest = np.concatenate(sessions[used:])
            across.append((np.concatenate(sessions[:used])[:SHOTS], rest[held[rest]]))
        first = min(SHOTS, own.size // 2)
        within.append((own[:first], own[first:][held[own[first:]]]))
    trial = Trial.of(corpus, across)
    return trial or Trial.of(corpus, within), trial is not None


def session_matrix(
    corpus: Corpus, rows: Indices, held: NDArray[np.bool_], methods: dict[str, Method]
) -> Table:
    table, sessions = [], corpus.rows["session"][rows]
    shown = sorted(session for session, _ in Counter(sessions.tolist()).most_common(MAX_SESSIONS))
    devices = [rows[group] for group in groups_of(corpus.rows["device"][rows])]
    by_session = {s: [own[corpus.rows["session"][own] == s] for own in devices] for s in shown}
    for enrolling, querying in ((a, b) for a in shown for b in shown):
        pairs = []
        for first, second in zip(by_session[enrolling], by_session[querying], strict=True):
            shots = min(SHOTS, first.size // 2) if enrolling == querying else SHOTS
            asked = second[shots:] if enrolling == querying else second
            pairs.append((first[:shots], asked[held[asked]]))
        if trial := Trial.of(corpus, pairs):
            cell = {
                "enrolled": corpus.sessions[enrolling],
                "queried": corpus.sessions[querying],
                "devices": len(trial.devices),
            }
            for name, method in methods.items():
                right = method.gallery(trial.enrolled, trial.queries).argmax(axis=1) == trial.truth
                table.append(cell | {"method": name, "accuracy": float(right.mean())})
    return table


def by_snr(corpus: Corpus, trial: Trial, scores: dict[str, Floats]) -> Table:
    steps = np.floor(corpus.rows["snr_db"][trial.queries] / _SNR_STEP_DB).astype(int) * _SNR_STEP_DB
    return [
        {
            "snr_db_from": int(steps[group[0]]),
            "snr_db_to": int(steps[group[0]]) + _SNR_STEP_DB,
            "bursts": group.size,
            "method": name,
            "accuracy": float(np.mean(table[group].argmax(axis=1) == trial.truth[group])),
        }
        for group in groups_of(steps)
        for name, table in scores.items()
    ]


def confusion(corpus: Corpus, trial: Trial, scores: Floats) -> Table:
    names = [corpus.devices[device] for device in trial.devices]
    counts = Counter(zip(trial.truth.tolist(), scores.argmax(axis=1).tolist(), strict=True))
    return [
        {"device": names[true], "nearest": names[given], "bursts": n}
        for (true, given), n in sorted(counts.items())
    ]


def strangers(
    trial: Trial,
    scores: dict[str, Floats],
    model: Scored,
    rng: np.random.Generator,
) -> dict[str, Table]:
    """Half of the devices are enrolled and the rest are strangers, over and over."""
    count = len(trial.devices)
    halves = [np.sort(rng.permutation(count)[: (count + 1) // 2]) for _ in range(_HALVINGS)]
    enrolled = np.concatenate([np.isin(trial.truth, half) for half in halves])
    tables: dict[str, Table] = {"strangers": [], "roc": []}
    for name, table in scores.items():
        best = np.concatenate([table[:, half].max(axis=1) for half in halves])
        right = np.concatenate(
            [half[table[:, half].argmax(axis=1)] == trial.truth for half in halves]
        )
        false, true, _ = roc_curve(enrolled, best)
        accepted = best > np.quantile(best[~enrolled], 1 - FALSE_ACCEPT, method="higher")
        tables["strangers"].append(
            {
                "method": name,
                "auc": float(auc(false, true)),
                "equal_error_rate": float(np.interp(0, false + true - 1, false)),
                "named_at_1_percent": float(np.mean((accepted & right)[enrolled])),
            }
        )
        points = zip(
            _ROC_POINTS.tolist(), np.interp(_ROC_POINTS, false, true).tolist(), strict=True
        )
        tables["roc"] += [{"method": name, "false_accept": x, "true_accept": y} for x, y in points]

    decided = model.verdicts(trial.enrolled, halves, trial.queries)
    known, confidence = (
        np.concatenate([getattr(d, field) for d in decided]) for field in ("known", "confidence")
    )
    right = np.concatenate(
        [half[d.candidates[:, 0]] == trial.truth for half, d in zip(halves, decided, strict=True)]
    )
    tables["calibration"] = reliability(confidence, right)
    tables["verdicts"] = [
        {
            "enrolled_devices": halves[0].size,
            "named": float(np.mean((known & right)[enrolled])),
            "wrong_name": float(np.mean((known & ~right)[enrolled])),
            "strangers_named": float(np.mean(known[~enrolled])),
            "calibration_error": calibration_error(tables["calibration"]),
        }
    ]
    return tables


def reliability(confidence: Floats, right: NDArray[np.bool_]) -> Table:
    """Accuracy against confidence, in ten equal bins."""
    return [
        {
            "confidence": float(confidence[group].mean()),
            "accuracy": float(right[group].mean()),
            "queries": group.size,
        }
        for group in groups_of(np.minimum(confidence * 10, 9).astype(int))
    ]


def calibration_error(bins: Table) -> float:
    gaps = [abs(row["confidence"] - row["accuracy"]) for row in bins]
    return float(np.average(gaps, weights=[row["queries"] for row in bins]))
