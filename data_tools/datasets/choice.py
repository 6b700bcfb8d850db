"""Decides, once, what a scanned folder is: which annotations to read, or its folder names."""

import filecmp
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from data_tools.formats.class_folders import TOOL_FOLDERS
from data_tools.formats.listing import Listing
from data_tools.formats.mask_files import NO_MASK
from data_tools.formats.readers import FOLDERS, MASKS, READERS, read_as
from data_tools.formats.scan import Scan
from data_tools.formats.unread import Unread, find_unread
from data_tools.support.console import counted, listed
from data_tools.support.errors import InputError, option
from data_tools.support.names import class_key, in_words

# What the caller will learn or score: one label for each photo or box, any number, outlines, or
# either labels or outlines.
Wanted = Literal["labels", "several labels", "outlines", "either"]

_COVERS = 0.8  # annotations on this share of the photos win over folder names
# Annotations on less than this share of a folder's photos do not override the folder's name.
_STRAY = 0.25


def read_scan(scan: Scan, given: Path, wanted: Wanted, asked: str = "") -> Listing:
    """Read a scan in the one way that is plausible, or in the format that the user `asked` for.

    `given` is the path as the user wrote it, for messages.
    """
    if asked:
        if asked != FOLDERS and not READERS[asked].find(scan):
            raise InputError(f"{given} holds no {asked} annotations")
        return _completed(_read(asked, scan, given), scan, given)
    claims = {name: files for name, reader in READERS.items() if (files := reader.find(scan))}
    unread = find_unread(scan, {path for files in claims.values() for path in files})
    folders = None if wanted == "outlines" or scan.chosen else _class_folders(scan, given)
    try:
        annotated = _read_claims(list(claims), scan, given, wanted)
    except InputError as error:
        if folders is None:
            raise
        raise InputError(f"{error}; to go by the folder names, give folders:{given}") from error

    if annotated and (folders is None or _annotations_win(annotated, folders, given)):
        listing = _completed(annotated, scan, given)
        if folders:
            listing = listing.noting(f"For classes from the folder names, give folders:{given}.")
    else:
        _refuse_unread(unread, scan, given, folders)
        if wanted == "outlines" or scan.chosen:
            titles = ", ".join(reader.title for name, reader in READERS.items() if name != FOLDERS)
            raise InputError(f"{given} has no annotations in a format that we read: {titles}")
        listing = folders or _without_tool_folders(_read(FOLDERS, scan, given), given, wanted)
        if annotated:
            listing = listing.noting(
                f"The annotations in {annotated.format}, on "
                f"{counted(len(annotated.photos), 'photo')}, are not used; to use them, give "
                f"{annotated.address}."
            )
    if unread.files:
        listing = listing.noting(f"Not read, though about these photos: {unread.describe(scan)}.")
    return listing


def _read(format: str, scan: Scan, given: Path) -> Listing:
    return replace(read_as(format, scan), address=f"{format}:{given.absolute()}")


def _class_folders(scan: Scan, given: Path) -> Listing | None:
    """Read the scan as class folders. Return None unless that gives several real classes."""
    with suppress(InputError):
        listing = _read(FOLDERS, scan, given)
        labels = {photo.label for photo in listing.photos}
        own = set(scan.photos)
        has_masks = any(photo.path not in own for photo in listing.photos)
        is_a_tools = has_masks or any(map(TOOL_FOLDERS.fullmatch, labels))
        if len(labels) > 1 and not is_a_tools:
            return listing
    return None


def _without_tool_folders(listing: Listing, given: Path, wanted: Wanted) -> Listing:
    """Folders such as `img` and `mask` are no classes, so their photos have no label."""
    unlabelled = [photo for photo in listing.photos if TOOL_FOLDERS.fullmatch(photo.label)]
    if unlabelled and wanted != "either":
        raise InputError(
            f"{given} has photos in a folder named {unlabelled[0].label!r}, and no annotations "
            f"that we read; if that is a class, give the data as folders:{given}"
        )
    loose = dict.fromkeys((photo.name for photo in unlabelled), "not in a class folder")
    return replace(
        listing,
        photos=[photo for photo in listing.photos if photo.name not in loose],
        left_out=listing.left_out | loose,
        loose=(*listing.loose, *loose),
    )


def _read_claims(formats: list[str], scan: Scan, given: Path, wanted: Wanted) -> Listing | None:
    """Read the annotations that suit the caller's task into one listing."""
    if wanted == "labels" and formats != [MASKS]:
        formats = [name for name in formats if name != MASKS]
    if wanted == "labels" and formats == [MASKS]:
        raise InputError(
            f"{given} holds photos with masks, not class folders; use the segmentation commands, "
            f"add {option('multilabel')} to learn their classes, or name the folder of its photos"
        )
    readings = [_read(name, scan, given) for name in formats]
    useful = [each for each in readings if each.photos or each.class_list] or readings
    if wanted != "labels":
        useful = [each for each in useful if each.has_outlines] or useful
    if not useful:
        return None
    first, *others = sorted(useful, key=lambda each: each.class_list is None)  # masks come first
    for other in others:
        first = _joined(first, other, given)
    for each in readings:
        if not any(each is one for one in useful):
            first = first.noting(f"The annotations in {each.format} are not used.")
    return first


def _joined(first: Listing, second: Listing, given: Path) -> Listing:
    """Join two formats that cover different photos, or masks and the shapes that they came from."""
    taken = {photo.name for photo in first.photos}
    new = [photo for photo in second.photos if photo.name not in taken]
    repeated = len(second.photos) - len(new)
    if first.class_list:
        known = set(map(class_key, first.class_list.names))
        shares_classes = not known.isdisjoint(map(class_key, second.classes))
        # Masks are often made from LabelMe's files, in broader classes than those were drawn in.
        fits = shares_classes or (not new and second.format == READERS["labelme"].title)
    else:
        fits = not repeated
    if not fits or not second.shapes or not (first.shapes or first.class_list):
        raise InputError(
            f"{given} holds 2 kinds of annotation, {first.format} and {second.format}; give the "
            f"data as {first.address} or {second.address}"
        )
    if repeated:
        first = first.noting(
            f"Both a mask and {second.format} shapes are there for {counted(repeated, 'photo')}, "
            f"and the masks are read; for the shapes, give {second.address}."
        )
    if not new:
        return first
    shapes = first.shapes | {photo.name: second.shapes[photo.name] for photo in new}
    left_out = {
        name: cause
        for name, cause in (first.left_out | second.left_out).items()
        if not (name in shapes and cause.startswith(NO_MASK))
    }
    spellings = {class_key(name): name for name in reversed([*first.classes, *second.classes])}
    return replace(
        first,
        photos=sorted([*first.photos, *new], key=lambda photo: photo.name),
        left_out=left_out,
        format=f"{first.format} and {second.format}",
        address=str(given.absolute()),
        notes=(*first.notes, *second.notes),
        classes=list(
            dict.fromkeys(spellings[class_key(n)] for n in first.classes + second.classes)
        ),
        shapes={name: each.spelt_as(spellings) for name, each in shapes.items()},
    )


def _annotations_win(annotated: Listing, folders: Listing, given: Path) -> bool:
    """Whether annotations, not folder names, give the classes. Raise if both are plausible."""
    labels: dict[str, set[str]] = defaultdict(set)
    for photo in annotated.photos:
        own = annotated.shapes.get(photo.name)
        if own is None or own.source != own.photo:  # background photos have no annotation
            labels[photo.name] |= {s.label for s in own.shapes} if own else {photo.label}
    sizes, agreeing, differing = Counter[str](), Counter[str](), Counter[str]()
    for photo in folders.photos:
        sizes[photo.label] += 1
        if in_words(photo.label) in map(in_words, labels.get(photo.name, ())):
            agreeing[photo.label] += 1
        elif photo.name in labels:
            differing[photo.label] += 1
    covered = (agreeing.total() + differing.total()) / sizes.total()
    contradicted = [name for name in sizes if differing[name] > max(1, _STRAY * sizes[name])]
    names = sorted(set().union(*labels.values()))

    if not annotated.shapes and not annotated.masks:  # a label for each photo, as folders give
        if not differing.total():
            return covered == 1
        is_clear = not agreeing.total()
    else:
        is_clear = len(names) > 1 or bool(annotated.masks)
    if is_clear and (covered >= _COVERS or (covered >= 0.5 and len(contradicted) == len(sizes))):
        return True
    if covered < 0.5 and not contradicted:
        return False
    raise InputError(
        f"{given} could be class folders ({listed(sizes, 4)}), or {annotated.format} on "
        f"{covered:.0%} of its photos ({listed(names, 4)}); give the data as folders:{given} or "
        f"{annotated.address}"
    )


def _refuse_unread(unread: Unread, scan: Scan, given: Path, folders: Listing | None) -> None:
    """Refuse to go by folder names where annotations that we cannot read may say otherwise."""
    if unread.photos < _STRAY * len(scan.photos) or not unread.files:
        return
    classes = {photo.label for photo in folders.photos} if folders else set()
    names_the_folders = bool(classes) and all(
        set(in_words(name).split()) <= unread.words for name in classes
    )
    if unread.has_shapes or (unread.has_labels and not names_the_folders):
        remedy = f"; to go by the folder names, give folders:{given}" if folders else ""
        raise InputError(
            f"{given} has annotations in a format that we do not read: {unread.describe(scan)}; "
            f"export them as COCO, YOLO or Pascal VOC, or as a list of paths and labels{remedy}"
        )


def _completed(listing: Listing, scan: Scan, given: Path) -> Listing:
    """Add every photo that the listing does not cover to its list of left-out files."""
    if listing.format == READERS[FOLDERS].title or listing.class_list:
        return listing
    if not listing.photos:
        name, cause = next(iter(listing.left_out.items()), (listing.format, "it lists no photo"))
        raise InputError(f"no annotation in {given} could be used; {name}: {cause}")
    if len(listing.left_out) > len(listing.photos) and scan.chosen is None:
        listing = listing.noting("Most of the annotations could not be used.")
    if scan.chosen:
        return listing
    covered = {photo.path for photo in listing.photos}
    named = {Path(name.rpartition(": ")[2]).stem for name in listing.left_out}
    bare = [path for path in scan.photos if path not in covered and path.stem not in named]
    # A second copy of an annotated file, as UECFOOD has in each dish's folder, lacks nothing.
    by_name = {path.name: path for path in covered}
    bare = [p for p in bare if not (p.name in by_name and _is_same_file(p, by_name[p.name]))]
    left_out = listing.left_out | {scan.name(path): "it has no annotation" for path in bare}
    return replace(listing, left_out=left_out)


def _is_same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and filecmp.cmp(first, second, shallow=False)
