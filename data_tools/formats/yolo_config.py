"""What describes a YOLO data set beside its label files: class lists, and the YAML's splits."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from data_tools.formats.scan import Scan
from data_tools.formats.shapes import label_text
from data_tools.support.console import counted
from data_tools.support.errors import InputError, TextEncodingError, one_line
from data_tools.support.files import peek_text, read_text
from data_tools.support.names import split_in, split_named

LIST_NAMES = ("classes.txt", "labels.txt", "obj.names", "classes.names", "_darknet.labels")
YAML_SUFFIXES = (".yaml", ".yml")
_MOST_BYTES = 1_000_000


@dataclass(frozen=True)
class Config:
    """One file's class names by index. A YAML may also name the folders or lists of each split."""

    path: Path
    names: dict[int, str]
    splits: dict[str, list[str]] = field(default_factory=dict)
    base: str = ""  # the YAML's `path`
    has_keypoints: bool = False


def config_files(scan: Scan) -> list[Path]:
    """Every file that names classes. A YAML that the user chose takes the place of the others."""
    if scan.chosen and scan.chosen.suffix.lower() in YAML_SUFFIXES:
        yamls = [scan.chosen]
    else:
        yamls = [
            path
            for path in scan.with_suffix(*YAML_SUFFIXES)
            if re.search(r"\bnames[\"']?\s*:", peek_text(path, _MOST_BYTES))
        ]
    lists = [p for p in scan.with_suffix(".txt", ".names", ".labels") if p.name in LIST_NAMES]
    notes = [p for p in scan.with_suffix(".json") if p.name == "notes.json"]  # Label Studio's
    return yamls + lists + notes


def read_config(scan: Scan, path: Path) -> Config:
    try:
        if path.suffix.lower() in YAML_SUFFIXES:
            return read_yaml(path)
        if path.suffix == ".json":
            categories = scan.json(path).get("categories", [])
            return Config(path, {int(each["id"]): label_text(each["name"]) for each in categories})
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} could not be read: {one_line(error)}") from error
    # Each line is a class, even one that looks like a heading, since labels count the lines.
    lines = [line.strip() for line in read_text(path, _MOST_BYTES).splitlines()]
    names = [line for line in lines if line and line != "__ignore__"]
    numbered = [re.fullmatch(rf"{at}[\s:,]+(\S.*)", name) for at, name in enumerate(names)]
    if all(numbered):
        names = [match[1] for match in numbered if match]
    return Config(path, dict(enumerate(map(label_text, names))))


def read_yaml(path: Path) -> Config:
    try:
        # Every value stays text, so that a class named "no" does not become False.
        content = yaml.load(read_text(path, _MOST_BYTES), yaml.BaseLoader)
        if not isinstance(content, dict) or not isinstance(content.get("names"), dict | list):
            raise ValueError("it has no list of names")
        listed = content["names"]
        pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
        names = dict(sorted((int(at), label_text(name)) for at, name in pairs))
    except TextEncodingError:
        raise
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} could not be read: {one_line(error)}") from error
    splits = {}
    for key, value in content.items():
        entries = value if isinstance(value, list) else [value]
        entries = [
            each for each in entries if isinstance(each, str) and each not in ("", "null", "~")
        ]
        if entries and (split := split_named(key)):
            splits[split] = entries
    return Config(path, names, splits, str(content.get("path", "")), "kpt_shape" in content)


@dataclass
class GivenSplits:
    """The split of each photo that a YAML or a list names, and what said so."""

    of_photo: dict[Path, str] = field(default_factory=dict)
    origin: str = ""
    notes: list[str] = field(default_factory=list)


def given_splits(scan: Scan, configs: list[Config]) -> GivenSplits:
    """The splits of the YAML files, or else those of lists such as `train.txt`."""
    result = GivenSplits()
    for config in (each for each in configs if each.splits):
        own = _yaml_splits(scan, config, result.notes)
        if any(result.of_photo.get(photo, split) != split for photo, split in own.items()):
            raise InputError(
                f"{scan.root / result.origin} and {config.path} give different splits; name the "
                "one to use as the data, or remove the other"
            )
        if own:
            result.of_photo |= own
            result.origin = result.origin or scan.name(config.path)
    if result.of_photo:
        return result
    members: dict[str, set[Path]] = defaultdict(set)
    for path in scan.with_suffix(".txt"):
        if split := split_named(path.stem.removeprefix("autosplit_")):
            members[split] |= _listed_photos(scan, path)
    result.origin = "the split lists"
    result.of_photo = _one_split_each(members, result.origin, result.notes)
    return result


def _yaml_splits(scan: Scan, config: Config, notes: list[str]) -> dict[Path, str]:
    members: dict[str, set[Path]] = defaultdict(set)
    for split, entries in config.splits.items():
        for entry in entries:
            place = _locate(scan, config, entry)
            if place is None:
                notes.append(f"{config.path.name} names {entry} for {split}, which is not there.")
            elif place.is_dir():
                depth = len(place.parts)
                members[split] |= {p for p in scan.photos if p.parts[:depth] == place.parts}
            else:
                members[split] |= _listed_photos(scan, place)
    return _one_split_each(members, config.path.name, notes)


def _one_split_each(
    members: dict[str, set[Path]], origin: str, notes: list[str]
) -> dict[Path, str]:
    """A photo that is in two splits is held out, unless the whole split just repeats train."""
    result = dict.fromkeys(members.get("train", ()), "train")
    for split in ("val", "test"):
        photos = members.get(split, set())
        if photos and photos == members.get("train"):
            notes.append(f"In {origin}, {split} is the same as train, so it is drawn anew.")
            continue
        if repeated := len(photos & result.keys()):
            some = counted(repeated, f"{split} photo is", f"{split} photos are")
            notes.append(f"In {origin}, {some} in another split too.")
        result |= dict.fromkeys(photos, split)
    return result


def _locate(scan: Scan, config: Config, entry: str) -> Path | None:
    """The folder or list that a YAML means. Its path is often that of another machine."""
    written = os.path.normpath(os.path.join(config.base, entry).replace("\\", "/"))
    parts = [part for part in re.split(r"[\\/]", written) if part not in ("", ".", "..")]
    for start in range(max(1, len(parts))):
        # Without its `train`, the path `train/images` would be the `images` of every split.
        if split_in(Path(*parts[:start])) and not split_in(Path(*parts[start:])):
            break
        for home in (config.path.parent, scan.root):
            place = home.joinpath(*parts[start:])
            if place.exists() and place.is_relative_to(scan.root):
                return place
    return None


def _listed_photos(scan: Scan, listing: Path) -> set[Path]:
    found = set()
    for line in read_text(listing).splitlines():
        if scan.lookup.has(re.split(r"[\\/]", line.strip())[-1]):
            found.add(scan.lookup.find(line.strip(), listing))
    return found
