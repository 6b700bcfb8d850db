"""Finds the photo that an annotation names, although its path may be another machine's."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from data_tools.support.errors import InputError


class PhotoLookup:
    """Only the given photos are ever found, whatever an annotation says.

    Photos are indexed by name and by folder, so a lookup takes the same time however many of them
    share a name.
    """

    def __init__(self, root: Path, photos: Sequence[Path]) -> None:
        self._root = root
        by_name, by_stem = defaultdict(list), defaultdict(list)
        for path in photos:
            by_name[_folded(path.name)].append(path)
            by_stem[_folded(path.stem)].append(path)
        self._by_name = {name: _Candidates(paths) for name, paths in by_name.items()}
        self._by_stem = {stem: _Candidates(paths) for stem, paths in by_stem.items()}

    def has(self, name: str) -> bool:
        """Whether any photo has this file name, with or without its suffix."""
        return _folded(name) in self._by_name or _folded(name) in self._by_stem

    def find(self, reference: str, annotation: Path) -> Path:
        """The photo that `reference` means in the file `annotation`.

        Among photos of that name, it is the one whose path ends most like the reference, then the
        one nearest to the annotation file, then the one whose folders are named like that file's
        folders or like the file itself.
        """
        *folders, name = map(_folded, re.split(r"[\\/]+", reference))
        found = (
            self._by_name.get(name)
            or self._by_stem.get(name)
            or self._by_stem.get(os.path.splitext(name)[0])
        )
        if found is None:
            raise InputError(f"its photo {reference} is not in the data set")
        own_folders = list(map(_folded, annotation.parent.parts))
        found = found.narrowed([(-2 - at, folder) for at, folder in enumerate(reversed(folders))])
        found = found.narrowed(list(enumerate(own_folders)))
        stem = _folded(annotation.stem)
        for folder in [*reversed(own_folders), stem, *re.split(r"[\W_]+", stem)]:
            found = found.narrowed([(None, folder)])
        if len(found.paths) > 1:
            first, second = (path.relative_to(self._root).as_posix() for path in found.paths[:2])
            raise InputError(f"its photo could be {first} or {second}")
        return found.paths[0]


class _Candidates:
    """Photos of one name. Each way of dividing them by folder is worked out once."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        self._divisions: dict[int | None, dict[str, _Candidates]] = {}

    def narrowed(self, wishes: Sequence[tuple[int | None, str]]) -> "_Candidates":
        """Filter by each preferred folder in turn, and stop when none match.

        Each is a position in the path, or None for any position, and a folder's name.
        """
        found = self
        for position, folder in wishes:
            if len(found.paths) == 1 or folder not in found._divided(position):
                break
            found = found._divided(position)[folder]
        return found

    def _divided(self, position: int | None) -> dict[str, "_Candidates"]:
        if position not in self._divisions:
            members = defaultdict(list)
            for path in self.paths:
                folders = path.parts[:-1] if position is None else path.parts[position:][:1]
                for folder in set(map(_folded, folders)):
                    members[folder].append(path)
            self._divisions[position] = {name: _Candidates(own) for name, own in members.items()}
        return self._divisions[position]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
