"""The defaults against another checkout: on one split, each from an empty cache, in turn."""

import contextlib
import shutil
from argparse import Namespace
from pathlib import Path

from PIL import Image

from data_tools.datasets.manifest import load_manifest
from data_tools.images.find import find_photos
from data_tools.support import cli
from data_tools.support.files import temporary_cache
from data_tools.support.machine import measure
from fridgesnap_ml.core.runs.folder import Run
from results.benchmarks.common import benchmark_parser, record


def parser() -> cli.Parser:
    parser = benchmark_parser("release", __doc__)
    parser.add_argument("other", type=Path, help="a checkout of the release to compare with")
    return parser


def _jobs(data: Path, runs: Path, side: str) -> dict[str, tuple[str, list]]:
    out, large = runs / side, runs / "large"
    predict = (
        "fridgesnap_ml.predict",
        [out / "packs/model.keras", next(find_photos(data / "non-food"))],
    )
    masks = "segmentation.predict", [out / "segmenter/model.keras", large, "--out", out / "masks"]
    return {
        "train on packs25": (
            "fridgesnap_ml.train",
            ["--data", runs / "packs25", "--out", out / "packs"],
        ),
        "first predict of one photo": predict,
        "second predict of one photo": predict,
        "train on lunch-trays": (
            "segmentation.train",
            ["--data", data / "lunch-trays", "--out", out / "segmenter"],
        ),
        "first masks of 20 photos of 12 megapixels": masks,
        "the same masks again": masks,
    }


def main(arguments: Namespace) -> None:
    data, runs = arguments.data.resolve(), arguments.runs.resolve() / "release"
    (large := runs / "large").mkdir(parents=True)
    for number, path in enumerate(list(find_photos(data / "lunch-trays/Images/img_dir"))[:20]):
        Image.open(path).resize((4032, 3024)).save(large / f"{number}.jpg", quality=90)
    for photo in load_manifest(data / "packs25").photos:
        (folder := runs / "packs25" / photo.split / photo.label).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo.path, folder)
    rows: dict[str, dict] = {}
    for side, checkout in {"now": Path(__file__).parents[2], "before": arguments.other}.items():
        with temporary_cache(), contextlib.chdir(checkout):
            for name, job in _jobs(data, runs, side).items():
                cost = measure(*job)
                rows.setdefault(name, {"job": name}).update(
                    {f"{side}_seconds": cost.seconds, f"{side}_gb": cost.peak_gb}
                )
        for name, run, score in (
            ("train on packs25", "packs", "test_accuracy"),
            ("train on lunch-trays", "segmenter", "test_miou"),
        ):
            rows[name][f"{side}_score"] = Run(runs / side / run).table("trials")[score][0]
    record(
        "benchmarks/release",
        (row | {"ratio": row["before_seconds"] / row["now_seconds"]} for row in rows.values()),
    )


if __name__ == "__main__":
    cli.run(parser, main)
