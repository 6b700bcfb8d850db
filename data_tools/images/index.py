"""What is known of each file, remembered so that only new or changed files are read again."""

import hashlib
import io
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from data_tools.images.decode import DECODER_VERSION, open_image, upright_rgb
from data_tools.support.console import progress
from data_tools.support.errors import InputError, UnreadableImageError
from data_tools.support.files import cache_root
from data_tools.support.parallel import thread_map

THUMBNAIL_SIDE = 192
_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
    path BLOB PRIMARY KEY, stamp TEXT, digest TEXT, width INT, height INT, flat INT);
CREATE TABLE IF NOT EXISTS derived (kind TEXT, key TEXT, value BLOB, PRIMARY KEY (kind, key));
"""
_WRITE_BATCH = 256


@dataclass(frozen=True, slots=True)
class Facts:
    """A readable file's SHA-256, its stored size, and whether it is all one colour."""

    digest: str
    width: int
    height: int
    flat: bool


class PhotoIndex:
    """Facts by path, and values derived from a photo by its digest."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def inspect(self, paths: Sequence[Path]) -> list[Facts | UnreadableImageError]:
        """Each file's facts, or the reason that it cannot be decoded."""
        found = {path: facts for path in paths if (facts := self._recall(path))}
        failed: dict[Path, UnreadableImageError] = {}
        new = [path for path in dict.fromkeys(paths) if path not in found]
        files, thumbnails = [], []
        results = progress(thread_map(_read, new), "Reading photos", len(new))
        for count, (path, result) in enumerate(zip(new, results, strict=True), start=1):
            if isinstance(result, UnreadableImageError):
                failed[path] = result
            else:
                stamp, facts, thumbnail = result
                found[path] = facts
                files.append(
                    (_key(path), stamp, facts.digest, facts.width, facts.height, facts.flat)
                )
                thumbnails.append(("thumbnail", facts.digest, thumbnail))
            if count % _WRITE_BATCH == 0 or count == len(new):
                with self._database as database:
                    database.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", files)
                    database.executemany("REPLACE INTO derived VALUES (?, ?, ?)", thumbnails)
                files, thumbnails = [], []
        return [found.get(path) or failed[path] for path in paths]

    def thumbnail(self, digest: str) -> bytes:
        """A small JPEG of an inspected photo."""
        value = self.get("thumbnail", digest)
        if value is None:
            raise InputError("the cache was cleared during this run; start the command again")
        return value

    def get(self, kind: str, key: str) -> bytes | None:
        query = "SELECT value FROM derived WHERE kind = ? AND key = ?"
        row = self._database.execute(query, (kind, key)).fetchone()
        return row[0] if row else None

    def remember(self, kind: str, key: str, compute: Callable[[], bytes]) -> bytes:
        value = self.get(kind, key)
        if value is None:
            value = compute()
            with self._database as database:
                database.execute("REPLACE INTO derived VALUES (?, ?, ?)", (kind, key, value))
        return value

    def _recall(self, path: Path) -> Facts | None:
        query = "SELECT digest, width, height, flat FROM files WHERE path = ? AND stamp = ?"
        if not path.exists():
            return None
        row = self._database.execute(query, (_key(path), _stamp(path))).fetchone()
        return Facts(row[0], row[1], row[2], bool(row[3])) if row else None


@contextmanager
def open_index() -> Iterator[PhotoIndex]:
    path = cache_root() / "photos" / f"index-v{DECODER_VERSION}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=120, check_same_thread=False)) as database:
            database.executescript(_SCHEMA)
            yield PhotoIndex(database)
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: {error} (it is only a cache, and safe to delete)") from error


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _key(path: Path) -> bytes:
    return os.fsencode(path.absolute())


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _read(path: Path) -> tuple[str, Facts, bytes] | UnreadableImageError:
    try:
        with open_image(path) as image:
            stamp, (width, height) = _stamp(path), image.size
            image.draft(None, (2 * THUMBNAIL_SIDE, 2 * THUMBNAIL_SIDE))
            photo = upright_rgb(image)
    except UnreadableImageError as error:
        return error
    photo.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BICUBIC)
    flat = bool(np.ptp(photo.getextrema(), axis=1).max() < 8)
    thumbnail = io.BytesIO()
    Image.fromarray(np.asarray(photo)).save(thumbnail, "JPEG", quality=92, subsampling=0)
    return stamp, Facts(file_digest(path), width, height, flat), thumbnail.getvalue()
