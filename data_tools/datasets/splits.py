"""Seeded, stratified splits that keep each group on one side, and stay put as data changes."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from data_tools.formats.listing import SPLITS, Photo
from data_tools.support.files import fingerprint

_TEST_SHARE = 0.2
# By how many photos a class may miss its share of a split. Exact counts would move more photos.
_SLACK = 1.5
_FEW_PHOTOS = 5


def complete_splits(photos: Sequence[Photo], seed: int, val_share: float = 0.2) -> list[Photo]:
    """Keep the given splits, and take a missing test, then a missing val, out of train.

    With neither given, that is the paper's 64/16/20.
    """
    given = {photo.split for photo in photos}
    missing = [split for split in SPLITS[1:] if split not in given]
    if not missing:
        return list(photos)
    test = _TEST_SHARE if "test" in missing else 0
    val = val_share * (1 - test) if "val" in missing else 0
    shares = {split: share for split, share in (("test", test), ("val", val)) if share}
    free = [photo for photo in photos if photo.split in ("", "train")]
    # A copy of a given held-out photo stays in train: moving it would make a leak of our own.
    held_out = {photo.copy_set for photo in photos if photo.split in SPLITS[1:]} - {-1}
    pinned = {photo.group for photo in free if photo.copy_set in held_out}
    sides = _assign_groups(free, shares, pinned, seed)
    return [
        photo if photo.split in SPLITS[1:] else replace(photo, split=sides[photo.group])
        for photo in photos
    ]


def split_if_enough(photos: Sequence[Photo], seed: int) -> list[Photo]:
    """Like `complete_splits`, but hold nothing out if a typical class has very few photos."""
    free = {(p.label, p.copy_set) for p in photos if p.split in ("", "train")}
    if statistics.median(Counter(label for label, _ in free).values()) > _FEW_PHOTOS:
        return complete_splits(photos, seed)
    return [replace(photo, split=photo.split or "train") for photo in photos]


def _assign_groups(
    photos: Sequence[Photo], shares: Mapping[str, float], pinned: set[int], seed: int
) -> dict[int, str]:
    """Assign each group to a split, given the shares of the held-out splits.

    A hash of its content gives each group a fixed position between 0 and 1. Test takes groups from
    one end and validation from the other, so adding, removing or relabelling a photo moves few
    others.
    """
    members: dict[int, list[Photo]] = defaultdict(list)
    for photo in photos:
        members[photo.group].append(photo)
    labels = {group: Counter(p.label for p in each) for group, each in members.items()}
    places = {
        group: int(fingerprint([seed, min(photo.digest for photo in each)]), 16) / 16**16
        for group, each in members.items()
    }
    totals = Counter(photo.label for photo in photos)
    sides = dict.fromkeys(members, "train")
    for number, (split, share) in enumerate(shares.items()):
        in_train = [group for group, side in sides.items() if side == "train"]
        # Each class keeps a group for train, and one for any split that is still to be filled.
        spare = Counter(label for group in in_train for label in labels[group])
        spare.subtract(dict.fromkeys(totals, len(shares) - number))
        queue = sorted(
            (places[group] if split == "test" else 1 - places[group], group)
            for group in in_train
            if group not in pinned
        )
        targets = {label: share * total for label, total in totals.items()}
        for group in _take(queue, labels, share, targets, spare):
            sides[group] = split
    return sides


def _take(
    queue: list[tuple[float, int]],
    labels: Mapping[int, Counter[str]],
    share: float,
    targets: Mapping[str, float],
    spare: Counter[str],
) -> set[int]:
    """Take the groups positioned below `share`, then adjust to bring each class near its target."""
    slack = {label: max(0.5, min(target / 2, _SLACK)) for label, target in targets.items()}
    taken: set[int] = set()
    held = Counter[str]()

    def take(group: int) -> None:
        if all(spare[label] > 0 for label in labels[group]):
            taken.add(group)
            held.update(labels[group])
            spare.subtract(labels[group].keys())

    for place, group in queue:
        counts = labels[group].items()
        is_wanted = place < share or any(held[c] < targets[c] - slack[c] for c, _ in counts)
        if is_wanted and all(held[c] + count <= targets[c] + slack[c] for c, count in counts):
            take(group)
    # If a class got no group, because it is tiny or its groups are all large, take its smallest
    # group.
    for _, group in sorted(queue, key=lambda entry: labels[entry[1]].total()):
        if group not in taken and not all(held[label] for label in labels[group]):
            take(group)
    return taken


def limit_per_class(photos: Sequence[Photo], limit: int, seed: int) -> list[Photo]:
    """A seeded choice of `limit` photos a class, shared out among any given splits."""
    cells: dict[tuple[str, str], list[Photo]] = defaultdict(list)
    for photo in photos:
        cells[photo.label, photo.split].append(photo)
    queues: dict[str, list[tuple[float, Photo]]] = defaultdict(list)
    for (label, _), cell in sorted(cells.items()):
        cell.sort(key=lambda photo: fingerprint([seed, photo.name]))
        queues[label] += [(rank / len(cell), photo) for rank, photo in enumerate(cell)]
    kept = {
        photo
        for queue in queues.values()
        for _, photo in sorted(queue, key=lambda entry: entry[0])[:limit]
    }
    return [photo for photo in photos if photo in kept]


def leaked(photos: Sequence[Photo], split: str = "test") -> list[bool]:
    """For each photo, whether it is in `split` and has a copy in a split that comes before it."""
    earlier = SPLITS[: SPLITS.index(split)]
    seen = {photo.copy_set for photo in photos if photo.split in earlier} - {-1}
    return [photo.split == split and photo.copy_set in seen for photo in photos]


def shares_a_scene(photos: Sequence[Photo], split: str) -> list[bool]:
    """For each photo, whether it is in `split` and its series or group is in an earlier split.

    Photos that `leaked` already reports are not counted again.
    """
    earlier = SPLITS[: SPLITS.index(split)]
    seen = {photo.scene_set for photo in photos if photo.split in earlier} - {-1}
    return [
        photo.split == split and photo.scene_set in seen and not is_copy
        for photo, is_copy in zip(photos, leaked(photos, split), strict=True)
    ]
