"""Which files under a folder are photos."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from data_tools.support.errors import InputError

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".gif", ".webp", ".bmp"}
    | {".tif", ".tiff", ".heic", ".heif", ".hif", ".avif"}
)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN"})


def is_clutter(name: str) -> bool:
    """Whether a tool or an operating system, not the user, put this name here."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def is_photo_name(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES and not is_clutter(path.name)


def subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_clutter(path.name))


def find_photos(folder: Path, _ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every photo under `folder`, at any depth, in a fixed order. Links are followed."""
    if folder.resolve() in _ancestors:
        return
    for path in sorted(folder.iterdir()):
        if path.is_dir():
            if not is_clutter(path.name):
                yield from find_photos(path, _ancestors | {folder.resolve()})
        elif is_photo_name(path):
            yield path


def expand_paths(paths: Iterable[str | Path]) -> list[Path]:
    """The named files as they are, and the photos inside the named folders."""
    given = [Path(path) for path in paths]
    found = [photo for path in given for photo in (find_photos(path) if path.is_dir() else [path])]
    if not found:
        raise InputError(f"no photos found in {', '.join(map(str, given))}")
    return list(dict.fromkeys(found))


def output_stems(paths: Iterable[Path]) -> list[str]:
    """Each path's stem, numbered where two would collide, even on a case-blind disk."""
    wanted = [path.stem for path in paths]
    reserved = {stem.casefold() for stem in wanted}
    counts: dict[str, int] = {}
    stems = []
    for stem in wanted:
        key = stem.casefold()
        counts[key] = counts.get(key, 0) + 1
        while counts[key] > 1 and f"{key}-{counts[key]}" in reserved:
            counts[key] += 1
        stems.append(stem if counts[key] == 1 else f"{stem}-{counts[key]}")
    return stems
