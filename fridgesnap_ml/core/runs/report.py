"""What every run and every evaluation shows, on its page and on the console."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from data_tools.support.console import counted, print_table
from data_tools.support.files import write_text
from data_tools.support.latex import to_latex
from data_tools.support.pages import Section, write_page
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.folds import folds_sentence
from fridgesnap_ml.core.runs.intervals import interval_text

_GENERATED = (
    "These figures come from generated drawings, not photos. They say nothing about real food."
)
# The title and the note of each table that only some runs have.
_EXTRA_TABLES = {
    "members": ("Members", "`gain` is how far the ensemble leads each on the same test photos."),
    "tuning": (
        "Weighing photos and names",
        "By five-fold cross-validation within train and validation. The first row was used.",
    ),
}


@dataclass(frozen=True)
class Evaluation:
    """A model's scores on a data set.

    Attributes:
        data: What was scored, such as "the test split of photos".
        scores: Each score by name. `<name>_low` and `<name>_high` are its 95% interval.
        per_class: A table with a row for each class, if the model has scores by class.
        left_out: The files that could not be used, each with the cause.
        notes: Any reason to think that the scores are too good.
        class_score: The column of `per_class` that sums a class up.
    """

    data: str
    scores: dict[str, float]
    per_class: pd.DataFrame | None
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    class_score: str = "f1"


def print_evaluation(result: Evaluation, as_json: bool) -> None:
    """Print tables, or one JSON object whose `per_class_<class_score>` has that column."""
    table, class_score = result.per_class, result.class_score
    if as_json:
        scored = {} if table is None else table.set_index("class")[class_score].dropna().to_dict()
        extras: dict[str, object] = {
            f"per_class_{class_score}": scored,
            "left_out": result.left_out,
        }
        extras["notes"] = result.notes
        scores = {name: None if pd.isna(x) else x for name, x in result.scores.items()}
        print(json.dumps({"data": result.data, **scores, **extras}))
        return
    if table is not None:
        print_table("By class", table)
    print_table(f"Scores on {result.data}", score_table(result.scores))
    for note in result.notes:
        print(note)


def score_table(scores: Mapping[str, float]) -> pd.DataFrame:
    """A row for each score, with its `_low` and `_high` as its interval."""
    rows = [
        (name, value, interval_text(scores, name))
        for name, value in scores.items()
        if not name.endswith(("_low", "_high"))
    ]
    return pd.DataFrame(rows, columns=["score", "value", "95% interval"], dtype=object)


def confusion_table(counts: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    """A row for each true class, and a column for each predicted one."""
    table = pd.DataFrame(counts, columns=list(classes))
    table.insert(0, "true class" if "class" in classes else "class", classes)
    return table


def write_run_page(run: Run, title: str, lead: str, sections: Sequence[Section]) -> None:
    """Write a report of any command: its own sections, then what every run records."""
    epochs = [
        {"trial": record.trial, "epoch": number, **scores}
        for record in run.records()
        for number, scores in enumerate(record.history, start=1)
    ]
    if epochs:
        run.write_table("history", pd.DataFrame(epochs))
    left_out = run.table("left_out")
    hardware = ", ".join(sorted({record.hardware for record in run.records()}))
    facts = {"command": run.command, **run.settings, "hardware": hardware}
    settings = [
        (name, ", ".join(map(str, value)) if isinstance(value, list) else str(value))
        for name, value in (facts | run.info["versions"]).items()
        if value not in (None, [])
    ]
    for name, (heading, note) in _EXTRA_TABLES.items():
        if run.has(f"{name}.csv"):
            sections = [*sections, Section(heading, note, run.table(name))]
    common = [
        Section("Files left out", f"{counted(len(left_out), 'file')}.", left_out),
        Section("Settings and versions", table=pd.DataFrame(settings, columns=["name", "value"])),
    ]
    if run.has("folds.csv"):
        sections = [Section("Cross-validation", folds_sentence(run), run.table("folds")), *sections]
    notes = run.info.get("notes", [])
    alert = " ".join([_GENERATED, *notes] if run.data.generated else notes)
    heading = f"{title}: {run.data.title}"
    for section in sections:
        if section.table is not None:
            name = re.sub(r"\W+", "-", section.title.lower().partition(":")[0]).strip("-")
            printed = section.table[list(section.printed or section.table)]
            write_text(run.folder / "latex" / f"{name}.tex", to_latex(printed))
    write_page(
        run.report_path,
        heading,
        f"{lead}\n{run.info.get('summary', '')}",
        [*sections, *common],
        alert,
    )


def print_paths(run: Run) -> None:
    """What every training command ends with: any failures, the model and the report."""
    if run.has("folds.csv"):
        print(folds_sentence(run))
    print()
    for cause in dict.fromkeys(record.cause for record in run.failures):
        print(f"Failed: {cause}")
    if run.model_path.exists():
        print(f"Model: {run.model_path}")
    print(f"Report: {run.report_path}")
