"""An audit as a page with pictures."""

import io
from pathlib import Path

from PIL import Image

from data_tools.images.decode import read_photo
from data_tools.images.index import open_index
from data_tools.images.overlay import overlay
from data_tools.quality.checks import Audit
from data_tools.support.pages import Section, photo_uri, write_page

_SHOWN = 60


def write_audit_page(path: Path, result: Audit) -> None:
    sections = [Section("Photos by class and split", table=result.composition)]
    with open_index() as index:

        def picture(name: str, detail: str) -> tuple[str, str]:
            thumbnail = Image.open(io.BytesIO(index.thumbnail(result.photos[name].digest)))
            return photo_uri(thumbnail, 144), f"{name}\n{detail}"

        for problem, rows in result.problems.groupby("problem", sort=False):
            title, shown = f"{str(problem).capitalize()}: {len(rows)}", rows.head(_SHOWN)
            note = f"The first {_SHOWN}; problems.csv has all." if len(rows) > _SHOWN else ""
            if problem == "duplicate" and result.originals:
                pairs = [
                    [picture(name, detail), picture(result.originals[name], "the original")]
                    for name, detail in zip(shown.name, shown.detail, strict=True)
                ]
                sections.append(Section(title, note, galleries=pairs))
            elif shown.name.isin(result.photos).all():
                pictures = list(map(picture, shown.name, shown.detail))
                sections.append(Section(title, note, galleries=[pictures]))
            else:
                sections.append(Section(title, note, shown.drop(columns="problem")))
    masks = [
        (
            photo_uri(overlay(read_photo(p.photo.path, 448), p.labels(), result.classes), 340),
            p.photo.name,
        )
        for p in result.examples
    ]
    if masks:
        sections.append(
            Section("Masks", "Those of the rarest classes come first.", galleries=[masks])
        )
    counts = result.problems.problem.value_counts(sort=False)
    found = ", ".join(f"{count} {problem}" for problem, count in counts.items()) or "no problem"
    write_page(
        path, f"Audit of {result.title}", " ".join([f"Found: {found}.", *result.notes]), sections
    )
