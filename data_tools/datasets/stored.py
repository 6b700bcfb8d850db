"""A split as a run folder stores it, in `split.csv`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from data_tools.datasets import splits
from data_tools.datasets.crops import crop_path, cut_missing
from data_tools.formats.listing import Crop, Photo
from data_tools.support.errors import InputError, one_line
from data_tools.support.files import peek_text, read_json, unescape_cell

FILE_NAME = "split.csv"


def split_table(photos: Sequence[Photo]) -> pd.DataFrame:
    rows = [(p.name, p.label, p.split, p.group, p.digest) for p in photos]
    table = pd.DataFrame(rows, columns=["path", "label", "split", "group", "sha256"])
    if any(photo.given_group for photo in photos):
        table["given_group"] = [photo.given_group for photo in photos]
    if any(photo.scene for photo in photos):
        table["scene"] = [photo.scene for photo in photos]
    if crops := [photo.crop for photo in photos if photo.crop]:
        # With these, the crops can be cut again after the cache is cleared.
        table["cut_from"] = [crop.photo for crop in crops]
        table["box"] = [" ".join(map(repr, crop.box)) for crop in crops]
    return table.assign(leaked=splits.leaked(photos), leaked_val=splits.leaked(photos, "val"))


def split_columns(file: Path) -> list[str]:
    return re.findall(r"\w+", peek_text(file, 1000).partition("\n")[0])


def data_root(file: Path) -> Path | None:
    """The folder from which a run's `split.csv` names its photos, or None for any other file."""
    if file.name != FILE_NAME:
        return None
    record = file.with_name("run.json")
    if not (file.is_file() and record.is_file()):
        return None
    try:
        return Path(read_json(record)["data"]["root"])
    except (KeyError, TypeError):
        return None


def data_address(file: Path) -> str:
    """The `--data` value that reads a run's annotations again, given its `split.csv`."""
    return read_json(file.with_name("run.json")).get("address") or f"masks:{data_root(file)}"


def read_split(file: Path) -> list[Photo]:
    """The photos of a run's `split.csv`, with their digests, groups and splits."""
    root = data_root(file) or file.parent
    try:
        table = pd.read_csv(file, dtype=str, keep_default_na=False).map(unescape_cell)
        photos = [_photo(root, row) for row in table.to_dict("records")]
    except (ValueError, KeyError) as error:
        raise InputError(f"{file} is damaged: {one_line(error)}") from error
    cut_missing(photos, root)
    return photos


def _photo(root: Path, row: dict) -> Photo:
    name = row["path"]
    photo = Photo(
        root / name, name, row.get("label", ""), row["split"], row["sha256"], int(row["group"])
    )
    if "cut_from" in row:
        left, top, right, bottom = map(float, row["box"].split())
        crop = Crop(row["cut_from"], (left, top, right, bottom))
        photo = replace(photo, path=crop_path(Path(name).name), crop=crop)
    return replace(photo, scene=row.get("scene", ""), given_group=row.get("given_group", ""))


def with_stored_split(photos: Sequence[Photo], run_folder: Path | None) -> list[Photo] | None:
    """Give the photos the splits that an earlier run stored.

    Returns None unless that run has exactly these photos, and keeps each given group in one split.
    """
    if run_folder is None or data_root(run_folder / FILE_NAME) is None:
        return None
    stored = read_split(run_folder / FILE_NAME)
    if len(stored) != len(photos):
        return None
    sides: dict[str, str] = {}
    for now, then in zip(photos, stored, strict=True):
        if (now.digest, now.label) != (then.digest, then.label):
            return None
        was_drawn = now.split in ("", "train")
        if not was_drawn and now.split != then.split:
            return None
        group = now.given_group if was_drawn else ""
        if group and sides.setdefault(group, then.split) != then.split:
            return None
    return [
        replace(now, split=then.split, group=then.group)
        for now, then in zip(photos, stored, strict=True)
    ]
