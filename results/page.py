"""Fill the marked tables of this folder's pages and of the notebooks from the CSV files."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import nbformat
import pandas as pd

from data_tools.support.console import format_cell
from data_tools.support.files import write_text
from fridgesnap_ml.classification.reports.published import published
from fridgesnap_ml.classification.reports.tables import for_reading
from fridgesnap_ml.core.runs.plots import figure
from segmentation.config import TABLE_4, TABLE_5, ModelConfig
from segmentation.reports.published import published as published_segmentation

FOLDER = Path(__file__).parent


def read(name: str, *columns: str) -> pd.DataFrame:
    table = pd.read_csv(FOLDER / f"{name}.csv")
    return table[list(columns)] if columns else table


def sweep(name: str, *headings: str) -> pd.DataFrame:
    ours = for_reading(read(f"classification/{name}"))
    # The paper's backbones are the same networks as ours, with other weights.
    rows = ours[headings[-1]].astype(str).str.replace(r"_(tv|a1)$", "", regex=True)
    scores = ["epochs", "val_accuracy", "behind_95%", "within_noise", "test_accuracy", "test_95%"]
    shown = ours[[*headings, "chosen", *scores]]
    return shown.assign(paper=rows.map(paper_accuracy(name)))


def paper_accuracy(name: str) -> pd.Series:
    return published(name).set_index("value").test_accuracy.map("{:.2f}".format)


def models() -> pd.DataFrame:
    columns = ["test_accuracy", "test_95%", "test_top3_accuracy", "test_calibration_error"]
    table = for_reading(read("classification/models"))[["backbone", "size", *columns]]
    table.insert(0, "recipe", ["paper-optimal", "mobile", "best"])
    return table


def masks(name: str, *columns: str) -> pd.DataFrame:
    table = read(f"segmentation/{name}").rename(columns=lambda name: name.removeprefix("test_"))
    return table[["model", *columns]]


def ablation(recipes: Sequence[ModelConfig], lead: str, *columns: str) -> pd.DataFrame:
    table = masks("ablation", lead, *columns).dropna(subset=lead)
    table = table[table.model.isin([recipe.name for recipe in recipes])]
    return table.assign(**{f"paper's {lead}": table.model.map(published_segmentation()[lead])})


def whole(name: str, *left_out: str) -> Callable[[], pd.DataFrame]:
    settings = ["hardware", "seed", "split_seed", *left_out]

    def table() -> pd.DataFrame:
        shown = read(name).drop(columns=settings, errors="ignore")
        if "photos" in shown:
            shown["photos"] = shown.photos.map("{:.0f}".format, na_action="ignore")
        return shown

    return table


def steps() -> pd.DataFrame:
    table = pd.concat(map(read, ("benchmarks/unet_step", "benchmarks/unet_step_gpu")))
    return table.assign(hardware=table.hardware.str.split(", ").str[-1])


def future_work() -> pd.DataFrame:
    # The CSV file marks a range that starts with a sign as text, for spreadsheets.
    return whole("classification/future_work", "data", "weights")().replace("^'", "", regex=True)


AVERAGES = ("miou", "miou_per_image", "miou_per_image_absent_as_1", "multilabel_iou")
MULTILABEL = [f"multilabel_{name}" for name in ("f1", "accuracy", "precision", "recall", "iou")]
TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "table2": lambda: sweep("table2", "backbone"),
    "table3": lambda: sweep("table3", "factor", "value"),
    "table4": lambda: sweep("table4", "model"),
    "scaling": whole("classification/scaling", "data", "test_photos"),
    "future-work": future_work,
    "models": models,
    "curve": whole("classification/learning_curve"),
    "several-labels": whole("classification/multilabel"),
    "known": whole("classification/known"),
    "foods": whole("classification/foods"),
    "detection": whole("detection/scores"),
    "detectors": whole("detection/detectors"),
    "detector-speed": whole("detection/speed"),
    "transformers": whole("benchmarks/transformers"),
    "audit": whole("benchmarks/audit"),
    "export": whole("benchmarks/export", "probability_moved", "known_moved"),
    "aliasing": whole("benchmarks/aliasing"),
    "few-masks": whole("segmentation/few_masks"),
    "heads": whole("benchmarks/heads"),
    "heat-maps": whole("classification/heat_maps"),
    "fridges": whole("detection/fridges"),
    "outlines": whole("segmentation/outlines"),
    "leftovers": whole("segmentation/leftovers"),
    "commands": whole("benchmarks/commands"),
    "segmenters": lambda: masks(
        "models", "data", "size", "epochs", "miou", "boundary_iou", "share_error"
    ),
    "averages": lambda: masks("models", "data", *AVERAGES).query("data == 'lunch-dishes'"),
    "ablation": lambda: ablation([*TABLE_4, *TABLE_5], *AVERAGES, "dice", "boundary_iou"),
    "fcn": lambda: masks("fcn", "epochs", "pixel_accuracy", *AVERAGES[:3], "dice"),
    "multilabel": lambda: ablation(TABLE_5, *MULTILABEL),
    "recall": whole("benchmarks/duplicate_recall", "data", "photos", "seconds"),
    "training-copies": whole("benchmarks/training_copies"),
    "intervals": whole("benchmarks/intervals"),
    "leaks": whole("benchmarks/leaks"),
    "dedup-scale": whole("benchmarks/duplicate_scale"),
    "speed": whole("benchmarks/speed", "data", "photos", "weights"),
    "step": steps,
    "service": whole("benchmarks/service"),
    "app": whole("benchmarks/matching"),
}


def markdown(name: str) -> str:
    try:
        table = TABLES[name]().astype(object).map(format_cell)
    except FileNotFoundError:
        return "Not run."
    headings = [column.replace("_", " ") for column in table]
    rows = [headings, ["---"] * len(headings), *table.values]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def filled(page: str) -> str:
    return re.sub(
        r"<!-- ([\w-]+) -->.*?<!-- end -->",
        lambda mark: f"<!-- {mark[1]} -->\n\n{markdown(mark[1])}\n\n<!-- end -->",
        page,
        flags=re.S,
    )


def filled_notebook(text: str) -> str:
    notebook = nbformat.reads(text, 4)
    for cell in notebook.cells:
        cell.source = filled(cell.source)
    return nbformat.writes(notebook) + "\n"


def draw_tuning(path: Path) -> None:
    table = read("classification/table3")
    with figure(path, 9, 2.9, [".png"]) as drawing:
        factors = list(table.groupby("factor", sort=False))
        widths = [len(rows) for _, rows in factors]
        panels = drawing.subplots(1, len(factors), sharey=True, width_ratios=widths)
        for axes, (factor, rows) in zip(panels, factors, strict=True):
            axes.vlines(rows.value, rows.test_low, rows.test_high, "C2", lw=5, alpha=0.3)
            axes.plot(rows.value, rows.test_accuracy, "C2o")
            axes.plot(rows.value, rows.value.map(paper_accuracy("table3")).astype(float), "kx")
            axes.set(xlabel=factor, xlim=(-0.5, len(rows) - 0.5))
            axes.tick_params("x", rotation=35)
        panels[0].set_ylabel("test accuracy")
        labels = [
            f"ours: {read('classification/table4').backbone[0]}, 8,790 photos of 9 foods (95%)",
            "the paper's: DenseNet121, 41,949 photos of 20",
        ]
        drawing.legend(panels[0].lines, labels, loc="outside upper center", ncols=2)


if __name__ == "__main__":
    draw_tuning(FOLDER / "classification/table3.png")
    for path in FOLDER.glob("*.md"):
        write_text(path, filled(path.read_text()))
    for path in FOLDER.parent.glob("notebooks/*.ipynb"):
        write_text(path, filled_notebook(path.read_text()))
