"""Self-contained HTML pages, in which users' text stays text."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd
from PIL import Image

from data_tools.support.console import format_cell
from data_tools.support.files import write_text


def data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def photo_uri(photo: Image.Image, side: int = 192) -> str:
    small, content = photo.copy(), io.BytesIO()
    small.thumbnail((side, side))
    small.info.clear()
    small.save(content, "JPEG", quality=80)
    return data_uri(content.getvalue(), "jpeg")


@dataclass(frozen=True)
class Section:
    """A titled part of a page: any of a note, a table, a plot and rows of captioned pictures."""

    title: str
    note: str = ""
    table: pd.DataFrame | None = None
    plot: Path | None = None
    galleries: Sequence[Sequence[tuple[str, str]]] = ()  # each picture's data URI and caption
    printed: Sequence[str] = ()  # the table's columns for LaTeX, if not all


def write_page(
    path: Path, title: str, lead: str, sections: Sequence[Section], alert: str = ""
) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("data_tools.support"), autoescape=True, trim_blocks=True
    )
    environment.filters["cell"] = format_cell
    environment.filters["png"] = lambda plot: data_uri(plot.read_bytes(), "png")
    template = environment.get_template("page.html")
    write_text(path, template.render(title=title, lead=lead, sections=sections, alert=alert))
