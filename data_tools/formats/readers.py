"""The formats by name. To add one, write its `find` and `read`, and add a line to `READERS`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from data_tools.formats import (
    class_folders,
    coco,
    cvat,
    labelme,
    mask_files,
    one_hot,
    spreadsheet,
    uecfood,
    via,
    voc,
    yolo,
)
from data_tools.formats.listing import Listing, Photo
from data_tools.formats.placement import place
from data_tools.formats.scan import Scan
from data_tools.formats.shapes import Annotated, Annotations, is_food
from data_tools.support.errors import InputError
from data_tools.support.names import class_key, split_in

FOLDERS, MASKS = "folders", "masks"


@dataclass(frozen=True)
class Reader:
    """One format.

    Attributes:
        title: Its name in messages.
        find: Gives the files of a scan that are in this format. Any at all are a claim to it.
        read: Reads them.
    """

    title: str
    find: Callable[[Scan], list[Path]]
    read: Callable[[Scan], Listing]


def _shape_listing(read: Callable[[Scan], Annotations], scan: Scan) -> Listing:
    """One entry for each annotated photo, with its shapes in place and its labels unified."""
    found = read(scan)
    place(found, scan.root)
    drawn = Counter(shape.label for each in found.photos for shape in each.shapes)
    spellings: dict[str, str] = {}
    for label in [*found.classes, *(label for label, _ in drawn.most_common())]:
        spellings.setdefault(class_key(label), label)
    classes = list(spellings.values()) if found.classes else sorted(spellings.values())

    shapes: dict[str, Annotated] = {}
    for each in found.photos:
        inside = [path for path in (each.photo, each.source) if path.is_relative_to(scan.root)]
        by_folder = (split_in(Path(*scan.folders_of(path))) for path in inside)
        split = each.split or next(filter(None, by_folder), "")
        each = replace(each.spelt_as(spellings), split=split)
        name = scan.name(inside[0])  # a photo that is embedded goes by its annotation file
        earlier = shapes.setdefault(name, each)
        differs = earlier.shapes != each.shapes or len({earlier.split, each.split} - {""}) > 1
        if differs and earlier.source == each.source:
            found.left_out[name] = f"{scan.name(each.source)} lists it twice, with other shapes"
        elif differs:
            raise InputError(
                f"{each.photo} is annotated in both {scan.name(earlier.source)} and "
                f"{scan.name(each.source)}; name the file to use as the data, or remove the other"
            )
        shapes[name] = earlier if earlier.split else each
    shapes = {name: each for name, each in shapes.items() if name not in found.left_out}
    return Listing(
        "",
        scan.root,
        [Photo(each.photo, name, "", each.split) for name, each in shapes.items()],
        found.left_out,
        split_origin=found.split_origin or "folder names",
        notes=tuple(found.notes),
        classes=list(filter(is_food, classes)),
        shapes=shapes,
    )


READERS = {
    "coco": Reader("COCO", coco.find, partial(_shape_listing, coco.read)),
    "cvat": Reader("CVAT XML", cvat.find, partial(_shape_listing, cvat.read)),
    "labelme": Reader("LabelMe", labelme.find, partial(_shape_listing, labelme.read)),
    "uecfood": Reader("UECFOOD", uecfood.find, partial(_shape_listing, uecfood.read)),
    "via": Reader("VIA", via.find, partial(_shape_listing, via.read)),
    "voc": Reader("Pascal VOC", voc.find, partial(_shape_listing, voc.read)),
    "yolo": Reader("YOLO", yolo.find, partial(_shape_listing, yolo.read)),
    MASKS: Reader("mask files", mask_files.find, mask_files.read),
    "onehot": Reader("a one-hot CSV file", one_hot.find, one_hot.read),
    "list": Reader("a list", spreadsheet.find, spreadsheet.read),
    # Folder names claim nothing: they count only where no annotations cover the photos.
    FOLDERS: Reader("class folders", lambda scan: [], class_folders.read),
}


def read_as(format: str, scan: Scan) -> Listing:
    """Read a scan in one format."""
    return replace(READERS[format].read(scan), format=READERS[format].title)
