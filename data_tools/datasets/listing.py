"""A data set as its source lists it, before any photo is read."""

import os
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from data_tools.images.find import find_photos, is_photo_name, subfolders
from data_tools.support.errors import InputError
from data_tools.support.files import printable

SPLITS = ("train", "val", "test")
_SPELLINGS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing", "evaluation"),
}


@dataclass(frozen=True, slots=True)
class Photo:
    """One photo. `name` identifies it within its data set; later stages fill in the rest."""

    path: Path
    name: str
    label: str
    split: str = ""
    digest: str = ""
    group: int = -1


@dataclass(frozen=True)
class Listing:
    title: str
    root: Path
    photos: list[Photo]
    left_out: dict[str, str] = field(default_factory=dict)  # name to cause
    empty_classes: tuple[str, ...] = ()
    generated: bool = False


def split_named(name: str) -> str | None:
    """The split that a folder or a cell names, in any usual spelling."""
    return next((split for split in SPLITS if name.lower() in _SPELLINGS[split]), None)


def class_name(text: str) -> str:
    """The same name whether it was typed on macOS, which decomposes accents, or elsewhere."""
    return unicodedata.normalize("NFC", printable(text))


def require_folder(path: Path) -> None:
    if not path.is_dir():
        raise InputError(f"{path} {'is not a folder' if path.exists() else 'does not exist'}")


def list_folder(folder: Path) -> Listing:
    """List `<class>/` or `{train,val,test}/<class>/` folders."""
    require_folder(folder)
    root = _unwrap(folder)
    children = subfolders(root)
    parts = [(split, child) for child in children if (split := split_named(child.name))]
    strays = [c.name for c in children if not split_named(c.name) and any(find_photos(c))]
    if parts and strays:
        raise InputError(
            f"{root} mixes the split folder {parts[0][1].name!r} with the folder {strays[0]!r}; "
            "keep either class folders or split folders at the top"
        )

    def name(path: Path) -> str:
        return printable(path.relative_to(folder).as_posix())

    photos = [
        Photo(path, name(path), class_name(class_folder.name), split)
        for split, part in parts or [("", root)]
        for class_folder in subfolders(part)
        for path in find_photos(class_folder)
    ]
    homes = [part for _, part in parts] or [root]
    loose = {
        name(path): "not in a class folder"
        for home in dict.fromkeys([root, *homes])
        for path in sorted(home.iterdir())
        if path.is_file() and is_photo_name(path)
    }
    classes = {class_name(child.name) for home in homes for child in subfolders(home)}
    empty = tuple(sorted(classes - {photo.label for photo in photos}))
    return Listing(
        class_name(os.path.basename(os.path.abspath(folder))), folder, photos, loose, empty
    )


def _unwrap(folder: Path) -> Path:
    """Step through the single folders that archives put around their splits."""
    inner = folder
    for _ in range(4):
        children = subfolders(inner)
        if any(split_named(child.name) == "train" for child in children):
            return inner
        if len(children) != 1:
            break
        inner = children[0]
    return folder
