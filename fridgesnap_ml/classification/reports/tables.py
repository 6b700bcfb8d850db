"""`trials.csv` and the paper's Tables 2, 3 and 4, from a run's records."""

import re
import shlex
from collections.abc import Sequence

import pandas as pd

from data_tools.support.console import counted, print_table
from data_tools.support.files import printable
from fridgesnap_ml.classification.metrics import wilson_interval
from fridgesnap_ml.classification.reports.suspects import suspected_label_errors
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.runs.report import print_paths

TITLES = {
    "table2": "Table 2: backbones",
    "table3": "Table 3: tuning",
    "table4": "Table 4: baseline against optimal",
}
_SCORES = [
    f"{split}_{score}" for split in ("train", "val", "test") for score in ("accuracy", "loss")
]
_MODEL_COLUMNS = [
    "test_top3_accuracy",
    "test_calibration_error",
    "known_threshold",
    "val_known",
    "test_known",
    "frozen_val_accuracy",
    "test_photos",
    "test_accuracy_if_corrected",
]
_LEAK_COLUMNS = ["leaked_test_photos", "test_accuracy_without_leaks"]


def trials_table(run: Run, winner: str | None) -> pd.DataFrame:
    rows = [
        {"trial": record.trial, **record.settings, **_results([record])}
        | {name: value for name, value in record.results.items() if name in _MODEL_COLUMNS}
        | {"winner": record.trial == winner, "hardware": record.hardware}
        for record in run.records()
    ]
    return _finished(run, pd.DataFrame(rows))


def comparison_table(run: Run, rows: Sequence[tuple[dict, Sequence[Record]]]) -> pd.DataFrame:
    """A row for each heading, with its records' scores averaged over their seeds."""
    return _finished(run, pd.DataFrame([heading | _results(records) for heading, records in rows]))


def _results(records: Sequence[Record]) -> dict:
    worst = min(records, key=lambda record: record.status != "failed")
    if worst.status == "failed":
        return {
            "status": "failed",
            "cause": worst.cause,
            **dict.fromkeys(["epochs", "seconds", *_SCORES]),
        }
    seeds = (
        pd.DataFrame([record.results for record in records])
        .reindex(columns=["epochs", "seconds", *_SCORES, *_LEAK_COLUMNS])
        .astype(float)
    )
    row = {"status": worst.status, **seeds.mean().to_dict()}
    if "test_photos" in worst.results:
        row["test_low"], row["test_high"] = wilson_interval(
            row["test_accuracy"], worst.results["test_photos"]
        )
    if len(records) > 1:
        row["seeds"], row["test_sd_over_seeds"] = len(records), seeds.test_accuracy.std()
    return row


def _finished(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    table = table.drop(columns=[c for c in _LEAK_COLUMNS if c in table and table[c].isna().all()])
    last = [c for c in table if "behind" in c or c == "within_noise"]
    last += [column for column in ("hardware", "cause") if column in table]
    return table[[*table.columns.drop(last), *last]].assign(data=run.data.title)


def for_reading(table: pd.DataFrame) -> pd.DataFrame:
    """Format a table for display: each interval in one cell, and no empty or constant columns."""
    table = table.drop(columns=["data", "hardware", "trial"], errors="ignore")
    if "test_low" in table:
        spans = zip(table.test_low, table.pop("test_high"), strict=True)
        table["test_low"] = ["" if pd.isna(low) else f"{low:.3f}-{high:.3f}" for low, high in spans]
    for name in {"behind", "test_behind"} & set(table):
        spans = zip(table[f"{name}_low"], table.pop(f"{name}_high"), strict=True)
        table[f"{name}_low"] = ["" if pd.isna(a) else f"{a:.3f} to {b:.3f}" for a, b in spans]
    if "status" in table and (table.status == "ok").all():
        table = table.drop(columns="status")
    if "status" in table and not (table.status == "ok").any():
        table = table.dropna(axis=1, how="all")
    for mark in {"chosen", "winner", "within_noise"} & set(table):
        table[mark] = table[mark].map({True: "*", False: ""})
    for count in {"epochs", "seconds", "leaked_test_photos", "seeds"} & set(table):
        table[count] = ["" if pd.isna(x) else f"{round(x, 1):g}" for x in table[count]]
    return table.rename(columns=lambda name: re.sub("_low$", "_95%", name))


def summary_lines(run: Run) -> list[str]:
    """The saved model's score, and what to do next."""
    trials = run.table("trials")
    if not trials.winner.any():
        return []
    best = trials[trials.winner].iloc[0]
    if pd.isna(best.test_accuracy):
        return ["There are no test photos, so there is no score."]
    count = int((run.table("split").split == "test").sum())
    lines = [_accuracy_sentence(best.test_accuracy, count, "")]
    if pd.notna(leaked := best.get("leaked_test_photos")):
        lines = [
            "Every test photo has a copy among the training photos, so there is no fair score."
        ]
        if pd.notna(clean := best.get("test_accuracy_without_leaks")):
            lines = [_accuracy_sentence(clean, count - int(leaked), " with no copy in training")]
        lines.append(f"With the {int(leaked)} that have one, it is {best.test_accuracy:.1%}.")
    if pd.notna(corrected := best.get("test_accuracy_if_corrected")):
        lines.append(
            f"With the corrections of test photos it would be {corrected:.1%}, which flatters it: "
            "they were not made blind."
        )
    if pd.notna(best.get("test_known")):
        lines.append(
            f'It answers "none of these" to {1 - best.test_known:.1%} of them, at a threshold of '
            f"{best.known_threshold:.2f} that keeps {best.val_known:.1%} in cross-validation."
        )
    if run.has("per_class.csv"):
        weak = run.table("per_class").query("f1 < 0.9 and photos > 0").nsmallest(3, "f1")["class"]
        if len(weak):
            lines.append(f"Next, add photos of its weakest classes: {', '.join(weak)}.")
    if count := len(suspected_label_errors(run)):
        folder = shlex.quote(printable(run.folder))
        suspects = counted(count, "suspected label error")
        lines.append(f"Check {suspects}: python -m fridgesnap_ml.review {folder}")
    return lines


def _accuracy_sentence(accuracy: float, count: int, which: str) -> str:
    low, high = wilson_interval(accuracy, count)
    return (
        f"The model is right on {accuracy:.1%} of {counted(count, 'test photo')}{which} (95% "
        f"interval {low:.1%} to {high:.1%})."
    )


def print_run(run: Run) -> None:
    """What a command ends with: the tables, and where the model and the report are."""
    print(f"\nData: {run.data.title}")
    names = [name for name in TITLES if run.has(f"{name}.csv")] or ["trials"]
    for name in names:
        table = for_reading(run.table(name)).replace("", None).dropna(axis=1, how="all")
        wanted = [
            "factor",
            "value",
            "model",
            "status",
            "chosen",
            "epochs",
            "seconds",
            "train_accuracy",
            "val_accuracy",
            "val_loss",
            "test_accuracy",
            "test_95%",
            "test_sd_over_seeds",
            "behind_95%",
            "within_noise",
            *_LEAK_COLUMNS,
        ]
        wanted += ["backbone", "size"] if name in ("table2", "trials") else []
        shown = table[[column for column in table if column in wanted]]
        print_table(
            TITLES.get(name, "Result"), shown.rename(columns=lambda c: c.replace("accuracy", "acc"))
        )
    print("", *summary_lines(run), sep="\n")
    print_paths(run)
