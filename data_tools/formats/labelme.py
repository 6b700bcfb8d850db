"""LabelMe: a JSON file for each photo."""

import base64
import hashlib
import io
import math
from pathlib import Path
from typing import Any

from data_tools.formats.scan import Scan
from data_tools.formats.shape_masks import patch_shape
from data_tools.formats.shapes import Annotated, Annotations, Shape, declared_size
from data_tools.images.masks import read_labels
from data_tools.support.errors import InputError
from data_tools.support.files import cache_root
from data_tools.support.scratch import atomic

_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def find(scan: Scan) -> list[Path]:
    return [path for path, keys in scan.json_keys.items() if "shapes" in keys]


def read(scan: Scan) -> Annotations:
    result = Annotations(shows_upright=True)
    for path in find(scan):
        with result.reading(scan.name(path)):
            content = scan.json(path)
            size = declared_size(content.get("imageWidth"), content.get("imageHeight"))
            drawn = [s for s in content["shapes"] if s.get("shape_type") not in _WITHOUT_AREA]
            shapes = [_shape(each, size) for each in drawn]
            result.photos.append(Annotated(_photo(scan, path, content), path, shapes, size))
    return result


def _photo(scan: Scan, path: Path, content: dict[str, Any]) -> Path:
    """The photo named like the file, since pairs get renamed together; else the one it names."""
    for reference in (path.stem, content.get("imagePath") or path.stem):
        try:
            return scan.lookup.find(reference, path)
        except InputError as error:
            missing = error
    if not content.get("imageData"):
        raise missing
    embedded = base64.b64decode(content["imageData"])
    photo = cache_root() / "data" / "drawn" / hashlib.sha256(embedded).hexdigest() / path.stem
    if not photo.exists():
        with atomic(photo) as draft:
            draft.write_bytes(embedded)
    return photo


def _shape(entry: dict[str, Any], size: tuple[int, int] | None) -> Shape:
    label, points, kind = entry["label"], entry["points"], entry.get("shape_type")
    if kind == "circle":
        return Shape.ellipse(label, points[0], [math.dist(*points)] * 2)
    box = Shape.polygon(label, points).box
    if kind == "rectangle":
        return Shape.rectangle(label, *box)
    if kind == "mask" and size:
        patch = read_labels(io.BytesIO(base64.b64decode(entry["mask"])), name="a mask") > 0
        return patch_shape(label, patch, int(box[0]), int(box[1]), size)
    return Shape.polygon(label, points)
