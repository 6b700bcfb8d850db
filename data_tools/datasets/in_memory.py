"""Data that a program holds: a DataFrame, or images with their labels or masks.

Everything after this works on files, so photos that are in memory are written into the cache. A run
then copies them into its own folder.
"""

import hashlib
import io
import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from data_tools.datasets.location import scan_path
from data_tools.formats.class_list import ClassList
from data_tools.formats.listing import Listing, Photo, with_one_spelling
from data_tools.formats.readers import read_as
from data_tools.formats.shapes import Box, Shape
from data_tools.formats.spreadsheet import HEADINGS
from data_tools.formats.writers import yolo_line
from data_tools.images.decode import read_bytes
from data_tools.images.inputs import InputImage, all_images, one_image
from data_tools.images.masks import IGNORE
from data_tools.support.console import progress
from data_tools.support.errors import InputError
from data_tools.support.files import cache_root, fingerprint, write_text
from data_tools.support.names import class_name, split_named
from data_tools.support.scratch import scratch_in


def is_written_from_memory(root: Path) -> bool:
    return root.parent == _home()


def read_in_memory(data: Any, classes: Sequence[str] = ()) -> Listing:
    """List a DataFrame, or a pair of images and their labels or masks.

    A DataFrame has the columns `image` (or `path`), `label`, `mask` or `boxes`, and optionally
    `split` and `group`. A box is (label, left, top, right, bottom), in the upright photo's pixels.
    Whole numbers as labels, and the values of masks, are positions in `classes`. A label
    may also be a list of names or a one-hot row, and a mask may have a one-hot last axis.
    """
    table = _as_table(data).reset_index(drop=True)
    table["path"] = pd.Series(map(one_image, table["path"], table.index), dtype=object)
    if "label" in table:
        table["label"] = _label_names(list(table["label"]), classes)
        table = table.explode("label").fillna({"label": ""})
    images = list(table["path"])
    splits = list(map(_split, table.get("split", [""] * len(table))))
    if "" in splits and any(splits):
        raise InputError("every row needs a split, or none may have one")
    groups = ["" if pd.isna(x) else str(x) for x in table.get("group", [""] * len(table))]
    if "mask" in table:
        listing = _with_masks(images, list(table["mask"]), splits, classes)
    elif "boxes" in table:
        listing = _with_boxes(images, list(table["boxes"]), splits, classes)
    else:
        listing = _with_labels(images, list(table["label"]))
    photos = [
        replace(photo, split=split, given_group=group)
        for photo, split, group in zip(listing.photos, splits, groups, strict=True)
    ]
    format = "a DataFrame" if isinstance(data, pd.DataFrame) else "images with their targets"
    return replace(listing, photos=photos, format=format, split_origin="the column split")


def _home() -> Path:
    return cache_root() / "data" / "in-memory"


def _as_table(data: Any) -> pd.DataFrame:
    """The data with our own names for its columns."""
    if isinstance(data, tuple) and len(data) == 2:
        images, targets = all_images(data[0]), list(data[1])
        if len(images) != len(targets):
            raise InputError(f"there are {len(images)} images and {len(targets)} labels")
        are_masks = any(isinstance(x, Image.Image | Path) or np.ndim(x) > 1 for x in targets[:1])
        are_masks |= any(isinstance(x, str) and x.lower().endswith(".png") for x in targets[:1])
        rows = list(zip(images, targets, strict=True))
        role = "boxes" if any(map(_are_boxes, targets)) else "mask" if are_masks else "label"
        data = pd.DataFrame(rows, columns=["path", role], dtype=object)
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f"data is a path, a DataFrame, or a tuple (images, labels), got {type(data).__name__}"
        )
    names = {str(column).lower().replace("_", "").replace(" ", ""): column for column in data}
    chosen = {}
    for role, headings in (HEADINGS | {"mask": {"mask", "maskpath"}, "boxes": set()}).items():
        found = [role] if role in names else sorted(headings & names.keys())
        if len(found) > 1:
            raise InputError(f"the columns {found[0]} and {found[1]} could each be the {role}")
        if found:
            chosen[names[found[0]]] = role
    table = data[list(chosen)].rename(columns=chosen)
    if "path" not in table or not {"label", "mask", "boxes"} & set(table) or table.empty:
        raise InputError(
            f"a DataFrame needs rows, and the columns image (or path) and label, mask or boxes; "
            f"it has {len(data)} rows of {', '.join(map(str, data.columns))}"
        )
    return table


def _are_boxes(target: Any) -> bool:
    """In a tuple, boxes are told from a mask by their labels, which must then be names."""
    first = target[0] if isinstance(target, list | tuple) and target else None
    return isinstance(first, list | tuple) and len(first) == 5 and isinstance(first[0], str)


def _split(value: Any) -> str:
    if pd.isna(value) or value == "":
        return ""
    if (split := split_named(str(value))) is None:
        raise InputError(f"every split must be train, val or test, got {value!r}")
    return split


def _label_names(given: list[Any], classes: Sequence[str]) -> list[list[str]]:
    """Each photo's labels by name."""
    rows = [[_plain_label(number, x) for x in _labels_in(row)] for number, row in enumerate(given)]
    labels = [label for row in rows for label in row]
    are_numbers = all(isinstance(label, int | float) for label in labels)
    width = len(rows[0])
    if are_numbers and width > 1 and {len(row) for row in rows} == {width} and {*labels} <= {0, 1}:
        if classes and len(classes) != width:
            raise InputError(f"the labels are one-hot rows of {width}, for {len(classes)} classes")
        columns = classes or [str(at) for at in range(width)]
        return [list(itertools.compress(columns, row)) for row in rows]
    names = {label: class_name(" ".join(str(label).split())) for label in labels}
    if not are_numbers or not classes or set(names.values()) <= set(classes):
        if are_numbers and width > 1 and any(isinstance(label, float) for label in labels):
            raise InputError(f"a row of labels holds names, positions, or 0 and 1; got {rows[0]}")
        return [[names[label] for label in row] for row in rows]
    if outside := [label for label in labels if label not in range(len(classes))]:
        raise InputError(f"the label {outside[0]} is no position among {len(classes)} classes")
    return [[classes[label] for label in row] for row in rows]


def _labels_in(cell: Any) -> list[Any]:
    if isinstance(cell, set | frozenset):
        return sorted(cell)
    return list(cell) if np.ndim(cell) else [cell]


def _plain_label(number: int, label: Any) -> Any:
    """A label as Python's own text or number, whichever library held it. 1.0 becomes 1."""
    if np.size(label) != 1:
        raise InputError(f"a label is a name or a whole number, got {label!r}")
    label = np.asarray(label).item()
    label = label.decode(errors="replace") if isinstance(label, bytes) else label
    if pd.isna(label) or not str(label).strip():
        raise InputError(f"image {number} has no label")
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _with_labels(images: list[InputImage], labels: list[str]) -> Listing:
    """Files stay where they are, under their absolute paths."""
    names = [str(image.path.absolute()) if image.path else f"{image.name}.png" for image in images]
    in_memory = {name: image for name, image in zip(names, images, strict=True) if not image.path}
    root = _written(in_memory) if in_memory else Path.cwd()
    photos, notes = with_one_spelling(
        [Photo(root / name, name, label) for name, label in zip(names, labels, strict=True)]
    )
    return Listing("the given photos", root, photos, notes=notes)


def _with_masks(
    images: list[InputImage], masks: list[Any], splits: list[str], classes: Sequence[str]
) -> Listing:
    """In the layout of `images/` and `masks/`, so that a run can read them again."""
    if len(classes) < 2:
        raise InputError("masks need classes=, with a name for each value and background first")
    stems = [f"{split or 'all'}/{number}.png" for number, split in enumerate(splits)]
    files = {f"images/{stem}": image for stem, image in zip(stems, images, strict=True)}
    files |= {f"masks/{stem}": _mask(mask) for stem, mask in zip(stems, masks, strict=True)}
    root = _written(files, "".join(f"{at} {name}\n" for at, name in enumerate(classes)))
    return Listing(
        "the given photos",
        root,
        [Photo(root / "images" / stem, f"images/{stem}", "") for stem in stems],
        address=f"masks:{root}",
        masks={f"images/{stem}": root / "masks" / stem for stem in stems},
        class_list=ClassList(list(classes)),
    )


def _with_boxes(
    images: list[InputImage], boxes: list[Any], splits: list[str], classes: Sequence[str]
) -> Listing:
    """As a YOLO data set, so that a run can read them again."""
    try:
        rows = [[(label, _box(box)) for label, *box in own] for own in boxes]
    except (TypeError, ValueError) as error:
        raise InputError(
            "a photo's boxes are a list of (label, left, top, right, bottom)"
        ) from error
    given = [label for own in rows for label, _ in own]
    if not given:
        raise InputError("none of the photos has a box")
    if max(max(box) for own in rows for _, box in own) <= 1:
        raise InputError("boxes are in pixels, and these look like shares of the photo")
    labels = dict(zip(given, (row[0] for row in _label_names(given, classes)), strict=True))
    names = list(dict.fromkeys([*classes, *sorted(labels.values())]))
    files = {}
    for number, (image, own, split) in enumerate(zip(images, rows, splits, strict=True)):
        if any(left >= image.size[0] or top >= image.size[1] for _, (left, top, *_) in own):
            raise InputError(f"a box of image {number} lies outside it")
        lines = [yolo_line(Shape(labels[label], box), image.size, names) for label, box in own]
        stem = f"{split or 'all'}/{number}"
        files[f"images/{stem}.png"] = image
        files[f"labels/{stem}.txt"] = InputImage("boxes", "".join(lines).encode())
    root = _written(files, "".join(f"{name}\n" for name in names))
    listing = read_as("yolo", scan_path(root)[0])
    photos = [Photo(root / name, name, "") for name in files if name.startswith("images")]
    return replace(listing, title="the given photos", photos=photos, address=f"yolo:{root}")


def _box(numbers: Sequence[Any]) -> Box:
    left, top, right, bottom = map(float, numbers)
    if not (left < right and top < bottom):  # as happens with a width and a height in their place
        raise ValueError("a box has no area")
    return left, top, right, bottom


def _mask(mask: Any) -> InputImage:
    if isinstance(mask, str | Path):
        return one_image(mask)
    if not isinstance(mask, Image.Image):
        values = np.asarray(mask)
        values = values[..., 0] if values.shape[2:] == (1,) else values
        if values.ndim == 3 and np.isin(values, (0, 1)).all() and values.sum(axis=-1).max() == 1:
            values = np.where(values.any(axis=-1), values.argmax(axis=-1), IGNORE)
        if values.ndim != 2 or (values != values.astype(np.uint8)).any():
            raise InputError(
                "a mask is (height, width) class indices up to 255, got "
                f"{values.dtype} {values.shape}"
            )
        mask = Image.fromarray(values.astype(np.uint8))
    return InputImage("a mask", _as_png(mask))


def _written(files: dict[str, InputImage], class_list: str = "") -> Path:
    """A folder in the cache with these files, which is named after their content."""
    with scratch_in(_home()) as scratch:
        digests = [class_list]
        for name, image in progress(files.items(), "Saving photos"):
            content = image.source
            if isinstance(content, Path):
                content = read_bytes(content)
            elif isinstance(content, Image.Image):
                content = _as_png(image.read())
            digests.append(name + hashlib.sha256(content).hexdigest())
            (scratch / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / "data" / name).write_bytes(content)
        if class_list:
            write_text(scratch / "data" / "classes.txt", class_list)
        root = _home() / fingerprint(digests)
        if not root.exists():
            (scratch / "data").rename(root)
    return root


def _as_png(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "PNG", compress_level=1)
    return content.getvalue()
