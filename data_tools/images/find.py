"""Which files under a folder are photos."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".gif", ".webp", ".bmp"}
    | {".tif", ".tiff", ".heic", ".heif", ".hif", ".avif"}
)
# Pictures that we may not be able to read. They count as photos, so that they are named if not.
_OTHER_PICTURES = frozenset(
    {".jxl", ".jp2", ".psd", ".svg", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"}
)
_NOT_PICTURES = frozenset({".txt", ".csv", ".json", ".xml", ".yaml", ".md", ".db", ".bak"})
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN"})


def is_clutter(name: str) -> bool:
    """Whether a tool or an operating system, not the user, put this name here."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def is_photo(path: Path, sniff: bool = True) -> bool:
    """Whether a file has a picture's suffix or, with `sniff`, a picture's content."""
    suffix = path.suffix.lower()
    if is_clutter(path.name) or suffix in _NOT_PICTURES:
        return False
    if suffix in PHOTO_SUFFIXES or suffix in _OTHER_PICTURES:
        return True
    from data_tools.images.decode import looks_like_image

    # A dead link may have led to photos, so it is passed on to be named.
    return sniff and (not path.exists() or (path.is_file() and looks_like_image(path)))


def subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_clutter(path.name))


def walk_files(folder: Path, links: list[Path] | None = None) -> Iterator[Path]:
    """Every file under `folder` that is not clutter, at any depth, in a fixed order.

    Links to folders are added to `links`. They are followed, unless they lead back up.
    """

    def walk(here: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        real = here.resolve()
        if above and here.is_symlink():
            if links is not None:
                links.append(here)
            if any(place.is_relative_to(real) for place in above):
                return
        for entry in sorted(os.scandir(here), key=lambda entry: entry.name):
            if is_clutter(entry.name):
                continue
            if entry.is_dir():
                yield from walk(here / entry.name, (*above, real))
            else:
                yield here / entry.name

    return walk(folder, ())


def find_photos(folder: Path) -> Iterator[Path]:
    """Every photo under `folder`, at any depth, in a fixed order."""
    return filter(is_photo, walk_files(folder))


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
