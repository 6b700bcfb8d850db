"""Which photos of a listing can be decoded, and the digest of each."""

from dataclasses import replace
from pathlib import Path

from data_tools.formats.listing import Listing, Photo
from data_tools.images.find import find_photos
from data_tools.images.index import Facts, open_index
from data_tools.support.files import printable, require_folder


def inspect_listing(listing: Listing) -> tuple[Listing, list[Facts]]:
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


def inspect_unlabelled(folder: Path) -> Listing:
    """A folder's readable photos, with no labels."""
    require_folder(folder)
    photos = [Photo(path, printable(path.relative_to(folder)), "") for path in find_photos(folder)]
    return inspect_listing(Listing("", folder, photos))[0]
