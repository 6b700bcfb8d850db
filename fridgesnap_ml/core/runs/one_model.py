"""The tables, page and console lines of a run that has one model."""

from collections.abc import Mapping

import pandas as pd

from data_tools.support.console import counted, print_table
from data_tools.support.pages import Section
from fridgesnap_ml.core.runs import plots
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.intervals import Scores, interval_text
from fridgesnap_ml.core.runs.report import print_paths, score_table, write_run_page


def write_report(run: Run, title: str, headline: Mapping[str, str], how_to_read: str) -> None:
    """`headline` has the scores that the first sentence states, each with its title."""
    (record,) = run.records()
    row = {"trial": record.trial, **record.settings, "status": record.status, **record.results}
    row |= {"winner": True, "hardware": record.hardware, "data": run.data.title}
    run.write_table("trials", pd.DataFrame([row]))
    sections = []
    if scores := _test_scores(run):
        sections += [
            Section("The saved model on test", how_to_read, score_table(scores)),
            Section("Classes, worst first", table=run.table("per_class").sort_values("f1")),
        ]
    if names := [x.removeprefix("val_") for x in record.results if x.startswith("val_")]:
        plot = plots.learning_curves(run.plot_path("curves"), {record.trial: record.history}, names)
        sections.append(Section("Learning curves", plot=plot))
    if any(record.pictures):
        note = "Test photos. Some may lack a label."
        sections.append(Section("Worst answers", note, galleries=record.pictures))
    write_run_page(run, title, _summary(run, headline), sections)


def print_run(run: Run, headline: Mapping[str, str]) -> None:
    print(f"\nData: {run.data.title}")
    if scores := _test_scores(run):
        print_table("Scores on test", score_table(scores))
    print(f"\n{_summary(run, headline)}")
    print_paths(run)


def _test_scores(run: Run) -> Scores:
    results = run.records()[-1].results
    return {k.removeprefix("test_"): v for k, v in results.items() if k.startswith("test_")}


def _summary(run: Run, headline: Mapping[str, str]) -> str:
    if not (scores := _test_scores(run)):
        return "There are no test photos, so there is no score."
    stated = [
        f"{title} {scores[name]:.3f} (95% interval {interval})"
        for name, title in headline.items()
        if (interval := interval_text(scores, name))
    ]
    text = (
        f"On {counted(int(scores['photos']), 'test photo')}, the model has {' and '.join(stated)}."
    )
    if leaks := scores.get("leaked_photos"):
        fair = scores.get("f1_without_leaks")
        first = "Every test photo has a copy in training, so there is no fair score."
        if fair is not None:
            first = f"Its F1 is {fair:.3f} without the {leaks} test photos with a copy in training."
        text = f"{first} {text}"
    weak = run.table("per_class").query("f1 < 0.9 and photos > 0").nsmallest(3, "f1")["class"]
    return f"{text} Next, add photos of: {', '.join(weak)}." if len(weak) else text
