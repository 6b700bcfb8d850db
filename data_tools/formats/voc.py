"""Pascal VOC's boxes: an XML file for each photo. Its masks are read like any others."""

import re
from pathlib import Path
from xml.etree import ElementTree

from data_tools.formats.scan import Scan
from data_tools.formats.shapes import Annotated, Annotations, Shape, declared_size
from data_tools.support.errors import InputError
from data_tools.support.files import peek_text, read_text
from data_tools.support.names import split_named

_MOST_BYTES = 10_000_000


def find(scan: Scan) -> list[Path]:
    texts = ((path, peek_text(path, _MOST_BYTES)) for path in scan.annotation_files(".xml"))
    has_boxes = {
        path: "<bndbox" in text for path, text in texts if re.search(r"<annotation\b", text)
    }
    return list(has_boxes) if any(has_boxes.values()) else []


def listed_splits(folder: Path) -> dict[str, str]:
    """Each stem in a folder of `ImageSets`, with the split that its list is named for, if any."""
    lists = sorted(folder.glob("*.txt"), key=lambda path: bool(split_named(path.stem)))
    return {
        line.strip(): split_named(path.stem) or ""
        for path in lists
        for line in read_text(path).splitlines()
    }


def read(scan: Scan) -> Annotations:
    result, found = Annotations(), find(scan)
    splits_by_folder = {
        folder: listed_splits(folder.parent / "ImageSets" / "Main")
        for folder in {path.parent for path in found}
    }
    for path in found:
        with result.reading(scan.name(path)):
            tree = ElementTree.fromstring(read_text(path).strip())
            size = declared_size(tree.findtext("size/width"), tree.findtext("size/height"))
            shapes = [_shape(each) for each in tree.iterfind("object")]
            try:
                photo = scan.lookup.find(path.stem, path)
            except InputError:
                photo = scan.lookup.find(tree.findtext("filename") or path.stem, path)
            if split := splits_by_folder[path.parent].get(path.stem, ""):
                result.split_origin = "ImageSets"
            result.photos.append(Annotated(photo, path, shapes, size, split))
    return result


def _shape(entry: ElementTree.Element) -> Shape:
    left, top, right, bottom = (
        float(entry.findtext(f"bndbox/{side}", "")) for side in ("xmin", "ymin", "xmax", "ymax")
    )
    is_difficult = entry.findtext("difficult", "").strip().lower() in ("1", "true")
    shape = Shape(entry.findtext("name", ""), (left, top, right, bottom), difficult=is_difficult)
    degrees = entry.findtext("attributes/attribute[name='rotation']/value")  # CVAT's addition
    return shape.with_box_rotated(float(degrees or 0))
