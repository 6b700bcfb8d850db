"""YOLO: a text file of boxes, polygons or poses for each photo."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from data_tools.formats.scan import Scan
from data_tools.formats.shapes import Annotated, Annotations, Shape, Size, bounds
from data_tools.formats.yolo_config import (
    LIST_NAMES,
    YAML_SUFFIXES,
    Config,
    GivenSplits,
    config_files,
    given_splits,
    read_config,
)
from data_tools.images.decode import upright_size
from data_tools.support.console import counted
from data_tools.support.errors import InputError
from data_tools.support.files import peek_text, read_text
from data_tools.support.names import class_key, split_in

_ROW = re.compile(r"^\s*\d+(\.0*)?([ \t,]+[-+\d.eE]+){4}", re.M)
_MARGIN = 0.5  # tools let shapes reach a little past the photo's edge

Rows = dict[int, list[float]]  # a file's numbers, by line number


def find(scan: Scan) -> list[Path]:
    """The label files, and the files that name their classes."""
    labels = _label_files(scan)
    return labels + config_files(scan) if labels else []


def read(scan: Scan) -> Annotations:
    configs = [read_config(scan, path) for path in config_files(scan)]
    configs = [config for config in configs if config.names]
    if not configs:
        raise InputError(f"{scan.root} has YOLO labels but no names; add data.yaml or classes.txt")
    splits = given_splits(scan, configs)
    result = Annotations(notes=splits.notes, shows_upright=True)
    result.split_origin = splits.origin if splits.of_photo else ""

    by_folder: dict[tuple[Path, Path], list[tuple[Path, Path, Rows]]] = defaultdict(list)
    with_label_file = set()
    for path in _label_files(scan):
        with result.reading(scan.name(path)):
            photo = scan.lookup.find(_photo_reference(scan, path), path)
            with_label_file.add(photo)
            by_folder[path.parent, photo.parent].append((path, photo, _rows(path)))
    all_rows = [row for files in by_folder.values() for *_, rows in files for row in rows.values()]
    are_poses = any(config.has_keypoints for config in configs) or _look_like_poses(all_rows)

    used: dict[Path, Config] = {}
    for folders, files in by_folder.items():
        own = _configs_for(folders, configs)
        used |= {config.path: config for config in own}
        names = _agreed_names(own, {row[0] for *_, rows in files for row in rows.values()})
        for path, photo, rows in files:
            with result.reading(scan.name(path)):
                size = upright_size(photo)
                shapes = [_shape(*numbered, names, size, are_poses) for numbered in rows.items()]
                result.photos.append(Annotated(photo, path, shapes, size, in_shares=True))
    result.classes = [name for config in used.values() for name in config.names.values()]
    _add_background_photos(scan, result, splits, with_label_file)
    _apply_splits(scan, result, splits)
    return result


def _label_files(scan: Scan) -> list[Path]:
    chose_yaml = scan.chosen is not None and scan.chosen.suffix.lower() in YAML_SUFFIXES
    texts = scan.with_suffix(".txt") if chose_yaml else scan.annotation_files(".txt")
    found = [
        path
        for path in texts
        if path.name not in LIST_NAMES
        and (scan.lookup.has(path.stem) or "labels" in scan.folders_of(path))
    ]
    return found if any(_ROW.search(peek_text(path, 1000)) for path in found) else []


def _photo_reference(scan: Scan, label_file: Path) -> str:
    """As in Ultralytics, a photo's path is its label file's, with `images` for `labels`."""
    folders = ["images" if name == "labels" else name for name in scan.folders_of(label_file)]
    return "/".join([*folders, label_file.stem])


def _rows(path: Path) -> Rows:
    return {
        number: [float(value) for value in line.split()]
        for number, line in enumerate(read_text(path).splitlines(), start=1)
        if line.strip() and not line.startswith("#")
    }


def _look_like_poses(rows: list[list[float]]) -> bool:
    """Whether every row is a box and then keypoints, each with a visibility of 0, 1 or 2."""
    lengths = {len(row) for row in rows}
    if len(lengths) != 1 or min(lengths) < 8 or (min(lengths) - 5) % 3:
        return False
    return all(visibility in (0, 1, 2) for row in rows for visibility in row[7::3])


def _configs_for(folders: tuple[Path, Path], configs: list[Config]) -> list[Config]:
    """The class lists in or above a folder of labels or its photos. Without any, all of them."""
    above = [c for c in configs if any(f.is_relative_to(c.path.parent) for f in folders)]
    return above or configs


def _agreed_names(configs: list[Config], indices: set[float]) -> dict[int, str]:
    """The names of the classes that some labels use, which all their lists must agree on."""
    names: dict[int, tuple[str, Config]] = {}
    for config in configs:
        for index, name in config.names.items():
            first_name, first = names.setdefault(index, (name, config))
            if index in indices and class_key(name) != class_key(first_name):
                raise InputError(
                    f"{first.path} and {config.path} disagree: class {index} is {first_name!r} in "
                    f"one and {name!r} in the other; remove the one that is out of date"
                )
    return {index: name for index, (name, _) in names.items()}


def _shape(line: int, row: list[float], names: dict[int, str], size: Size, is_pose: bool) -> Shape:
    index, *values = row
    if index not in names:
        raise InputError(f"line {line} has the class {index:g}, which has no name")
    if len(values) < 4:
        raise InputError(f"line {line} is neither a box nor a polygon")
    count = 4 if is_pose else len(values) // 2 * 2  # an odd value at the end is a confidence
    points = np.reshape(values[:count], (-1, 2))
    if not (np.abs(points - 0.5) <= 0.5 + _MARGIN).all():
        raise InputError(f"line {line} has coordinates that are not shares of the photo")
    label, points = names[int(index)], points * size
    if len(points) == 2:
        centre, extent = points
        return Shape(label, bounds([centre - extent / 2, centre + extent / 2]))
    return Shape(label, bounds(points), segmentation=[points.ravel().tolist()])


def _add_background_photos(
    scan: Scan, result: Annotations, splits: GivenSplits, with_label_file: set[Path]
) -> None:
    """A photo without a label file shows no object, provided that its neighbours are labelled.

    That leaves out stray pictures, and a whole split that was never labelled.
    """

    def neighbourhood(photo: Path) -> tuple[str, ...]:
        if photo in splits.of_photo:
            return ("split", splits.of_photo[photo])
        folders = scan.folders_of(photo)
        if "images" in folders:
            return (*folders[: folders.index("images") + 1], split_in(Path(*folders)))
        return folders

    labelled = {neighbourhood(each.photo) for each in result.photos}
    count = len(result.photos)
    for photo in scan.photos:
        if photo not in with_label_file and neighbourhood(photo) in labelled:
            result.photos.append(Annotated(photo, photo, []))
    if added := len(result.photos) - count:
        result.notes.append(f"Background, with no label file: {counted(added, 'photo')}.")


def _apply_splits(scan: Scan, result: Annotations, splits: GivenSplits) -> None:
    """Leave out the photos that no split names, unless their folder is a split that none gives."""
    if not splits.of_photo:
        return
    given, kept = set(splits.of_photo.values()), []
    for each in result.photos:
        by_folder = split_in(Path(*scan.folders_of(each.photo)))
        if each.photo in splits.of_photo:
            kept.append(replace(each, split=splits.of_photo[each.photo]))
        elif by_folder not in given and (by_folder or "train" not in given):
            kept.append(replace(each, split=by_folder or "train"))
        else:
            result.left_out[scan.name(each.photo)] = f"it is in no split of {splits.origin}"
    result.photos = kept
