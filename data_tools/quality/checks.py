"""An audit of a data set: the paper's Table 1, and what could spoil a result."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from PIL import Image

from data_tools.datasets import splits
from data_tools.datasets.grouping import group_photos
from data_tools.datasets.mask_set import Pair, load_masks
from data_tools.datasets.summary import announce, leak_notes
from data_tools.formats.listing import SPLITS, Listing, Photo
from data_tools.images.index import open_index
from data_tools.images.quality import quality_problem
from data_tools.quality.duplicates import group_duplicates
from data_tools.quality.duplicates_report import summarise
from data_tools.support.console import counted, progress
from data_tools.support.parallel import thread_map

TINY_SIDE = 64
IMBALANCE_RATIO = 3
_COLUMNS = ["problem", "name", "detail"]
_OVERLAYS = 24

Problem = tuple[str, str, str]
ContentCheck = Callable[[list[Photo]], list[Problem]]


@dataclass(frozen=True)
class Audit:
    """`problems` has a row for each file or class at fault."""

    title: str
    composition: pd.DataFrame
    problems: pd.DataFrame
    notes: list[str]
    photos: dict[str, Photo]
    examples: list[Pair] = field(default_factory=list)  # masks worth a look
    classes: list[str] = field(default_factory=list)  # those of the masks
    originals: dict[str, str] = field(default_factory=dict)  # each duplicate's best copy


def composition(photos: Sequence[Photo]) -> pd.DataFrame:
    """Table 1: a row a class, a column a split."""
    counts = pd.crosstab([p.label for p in photos], [p.split for p in photos])
    counts = counts.reindex(columns=SPLITS, fill_value=0)
    counts.insert(0, "total", counts.sum(axis=1))
    table = pd.concat([counts, counts.sum().to_frame("(all)").T])
    return table.rename_axis(index="class", columns=None).reset_index()


def audit_labels(source: Listing, seed: int, content: ContentCheck | None) -> Audit:
    """The audit of photos, or crops, that have one label each."""
    findings = group_duplicates(source, "confirmed", None)
    listing = findings.listing
    labelled = [photo for photo in listing.photos if photo.label]
    grouped, cut_series = group_photos(labelled)
    photos = splits.complete_splits(grouped, seed)
    announce(replace(listing, left_out={}), sorted({p.label for p in photos}), photos, (), seed)

    problems = [("unreadable", name, cause) for name, cause in listing.left_out.items()]
    problems += [("empty class", name, "no readable photos") for name in listing.empty_classes]
    for photo, facts in zip(listing.photos, findings.facts, strict=True):
        if not photo.label:
            problems.append(("unlabelled", photo.name, "not in a class folder"))
        if min(facts.width, facts.height) < TINY_SIDE:
            problems.append(("tiny", photo.name, f"{facts.width} x {facts.height}"))
        if facts.flat:
            problems.append(("flat", photo.name, "all one colour"))
    best_copy = findings.table[findings.table.keep].set_index("group").path
    originals = {}
    for row in findings.table.itertuples():
        if not row.keep:
            originals[row.path] = best_copy[row.group]
            problems.append(
                ("duplicate", row.path, f"{row.reason}; a copy of {originals[row.path]}")
            )
        if row.spans_classes:
            problems.append(("conflicting label", row.path, f"group {row.group}"))
    problems += _leaks(photos)
    problems += _poor_photos(
        [p for p, f in zip(listing.photos, findings.facts, strict=True) if not f.flat]
    )
    if content and len({photo.label for photo in photos}) > 1:
        problems += content(photos)

    sizes = pd.Series([photo.label for photo in photos], dtype=str).value_counts()
    for label, size in sizes[sizes * IMBALANCE_RATIO < sizes.max()].items():
        problems.append(
            ("imbalance", label, f"{counted(size, 'photo')}, to {sizes.max()} of {sizes.idxmax()}")
        )

    series = Counter(group for group, _ in {(p.group, p.copy_set) for p in grouped})
    notes = [
        *listing.notes,
        summarise(findings),
        f"{sum(series[p.group] > 1 for p in grouped)} photos are in "
        f"{sum(size > 1 for size in series.values())} series, each kept on one side of a split.",
        *cut_series,
        *(leak_notes(photos) or ["No photo has a copy in another split."]),
    ]
    if made := [split for split in SPLITS[1:] if split not in {p.split for p in labelled}]:
        notes.append(
            f"The {' and '.join(made)} columns are what a run would make, with seed {seed}."
        )
    table = pd.DataFrame(problems, columns=_COLUMNS)
    by_name = {photo.name: photo for photo in listing.photos}
    return Audit(listing.title, composition(photos), table, notes, by_name, originals=originals)


def audit_masks(source: Listing, seed: int) -> Audit:
    """The same for photos with masks, where a photo counts for each class that it shows."""
    masks = load_masks(source, seed=seed, needs=())
    shown = [replace(p.photo, label=masks.classes[at]) for p in masks.pairs for at in p.present]
    photos = [pair.photo for pair in masks.pairs]
    table = composition(shown)
    table.iloc[-1, 1:] = composition(photos).iloc[-1, 1:]
    problems = [("unreadable", name, cause) for name, cause in masks.left_out.items()]
    absent = [name for name in masks.classes if name not in set(table["class"])]
    problems += [("empty class", name, "no mask shows it") for name in absent] + _leaks(photos)
    problems += _poor_photos(photos)
    problems += [
        ("no food", p.photo.name, "its mask is empty") for p in masks.pairs if not any(p.present)
    ]
    counted = thread_map(lambda pair: Image.fromarray(pair.labels()).histogram(), masks.pairs)
    pixels = np.sum(list(progress(counted, "Counting pixels", len(photos))), axis=0)
    by_class = dict(zip(masks.classes, pixels, strict=False)) | {"(all)": pixels.sum()}
    table["pixels"] = table["class"].map(by_class)
    table["share_of_pixels"] = table.pixels / pixels.sum()
    # One mask for each class, the rarest first, and then any others.
    rarest = [at for at in np.argsort(pixels[: len(masks.classes)]) if pixels[at]]
    firsts = [next(pair for pair in masks.pairs if at in pair.present) for at in rarest]
    examples = list(dict.fromkeys([*firsts, *masks.pairs]))[:_OVERLAYS]
    notes = ["A photo counts for each class that its mask shows.", *masks.notes]
    found, named = pd.DataFrame(problems, columns=_COLUMNS), {p.name: p for p in photos}
    return Audit(masks.title, table, found, notes, named, examples, masks.classes)


def _poor_photos(photos: Sequence[Photo]) -> list[Problem]:
    with open_index() as index:
        found = [(photo.name, quality_problem(index.thumbnail(photo.digest))) for photo in photos]
    return [(problem[0], name, problem[1]) for name, problem in found if problem]


def _leaks(photos: Sequence[Photo]) -> list[Problem]:
    return [
        ("leak", photo.name, f"a copy is in {earlier}")
        for split, earlier in (("val", "train"), ("test", "train or validation"))
        for photo, is_leaked in zip(photos, splits.leaked(photos, split), strict=True)
        if is_leaked
    ]
