"""Tables 4 and 5, Figures 6 to 10 and the report of a segmentation run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from data_tools.datasets.mask_set import MaskSet
from data_tools.images.decode import read_photo
from data_tools.images.drawing import heat_overlay
from data_tools.images.overlay import overlay
from data_tools.support.console import counted, print_table
from data_tools.support.pages import Section, photo_uri
from fridgesnap_ml.core.runs import plots
from fridgesnap_ml.core.runs.folder import Run
from fridgesnap_ml.core.runs.intervals import interval_text
from fridgesnap_ml.core.runs.record import Record
from fridgesnap_ml.core.runs.report import print_paths, write_run_page
from fridgesnap_ml.core.serving.model import SavedModel
from segmentation import config
from segmentation.metrics.scores import EXPLANATION
from segmentation.serving.segmenter import Segmenter

_EXAMPLES = 3
_PIXEL_SCORES = [
    "photos", "miou", "miou_low", "miou_high", "miou_sd", "seeds",
    "mean_class_accuracy", "pixel_accuracy", "dice",
    "precision", "recall", "boundary_iou", "share_error", "loss", "leaked_photos",
    "miou_without_leaks",
]  # fmt: skip
_AVERAGES = ["miou", "miou_per_image", "miou_per_image_absent_as_1", "multilabel_iou"]
_MULTILABEL_SCORES = [
    f"multilabel_{name}"
    for name in ("accuracy", "precision", "recall", "f1", "f1_low", "f1_high", "f1_sd", "iou")
]
# What fits across a printed page.
_PRINTED = {
    "table4": ("model", "miou", "miou_low", "miou_high", "miou_sd", "pixel_accuracy", "dice"),
    "table5": ("model", "miou", "miou_sd", "multilabel_f1", "multilabel_f1_sd"),
}
_SHARE_NOTE = (
    "The share error is the mean gap between a food's predicted and true share of a photo's food "
    "area, over the photos in which either has it. The bias is the same with its sign."
)
TITLES = {
    "table4": "Table 4: the U-Net ablation, on test",
    "table5": "Table 5: ResNet34, on test",
    "scores": "Scores on test",
    "averages": "One set of predictions, four kinds of mIoU",
}
_FIGURES = {
    "figure6": ("Learning curves of the U-Nets (Figure 6)", config.TABLE_4, "miou"),
    "figure7": (
        "Learning curves of the multi-label model (Figure 7)",
        config.TABLE_5[:2],
        "multilabel_f1",
    ),
    "figure8": ("Learning curves of the ResNet34-UNet (Figure 8)", config.TABLE_5[2:], "miou"),
}


def example_pictures(segmenter: SavedModel, dataset: MaskSet) -> list[list[tuple[str, str]]]:
    """For a few evenly spaced test photos: the truth, the prediction and a Grad-CAM.

    A run without test photos shows some that it learnt from.
    """
    pairs, rows = dataset.part("test") or dataset.part("train"), []
    for pair in pairs[:: max(1, len(pairs) // _EXAMPLES)][:_EXAMPLES]:
        photo = read_photo(pair.photo.path, 448)
        caption = f"{'truth' if pair.photo.split == 'test' else 'learnt'}: {pair.photo.name}"
        pictures = [(overlay(photo, pair.labels(), dataset.classes), caption)]
        if isinstance(segmenter, Segmenter):
            pictures.append(
                (overlay(photo, segmenter.segment(pair.photo.path), dataset.classes), "predicted")
            )
        if segmenter.can_explain:
            shown = segmenter.explain(photo)
            pictures.append((heat_overlay(photo, shown.coarse_map), f"Grad-CAM for {shown.label}"))
        rows.append([(photo_uri(picture, 340), caption) for picture, caption in pictures])
    return rows


def write_report(
    run: Run, winner: str, own: Mapping[str, Record] | None = None, repeats: Sequence[Run] = ()
) -> None:
    """Write the tables and the page.

    `own` are the user's networks, as further rows of Table 4. `repeats` are the same run with
    other seeds, over which the tables are averaged.
    """
    others = own or {}
    records = {record.trial: record for record in run.records()}
    records |= {
        name: replace(r, settings=r.settings | {"name": name}) for name, r in others.items()
    }
    trials = pd.DataFrame(
        {**r.settings, "status": r.status, "hardware": r.hardware, **r.results}
        for r in records.values()
    )
    trials = trials.rename(columns={"name": "model"}).assign(data=run.data.title)
    run.write_table("trials", trials.assign(winner=trials.model == winner))
    if repeats:
        trials = _over_seeds(pd.concat([trials, *(each.table("trials") for each in repeats)]))
    scored = trials.drop(columns="loss", errors="ignore")  # here `loss` is a score, not a setting
    tested = scored.rename(columns=lambda name: name.removeprefix("test_"))

    def table(names: list[str], columns: list[str]) -> pd.DataFrame:
        rows = tested[tested.model.isin(names)].reindex(
            columns=["model", *columns, "size", "epochs", "seconds", "data"]
        )
        return rows.dropna(axis=1, how="all")

    segmenters = [name for name, record in records.items() if "test_miou" in record.results]
    if is_ablation := run.command == "segmentation.ablation":
        tables = {
            "table4": table([*(r.name for r in config.TABLE_4), *others], _PIXEL_SCORES),
            "table5": table(
                [r.name for r in config.TABLE_5],
                ["miou", "miou_sd", *_MULTILABEL_SCORES, "seeds", "loss"],
            ),
        }
        figures = {
            key: (title, [r.name for r in members], metric)
            for key, (title, members, metric) in _FIGURES.items()
        }
    elif not _has_test(run):
        tables, figures = {}, {}
    else:
        is_segmenter = winner in segmenters
        tables = {
            "scores": table(
                list(records),
                _PIXEL_SCORES if is_segmenter else ["map", *_MULTILABEL_SCORES, "loss"],
            )
        }
        figures = {
            "curves": ("Learning curves", [winner], "miou" if is_segmenter else "multilabel_f1")
        }
    if segmenters:
        tables["averages"] = table(segmenters, _AVERAGES).drop(
            columns=["size", "epochs", "seconds"], errors="ignore"
        )

    sections = []
    for name, content in tables.items():
        run.write_table(name, content)
        note = EXPLANATION if name == "averages" else ""
        printed = [column for column in content if column in _PRINTED.get(name, ())]
        sections.append(Section(TITLES[name], note, content.drop(columns="data"), printed=printed))
    for key, (title, names, metric) in figures.items():
        if not (histories := {n: records[n].history for n in names if records[n].history}):
            continue
        sections.append(
            Section(
                title, plot=plots.learning_curves(run.plot_path(key), histories, [metric, "loss"])
            )
        )
    if run.has(f"trials/{winner}-confusion.csv"):
        run.write_table("confusion", run.table(f"trials/{winner}-confusion"))
    if winner in segmenters:
        run.write_table("per_class", run.table(f"trials/{winner}"))
        sections.append(
            Section(
                f"Classes of {winner}, worst first",
                _SHARE_NOTE,
                run.table("per_class").sort_values("iou"),
            )
        )
    figures_9_and_10 = " (Figures 9 and 10)" if is_ablation else ""
    for name, record in records.items():
        title = f"Masks and Grad-CAM: {name}{figures_9_and_10}"
        if record.pictures:
            sections.append(Section(title, galleries=record.pictures))
    write_run_page(run, "Segmentation", f"{_summary(run)} model.keras is {winner}.", sections)


def _over_seeds(trials: pd.DataFrame) -> pd.DataFrame:
    """Each model's mean scores, with the standard deviation of the main ones."""
    by_model = trials.groupby("model", sort=False)
    scores = [name for name in trials if name.startswith("test_") or name == "seconds"]
    spread = by_model[["test_miou", "test_multilabel_f1"]].std().add_suffix("_sd")
    means = by_model.first().assign(**by_model[scores].mean(), seeds=by_model.size())
    return means.astype({"test_photos": int}).join(spread).reset_index()


def _has_test(run: Run) -> bool:
    return bool((run.table("split").split == "test").any())


def _summary(run: Run) -> str:
    """The saved model's score, and what to do next."""
    if not _has_test(run):
        return (
            f"The model outlines {counted(len(run.data.classes) - 1, 'food')}. It has no score, "
            "for want of drawn masks to test on: look at what segmentation.predict draws."
        )
    best = run.table("trials").query("winner").iloc[0]
    count = int((run.table("split").split == "test").sum())

    def stated(name: str, photos: int) -> str:
        interval = interval_text(best, f"test_{name}")
        text = f"{best[f'test_{name}']:.3f} on {counted(photos, 'test photo')}"
        return f"{text} (95% interval {interval})" if interval else text

    if pd.isna(best.get("test_miou")):
        return f"The model names the foods with an F1 of {stated('multilabel_f1', count)}."
    text = f"The model's mIoU is {stated('miou', count)}."
    if pd.notna(leaked := best.get("test_leaked_photos")):
        text = "Every test photo has a copy among the training photos, so there is no fair score."
        if pd.notna(best.get("test_miou_without_leaks")):
            fair = stated("miou_without_leaks", count - int(leaked))
            text = f"The model's mIoU is {fair}, which have no copy in training."
        text += f" With the {int(leaked)} that have one, it is {best.test_miou:.3f}."
    if pd.notna(best.get("test_share_error")) and count > 1:
        text += f" A food's share is off by {100 * best.test_share_error:.1f} points on average."
    weak = run.table("per_class").iloc[1:].query("pixels > 0").nsmallest(3, "iou")["class"]
    return f"{text} Next, draw more masks of its weakest classes: {', '.join(weak)}."


def print_run(run: Run) -> None:
    print(f"\nData: {run.data.title}")
    for name, title in TITLES.items():
        if run.has(f"{name}.csv"):
            table = run.table(name).drop(columns=["data", "recall", "size"], errors="ignore")
            print_table(title, table)
    print(f"\n{_summary(run)}")
    print_paths(run)
