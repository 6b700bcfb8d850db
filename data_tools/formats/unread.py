"""Files that seem to annotate a data set's photos, in a format that no reader claims."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from data_tools.formats.scan import Scan
from data_tools.images.find import PHOTO_SUFFIXES
from data_tools.support.console import counted
from data_tools.support.files import peek_text

_TEXT = (".json", ".jsonl", ".ndjson", ".manifest", ".xml", ".csv", ".tsv", ".txt")
_BINARY = (".tfrecord", ".record", ".parquet", ".xlsx", ".xls", ".ods", ".mat")
_MOST_BYTES = 50_000_000
_PHOTO_SUFFIX = re.compile(f"(?:{'|'.join(map(re.escape, PHOTO_SUFFIXES))})\\b", re.I)
_SHAPE_WORDS = re.compile(
    r"bbox|bndbox|bounding.?box|\b[xy].?min\b|coordinates|polygon|\"points\"|segmentation"
    r"|rectanglelabels|brushlabels|region_shape|(?:[-\d.]+[ ,]+){3}[-\d.]+",
    re.I,
)
_LABEL_WORDS = re.compile(r"\b(labels?|class(es|.?name|.?id|title)?|category|choices)\b", re.I)


@dataclass
class Unread:
    """Such files, how many photos they seem to cover, and what they seem to hold."""

    files: list[Path] = field(default_factory=list)
    photos: int = 0
    has_shapes: bool = False
    has_labels: bool = False
    words: set[str] = field(default_factory=set)  # in lower case, apart from the photos' paths

    def describe(self, scan: Scan) -> str:
        first = scan.name(self.files[0])
        if len(self.files) == 1:
            return first
        return f"{first} and {counted(len(self.files) - 1, 'other file')}"


def find_unread(scan: Scan, claimed: set[Path]) -> Unread:
    """The files that are named like a photo or that name photos, less the `claimed` ones."""
    unread = Unread()
    for path in scan.annotation_files(*_TEXT):
        if path in claimed:
            continue
        names, rest = _photo_names(peek_text(path, _MOST_BYTES))
        mentioned = sum(map(scan.lookup.has, names)) or int(scan.lookup.has(path.stem))
        is_predictions = "probability" in rest[:200]
        if mentioned and not is_predictions:
            unread.files.append(path)
            unread.photos += mentioned
            unread.has_shapes |= bool(_SHAPE_WORDS.search(rest))
            unread.has_labels |= bool(_LABEL_WORDS.search(rest))
            unread.words |= set(re.findall(r"[^\W\d_]+", rest.lower()))
    unread.files += scan.annotation_files(*_BINARY)
    return unread


def _photo_names(text: str) -> tuple[set[str], str]:
    """The names of the photo files that a text mentions, and the text without their paths."""
    names, rest, end = set(), [], 0
    for suffix in _PHOTO_SUFFIX.finditer(text):
        before = text[end : suffix.start()]
        path = re.split(r"[\"'<>,;|\t\r\n]", before[-300:])[-1]
        names.add(re.split(r"[\\/]", path)[-1].strip() + suffix[0])
        rest.append(before[: len(before) - len(path)])
        end = suffix.end()
    return names, "".join([*rest, text[end:]])
