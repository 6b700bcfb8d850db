"""A model's shapes as a data set, which a labelling tool opens and our readers read.

Each photo is written beside its shapes, upright, so that the folder is whole wherever it is moved.
A later run adds its photos to the data set. The layouts are those that CVAT imports.
"""

import json
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from data_tools.formats.drafts import ORIGIN, record_draft
from data_tools.formats.shapes import Shape, Size, corners_of
from data_tools.images.decode import open_image, read_bytes, stored_orientation
from data_tools.images.inputs import InputImage
from data_tools.support.errors import InputError
from data_tools.support.files import read_json, write_json, write_text
from data_tools.support.outputs import Outputs


class DraftWriter:
    """Writes one format into the folder of that name. A shape has a box, an outline or RLE.

    Attributes:
        format: The format's name.
        patterns: Each photo's files in the output folder, the photo first. `{}` is its stem.
        shared_files: The files that all photos share.
    """

    format: str
    patterns: tuple[str, ...]
    shared_files: tuple[str, ...] = ()

    def start(self, outputs: Outputs, classes: Sequence[str], files: Sequence[str]) -> None:
        """Begin a run that will write `files`."""
        self._outputs, self._classes = outputs, list(classes)

    def add(self, stem: str, image: InputImage, shapes: Sequence[Shape]) -> None:
        """Write one photo, whose shapes are in its upright pixels. Threads may call this."""
        with self._outputs.write(self.patterns[0].format(stem)) as draft:
            if image.path and _is_upright_jpeg(image):
                draft.write_bytes(read_bytes(image.path))
            else:
                image.read().save(draft, "JPEG", quality=95)
        record_draft(self._outputs.folder / self.format, stem, shapes)
        self._add_shapes(stem, image.size, shapes)

    def finish(self) -> None:
        """Write what the photos share."""

    def _add_shapes(self, stem: str, size: Size, shapes: Sequence[Shape]) -> None:
        raise NotImplementedError


class _LabelMeWriter(DraftWriter):
    format, patterns = "labelme", ("labelme/{}.jpg", "labelme/{}.json")

    def _add_shapes(self, stem: str, size: Size, shapes: Sequence[Shape]) -> None:
        # LabelMe paints the shapes in this order, so a large one must not come after those in it.
        entries: list[dict[str, Any]] = [
            {
                "label": shape.label,
                "points": shape.outline or [shape.box[:2], shape.box[2:]],
                "shape_type": "polygon" if shape.outline else "rectangle",
                "group_id": None,
                "description": ORIGIN,
                "flags": {},
            }
            for shape in sorted(shapes, key=_area, reverse=True)
        ]
        content: dict[str, Any] = {"version": "5.0.0", "flags": {}, "shapes": entries}
        content |= {"imagePath": f"{stem}.jpg", "imageData": None}
        with self._outputs.write(self.patterns[1].format(stem)) as draft:
            write_json(draft, content | {"imageHeight": size[1], "imageWidth": size[0]})


class _YoloWriter(DraftWriter):
    format, shared_files = "yolo", ("yolo/data.yaml",)
    patterns = ("yolo/images/train/{}.jpg", "yolo/labels/train/{}.txt")

    def start(self, outputs: Outputs, classes: Sequence[str], files: Sequence[str]) -> None:
        import yaml

        super().start(outputs, classes, files)
        config = {"train": "images/train", "names": dict(enumerate(classes))}
        text = f"# {ORIGIN}\n{yaml.safe_dump(config, allow_unicode=True, sort_keys=False)}"
        outputs.write_class_list(self.shared_files[0], text, "yolo/labels", files)

    def _add_shapes(self, stem: str, size: Size, shapes: Sequence[Shape]) -> None:
        with self._outputs.write(self.patterns[1].format(stem)) as draft:
            write_text(draft, "".join(yolo_line(s, size, self._classes) for s in shapes))


class _CocoWriter(DraftWriter):
    format, patterns = "coco", ("coco/images/default/{}.jpg",)
    shared_files = ("coco/annotations/instances_default.json",)

    def start(self, outputs: Outputs, classes: Sequence[str], files: Sequence[str]) -> None:
        super().start(outputs, classes, files)
        self._photos: dict[str, tuple[Size, Sequence[Shape]]] = {}
        if (outputs.folder / "coco/annotations.json").exists():
            raise InputError(
                f"{outputs.folder / 'coco'} holds a data set in another layout; choose another "
                "folder for the output"
            )
        if (file := outputs.folder / self.shared_files[0]).exists():
            self._read_earlier(read_json(file))

    def _read_earlier(self, content: dict[str, Any]) -> None:
        names = {each["id"]: each["name"] for each in content["categories"]}
        shapes: dict[int, list[Shape]] = {image["id"]: [] for image in content["images"]}
        for entry in content["annotations"]:
            left, top, width, height = entry["bbox"]
            box, label = (left, top, left + width, top + height), names[entry["category_id"]]
            shapes[entry["image_id"]].append(Shape(label, box, [], entry["segmentation"]))
        for image in content["images"]:
            stem = PurePosixPath(image["file_name"]).stem
            if self._outputs.has_written(self.patterns[0].format(stem)):
                self._photos[stem] = (image["width"], image["height"]), shapes[image["id"]]

    def _add_shapes(self, stem: str, size: Size, shapes: Sequence[Shape]) -> None:
        self._photos[stem] = size, shapes

    def finish(self) -> None:
        from pycocotools import mask as coco

        drawn = [shape.label for _, shapes in self._photos.values() for shape in shapes]
        ids = {name: at for at, name in enumerate(dict.fromkeys(self._classes + drawn), start=1)}
        images: list[dict[str, Any]] = []
        annotations: list[dict[str, Any]] = []
        for number, stem in enumerate(sorted(self._photos), start=1):
            (width, height), shapes = self._photos[stem]
            name = f"{stem}.jpg"
            images.append({"id": number, "file_name": name, "width": width, "height": height})
            for shape in shapes:
                left, top, right, bottom = shape.box
                encoded = shape.segmentation
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": number,
                        "category_id": ids[shape.label],
                        "bbox": [left, top, right - left, bottom - top],
                        "area": int(coco.area(encoded)) if encoded else _area(shape),
                        "segmentation": encoded or [],
                        "iscrowd": 0,
                    }
                )
        content = {
            "info": {"description": ORIGIN},
            "licenses": [],
            "images": images,
            "annotations": annotations,
            "categories": [{"id": at, "name": name} for name, at in ids.items()],
        }
        with self._outputs.write(self.shared_files[0]) as draft:
            write_text(draft, json.dumps(content))


_WRITERS = {writer.format: writer for writer in (_CocoWriter, _LabelMeWriter, _YoloWriter)}


def draft_writer(format: str) -> DraftWriter:
    if format not in _WRITERS:
        raise InputError(f"labels are one of {', '.join(_WRITERS)}, got {format!r}")
    return _WRITERS[format]()


def yolo_line(shape: Shape, size: Size, classes: Sequence[str]) -> str:
    low, high = np.reshape(shape.box, (2, 2)) / size
    numbers = " ".join(f"{value:.6f}" for value in (*(low + high) / 2, *(high - low)))
    return f"{classes.index(shape.label)} {numbers}\n"


def _area(shape: Shape) -> float:
    """The area inside a shape's outline, or else of its box."""
    x, y = np.array(shape.outline or corners_of(shape.box), float).T
    return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2


def _is_upright_jpeg(image: InputImage) -> bool:
    assert image.path is not None
    with open_image(image.path) as opened:
        return (opened.format, opened.mode, stored_orientation(opened)) == ("JPEG", "RGB", 1)
