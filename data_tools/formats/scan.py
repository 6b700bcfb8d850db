"""A data set's folder, walked once. Every reader works from this one list of its files."""

import json
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any

from data_tools.formats.lookup import PhotoLookup
from data_tools.images.find import is_photo, walk_files
from data_tools.support.errors import InputError
from data_tools.support.files import peek_text, printable, read_text

_MAX_ANNOTATION_BYTES = 1_000_000_000
# Folders in which tools put masks, or previews with the annotations drawn in.
_DRAWN_FOLDERS = re.compile(
    r"masks?|ann_dir|segmentation(class|object).*|.*visualization|overlays", re.I
)
_JSON_KEYS = re.compile(r'"(shapes|images|categories|category_id|regions)"\s*:')
MASK_SUFFIX = re.compile(r"[_.-]mask$", re.I)


class Scan:
    """The files under a folder.

    Args:
        root: The data set's folder.
        chosen: The one annotation file, or folder of them, that the user named. By default, all.
    """

    def __init__(self, root: Path, chosen: Path | None = None) -> None:
        self.root, self.chosen = root, chosen
        self.folder_links: list[Path] = []
        self.files = list(walk_files(root, self.folder_links))

    def name(self, path: Path) -> str:
        """A file's name within the data set."""
        return printable("/".join(path.parts[len(self.root.parts) :]))

    def folders_of(self, path: Path) -> tuple[str, ...]:
        """The names of the folders between the root and a file."""
        return path.parts[len(self.root.parts) : -1]

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return sorted(path for suffix in suffixes for path in self._by_suffix.get(suffix, []))

    def annotation_files(self, *suffixes: str) -> list[Path]:
        """The files with one of these suffixes, among those that the user chose."""
        found = self.with_suffix(*suffixes)
        if self.chosen is None:
            return found
        return [path for path in found if path.is_relative_to(self.chosen)]

    @cached_property
    def pictures(self) -> list[Path]:
        """Every image file, masks and previews included."""
        return list(filter(is_photo, self.files))

    @cached_property
    def photos(self) -> list[Path]:
        """The pictures that are neither masks nor previews."""
        stems = {(path.parent, path.stem) for path in self.pictures}

        def is_drawn(path: Path) -> bool:
            if MASK_SUFFIX.search(path.stem):
                return (path.parent, MASK_SUFFIX.sub("", path.stem)) in stems
            return any(map(_DRAWN_FOLDERS.fullmatch, self.folders_of(path)))

        return [path for path in self.pictures if not is_drawn(path)]

    @cached_property
    def lookup(self) -> PhotoLookup:
        return PhotoLookup(self.root, self.photos)

    def json(self, path: Path) -> Any:
        text = read_text(path, _MAX_ANNOTATION_BYTES)
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {error}") from error

    @cached_property
    def json_keys(self) -> dict[Path, set[str]]:
        """The keys that tell formats apart, by JSON file. They are found in damaged files too."""
        return {
            path: set(_JSON_KEYS.findall(peek_text(path, _MAX_ANNOTATION_BYTES)))
            for path in self.annotation_files(".json")
        }

    @cached_property
    def _by_suffix(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self.files:
            found[path.suffix.lower()].append(path)
        return found
