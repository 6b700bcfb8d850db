"""Photos in a folder for each class, which may lie inside a folder for each split."""

import os
import re
from pathlib import Path

from data_tools.formats.listing import SPLITS, Listing, Photo, with_one_spelling
from data_tools.formats.scan import Scan
from data_tools.images.find import is_photo, subfolders
from data_tools.support.errors import InputError
from data_tools.support.files import read_text
from data_tools.support.names import class_key, class_name, split_named

# Folders that tools make, and that are nobody's class.
TOOL_FOLDERS = re.compile(
    r"(jpeg)?images?|imgs?|(img|ann)_dir|photos|data(set)?|obj_\w+_data|labels?|anns?|annotations?"
    r"|masks?|gt|ground[ _-]?truths?|segmentation(class|object)?s?|overlays",
    re.I,
)
_MOST_WRAPPERS = 4


def read(scan: Scan) -> Listing:
    """List `<class>/` or `{train,val,test}/<class>/` folders."""
    for home in (scan.root, *subfolders(scan.root)):
        if (home / "images").is_dir() and (home / "meta" / "train.txt").is_file():
            return _read_food101(scan, home)
    root = _unwrap(scan.root)
    homes = _split_folders(scan, root) or {root: ""}
    _refuse_several_data_sets(homes)
    _refuse_dead_links(scan, {root, *homes})
    folders = {folder: split for home, split in homes.items() for folder in subfolders(home)}
    crossing = _links_to_other_classes(scan, root, folders)
    depth = len(next(iter(homes)).parts) + 1
    class_folders = {folder.parts: (class_name(folder.name), s) for folder, s in folders.items()}

    photos, loose = [], []
    for path in scan.pictures:
        if crossing and not crossing.isdisjoint(path.parents):
            continue
        if path.parts[:depth] in class_folders:
            photos.append(Photo(path, scan.name(path), *class_folders[path.parts[:depth]]))
        else:
            loose.append(scan.name(path))
    photos, notes = with_one_spelling(photos)
    left_out = dict.fromkeys(loose, "not in a class folder")
    for link in sorted(crossing):
        left_out[scan.name(link)] = "a link to a folder that holds other classes"
    filled = {class_key(photo.label) for photo in photos}
    names = {class_name(folder.name) for folder in folders if folder not in crossing}
    empty = tuple(sorted(name for name in names if class_key(name) not in filled))
    return Listing(
        "", scan.root, photos, left_out, notes=notes, empty_classes=empty, loose=tuple(loose)
    )


def _unwrap(folder: Path) -> Path:
    """Step through the single folders that archives and tools put around a data set."""
    inner = outermost_unnamed = folder
    for _ in range(_MOST_WRAPPERS):
        children = subfolders(inner)
        if any(split_named(child.name) == "train" for child in children):
            return inner
        if len(children) != 1:
            break
        if inner == outermost_unnamed and TOOL_FOLDERS.fullmatch(children[0].name):
            outermost_unnamed = children[0]
        inner = children[0]
    return outermost_unnamed


def _split_folders(scan: Scan, root: Path) -> dict[Path, str]:
    found = {child: split for child in subfolders(root) if (split := split_named(child.name))}
    if found:
        depth = len(root.parts)
        with_photos = {path.parts[depth] for path in scan.pictures if len(path.parts) > depth + 1}
        strays = sorted(with_photos - {folder.name for folder in found})
        # Published sets keep figures and demonstrations beside their splits. Those are left out.
        if len(set(found.values())) > 1:
            classes = {class_key(each.name) for split in found for each in subfolders(split)}
            strays = [name for name in strays if _may_hold_classes(root / name, classes)]
        if strays:
            raise InputError(
                f"{root} mixes the split folder {next(iter(found)).name!r} with the folder "
                f"{strays[0]!r}; keep either class folders or split folders at the top"
            )
    return found


def _may_hold_classes(folder: Path, classes: set[str]) -> bool:
    names = {class_key(each.name) for each in (folder, *subfolders(folder))}
    return not classes or not classes.isdisjoint(names)


def _refuse_several_data_sets(homes: dict[Path, str]) -> None:
    """A folder with splits and classes of its own is a data set, and not a class."""
    for folder in (folder for home in homes for folder in subfolders(home)):
        inner = _unwrap(folder)
        train = [each for each in subfolders(inner) if split_named(each.name) == "train"]
        if train and len(subfolders(train[0])) > 1:
            raise InputError(
                f"{folder.parent} holds a whole data set beside other folders; name one as the "
                f"data, such as {inner}"
            )


def _refuse_dead_links(scan: Scan, homes: set[Path]) -> None:
    """A dead link in the place of a class folder may stand for a whole class."""
    for path in scan.files:
        if path.parent in homes and not path.exists() and not is_photo(path, sniff=False):
            raise InputError(
                f"{path} is a link to {os.readlink(path)}, which does not exist; mend or remove "
                "the link"
            )


def _links_to_other_classes(scan: Scan, root: Path, folders: dict[Path, str]) -> set[Path]:
    """The links that lead into or above another class's folder, and would relabel its photos."""
    # Real folders come last, so that they own any place to which a link also leads.
    links_first = sorted(folders, key=lambda folder: not folder.is_symlink())
    owners = {folder.resolve(): folder.name for folder in links_first}
    above_classes = {parent for place in owners for parent in place.parents}
    above_classes |= {root.resolve(), *root.resolve().parents}
    crossing: set[Path] = set()
    for link in scan.folder_links:
        own = next((place for place in (link, *link.parents) if place in folders), None)
        if own is None or not crossing.isdisjoint(link.parents):
            continue
        target = link.resolve()
        inside = [place for place in (target, *target.parents) if place not in above_classes]
        if target in above_classes or any(owners.get(p, own.name) != own.name for p in inside):
            crossing.add(link)
    return crossing


def _read_food101(scan: Scan, home: Path) -> Listing:
    """Food-101's archive: `images/<class>/<id>.jpg`, and lists of `<class>/<id>` in `meta/`."""
    photos = []
    for split in SPLITS:
        file = home / "meta" / f"{split}.txt"
        for line in read_text(file).split("\n") if file.exists() else []:
            if entry := line.strip():
                path = home / "images" / f"{entry}.jpg"
                photos.append(Photo(path, scan.name(path), class_name(path.parent.name), split))
    return Listing("", scan.root, photos, split_origin="the lists in meta/")
