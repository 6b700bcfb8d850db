"""Seeded, stratified splits that keep each group of duplicates on one side."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from data_tools.datasets.listing import SPLITS, Photo
from data_tools.support.files import fingerprint

_TEST_SHARE = 0.2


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
    wanted = {"train": 1 - val - test, "val": val, "test": test}
    shares = {split: share for split, share in wanted.items() if share}
    free = [photo for photo in photos if photo.split in ("", "train")]
    # A copy of a given held-out photo stays in train: moving it would make a leak of our own.
    pinned = {photo.group for photo in photos if photo.split in SPLITS[1:]}
    sides = _assign_groups(free, shares, pinned, seed)
    return [
        photo if photo.split in SPLITS[1:] else replace(photo, split=sides[photo.group])
        for photo in photos
    ]


def _assign_groups(
    photos: Sequence[Photo], shares: Mapping[str, float], pinned: set[int], seed: int
) -> dict[int, str]:
    members: dict[int, list[Photo]] = defaultdict(list)
    for photo in photos:
        members[photo.group].append(photo)
    totals = Counter(photo.label for photo in photos)
    held = {split: Counter[str]() for split in shares}

    def order(group: int) -> tuple[bool, int, str]:
        # Large groups go first, so that single photos are left to even out the shares.
        content = min(photo.digest for photo in members[group])
        return group not in pinned, -len(members[group]), fingerprint([seed, content])

    def fullness(split: str, labels: Counter[str]) -> tuple[int, float]:
        lacking = sum(held[split][label] == 0 for label in labels)
        filled = sum(
            count * (held[split][label] + count / 2) / (shares[split] * totals[label])
            for label, count in labels.items()
        )
        return -lacking, filled

    sides = {}
    for group in sorted(members, key=order):
        labels = Counter(photo.label for photo in members[group])
        side = "train" if group in pinned else min(shares, key=lambda s: fullness(s, labels))
        held[side] += labels
        sides[group] = side
    return sides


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


def leaked(photos: Sequence[Photo]) -> list[bool]:
    """For each photo, whether it is in test and has a duplicate in train or validation."""
    seen = {photo.group for photo in photos if photo.split != "test"}
    return [photo.split == "test" and photo.group in seen for photo in photos]
