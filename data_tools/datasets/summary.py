"""What a command says of the data that it has read, before it does anything with it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from data_tools.datasets import splits
from data_tools.formats.listing import SPLITS, Listing, Photo
from data_tools.support.console import counted, listed, say

_NAMED_ON_SCREEN = 10
_SPLIT_WORDS = {"train": "train", "val": "validation", "test": "test"}


def summary_line(
    listing: Listing, classes: Sequence[str], photos: Sequence[Photo], seed: int | None = None
) -> str:
    """The format, the classes, and the size and origin of each split.

    `listing` has the splits that the data gives, and `photos` those that are used. Any other
    split was drawn with `seed`.
    """
    given, sizes = {photo.split for photo in listing.photos}, Counter(p.split for p in photos)
    by_origin: dict[str, list[str]] = {}
    for split in filter(sizes.__contains__, SPLITS):
        if split in given:
            origin = f"from {listing.split_origin}"
        elif seed is None or len(sizes) == 1:
            origin = "no split given"
        else:
            origin = f"drawn with seed {seed}"
        by_origin.setdefault(origin, []).append(f"{sizes[split]:,} {_SPLIT_WORDS[split]}")
    parts = [f"{', '.join(own)} ({origin})" for origin, own in by_origin.items()]
    unit = "crop" if any(photo.scene for photo in photos) else "photo"
    names = f" ({listed(classes)})" if classes else ""
    return (
        f"Read {listing.title} as {listing.format}: {counted(len(classes), 'class', 'classes')}"
        f"{names}; {counted(len(photos), unit)}: {', '.join(parts) or 'no splits'}."
    )


def announce(
    listing: Listing,
    classes: Sequence[str],
    photos: Sequence[Photo],
    notes: Sequence[str],
    seed: int | None = None,
) -> None:
    """Say what was read, then the notes, then what was left out."""
    say(summary_line(listing, classes, photos, seed))
    for note in notes:
        say(note)
    announce_left_out(listing.left_out)


def announce_left_out(left_out: Mapping[str, str]) -> None:
    for name, cause in list(left_out.items())[:_NAMED_ON_SCREEN]:
        say(f"Left out {name}: {cause}")
    if len(left_out) > _NAMED_ON_SCREEN:
        say(f"Left out {counted(len(left_out) - _NAMED_ON_SCREEN, 'more file')}")


def leak_notes(photos: Sequence[Photo]) -> list[str]:
    """What a user should know of the copies, series and groups that span the splits."""
    notes = []
    for split, earlier in (("val", "train"), ("test", "train or validation")):
        name = _SPLIT_WORDS[split]
        if copies := sum(splits.leaked(photos, split)):
            effect = "validation scores are too good"
            if split == "test":
                effect = "the score without them comes first"
            notes.append(
                f"The splits leak: {counted(copies, f'{name} photo has', f'{name} photos have')} "
                f"a copy in {earlier}, so {effect}."
            )
        if related := sum(splits.shares_a_scene(photos, split)):
            notes.append(
                f"The splits leak: {counted(related, f'{name} photo is', f'{name} photos are')} "
                f"in a series or group with photos in {earlier}, so expect less on other scenes."
            )
    return notes
