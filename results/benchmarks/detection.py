"""Finding foods from names alone, with `foods`, and after learning from a few photos' boxes."""

import shutil
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import fridgesnap_ml as api
from data_tools.datasets.crops import readable_boxes
from data_tools.datasets.grouping import group_photos
from data_tools.datasets.sources import read_source
from data_tools.formats.listing import Listing, Photo
from data_tools.formats.writers import yolo_line
from data_tools.images.find import find_photos
from data_tools.support import cli
from data_tools.support.files import write_text
from results.benchmarks.common import benchmark_parser, record

_TEST_PHOTOS = 30


def write_boxes(folder: Path, data: Listing, photos: list[Photo]) -> Path:
    """A YOLO data set of just these photos."""
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    write_text(folder / "classes.txt", "\n".join(data.classes))
    for photo in photos:
        shutil.copyfile(photo.path, folder / "images" / photo.path.name)
        boxes = data.shapes[photo.name].boxes()  # in shares of the photo
        lines = [yolo_line(replace(x, box=box), (1, 1), data.classes) for x, box in boxes]
        write_text(folder / "labels" / f"{photo.path.stem}.txt", "".join(lines))
    return folder


def split(data: Listing, test_photos: int = _TEST_PHOTOS) -> tuple[list[Photo], list[Photo]]:
    """Test photos, and the rest in a fixed order, with each series on one side."""
    grouped = sorted(group_photos(data.photos)[0], key=lambda photo: photo.digest)
    test = {photo.group for photo in grouped[:test_photos]}
    return [p for p in grouped if p.group in test], [p for p in grouped if p.group not in test]


def main(arguments: Namespace) -> None:
    runs, rows = arguments.runs / "detection", []
    for name in ("one-fridge", "products"):
        data = readable_boxes(read_source(arguments.data / "food-scenes" / name))
        test, pool = split(data)
        scenes = write_boxes(runs / f"{name}-test", data, test)
        models: dict[str, str | Path] = {"foods": "foods"}
        models["names alone"] = api.train(None, runs / f"{name}-0", classes=data.classes).folder
        for count in (1, 5, 20, len(pool)) if name == "one-fridge" else ():
            taught = write_boxes(runs / f"{name}-{count}-photos", data, pool[:count])
            models[f"{count} photos"] = api.train(
                taught, runs / f"{name}-{count}", classes=data.classes
            ).folder
        for title, model in models.items():
            scores = api.evaluate(model, scenes).scores
            del scores["learnt_photos_left_out"]
            rows.append({"data": name, "model": title, **scores})
    non_food = list(find_photos(arguments.data / "non-food"))[1::3]
    for title, model in {"names alone": runs / "one-fridge-0", "foods": "foods"}.items():
        empty = sum(not each.foods for each in api.detect(model, non_food)) / len(non_food)
        rows.append(
            {"data": "non-food", "model": title, "photos": len(non_food), "nothing_found": empty}
        )
    record("detection/scores", rows)


if __name__ == "__main__":
    cli.run(lambda: benchmark_parser("detection", __doc__), main)
