"""What is known of each file, remembered so that only new or changed files are read again."""

import hashlib
import io
import itertools
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from data_tools.images.decode import DECODER_VERSION, open_image, read_bytes, upright_rgb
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
        return self.require("thumbnail", digest)

    def require(self, kind: str, key: str) -> bytes:
        value = self.get(kind, key)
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
            self.put_all([(kind, key, value)])
        return value

    def put_all(self, rows: Iterable[tuple[str, str, bytes]]) -> None:
        """Store `(kind, key, value)` rows, a batch at a time, so that Ctrl-C loses few."""
        remaining = iter(rows)
        while batch := list(itertools.islice(remaining, _WRITE_BATCH)):
            with self._database as database:
                database.executemany("REPLACE INTO derived VALUES (?, ?, ?)", batch)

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


def read_unchanged(path: Path, digest: str) -> io.BytesIO:
    """A file's content, which must be what it was when the file was inspected."""
    content = read_bytes(path)
    if hashlib.sha256(content).hexdigest() != digest:
        raise InputError(f"{path} changed during this run; start the command again")
    return io.BytesIO(content)


def _key(path: Path) -> bytes:
    return os.fsencode(path.absolute())


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _read(path: Path) -> tuple[str, Facts, bytes] | UnreadableImageError:
    try:
        # Read the size and time before the content, so that the next run notices an edit made
        # meanwhile.
        stamp, content = _stamp(path) if path.exists() else "", read_bytes(path)
        with open_image(io.BytesIO(content), str(path)) as image:
            width, height = image.size
            photo = upright_rgb(image, 2 * THUMBNAIL_SIDE)
    except UnreadableImageError as error:
        return error
    photo.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BICUBIC)
    flat = bool(np.ptp(photo.getextrema(), axis=1).max() < 8)
    thumbnail = io.BytesIO()
    Image.fromarray(np.asarray(photo)).save(thumbnail, "JPEG", quality=92, subsampling=0)
    return (
        stamp,
        Facts(hashlib.sha256(content).hexdigest(), width, height, flat),
        thumbnail.getvalue(),
    )
