"""Each box of a data set as a labelled photo of its own, kept in the cache."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from data_tools.datasets.grouping import group_photos
from data_tools.datasets.inspection import inspect_listing
from data_tools.formats.listing import Crop, Listing, Photo
from data_tools.images.crop import crop_box
from data_tools.images.decode import read_photo
from data_tools.images.index import read_unchanged
from data_tools.support.console import progress
from data_tools.support.errors import InputError
from data_tools.support.files import cache_root, fingerprint
from data_tools.support.parallel import thread_map
from data_tools.support.scratch import atomic

_CROP_SIDE = 256
_CROP_VERSION = 2  # part of each crop's name: raise it when a change alters their pixels


def crop_path(name: str) -> Path:
    return cache_root() / "data" / "box-crops" / name


def readable_boxes(listing: Listing) -> Listing:
    """The readable photos of a listing with shapes, of which at least one must have a box."""
    listing = inspect_listing(listing)[0]
    if not any(listing.shapes[photo.name].boxes() for photo in listing.photos):
        raise InputError(f"{listing.root} has no box on a readable photo")
    return listing


def with_one_label_each(listing: Listing) -> Listing:
    """The listing itself if its photos have labels, and otherwise the crops of its boxes.

    The crops of one photo, and of its copies and series, share a group.
    """
    if listing.masks:
        raise InputError("these photos have masks, not labels; use the segmentation package")
    if not listing.shapes:
        return listing
    listing = readable_boxes(listing)
    scenes, notes = group_photos(listing.photos)
    crops = []
    for scene in scenes:
        stem = re.sub(r"[^\w-]+", "_", Path(scene.name).stem)[:80]
        for shape, box in listing.shapes[scene.name].boxes():
            if not shape.crowd:
                name = f"{stem}-{fingerprint([_CROP_VERSION, scene.digest, box])}.jpg"
                crop = replace(scene, scene=scene.digest, crop=Crop(scene.name, box), digest="")
                crops.append(replace(crop, path=crop_path(name), name=name, label=shape.label))
    cut_missing(crops, listing.root, {scene.name: scene.path for scene in scenes})
    listing = replace(listing, title=f"{listing.title} (crops)", photos=crops, shapes={})
    return listing.noting(*notes)


def cut_missing(crops: Sequence[Photo], root: Path, paths: dict[str, Path] | None = None) -> None:
    """Write the crops that the cache lacks. Their photos are at `paths`, or else under `root`.

    A crop whose photo is gone or has changed stays missing, and is named when it is next read.
    """
    by_photo: dict[str, list[Photo]] = defaultdict(list)
    for each in crops:
        if each.crop and not each.path.exists():
            by_photo[each.crop.photo].append(each)

    def cut(name: str) -> None:
        with suppress(InputError):
            path = (paths or {}).get(name, root / name)
            picture = read_photo(read_unchanged(path, by_photo[name][0].scene))
            for each in by_photo[name]:
                assert each.crop is not None
                with atomic(each.path) as draft:
                    cropped = crop_box(picture, each.crop.box, _CROP_SIDE)
                    cropped.save(draft, quality=95, subsampling=0)

    list(progress(thread_map(cut, by_photo), "Cropping", len(by_photo)))
