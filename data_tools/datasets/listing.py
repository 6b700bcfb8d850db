"""A data set as its source lists it, and which of its photos can be read."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from data_tools.images.find import find_photos, is_clutter, is_photo, subfolders
from data_tools.images.index import Facts, open_index
from data_tools.support.console import say
from data_tools.support.errors import InputError
from data_tools.support.files import printable, read_text, require_folder
from data_tools.support.names import class_key, class_name, split_named

SPLITS = ("train", "val", "test")
_NAMED_ON_SCREEN = 10


@dataclass(frozen=True, slots=True)
class Photo:
    """One photo. `name` identifies it within its data set; later stages fill in the rest."""

    path: Path
    name: str
    label: str
    split: str = ""
    digest: str = ""
    group: int = -1  # photos that share it stay on one side of a split
    copy_set: int = -1  # photos that share it are copies of one photo
    given_group: str = ""
    scene: str = ""  # for a crop, the digest of the photo that it was cut from


@dataclass(frozen=True)
class Listing:
    title: str
    root: Path
    photos: list[Photo]
    left_out: dict[str, str] = field(default_factory=dict)  # name to cause
    empty_classes: tuple[str, ...] = ()
    generated: bool = False
    loose: tuple[str, ...] = ()  # those left out only for being in no class folder


def with_one_spelling(photos: Sequence[Photo]) -> list[Photo]:
    """The photos, with each class under the spelling that most of them have."""
    usual: dict[str, str] = {}
    spellings = {}
    for label, _ in Counter(photo.label for photo in photos).most_common():
        spellings[label] = usual.setdefault(class_key(label), label)
        if spellings[label] != label:
            say(f"Reading the class {label!r} as {spellings[label]!r}")
    return [replace(photo, label=spellings[photo.label]) for photo in photos]


def list_folder(folder: Path) -> Listing:
    """List `<class>/` or `{train,val,test}/<class>/` folders."""
    require_folder(folder)
    title = class_name(os.path.basename(os.path.abspath(folder)))
    for home in (folder, *subfolders(folder)):
        if (home / "images").is_dir() and (home / "meta" / "train.txt").is_file():
            return Listing(title, folder, _list_food101(folder, home))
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

    homes = [part for _, part in parts] or [root]
    for entry in (entry for home in {root, *homes} for entry in home.iterdir()):
        if not entry.exists() and not is_clutter(entry.name) and not is_photo(entry, sniff=False):
            raise InputError(
                f"{entry} is a link to {os.readlink(entry)}, which does not exist; mend or "
                "remove the link"
            )
    class_folders = [(s, c) for s, part in parts or [("", root)] for c in subfolders(part)]
    # Real folders come last, so that they own any place to which a link also leads.
    by_link = sorted(class_folders, key=lambda entry: not entry[1].is_symlink())
    owners = {child.resolve(): child.name for _, child in by_link}
    photos: list[Photo] = []
    links: dict[str, str] = {}
    for split, child in class_folders:
        others = [place for place, owner in owners.items() if owner != child.name]
        others = [place for place in others if not root.resolve().is_relative_to(place)]
        skipped: list[Path] = []
        found = list(find_photos(child, others, skipped))
        photos += [Photo(path, name(path), class_name(child.name), split) for path in found]
        links |= {name(link): "a link to a folder that holds other classes" for link in skipped}
    loose = {
        name(path): "not in a class folder"
        for home in dict.fromkeys([root, *homes])
        for path in sorted(home.iterdir())
        if not path.is_dir() and is_photo(path)
    }
    filled = {class_key(photo.label) for photo in photos}
    classes = {class_name(child.name) for _, child in class_folders if name(child) not in links}
    empty = tuple(sorted(label for label in classes if class_key(label) not in filled))
    return Listing(
        title, folder, with_one_spelling(photos), loose | links, empty, loose=tuple(loose)
    )


def _list_food101(folder: Path, home: Path) -> list[Photo]:
    """Food-101's archive: `images/<class>/<id>.jpg`, and lists of `<class>/<id>` in `meta/`."""
    photos = []
    for split in SPLITS:
        file = home / "meta" / f"{split}.txt"
        for line in read_text(file).split("\n") if file.exists() else []:
            if entry := line.strip():
                path = home / "images" / f"{entry}.jpg"
                name = printable(path.relative_to(folder).as_posix())
                photos.append(Photo(path, name, class_name(path.parent.name), split))
    return photos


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


def read_listing(listing: Listing) -> tuple[Listing, list[Facts]]:
    """The listing with its digests filled in and its unreadable files left out."""
    with open_index() as index:
        results = index.inspect([photo.path for photo in listing.photos])
    photos, facts, left_out = [], [], dict(listing.left_out)
    for photo, result in zip(listing.photos, results, strict=True):
        if isinstance(result, Facts):
            photos.append(replace(photo, digest=result.digest))
            facts.append(result)
        else:
            left_out[photo.name] = result.cause
    emptied = sorted({p.label for p in listing.photos} - {p.label for p in photos})
    empty = (*listing.empty_classes, *emptied)
    return replace(listing, photos=photos, left_out=left_out, empty_classes=empty), facts


def announce_left_out(left_out: dict[str, str]) -> None:
    for name, cause in list(left_out.items())[:_NAMED_ON_SCREEN]:
        say(f"Left out {name}: {cause}")
    if len(left_out) > _NAMED_ON_SCREEN:
        say(f"Left out {len(left_out) - _NAMED_ON_SCREEN} more files")


def read_loose(folder: Path) -> Listing:
    """A folder's readable photos, with no labels."""
    require_folder(folder)
    photos = [Photo(path, printable(path.relative_to(folder)), "") for path in find_photos(folder)]
    return read_listing(Listing("", folder, photos))[0]
