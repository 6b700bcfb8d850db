"""The duplicates in a data set, as a table with a row for each photo that is in a group."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from data_tools.datasets.inspection import inspect_listing
from data_tools.duplicates.groups import star_groups
from data_tools.duplicates.matching import copy_edits, find_links
from data_tools.duplicates.views import Picture
from data_tools.formats.listing import Listing, Photo
from data_tools.images.index import Facts, PhotoIndex, open_index
from data_tools.support.errors import InputError

COLUMNS = ["path", "group", "keep", "reason", "label", "split", "spans_classes", "spans_splits"]


@dataclass(frozen=True)
class Findings:
    """Every readable photo with its facts, and the groups. `table` is indexed by photo."""

    listing: Listing
    facts: list[Facts]
    table: pd.DataFrame


def group_duplicates(listing: Listing, method: str, threshold: int | None) -> Findings:
    """The groups of copies among a listing's photos, its unlabelled ones included."""
    loose = [Photo(listing.root / name, name, "") for name in listing.loose]
    others = dict(listing.left_out)
    for name in listing.loose:
        del others[name]
    listing = replace(listing, photos=listing.photos + loose, left_out=others)
    listing, facts = inspect_listing(listing)
    if not facts:
        raise InputError(f"no readable photos found in {listing.root}")
    rows: dict[int, tuple] = {}
    with open_index() as index:
        for number, group in enumerate(_groups(index, listing.photos, method, threshold), start=1):
            photos = {at: listing.photos[at] for at in group}
            best = max(group, key=lambda at: _quality(index, photos[at], facts[at]))
            spans_classes = len({photo.label for photo in photos.values()} - {""}) > 1
            spans_splits = len({photo.split for photo in photos.values()} - {""}) > 1
            for at in sorted(group, key=lambda at: at != best):
                photo = photos[at]
                if at == best:
                    reason = "best copy"
                elif photo.digest == photos[best].digest:
                    reason = "identical file"
                else:
                    reason = group[at] or group[best]
                own = photo.name, number, at == best, reason, photo.label, photo.split
                rows[at] = (*own, spans_classes, spans_splits)
    table = pd.DataFrame(rows.values(), index=list(rows), columns=COLUMNS)
    flags = dict.fromkeys(["keep", "spans_classes", "spans_splits"], bool)
    return Findings(listing, facts, table.astype(flags))


def _groups(
    index: PhotoIndex, photos: list[Photo], method: str, threshold: int | None
) -> list[dict[int, str]]:
    """Groups of positions in `photos`, each with how it differs from its group's centre."""
    equal: dict[str, list[int]] = defaultdict(list)
    for at, photo in enumerate(photos):
        equal[photo.path.name if method == "name" else photo.digest].append(at)
    if method == "name":
        return [dict.fromkeys(same, "same file name") for same in equal.values() if len(same) > 1]
    if method == "confirmed":
        links = find_links(index, equal).copies
        stars = star_groups(links, partial(copy_edits, index))
    else:
        from data_tools.duplicates.hashes import hash_links

        usual = 0 if method in ("colour", "crop-resistant") else 4
        links = hash_links(index, list(equal), method, usual if threshold is None else threshold)
        stars = star_groups(links, lambda a, b: None)
    starred = {digest for star in stars for digest in star}
    stars += [{key: ""} for key, same in equal.items() if len(same) > 1 and key not in starred]
    return sorted(
        ({at: how for key, how in star.items() for at in equal[key]} for star in stars), key=min
    )


def _quality(index: PhotoIndex, photo: Photo, facts: Facts) -> tuple[float, int, bool, int]:
    """Most pixels inside any plain border, then the least compressed, then the plainest name."""
    left, top, right, bottom = Picture(index.thumbnail(photo.digest)).frames[-1]
    content = (right - left) * (bottom - top) * facts.width * facts.height
    return float(f"{content:.1e}"), photo.path.stat().st_size, bool(photo.label), -len(photo.name)
