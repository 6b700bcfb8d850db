"""A default against another checkout's: on one split, each from an empty cache, in turn."""

import contextlib
import shutil
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PIL import Image

from data_tools.datasets.manifest import load_manifest
from data_tools.images.find import find_photos
from data_tools.support import cli
from data_tools.support.files import temporary_cache
from data_tools.support.machine import measure
from fridgesnap_ml.core.runs.folder import Run
from results.benchmarks.common import benchmark_parser, record

# From a side's folder to its commands by name. The first trains into `run` there.
Jobs = Callable[[Path], dict[str, tuple[str, list]]]


def _classifier(name: str, data: Path, inputs: Path) -> Jobs:
    for photo in load_manifest(data / name).photos:
        (folder := inputs / photo.split / photo.label).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo.path, folder)

    def jobs(out: Path) -> dict[str, tuple[str, list]]:
        one = next(find_photos(data / "non-food"))
        predict = "fridgesnap_ml.predict", [out / "run/model.keras", one]
        return {
            f"train on {name}": ("fridgesnap_ml.train", ["--data", inputs, "--out", out / "run"]),
            "first predict of one photo": predict,
            "second predict of one photo": predict,
        }

    return jobs


def _segmenter(data: Path, inputs: Path) -> Jobs:
    trays = data / "lunch-trays"
    for number, path in enumerate(list(find_photos(trays / "Images/img_dir"))[:20]):
        Image.open(path).resize((4032, 3024)).save(inputs / f"{number}.jpg", quality=90)

    def jobs(out: Path) -> dict[str, tuple[str, list]]:
        predict = "segmentation.predict", [out / "run/model.keras", inputs, "--out", out / "masks"]
        return {
            "train on lunch-trays": ("segmentation.train", ["--data", trays, "--out", out / "run"]),
            "first masks of 20 photos of 12 megapixels": predict,
            "the same masks again": predict,
        }

    return jobs


_TASKS: dict[str, tuple[Callable[[Path, Path], Jobs], str]] = {
    "fridgesnap9": (partial(_classifier, "fridgesnap9"), "test_accuracy"),
    "packs25": (partial(_classifier, "packs25"), "test_accuracy"),
    "trays": (_segmenter, "test_miou"),
}


def parser() -> cli.Parser:
    parser = benchmark_parser("release", __doc__)
    parser.add_argument("other", type=Path, help="a checkout of the release to compare with")
    parser.add_argument("task", choices=_TASKS)
    return parser


def main(arguments: Namespace) -> None:
    prepare, score = _TASKS[arguments.task]
    runs = arguments.runs.resolve() / f"release-{arguments.task}"
    (inputs := runs / "inputs").mkdir(parents=True)
    jobs = prepare(arguments.data.resolve(), inputs)
    rows: list[dict] = [{"job": name} for name in jobs(runs)]
    for side, checkout in {"now": Path(__file__).parents[2], "before": arguments.other}.items():
        with temporary_cache(), contextlib.chdir(checkout):
            for row, job in zip(rows, jobs(runs / side).values(), strict=True):
                cost = measure(*job)
                row |= {f"{side}_seconds": cost.seconds, f"{side}_gb": cost.peak_gb}
        rows[0][f"{side}_score"] = Run(runs / side / "run").table("trials")[score][0]
    record(
        f"benchmarks/release_{arguments.task}",
        (row | {"ratio": row["before_seconds"] / row["now_seconds"]} for row in rows),
    )


if __name__ == "__main__":
    cli.run(parser, main)
