"""`report.html`, drawn from the run folder alone."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from data_tools.support.files import read_json
from data_tools.support.pages import Section
from fridgesnap_ml.classification import metrics
from fridgesnap_ml.classification.reports.tables import (
    TITLES,
    for_reading,
    summary_lines,
    trials_table,
)
from fridgesnap_ml.core.runs import plots
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.report import confusion_table, score_table, write_run_page

_HOW_TO_READ = (
    "Everything is chosen on validation (*), and test is only reported. The 95% interval covers "
    "the choice of test photos. `behind` is how far a row trails the chosen one on the same "
    "validation photos, and a row whose interval for that reaches 0 is within noise."
)
# What fits across a printed page, beside a table's first column.
_PRINTED = ("value", "chosen", "train_accuracy", "val_accuracy", "test_accuracy", "test_95%")
_GALLERIES = {
    "mistakes": ("Most confident mistakes", "Test photos. Some may be wrong labels."),
    "doubted": (
        "Training photos most likely to be mislabelled",
        "Judged by models that did not train on them; doubted_labels.csv has more.",
    ),
    "gradcam": (
        "Where the evidence is",
        "A typical test photo of some classes. Red marks the evidence for that class.",
    ),
}


def write_report(run: Run, winner: str | None) -> None:
    """Write `trials.csv`, with `winner` marked, and then the page."""
    run.write_table("trials", trials_table(run, winner))
    comparisons = list(_comparisons(run))
    model = list(_winner(run)) if run.has("evidence.json") else []
    trials = run.table("trials")
    how_to_read = _HOW_TO_READ if run.command == "sweep" else ""
    sections = [*comparisons, *model] if how_to_read else [*model, *comparisons]
    sections.append(_table_section("All trials", trials.dropna(axis=1, how="all")))
    write_run_page(
        run, "Classification", "\n".join([*summary_lines(run), how_to_read]).strip(), sections
    )


def _table_section(title: str, table: pd.DataFrame, is_compact: bool = False) -> Section:
    """Settings that all rows share are said once, which leaves room for the scores."""
    settings = table.columns[1 : table.columns.get_loc("status")].drop("chosen", errors="ignore")
    shared = [name for name in settings if table[name].nunique(dropna=False) == 1]
    note = ", ".join(f"{name.replace('_', ' ')} {table[name].iloc[0]}" for name in shared)
    shown = for_reading(table.drop(columns=shared))
    printed = [name for name in shown if name == shown.columns[0] or name in _PRINTED]
    return Section(title, note and f"With {note}.", shown, printed=printed if is_compact else ())


def _comparisons(run: Run) -> Iterator[Section]:
    histories = {record.trial: record.history for record in run.records()}

    def curves(name: str, title: str, trials: dict[str, str]) -> Iterator[Section]:
        found = {label: history for label, key in trials.items() if (history := histories.get(key))}
        if found:
            shown = dict(list(found.items())[:10])
            yield Section(
                title, plot=plots.learning_curves(run.plot_path(name), shown, ["accuracy", "loss"])
            )

    tables = {name: run.table(name) for name in TITLES if run.has(f"{name}.csv")}
    for name, table in tables.items():
        yield _table_section(TITLES[name], table, is_compact=True)
    for name, title in (
        ("table4", "Learning curves (Figure 4)"),
        ("table2", "Learning curves of the backbones"),
    ):
        if name in tables:
            labels = tables[name].iloc[:, 0]
            yield from curves(
                f"curves-{name}", title, dict(zip(labels, tables[name].trial, strict=True))
            )
    if not tables:
        yield from curves(
            "curves", "Learning curves", {run.settings["recipe"]: next(iter(histories))}
        )


def _winner(run: Run) -> Iterator[Section]:
    evidence, classes = read_json(run.folder / "evidence.json"), run.data.classes
    logits = np.load(run.trial_path(evidence["trial"], ".npy"))
    galleries = [
        Section(title, note, galleries=[evidence[name]])
        for name, (title, note) in _GALLERIES.items()
        if evidence.get(name)
    ]
    if not len(logits):
        yield Section("The saved model", f"model.keras is {evidence['title']}.")
        yield from galleries
        return
    labels = run.table("split").query("split == 'test'").label
    targets = pd.Index(classes).get_indexer(labels)
    counts = confusion_matrix(targets, logits.argmax(axis=1), labels=range(len(classes)))
    run.write_table("confusion", confusion_table(counts, classes))
    run.write_table("per_class", metrics.per_class(targets, logits.argmax(axis=1), classes))

    scores = score_table(metrics.summary(logits, targets))
    yield Section("The saved model on test", f"model.keras is {evidence['title']}.", scores)
    yield Section("Classes, worst first", table=run.table("per_class").sort_values("f1"))
    yield from galleries
    yield Section(
        "Confusion matrix", plot=plots.confusion_matrix(run.plot_path("confusion"), counts, classes)
    )
    bins = metrics.reliability(logits, targets)
    yield Section(
        "Reliability",
        "Whether the stated probabilities come true on test.",
        plot=plots.reliability_plot(run.plot_path("reliability"), bins),
    )
    note = "The frozen features of test photos, pooled, on their first two principal components."
    yield Section(
        "PCA of the classes (Figure 5)" if run.command == "sweep" else "PCA of the classes",
        note,
        plot=plots.class_scatter(run.plot_path("pca"), run.table("pca")),
    )
