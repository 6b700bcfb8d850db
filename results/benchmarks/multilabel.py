"""mAP and F1 of `train --multilabel` on real plates, with the foods' names and without."""

from argparse import Namespace
from pathlib import Path

import pandas as pd

import fridgesnap_ml as fs
from data_tools.support import cli
from fridgesnap_ml.core.runs.folds import folds_table
from results.benchmarks.common import benchmark_parser, record

_LEAST_GRAMS, _FOLDS = 20, 5


def lunch_dishes(data: Path) -> pd.DataFrame:
    """Its authors' validation trays are the test split."""
    dataset = fs.load_dataset(f"labelme:{data / 'lunch-dishes'}", multilabel=True)
    photos = dataset.checked.photos
    splits = ["test" if "valid" in Path(photo.name).parts else "train" for photo in photos]
    labels = [dataset.checked.shown(photo) for photo in photos]
    return pd.DataFrame({"image": [x.path for x in photos], "label": labels, "split": splits})


def weighed_plates(data: Path) -> pd.DataFrame:
    """A group is a day, whose plates are often one plate refilled."""
    folder = data / "weighed-plates"
    plates, foods = (pd.read_csv(folder / f"{name}.csv") for name in ("plates", "ingredients"))
    grams = foods.groupby(["image", "food"], as_index=False).grams.sum()
    labels = grams[grams.grams >= _LEAST_GRAMS].groupby("image").food.agg(list)
    return pd.DataFrame(
        {
            "image": [folder / name for name in plates.image],
            "label": [labels.get(name, []) for name in plates.image],
            "group": plates.group,
        }
    )


def with_codes(table: pd.DataFrame) -> pd.DataFrame:
    codes = {name: f"class_{at}" for at, name in enumerate(table.label.explode().dropna().unique())}
    return table.assign(label=[[codes[name] for name in own] for own in table.label])


def scores_of(run: fs.Run) -> dict[str, object]:
    """On the test split, or the mean over the folds if the run has any."""
    folds = [fs.Run(folder) for folder in sorted(run.folder.glob("folds/*"))]
    scores: dict[str, object] = {"classes": len(run.data.classes)}
    for name in ("map", "f1"):
        columns = ["test_photos", f"test_{name}", f"test_{name}_low", f"test_{name}_high"]
        row = run.table("trials")[columns].iloc[0]
        if folds:
            row = folds_table(folds, f"test_{name}").iloc[-1, 1:]
        photos, value, low, high = row
        scores |= {"photos": photos, name: value, f"{name}_95%": f"{low:.3f} to {high:.3f}"}
    return scores


def main(arguments: Namespace) -> None:
    rows = []
    for name, table, folds in (
        ("lunch-dishes", lunch_dishes(arguments.data), None),
        ("weighed-plates", weighed_plates(arguments.data), _FOLDS),
    ):
        for source, data in (("names and photos", table), ("photos", with_codes(table))):
            out = arguments.runs / f"multilabel-{name}-{source.split()[0]}"
            run = fs.train(data, out, multilabel=True, folds=folds)
            rows.append({"data": name, "from": source, **scores_of(run), "seed": 0})
    record("classification/multilabel", rows)


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("multilabel", __doc__), main)
