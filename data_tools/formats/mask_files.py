"""Photos with mask files, as FoodSeg103, Pascal VOC, CVAT and Roboflow lay them out."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from data_tools.formats.class_list import FILE_NAMES, ClassList, read_class_list
from data_tools.formats.listing import Listing, Photo
from data_tools.formats.scan import MASK_SUFFIX, Scan
from data_tools.formats.voc import listed_splits
from data_tools.images.find import is_photo, subfolders
from data_tools.support.errors import InputError
from data_tools.support.names import split_in

NO_MASK = "it has no mask"
# In lower case. Where several are there, the first is read.
_PHOTO_FOLDERS = ("img_dir", "jpegimages", "images", "image", "imgs", "img")
_MASK_FOLDERS = ("ann_dir", "masks", "mask", "segmentationclasspng", "segmentationclass")
_DEPTH, _WRAPPER_FOLDERS = 5, 8


def find(scan: Scan) -> list[Path]:
    """The folders that hold masks, and their class lists."""
    if scan.chosen:
        return []
    folders = [masks for _, masks in _folder_pairs(scan.root, _DEPTH)]
    return folders + [path for folder in folders if (path := class_list_for(folder, scan.root))]


def read(scan: Scan) -> Listing:
    pairs = list(_folder_pairs(scan.root, _DEPTH))
    photos, masks, left_out, split_origin = [], {}, {}, "folder names"
    for photo_folder, mask_folder in pairs:
        listed = listed_splits(photo_folder.parent / "ImageSets" / "Segmentation")
        if any(listed.values()):
            split_origin = "ImageSets"
        photos_by_stem, masks_by_stem = _pictures_by_stem(scan, photo_folder, mask_folder)
        for stem, same_stem in photos_by_stem.items():
            own_masks = masks_by_stem.get(stem, [])
            if listed and stem not in listed and not own_masks:
                continue  # VOC also holds the photos of its other tasks
            for path in same_stem:
                name = scan.name(path)
                if not own_masks:
                    left_out[name] = f"{NO_MASK}; expected {Path(stem).name}.png"
                elif len(own_masks) > 1 or len(same_stem) > 1:
                    left_out[name] = "two photos or two masks share its name"
                else:
                    split = listed.get(stem) or split_in(Path(*scan.folders_of(path)))
                    photos.append(Photo(path, name, "", split))
                    masks[name] = own_masks[0]
    if not photos and not left_out:
        raise InputError(f"no photos found in {scan.root}")
    class_list = _one_class_list(scan, [mask_folder for _, mask_folder in pairs])
    return Listing(
        "",
        scan.root,
        photos,
        left_out,
        split_origin=split_origin,
        masks=masks,
        class_list=class_list,
    )


def class_list_for(mask_folder: Path, root: Path) -> Path | None:
    """The class list that is nearest above a folder of masks."""
    homes = [home for home in (mask_folder, *mask_folder.parents) if home.is_relative_to(root)]
    return next((home / n for home in homes for n in FILE_NAMES if (home / n).exists()), None)


def _one_class_list(scan: Scan, mask_folders: list[Path]) -> ClassList:
    paths = [class_list_for(folder, scan.root) for folder in mask_folders]
    if None in paths:
        raise InputError(
            f"{scan.root} has no class list; add classes.txt, with a name a line and background "
            "first"
        )
    read = cache(read_class_list)
    if other := next((path for path in paths if read(path) != read(paths[0])), None):
        raise InputError(f"{other} lists other classes than {paths[0]}")
    return read(paths[0])


def _pictures_by_stem(
    scan: Scan, photo_folder: Path, mask_folder: Path
) -> tuple[dict[str, list[Path]], dict[str, list[Path]]]:
    """The photos and the masks, each by its path inside its folder, less the suffix."""
    photos, masks = (
        [path for path in scan.pictures if path.parts[: len(folder.parts)] == folder.parts]
        for folder in (photo_folder, mask_folder)
    )
    if photo_folder == mask_folder:
        masks = [path for path in masks if MASK_SUFFIX.search(path.stem)]
        photos = [path for path in photos if not MASK_SUFFIX.search(path.stem)]
    by_stem = _by_stem(masks, mask_folder)
    without_suffix = {MASK_SUFFIX.sub("", stem): paths for stem, paths in by_stem.items()}
    return _by_stem(photos, photo_folder), without_suffix | by_stem


def _folder_pairs(folder: Path, depth: int) -> Iterator[tuple[Path, Path]]:
    children = {child.name.lower(): child for child in subfolders(folder)}
    for images, masks in itertools.product(_PHOTO_FOLDERS, _MASK_FOLDERS):
        if images in children and masks in children:
            yield children[images], children[masks]
            return
    suffixed = (p for p in folder.glob("*[mM]ask.*") if MASK_SUFFIX.search(p.stem))
    has_list = any((home / n).exists() for home in (folder, folder.parent) for n in FILE_NAMES)
    if has_list and any(map(is_photo, suffixed)):
        yield folder, folder
    elif depth and len(children) <= _WRAPPER_FOLDERS:
        for child in children.values():
            yield from _folder_pairs(child, depth - 1)


def _by_stem(paths: list[Path], folder: Path) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for path in paths:
        found[path.relative_to(folder).with_suffix("").as_posix()].append(path)
    return found
