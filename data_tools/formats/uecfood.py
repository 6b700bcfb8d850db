"""UECFOOD-100 and UECFOOD-256: numbered folders, each with its class's boxes in `bb_info.txt`."""

from pathlib import Path

from data_tools.formats.scan import Scan
from data_tools.formats.shapes import Annotated, Annotations, Shape
from data_tools.support.errors import InputError
from data_tools.support.files import file_digest, read_text


def find(scan: Scan) -> list[Path]:
    """The files of boxes."""
    return [path for path in scan.annotation_files(".txt") if path.name == "bb_info.txt"]


def read(scan: Scan) -> Annotations:
    """A photo of several dishes is in the folder of each. It is read once, with all its boxes."""
    result = Annotations()
    photos: dict[tuple[str, str], Annotated] = {}
    for path in find(scan):
        label = _class_of(path.absolute().parent)
        for stem, *box in _rows(path):
            with result.reading(f"{scan.name(path)}: {stem}"):
                left, top, right, bottom = map(float, box)
                photo = scan.lookup.find(f"{path.parent.name}/{stem}", path)
                key = stem, file_digest(photo)
                annotated = photos.setdefault(key, Annotated(photo, path, []))
                annotated.shapes.append(Shape(label, (left, top, right, bottom)))
    result.photos = list(photos.values())
    return result


def _class_of(folder: Path) -> str:
    categories = folder.with_name("category.txt")
    if not categories.exists():
        raise InputError(f"{categories} is missing, and the numbered folders' names are in it")
    names = {number: " ".join(words) for number, *words in _rows(categories)}
    if folder.name not in names:
        raise InputError(f"{categories} has no name for the folder {folder.name}")
    return names[folder.name]


def _rows(path: Path) -> list[list[str]]:
    """The words of each line below the header."""
    return [line.split() for line in read_text(path).splitlines()[1:] if line.strip()]
