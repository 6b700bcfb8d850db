"""Text, JSON and spreadsheet-safe CSV files, and the cache folder."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from data_tools.support.errors import InputError, TextEncodingError
from data_tools.support.scratch import atomic

if TYPE_CHECKING:
    import pandas as pd
    from bs4.dammit import UnicodeDammit

_FORMULA_START = re.compile(r"^(?=[=+\-@\t\r'])")
# Nearly any bytes decode as Windows-1252. Western text has accents among plain letters, whereas
# another script, or UTF-8, comes out as runs of accents. Typographic punctuation does not count.
_ACCENT = r"[^\x00-\x7f\xa0\xab\xbb\u2013\u2014\u2018\u2019\u201c-\u201e\u2026]"
_NOT_WESTERN_TEXT = re.compile(
    rf"{_ACCENT}{{3}}|(?<![A-Za-z]){_ACCENT}{{2}}(?![A-Za-z])|[\xc2\xc3]{_ACCENT}"
)


def cache_root() -> Path:
    """The folder that all runs share. `FRIDGESNAP_CACHE` moves it."""
    chosen = os.environ.get("FRIDGESNAP_CACHE")
    return Path(chosen or platformdirs.user_cache_path("fridgesnap-ml")).expanduser().absolute()


@contextmanager
def temporary_cache() -> Iterator[None]:
    """An empty cache for this process and its children, for measuring a first run."""
    before = str(cache_root())
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FRIDGESNAP_CACHE"] = folder
        try:
            yield
        finally:
            os.environ["FRIDGESNAP_CACHE"] = before


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_text(path: Path, limit: int = 200_000_000) -> str:
    """A user's text file of up to `limit` bytes: UTF-8, UTF-16 or, as Excel saves, Windows-1252."""
    decoded = _decode(path, limit)
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if not text:
        return ""
    is_western = encoding == "windows-1252" and not _NOT_WESTERN_TEXT.search(text)
    if decoded.contains_replacement_characters or not (encoding.startswith("utf") or is_western):
        raise TextEncodingError(
            f"{path} is not UTF-8 text, so its letters would be garbled; save it as UTF-8"
        )
    return re.sub(r"\r\n?", "\n", text)


def peek_text(path: Path, size: int) -> str:
    """The first `size` bytes of any file, of which only the ASCII words can be relied on."""
    with path.open("rb") as file:
        return file.read(size).replace(b"\0", b"").decode("utf-8", "ignore").lstrip("\ufeff")


def _decode(path: Path, limit: int) -> "UnicodeDammit":
    from bs4.dammit import UnicodeDammit

    if path.stat().st_size > limit:
        raise InputError(f"{path} is over the limit of {format_bytes(limit)}")
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    """Write a table in which no text cell can open as a spreadsheet formula."""

    def as_text(cell: Any) -> Any:
        return _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell

    safe = table.rename(columns=as_text)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(as_text)
    write_text(path, safe.to_csv(index=False, float_format="%.6g", lineterminator="\n"))


def read_csv(path: Path, text_columns: Iterable[str]) -> "pd.DataFrame":
    """A table that `write_csv` wrote. Only an empty cell is missing, so "NA" can be a class."""
    import pandas as pd

    types = dict.fromkeys(text_columns, str)
    table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(lambda x: unescape_cell(x) if isinstance(x, str) else x)
    return table


def unescape_cell(cell: str) -> str:
    """Undo the mark with which `write_csv` keeps a cell from being a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell[1:]) else cell


def fingerprint(value: Any) -> str:
    """A short, stable name for any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def printable(name: str | Path) -> str:
    """A file name as valid text, even where its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def format_bytes(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def require_space(folder: Path, needed: int, purpose: str) -> None:
    """Refuse work that the disk under `folder` cannot hold."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if needed > free:
        raise InputError(
            f"{purpose} needs {format_bytes(needed)} in {folder}, which has {format_bytes(free)} "
            "free; free some space, or point FRIDGESNAP_CACHE at a larger disk"
        )


def require_folder(path: Path) -> None:
    if not path.is_dir():
        raise InputError(f"{path} {'is not a folder' if path.exists() else 'does not exist'}")
