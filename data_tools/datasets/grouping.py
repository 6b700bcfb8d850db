"""Which photos must stay on one side of a split: copies, series and the user's own groups."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from data_tools.duplicates.groups import connected
from data_tools.duplicates.matching import Links, find_links
from data_tools.formats.listing import Photo
from data_tools.images.index import open_index
from data_tools.support.console import listed

# Stop merging series at this many groups in a class, so that it can still fill three splits.
_FEWEST_GROUPS = 3
_LARGEST_SHARE = 0.75

Pair = tuple[int, int]  # two positions in the list of photos


def group_photos(photos: Sequence[Photo]) -> tuple[list[Photo], list[str]]:
    """Fill in `copy_set`, `scene_set` and `group` of inspected photos.

    Copies are grouped transitively. If the source gives its own groups, we do not search for
    series. Also returns a note if a class has so few scenes that one must be divided between
    splits.
    """
    with open_index() as index:
        links = find_links(index, [photo.digest for photo in photos])
    if photos and all(photo.scene and photo.group >= 0 for photo in photos):
        return _group_crops(photos, links), []
    digests = [photo.digest for photo in photos]
    copy_sets = connected(digests, links.copies)
    given = _sharing(photo.given_group or None for photo in photos)
    position = {digest: at for at, digest in enumerate(digests)}
    strongest_first = sorted(links.series, key=lambda pair: -links.series[pair])
    has_groups = any(photo.given_group for photo in photos)
    series = [] if has_groups else [(position[a], position[b]) for a, b in strongest_first]

    joined = DisjointSet(copy_sets)
    for first, second in given:
        joined.merge(copy_sets[first], copy_sets[second])
    cut = _join_within_limits(photos, copy_sets, series, joined)
    scene_sets = connected(range(len(photos)), [*_sharing(copy_sets), *given, *series])
    grouped = [
        replace(photo, copy_set=copy_set, scene_set=scene_set, group=joined[copy_set])
        for photo, copy_set, scene_set in zip(photos, copy_sets, scene_sets, strict=True)
    ]
    if not cut:
        return grouped, []
    which = f" of {listed(sorted(cut))}" if any(cut) else ""
    return grouped, [
        f"Most photos{which} show one scene or one pack, so no split can keep that series to "
        "one side. Expect lower scores on other scenes; photos from more places would measure that."
    ]


def _group_crops(crops: Sequence[Photo], links: Links) -> list[Photo]:
    """Group crops by their source photos, and also join groups that hold duplicate crops.

    An object that stays put while the scene changes gives equal crops in different photos.
    """
    by_pixels = _sharing(connected([crop.digest for crop in crops], links.copies))
    by_photo = _sharing((c.copy_set if c.copy_set >= 0 else c.scene, c.label) for c in crops)
    copy_sets = connected(range(len(crops)), [*by_pixels, *by_photo])
    groups = [crop.group for crop in crops]
    joined = DisjointSet(groups)
    _join_within_limits(crops, groups, by_pixels, joined)  # the rest are marked as leaks
    return [
        replace(crop, copy_set=copy_set, group=joined[crop.group])
        for crop, copy_set in zip(crops, copy_sets, strict=True)
    ]


def _sharing(keys: Iterable[Hashable | None]) -> list[Pair]:
    """Pair each position with the first one that has the same key. A key of None is skipped."""
    firsts: dict[Hashable, int] = {}
    pairs = [(firsts.setdefault(key, at), at) for at, key in enumerate(keys) if key is not None]
    return [(first, at) for first, at in pairs if first != at]


def _join_within_limits(
    photos: Sequence[Photo], sets: Sequence[int], pairs: Sequence[Pair], joined: DisjointSet
) -> set[str]:
    """Merge the `sets` of each pair in turn, unless a class would be left with too few groups.

    Returns the classes for which a pair had to be passed over.
    """
    labels: dict[int, Counter[str]] = defaultdict(Counter)
    for photo, own_set in zip(photos, sets, strict=True):
        if photo.split in ("", "train"):
            labels[own_set][photo.label] += 1
    totals = Counter(photo.label for photo in photos if photo.split in ("", "train"))
    groups = Counter(label for counts in labels.values() for label in counts)
    cut: set[str] = set()
    for first, second in ((sets[a], sets[b]) for a, b in pairs):
        a, b = labels[joined[first]], labels[joined[second]]
        # Photos that the source holds out never move, so there is no need to link a series through
        # one.
        if a is b or not (a and b):
            continue
        too_few = {
            label
            for label in a.keys() & b.keys()
            if groups[label] <= _FEWEST_GROUPS
            or a[label] + b[label] > _LARGEST_SHARE * totals[label]
        }
        cut |= too_few
        if not too_few:
            groups.subtract(a.keys() & b.keys())
            joined.merge(first, second)
            labels[joined[first]] = a + b
    return cut
