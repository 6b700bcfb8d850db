"""CVAT for images 1.1: one XML file of polygons, ellipses, painted masks, boxes and tags."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from data_tools.formats.scan import Scan
from data_tools.formats.shape_masks import patch_shape
from data_tools.formats.shapes import Annotated, Annotations, Shape, Size, declared_size, label_text
from data_tools.support.errors import InputError, one_line
from data_tools.support.files import peek_text, read_text
from data_tools.support.names import split_named

_START = re.compile(r"<annotations\b[^>]*>\s*<(version|meta|image|track)\b")


def find(scan: Scan) -> list[Path]:
    return [path for path in scan.annotation_files(".xml") if _START.search(peek_text(path, 2000))]


def read(scan: Scan) -> Annotations:
    result = Annotations(shows_upright=True)
    for path in find(scan):
        try:
            tree = ElementTree.fromstring(read_text(path).strip())
        except ElementTree.ParseError as error:
            raise InputError(f"{path} is not valid XML: {one_line(error)}") from error
        if tree.find("track") is not None:
            raise InputError(f'{path} holds video tracks; export it as "CVAT for images"')
        names = tree.iterfind("meta/*/labels/label/name")
        result.classes += [label_text(name.text) for name in names if name.text]
        for image in tree.iterfind("image"):
            with result.reading(f"{scan.name(path)}: {image.get('name')}"):
                subset = image.get("subset", "")
                photo = scan.lookup.find(f"{subset}/{image.attrib['name']}", path)
                size = declared_size(image.get("width"), image.get("height"))
                if size is None:
                    raise InputError("its annotation gives no width and height")
                if split := split_named(subset):
                    result.split_origin = "CVAT's subsets"
                result.photos.append(
                    Annotated(photo, path, _shapes(image, size), size, split or "")
                )
    return result


def _shapes(image: ElementTree.Element, size: Size) -> list[Shape]:
    """A tag names the whole photo, and counts only where nothing is drawn."""
    drawn = [shape for element in image if (shape := _shape(element, size))]
    return drawn or [Shape(tag.attrib["label"], (0, 0, *size)) for tag in image.iterfind("tag")]


def _shape(element: ElementTree.Element, size: Size) -> Shape | None:
    def numbers(*names: str) -> list[float]:
        return [float(element.attrib[name]) for name in names]

    label, degrees = element.get("label", ""), float(element.get("rotation", 0))
    match element.tag:
        case "polygon":
            return Shape.polygon(label, re.split("[,;]", element.attrib["points"]))
        case "box":
            left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
            return Shape(label, (left, top, right, bottom)).with_box_rotated(degrees)
        case "ellipse":
            centre, radii = numbers("cx", "cy"), numbers("rx", "ry")
            return Shape.ellipse(label, centre, radii, math.radians(degrees))
        case "mask":
            left, top, width, height = map(int, numbers("left", "top", "width", "height"))
            # The runs go along the rows of the patch, and start with unpainted pixels.
            runs = np.array(element.attrib["rle"].split(","), int)
            if not runs.sum() == width * height <= size[0] * size[1]:
                raise ValueError("a mask's runs do not fill its box")
            patch = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
            return patch_shape(label, patch, left, top, size)
    return None
