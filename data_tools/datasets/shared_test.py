"""The test photos on which several runs can be scored together."""

from collections.abc import Hashable, Sequence
from pathlib import Path

from data_tools.datasets.inspection import inspect_listing
from data_tools.datasets.summary import announce_left_out
from data_tools.duplicates.matching import find_links
from data_tools.formats.listing import Listing, Photo
from data_tools.images.index import open_index


def shared_test_photos(runs: Sequence[Sequence[Photo]]) -> set[str]:
    """The digests of the readable test photos that are new to every run, given each run's photos.

    A photo is not new to a run that was trained on it, or on a photo of its group or series. A run
    whose own split has it in test has already judged that, and said so if it leaks.
    """
    listed = {photo.digest: photo for photos in runs for photo in photos}
    trained_on = {p.scene or p.digest for photos in runs for p in photos if p.split != "test"}
    held_out = [p for p in listed.values() if (p.scene or p.digest) not in trained_on]
    found = inspect_listing(Listing("", Path(), held_out))[0]
    announce_left_out(found.left_out)
    digests = {photo.digest for photo in found.photos} & listed.keys()

    tests = [{photo.digest for photo in photos if photo.split == "test"} for photos in runs]
    if all(digests <= test for test in tests):
        return digests
    ties = _ties(runs, list(listed.values()))
    for photos, test in zip(runs, tests, strict=True):
        learnt = set().union(*(ties[photo.digest] for photo in photos if photo.split != "test"))
        digests = {each for each in digests if each in test or learnt.isdisjoint(ties[each])}
    return digests


def _ties(runs: Sequence[Sequence[Photo]], photos: list[Photo]) -> dict[str, set[Hashable]]:
    """For each digest, the groups and series that it is in. Related photos share one."""
    ties: dict[str, set[Hashable]] = {photo.digest: set() for photo in photos}
    for number, own in enumerate(runs):
        for photo in own:
            ties[photo.digest] |= {(number, photo.group), photo.given_group} - {""}
    # As in a split, the user's own groups take the place of the search for series.
    ungrouped = [photo for photo in photos if not photo.given_group]
    readable = inspect_listing(Listing("", Path(), ungrouped))[0].photos
    with open_index() as index:
        links = find_links(index, {photo.digest for photo in readable} & ties.keys())
    for pair in (*links.copies, *links.series):
        for digest in pair:
            ties[digest].add(pair)
    return ties
