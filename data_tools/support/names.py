"""The names of classes and splits, as people type them."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from data_tools.support.files import printable

_SPELLINGS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing", "evaluation"),
}


def split_named(name: str) -> str | None:
    """The split that a folder or a cell names, in any usual spelling."""
    return next((split for split, names in _SPELLINGS.items() if name.lower() in names), None)


def split_in(folder: Path) -> str:
    """The split that any part of a relative path names, as `train` and `val2017` do."""
    parts = (re.sub(r"20\d\d$", "", part) for part in folder.parts)
    return next(filter(None, map(split_named, parts)), "")


def class_name(text: str) -> str:
    """The same name whether it was typed on macOS, which decomposes accents, or elsewhere."""
    return unicodedata.normalize("NFC", printable(text))


def class_key(name: str) -> str:
    """What the spellings of one class share: "Sweet_potato" is "sweet potato"."""
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=[^\W\d])", " ", name.strip()).casefold()


def in_words(name: str) -> str:
    """A class's name as it would be said: `03_Sweet-Potato` is "sweet potato"."""
    return " ".join(re.sub(r"^\d+[._-]\s*(?=\D)|[_-]", " ", name).lower().split())


def named_first(named: Sequence[str], found: Sequence[str]) -> list[str]:
    """A user's classes, spelt as the data spells them, and then the data's other classes."""
    spellings = {class_key(name): name for name in found}
    return list(dict.fromkeys([*(spellings.get(class_key(name), name) for name in named), *found]))
