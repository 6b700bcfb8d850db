"""What an export tells its user: on the console, and in the files beside it."""

from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd

from data_tools.support.console import format_cell, print_table
from data_tools.support.files import format_bytes
from data_tools.support.machine import describe_processor
from fridgesnap_ml.core.export.source import ExportSource


@dataclass(frozen=True)
class Export:
    """An exported model, and how it compared with the original.

    Attributes:
        path: The exported file.
        size: Its size in bytes.
        checked_on: The photos on which the two were compared.
        scores: How closely they agree and, where the photos have labels, each one's score.
    """

    path: Path
    size: int
    checked_on: str
    scores: dict[str, float]


def print_export(result: Export) -> None:
    if result.scores:
        print_table(f"Against the original, on {result.checked_on}", pd.DataFrame([result.scores]))
    else:
        print("Its input and outputs were checked, but it was not run: that needs Core ML.")
    print(f"\nModel: {result.path}, size {format_bytes(result.size)}")


def render(name: str, source: ExportSource, result: Export, facts: dict[str, str]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(name) for name in (source.interface.templates, __package__)]
        ),
        autoescape=jinja2.select_autoescape(["html"]),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"cell": format_cell, "bytes": format_bytes}
    return templates.get_template(name).render(
        card=source.card,
        outputs=source.output_names,
        processor=describe_processor(),
        result=result,
        **source.interface.facts,
        **facts,
    )
