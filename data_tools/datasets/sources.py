"""What `--data` can name."""

from dataclasses import replace
from pathlib import Path

from data_tools.datasets import downloads, sample
from data_tools.datasets.listing import Listing, list_folder
from data_tools.datasets.spreadsheet import list_spreadsheet
from data_tools.support.errors import InputError


def is_built_in(data: str | Path, name: str) -> bool:
    if data == name and Path(name).exists():
        raise InputError(
            f"{name!r} is both a built-in data set and a folder here; write ./{name} for the "
            "folder, or run from another folder for the built-in one"
        )
    return data == name


def list_source(data: str | Path) -> Listing:
    """List a folder, a CSV file, `sample`, `fridgesnap` or `tfds:NAME`.

    A folder that happens to have one of those names is reached as `./sample`, or as a `Path`.
    """
    if is_built_in(data, "sample"):
        return replace(list_folder(sample.single_foods()), title=sample.TITLE, generated=True)
    if is_built_in(data, "fridgesnap"):
        return downloads.list_fridgesnap()
    if isinstance(data, str) and data.startswith("tfds:"):
        return downloads.list_tfds(data.removeprefix("tfds:"))
    path = Path(data).expanduser()
    if path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return list_spreadsheet(path)
    return list_folder(path)
