"""An audit of a data set: the paper's Table 1, and what could spoil a result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from data_tools.datasets import splits
from data_tools.datasets.listing import SPLITS, Photo
from data_tools.duplicates.findings import find_duplicates
from data_tools.duplicates.groups import related_sets
from data_tools.duplicates.outputs import summarise

TINY_SIDE = 64
IMBALANCE_RATIO = 3


@dataclass(frozen=True)
class Audit:
    """`problems` has a row for each file or class at fault."""

    title: str
    composition: pd.DataFrame
    problems: pd.DataFrame
    notes: list[str]


def composition(photos: Sequence[Photo]) -> pd.DataFrame:
    """Table 1: a row a class, a column a split."""
    counts = pd.crosstab([p.label for p in photos], [p.split for p in photos])
    counts = counts.reindex(columns=SPLITS, fill_value=0)
    counts.insert(0, "total", counts.sum(axis=1))
    table = pd.concat([counts, counts.sum().to_frame("(all)").T])
    return table.rename_axis(index="class", columns=None).reset_index()


def audit(data: str | Path, seed: int = 0) -> Audit:
    """Report on a data set, however unfit for training it is.

    >>> audit("sample").composition
    """
    findings = find_duplicates(data)
    listing = findings.listing
    labelled = [photo for photo in listing.photos if photo.label]
    groups = related_sets([photo.digest for photo in labelled])
    grouped = [replace(p, group=group) for p, group in zip(labelled, groups, strict=True)]
    photos = splits.complete_splits(grouped, seed)

    problems = [("unreadable", name, cause) for name, cause in listing.left_out.items()]
    problems += [("empty class", name, "no readable photos") for name in listing.empty_classes]
    for photo, facts in zip(listing.photos, findings.facts, strict=True):
        if not photo.label:
            problems.append(("unlabelled", photo.name, "not in a class folder"))
        if min(facts.width, facts.height) < TINY_SIDE:
            problems.append(("tiny", photo.name, f"{facts.width} x {facts.height}"))
        if facts.flat:
            problems.append(("flat", photo.name, "all one colour"))
    for row in findings.table.itertuples():
        if not row.keep:
            problems.append(("duplicate", row.path, f"group {row.group}: {row.reason}"))
        if row.spans_classes:
            problems.append(("conflicting label", row.path, f"group {row.group}"))
    leaks = [photo for photo, leak in zip(photos, splits.leaked(photos), strict=True) if leak]
    problems += [("leak", photo.name, "a copy is in train or validation") for photo in leaks]

    sizes = pd.Series([photo.label for photo in photos], dtype=str).value_counts()
    for label, size in sizes[sizes * IMBALANCE_RATIO < sizes.max()].items():
        problems.append(
            ("imbalance", label, f"{size} photos, to {sizes.max()} of {sizes.idxmax()}")
        )

    notes = [summarise(findings), f"{len(leaks)} test photos have a copy in train or validation."]
    if made := [split for split in SPLITS[1:] if split not in {p.split for p in labelled}]:
        notes.append(
            f"The {' and '.join(made)} columns are what a run would make, with seed {seed}."
        )
    table = pd.DataFrame(problems, columns=["problem", "name", "detail"])
    return Audit(listing.title, composition(photos), table, notes)
