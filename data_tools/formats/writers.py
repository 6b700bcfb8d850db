"""A model's shapes as a data set, which a labelling tool opens and our readers read.

Each photo is written beside its shapes, upright, so that the folder is whole wherever it is moved.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from data_tools.formats.shapes import Shape, Size
from data_tools.images.decode import open_image, read_bytes, stored_orientation
from data_tools.images.inputs import InputImage
from data_tools.support.errors import InputError
from data_tools.support.files import write_json, write_text
from data_tools.support.outputs import Outputs

_ORIGIN = "model-drafted"


@dataclass(frozen=True)
class Layout:
    """A format's files inside its folder. `{}` is a photo's stem."""

    photo: str
    annotation: str = ""
    shared: str = ""


_LAYOUTS = {
    "coco": Layout("{}.jpg", shared="annotations.json"),
    "labelme": Layout("{}.jpg", "{}.json"),
    "yolo": Layout("images/{}.jpg", "labels/{}.txt", "data.yaml"),
}


@dataclass
class DraftWriter:
    """Writes one format into the folder of that name. A shape has a box, an outline or RLE."""

    format: str
    _photos: list[tuple[str, Size, Sequence[Shape]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.format not in _LAYOUTS:
            raise InputError(f"labels are one of {', '.join(_LAYOUTS)}, got {self.format!r}")

    @property
    def patterns(self) -> list[str]:
        """Each photo's files in the output folder."""
        layout = _LAYOUTS[self.format]
        return [f"{self.format}/{name}" for name in (layout.photo, layout.annotation) if name]

    @property
    def shared_files(self) -> list[str]:
        return [f"{self.format}/{name}" for name in [_LAYOUTS[self.format].shared] if name]

    def add(
        self,
        outputs: Outputs,
        stem: str,
        image: InputImage,
        shapes: Sequence[Shape],
        classes: Sequence[str],
    ) -> None:
        """Write one photo, whose shapes are in its upright pixels. Threads may call this."""
        photo_name, *own_files = (pattern.format(stem) for pattern in self.patterns)
        with outputs.write(photo_name) as draft:
            if image.path and _is_upright_jpeg(image):
                draft.write_bytes(read_bytes(image.path))
            else:
                image.read().save(draft, "JPEG", quality=95)
        file_name = PurePosixPath(photo_name).name
        if self.format == "coco":
            self._photos.append((file_name, image.size, shapes))
            return
        with outputs.write(own_files[0]) as draft:
            if self.format == "labelme":
                write_json(draft, _labelme(file_name, image.size, shapes))
            else:
                write_text(draft, "".join(_yolo_line(s, image.size, classes) for s in shapes))

    def finish(self, outputs: Outputs, classes: Sequence[str]) -> None:
        for name in self.shared_files:
            with outputs.write(name) as draft:
                if self.format == "coco":
                    photos = sorted(self._photos, key=lambda photo: photo[0])
                    write_text(draft, json.dumps(_coco(photos, classes)))
                else:
                    write_text(draft, _yolo_config(classes))


def _is_upright_jpeg(image: InputImage) -> bool:
    assert image.path is not None
    with open_image(image.path) as opened:
        return (opened.format, opened.mode, stored_orientation(opened)) == ("JPEG", "RGB", 1)


def _labelme(file_name: str, size: Size, shapes: Sequence[Shape]) -> dict[str, Any]:
    entries: list[dict[str, Any]] = [
        {
            "label": shape.label,
            "points": shape.outline or [shape.box[:2], shape.box[2:]],
            "shape_type": "polygon" if shape.outline else "rectangle",
            "group_id": None,
            "description": _ORIGIN,
            "flags": {},
        }
        for shape in shapes
    ]
    return {
        "version": "5.0.0",
        "flags": {},
        "shapes": entries,
        "imagePath": file_name,
        "imageData": None,
        "imageHeight": size[1],
        "imageWidth": size[0],
    }


def _coco(
    photos: Sequence[tuple[str, Size, Sequence[Shape]]], classes: Sequence[str]
) -> dict[str, Any]:
    from pycocotools import mask as coco

    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (file_name, (width, height), shapes) in enumerate(photos, start=1):
        images.append({"id": number, "file_name": file_name, "width": width, "height": height})
        for shape in shapes:
            left, top, right, bottom = shape.box
            encoded = shape.segmentation
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": classes.index(shape.label) + 1,
                    "bbox": [left, top, right - left, bottom - top],
                    "area": int(coco.area(encoded)) if encoded else (right - left) * (bottom - top),
                    "segmentation": encoded or [],
                    "iscrowd": 0,
                }
            )
    return {
        "info": {"description": _ORIGIN},
        "licenses": [],
        "images": images,
        "annotations": annotations,
        "categories": [{"id": at, "name": name} for at, name in enumerate(classes, start=1)],
    }


def _yolo_line(shape: Shape, size: Size, classes: Sequence[str]) -> str:
    low, high = np.reshape(shape.box, (2, 2)) / size
    numbers = " ".join(f"{value:.6f}" for value in (*(low + high) / 2, *(high - low)))
    return f"{classes.index(shape.label)} {numbers}\n"


def _yolo_config(classes: Sequence[str]) -> str:
    import yaml

    config = {"train": "images", "val": "images", "names": dict(enumerate(classes))}
    return f"# {_ORIGIN}\n{yaml.safe_dump(config, allow_unicode=True, sort_keys=False)}"
