"""Each command and API call, on a small input and on one ten times as large.

A command's time includes its start. Models are downloaded and compiled beforehand, and no photo's
features are cached, since each input is saved afresh.
"""

import shutil
import tempfile
import timeit
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from PIL import Image

import fridgesnap_ml as api
import segmentation as segmenting
from data_tools.datasets.mask_set import load_masks
from data_tools.images.find import find_photos, subfolders
from data_tools.support import cli
from data_tools.support.files import write_text
from data_tools.support.machine import measure
from results.benchmarks.common import benchmark_parser, record
from results.benchmarks.few_masks import write_masks

Timing = tuple[str, int, float]  # the work, the photos of its small input, and the seconds
_SCALES = (1, 10)
# The photos in the small input, and a command, which may use what those above it wrote.
_COMMANDS = [
    (50, "data_tools.dedup {packs} --out {out}/dedup"),
    (50, "data_tools.audit {packs} --out {out}/audit"),
    (50, "fridgesnap_ml.train --data {packs} --out {out}/best"),
    (10, "fridgesnap_ml.evaluate {out}/best --data {other_packs}"),
    (50, "fridgesnap_ml.predict foods {packs}"),
    (50, "fridgesnap_ml.search {packs} honey"),
    (2, "fridgesnap_ml.detect foods {trays} --out {out}/boxes"),
    (2, "fridgesnap_ml.explain {runs}/best {trays} --out {out}/why"),
    (2, "segmentation.predict {runs}/segmenter {trays} --out {out}/masks"),
    (2, "segmentation.predict foods {trays} --out {out}/outlines"),
    (2, "segmentation.leftovers foods {out}/pairs.csv --out {out}/left"),
    (2, "segmentation.evaluate {runs}/segmenter --data {masks}"),
    (2, "segmentation.explain {runs}/segmenter {trays} --out {out}/where"),
]


def _packs(data: Path, some: slice, out: Path) -> Path:
    """Some photos of each of ten classes, with bytes that no cache has seen."""
    target = Path(tempfile.mkdtemp(dir=out))
    for folder in subfolders(data / "packs25")[:10]:
        (target / folder.name).mkdir()
        for path in list(find_photos(folder))[some]:
            Image.open(path).save(target / folder.name / path.name, quality=95, comment=target.name)
    return target


def _commands(data: Path, runs: Path, scale: int, out: Path) -> Iterator[Timing]:
    trays = load_masks(data / "lunch-trays")
    masks = write_masks(out / "trays", trays.classes, trays.part("test")[: 2 * scale])
    header, *pairs = (data / "leftovers/pairs.csv").read_text().splitlines()
    write_text(out / "pairs.csv", "\n".join([header, *pairs[:scale]]))
    shutil.copytree(data / "leftovers/images", out / "images")
    places = {"out": out, "runs": runs, "masks": masks, "trays": masks / "images"}
    places["other_packs"] = _packs(data, slice(-scale, None), out)
    for count, line in _COMMANDS:
        places["packs"] = _packs(data, slice(5 * scale), out)
        module, *options = (word.format(**places) for word in line.split())
        title = f"{module} foods" if "foods" in options else module
        yield title, count, measure(module, options).seconds


def _calls(data: Path, runs: Path, scale: int, out: Path) -> Iterator[Timing]:
    """On models that are loaded, and have answered once."""
    packs = list(find_photos(_packs(data, slice(scale), out)))
    trays = list(find_photos(data / "lunch-dishes"))[: 2 * scale]
    foods, segmenter = api.load_classifier("foods"), segmenting.load_segmenter(runs / "segmenter")
    calls: dict[str, tuple[Callable, list[Path]]] = {
        "fs.predict": (partial(api.predict, foods), packs),
        "classifier.embed": (foods.embed, packs),
        "fs.detect": (partial(api.detect, foods), trays),
        "classifier.explain": (lambda photos: list(map(foods.explain, photos)), trays),
        "segmentation.predict()": (partial(segmenting.predict, segmenter), trays),
    }
    for title, (call, photos) in calls.items():
        call(photos[:1])
        yield title, len(photos) // scale, timeit.timeit(partial(call, photos), number=1)


def main(arguments: Namespace) -> None:
    rows: dict[str, dict] = {}
    segmenting.predict("foods", Image.new("RGB", (64, 64)))
    for scale, column in zip(_SCALES, ("seconds", "seconds_for_ten_times"), strict=True):
        with tempfile.TemporaryDirectory() as folder:
            given = arguments.data, arguments.runs, scale, Path(folder)
            for title, photos, seconds in chain(_commands(*given), _calls(*given)):
                rows.setdefault(title, {"work": title, "photos": photos})[column] = seconds
    record("benchmarks/commands", rows.values())


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("commands", __doc__), main)
