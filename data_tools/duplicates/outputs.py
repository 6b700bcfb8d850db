"""What is written from the findings: the table, the gallery and a clean copy."""

import io
import shutil
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from PIL import Image

from data_tools.datasets.listing import SPLITS, Photo
from data_tools.duplicates.findings import Findings
from data_tools.images.find import is_photo_name, output_stems
from data_tools.images.index import open_index
from data_tools.support.console import progress
from data_tools.support.errors import InputError
from data_tools.support.files import atomic, write_csv
from data_tools.support.pages import Section, photo_uri, write_page

_GROUPS_SHOWN = 1000
_PHOTOS_SHOWN = 12


def summarise(findings: Findings) -> str:
    table = findings.table
    kept = table[table.keep]
    return (
        f"{len(findings.facts)} photos, of which {len(table) - len(kept)} are extra copies, in "
        f"{len(kept)} groups. {kept.spans_classes.sum()} groups span two classes, and "
        f"{kept.spans_splits.sum()} span two splits."
    )


def write_findings(findings: Findings, out: Path) -> None:
    """Write `duplicates.csv` and `duplicates.html`."""
    table = findings.table
    write_csv(out / "duplicates.csv", table)
    parts = {
        "Groups that span two classes": table[table.spans_classes],
        "Groups that span two splits": table[table.spans_splits],
        "Other groups": table[~table.spans_classes & ~table.spans_splits],
    }
    sections = [_gallery(findings, title, rows) for title, rows in parts.items()]
    unreadable = pd.DataFrame(findings.listing.left_out.items(), columns=["file", "cause"])
    sections.append(Section("Files left out", f"{len(unreadable)} files.", unreadable))
    title = f"Duplicates in {findings.listing.title}"
    write_page(out / "duplicates.html", title, summarise(findings), sections)


def _gallery(findings: Findings, title: str, rows: pd.DataFrame) -> Section:
    groups = [group for _, group in rows.groupby("group")]
    with open_index() as index:

        def picture(at: int) -> tuple[str, str]:
            facts, row = findings.facts[at], rows.loc[at]
            uri = photo_uri(Image.open(io.BytesIO(index.thumbnail(facts.digest))), 144)
            verdict = "KEEP" if row.keep else row.reason
            return uri, f"{row.path}\n{facts.width} x {facts.height}, group {row.group}\n{verdict}"

        galleries = [list(map(picture, g.index[:_PHOTOS_SHOWN])) for g in groups[:_GROUPS_SHOWN]]
    note = f"{len(groups)} groups."
    if sum(map(len, galleries)) < len(rows):
        note += " Not every photo is shown; duplicates.csv lists them all."
    return Section(title, note, galleries=galleries)


def conflicts_folder(clean: Path) -> Path:
    """Beside the clean copy, not in it, where it would be read as a class."""
    return clean.resolve().with_name(f"{clean.resolve().name}-conflicts")


def require_free(clean: Path) -> None:
    for folder in (clean, conflicts_folder(clean)):
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise InputError(f"{folder} already exists and is not empty; export to a new folder")


def export_clean(findings: Findings, clean: Path) -> None:
    """Copy one photo of each group, and set aside the groups whose labels disagree."""
    require_free(clean)
    photos, table = findings.listing.photos, findings.table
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
    if conflicts:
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
    with atomic(target) as draft, progress(None, f"Copying to {target}", len(placed)) as bar:
        draft.mkdir()
        for folder, paths in folders.items():
            (draft / folder).mkdir(parents=True, exist_ok=True)
            for path, stem in zip(paths, output_stems(paths), strict=True):
                suffix = path.suffix if is_photo_name(path) else ".jpg"
                shutil.copyfile(path, draft / folder / (stem + suffix))
                bar.update()
