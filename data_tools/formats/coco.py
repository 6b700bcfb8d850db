"""COCO JSON: polygons, both kinds of run-length mask, and boxes."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from data_tools.formats.scan import Scan
from data_tools.formats.shapes import (
    Annotated,
    Annotations,
    Shape,
    Size,
    bounds,
    declared_size,
    label_text,
)
from data_tools.images.decode import upright_size
from data_tools.support.errors import InputError
from data_tools.support.names import split_named

_LARGEST_SHARE = 1.5


def find(scan: Scan) -> list[Path]:
    return [
        path
        for path, keys in scan.json_keys.items()
        if "images" in keys and keys <= {"images", "categories", "category_id"} and len(keys) > 1
    ]


def read(scan: Scan) -> Annotations:
    result = Annotations()
    for path in find(scan):
        _read_file(scan, path, result)
    return result


def _read_file(scan: Scan, path: Path, result: Annotations) -> None:
    content = scan.json(path)
    try:
        categories = sorted(content["categories"], key=lambda each: int(each["id"]))
        names = {str(each["id"]): label_text(each["name"]) for each in categories}
        entries = defaultdict(list)
        for entry in content.get("annotations", []):
            entries[str(entry["image_id"])].append(entry)
        images = {str(image["id"]): (image["file_name"], image) for image in content["images"]}
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a whole COCO file ({error!r})") from error
    if len(images) < len(content["images"]):
        raise InputError(f"{path} gives two images the same id")
    # Roboflow adds a category that is only the others' parent.
    used = {str(entry.get("category_id")) for each in entries.values() for entry in each}
    parents = {c.get("supercategory") for c in categories if c.get("supercategory") != c["name"]}
    result.classes += [name for key, name in names.items() if key in used or name not in parents]
    if "label studio" in str(content.get("info")).lower():
        result.shows_upright = result.stretches = True
    split = next(filter(None, map(split_named, re.findall("[A-Za-z]+", path.stem))), "")
    if split:
        result.split_origin = "the annotation files' names"
    in_shares = _fields_in_shares(content.get("annotations", []))

    for key, (reference, image) in images.items():
        with result.reading(f"{scan.name(path)}: {reference}"):
            if "annotations" not in content:
                raise InputError("its file has no annotations")
            photo = scan.lookup.find(reference, path)
            stated = size = declared_size(image.get("width"), image.get("height"))
            if in_shares and (size is None or max(size) == 1):
                stated, size = None, upright_size(photo)
            scales = {name: size for name in in_shares if size}
            shapes = [_shape(entry, names, scales) for entry in entries[key]]
            lacks_size = bool(in_shares) and stated is None
            result.photos.append(Annotated(photo, path, shapes, size, split, in_shares=lacks_size))


def _fields_in_shares(entries: list[dict[str, Any]]) -> list[str]:
    """Some converters write boxes, polygons or both as shares of the photo."""

    def numbers(value: Any) -> list[float]:
        if isinstance(value, list):
            return [number for item in value for number in numbers(item)]
        return [value] if isinstance(value, int | float) else []

    def is_in_shares(name: str) -> bool:
        largest = 0.0
        for entry in entries:
            largest = max([largest, *numbers(entry.get(name))])
            if largest > _LARGEST_SHARE:
                return False
        return largest > 0

    return list(filter(is_in_shares, ("bbox", "segmentation")))


def _shape(entry: dict[str, Any], names: dict[str, str], scales: dict[str, Size]) -> Shape:
    if (category := str(entry["category_id"])) not in names:
        raise InputError(f"its category {category} is not among the file's categories")
    segmentation = entry.get("segmentation") or None
    if isinstance(segmentation, list):
        parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
        scale = scales.get("segmentation", (1, 1))
        segmentation = [
            (np.array(part, float).reshape(-1, 2) * scale).ravel().tolist()
            for part in parts
            if part
        ] or None
    if entry.get("bbox"):
        values = np.array(entry["bbox"], float) * (scales.get("bbox", (1, 1)) * 2)
        left, top, width, height = values.tolist()
        box = (left, top, left + width, top + height)
    elif isinstance(segmentation, list):
        box = bounds(np.concatenate(segmentation))
    else:
        box = (0, 0, 0, 0)
    is_crowd = bool(int(entry.get("iscrowd") or 0))
    is_ignored = bool(int(entry.get("ignore") or 0))
    shape = Shape(names[category], box, [], segmentation, is_crowd, is_ignored)
    attributes = entry.get("attributes")
    if isinstance(attributes, dict) and segmentation is None:
        return shape.with_box_rotated(float(attributes.get("rotation") or 0))
    return shape
