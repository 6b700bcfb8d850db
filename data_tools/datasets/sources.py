"""What `--data` can name."""

from dataclasses import replace
from pathlib import Path

from data_tools.datasets import downloads, sample
from data_tools.datasets.listing import Listing, list_folder
from data_tools.datasets.spreadsheet import list_spreadsheet
from data_tools.support.errors import InputError


def list_source(data: str | Path) -> Listing:
    """List a folder, a CSV file, `sample`, `fridgesnap` or `tfds:NAME`.

    A folder that happens to have one of those names is reached as `./sample`, or as a `Path`.
    """
    if data in ("sample", "fridgesnap") and Path(data).exists():
        raise InputError(
            f"{data!r} is both a built-in data set and a folder here; write ./{data} for the "
            "folder, or run from another folder for the built-in one"
        )
    if data == "sample":
        return replace(list_folder(sample.single_foods()), title=sample.TITLE, generated=True)
    if data == "fridgesnap":
        return downloads.list_fridgesnap()
    if isinstance(data, str) and data.startswith("tfds:"):
        return downloads.list_tfds(data.removeprefix("tfds:"))
    path = Path(data).expanduser()
    if path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return list_spreadsheet(path)
    return list_folder(path)
