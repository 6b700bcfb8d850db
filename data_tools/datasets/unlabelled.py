"""Photos without labels, from which a small model learns a larger one's answers."""

from collections.abc import Sequence
from pathlib import Path

from data_tools.datasets.inspection import inspect_listing, inspect_unlabelled
from data_tools.datasets.summary import announce_left_out
from data_tools.duplicates.groups import connected
from data_tools.duplicates.matching import find_links
from data_tools.formats.listing import Listing, Photo
from data_tools.images.index import open_index
from data_tools.support.console import counted, say
from data_tools.support.errors import InputError


def unlabelled_photos(folder: Path, labelled: Sequence[Photo], root: Path) -> list[Photo]:
    """A folder's readable photos, less those that repeat the labelled ones or give a test away.

    A test is given away by its series, and by the photo that a crop was cut from, under `root`.
    """
    listing = inspect_unlabelled(folder)
    announce_left_out(listing.left_out)
    if not listing.photos:
        raise InputError(f"{folder} has no readable photos")
    held_out = [photo for photo in labelled if photo.split != "train"]
    sources = {root / photo.crop.photo for photo in held_out if photo.crop}
    scenes = inspect_listing(Listing("", root, [Photo(path, "", "") for path in sources]))[0].photos
    with open_index() as index:
        links = find_links(index, [p.digest for p in (*labelled, *scenes, *listing.photos)])

    own = {photo.digest for photo in listing.photos}
    known = {photo.digest for photo in labelled} | {p.scene for p in held_out if p.scene}
    tests = {d for p in labelled if p.split == "test" for d in (p.digest, p.scene) if d}
    # A series is followed only through the new photos: the split has judged the labelled ones.
    passable = own | tests
    series = [pair for pair in (*links.copies, *links.series) if passable.issuperset(pair)]
    related = _reached(known, list(links.copies)) | _reached(tests, series)
    new = [photo for photo in listing.photos if photo.digest not in related]
    if not new:
        raise InputError(
            f"every photo in {folder} is already in the data, or shows the scene of a test photo"
        )
    if count := len(listing.photos) - len(new):
        say(
            f"Left out {counted(count, 'unlabelled photo')}: already in the data, or of a test "
            "photo's scene"
        )
    return new


def _reached(start: set[str], pairs: list[tuple[str, str]]) -> set[str]:
    """The digests in `start`, and those that any chain of pairs joins to them."""
    digests = list(start.union(*pairs))
    groups = dict(zip(digests, connected(digests, pairs), strict=True))
    wanted = {groups[digest] for digest in start}
    return {digest for digest in digests if groups[digest] in wanted}
