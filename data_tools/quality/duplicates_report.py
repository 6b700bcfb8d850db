"""What is written from the findings: the table, the gallery and a clean copy."""

import io
import shutil
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from PIL import Image

from data_tools.formats.listing import SPLITS, Photo
from data_tools.images.find import is_photo, output_stems
from data_tools.images.index import open_index
from data_tools.quality.duplicates import Findings
from data_tools.support.console import counted, progress
from data_tools.support.errors import InputError
from data_tools.support.files import write_csv
from data_tools.support.outputs import Outputs, replacing_folder
from data_tools.support.pages import Section, photo_uri, write_page

NAMES = ("duplicates.csv", "duplicates.html")
_GROUPS_SHOWN = 1000
_PHOTOS_SHOWN = 12


def summarise(findings: Findings) -> str:
    table = findings.table
    kept = table[table.keep]
    return (
        f"{counted(len(findings.facts), 'photo')}, of which "
        f"{counted(len(table) - len(kept), 'is an extra copy', 'are extra copies')}, in "
        f"{counted(len(kept), 'group')}. "
        f"{counted(kept.spans_classes.sum(), 'group spans', 'groups span')} two classes, and "
        f"{counted(kept.spans_splits.sum(), 'spans', 'span')} two splits."
    )


def write_findings(findings: Findings, out: Outputs) -> None:
    """Write `duplicates.csv` and `duplicates.html`."""
    table = findings.table
    with out.write("duplicates.csv") as draft:
        write_csv(draft, table)
    parts = {
        "Groups that span two classes": table[table.spans_classes],
        "Groups that span two splits": table[table.spans_splits],
        "Other groups": table[~table.spans_classes & ~table.spans_splits],
    }
    sections = [_gallery(findings, title, rows) for title, rows in parts.items()]
    unreadable = pd.DataFrame(findings.listing.left_out.items(), columns=["file", "cause"])
    sections.append(Section("Files left out", f"{counted(len(unreadable), 'file')}.", unreadable))
    title = f"Duplicates in {findings.listing.title}"
    with out.write("duplicates.html") as draft:
        write_page(draft, title, summarise(findings), sections)


def _gallery(findings: Findings, title: str, rows: pd.DataFrame) -> Section:
    groups = [group for _, group in rows.groupby("group")]
    with open_index() as index:

        def picture(at: int) -> tuple[str, str]:
            facts, row = findings.facts[at], rows.loc[at]
            uri = photo_uri(Image.open(io.BytesIO(index.thumbnail(facts.digest))), 144)
            verdict = "KEEP" if row.keep else row.reason
            verdict = f"SET ASIDE: labelled {row.label}" if row.spans_classes else verdict
            return uri, f"{row.path}\n{facts.width} x {facts.height}, group {row.group}\n{verdict}"

        galleries = [list(map(picture, g.index[:_PHOTOS_SHOWN])) for g in groups[:_GROUPS_SHOWN]]
    note = f"{counted(len(groups), 'group')}."
    if sum(map(len, galleries)) < len(rows):
        note += " Not every photo is shown; duplicates.csv lists them all."
    return Section(title, note, galleries=galleries)


def conflicts_folder(clean: Path) -> Path:
    """Beside the clean copy, not in it, where it would be read as a class."""
    return clean.resolve().with_name(f"{clean.resolve().name}-conflicts")


def export_clean(findings: Findings, clean: Path) -> None:
    """Copy one photo of each group, and set aside the groups whose labels disagree."""
    photos, table = findings.listing.photos, findings.table
    for folder in (clean.resolve(), conflicts_folder(clean)):
        if inside := [
            photo.path for photo in photos if photo.path.resolve().is_relative_to(folder)
        ]:
            raise InputError(f"{inside[0]} is an input, and would be replaced; export elsewhere")
    grouped = set(table.index)
    kept = [
        (p, Path(p.split, _folder(p.label))) for at, p in enumerate(photos) if at not in grouped
    ]
    conflicts = []
    for number, group in table.groupby("group"):
        if group.spans_classes.any():
            conflicts += [
                (photos[at], Path(f"group-{number}", _folder(photos[at].label)))
                for at in group.index
            ]
        else:
            # A photo that a model may have trained on must not become a test photo.
            split = next((split for split in SPLITS if split in set(group.split)), "")
            kept.append((photos[group.index[0]], Path(split, _folder(group.label.max()))))
    _copy(conflicts, conflicts_folder(clean))
    _copy(kept, clean)


def _folder(label: str) -> str:
    """A label from a spreadsheet may hold characters that a folder's name cannot."""
    escaped = "".join(quote(c, safe="") if c in "/\\\0" else c for c in label)
    return "%2E" + escaped[1:] if escaped.startswith(".") else escaped


def _copy(placed: list[tuple[Photo, Path]], target: Path) -> None:
    folders: dict[Path, list[Path]] = defaultdict(list)
    for photo, folder in placed:
        folders[folder].append(photo.path)
    with (
        replacing_folder(target) as draft,
        progress(None, f"Copying to {target}", len(placed)) as bar,
    ):
        for folder, paths in folders.items():
            (draft / folder).mkdir(parents=True, exist_ok=True)
            for path, stem in zip(paths, output_stems(paths), strict=True):
                suffix = path.suffix if is_photo(path, sniff=False) else ".jpg"
                shutil.copyfile(path, draft / folder / (stem + suffix))
                bar.update()
