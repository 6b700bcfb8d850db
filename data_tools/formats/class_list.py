"""The file that names a mask set's classes, and the grey level or colour of each."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import ImageColor, ImageOps

from data_tools.formats.shapes import BACKGROUND, is_food
from data_tools.images.decode import open_image
from data_tools.images.masks import IGNORE, read_labels
from data_tools.support.errors import InputError
from data_tools.support.files import read_json, read_text
from data_tools.support.names import class_key, class_name

FILE_NAMES = (
    "category_id.txt", "classes.txt", "class_names.txt", "labels.txt", "id2label.json",
    "labelmap.txt", "_classes.csv", "classes.csv", "class_dict.csv", "category.txt",
)  # fmt: skip
Colour = tuple[int, ...]

_GAP = r'[\s,;:="]+'
_COLOUR = rf"(?P<value>#[0-9a-fA-F]{{6}}|\(?\d+{_GAP}\d+{_GAP}\d+\)?)"
_NUMBER = r"(?P<value>\d+)(?:\.0+)?"
# The ways to give each class a value. A bare number at the end of a line is part of its name.
_LINES = [
    re.compile(pattern)
    for pattern in (
        rf'"?{_COLOUR}{_GAP}(?P<name>\S.*)',
        rf'(?P<name>.*?\S){_GAP}{_COLOUR}"?(:.*)?',
        rf'"?{_NUMBER}{_GAP}(?P<name>\S.*)',
        rf'(?P<name>.*?\S)"?\s*[,;:=\t]\s*"?{_NUMBER}"?',
    )
]
# A header such as "name" or "id,class_name", or LabelMe's line for unlabelled pixels.
_HEADING = r"(class(es)?|category|categories|labels?|names?|id|index|idx|pixel|value|colou?r|[rgb])"
_NOT_A_CLASS = re.compile(rf'(-1\W+)?__ignore__|"?{_HEADING}(["\s,;:_]+{_HEADING})*[":]?', re.I)
_VOC_OUTLINE = (224, 224, 192)
_STRAY_SHARE = 0.03  # of a mask's pixels may blend two colours, along smoothed outlines


@dataclass(frozen=True)
class ClassList:
    """Names by index, and the index of each colour where the masks do not hold indices."""

    names: list[str]
    indices: dict[Colour, int] = field(default_factory=dict)

    def translate(self, mask: Path) -> np.ndarray:
        """The class indices of a mask that is drawn in this list's colours or grey levels."""
        with open_image(mask) as stored:
            if stored.format == "JPEG":
                raise InputError(f"{mask}: JPEG compression alters labels; save masks as PNG")
            pixels = np.asarray(ImageOps.exif_transpose(stored).convert("RGBA"), np.int32)
        is_grey = all(len(set(colour)) == 1 for colour in self.indices)
        if is_grey and not pixels[..., 1:3].any():  # UECFoodPix numbers its classes in red alone
            pixels = pixels[..., [0, 0, 0, 3]]
        packed = pixels[..., :3] @ [1 << 16, 1 << 8, 1] * (pixels[..., 3] > 127)
        values, places, counts = np.unique(packed, return_inverse=True, return_counts=True)
        colours = [tuple(int(value).to_bytes(3)) for value in values]
        known = {(0, 0, 0): 0, _VOC_OUTLINE: IGNORE, (IGNORE,) * 3: IGNORE} | self.indices
        strays = {c: n for c, n in zip(colours, counts, strict=True) if c not in known}
        if not strays or (len(strays) > 8 and sum(strays.values()) < _STRAY_SHARE * packed.size):
            return np.array([known.get(c, IGNORE) for c in colours], np.uint8)[places]
        stray = max(strays, key=strays.__getitem__)
        if len(set(stray)) == 1 and stray[0] < len(self.names) and not is_grey:
            return read_labels(mask)  # the list's colours are only for display
        shown = stray[0] if len(set(stray)) == 1 else ",".join(map(str, stray))
        raise UnknownLabelError(f"{mask}: the label {shown} is outside the class list")


class UnknownLabelError(InputError):
    """The class list does not fit the masks, which is no fault of one pair."""


def _name_lines(path: Path) -> list[str]:
    """A list's lines, without blanks, comments or a header."""
    lines = [line.strip().rstrip(",;") for line in read_text(path, 1_000_000).splitlines()]
    lines = [
        line for line in lines if line and not re.match(r"#(?![0-9a-fA-F]{6}\b)|sep=|```", line)
    ]
    return lines[1:] if lines and _NOT_A_CLASS.fullmatch(lines[0]) else lines


def read_class_list(path: Path) -> ClassList:
    """Read a name a line, each maybe with its index, grey level or colour; or JSON of the same."""
    if path.suffix.lower() == ".json":
        content = read_json(path)
        if not isinstance(content, dict) or not all(isinstance(n, str) for n in content.values()):
            raise InputError(f'{path} must map indices to names, as in {{"0": "background"}}')
        lines = [f"{index} {name}" for index, name in content.items()]
    else:
        lines = _name_lines(path)
    pattern = next(
        (p for p in _LINES if 2 * sum(map(bool, map(p.fullmatch, lines))) > len(lines)), None
    )
    result = _with_values(path, lines, pattern) if pattern else ClassList(list(map(_name, lines)))
    names = result.names
    if not 2 <= len(names) <= IGNORE:
        raise InputError(
            f"{path} must list 2 to {IGNORE} classes, background first; it has {len(names)}"
        )
    if (late := next(filter(BACKGROUND.fullmatch, names), names[0])) != names[0]:
        raise InputError(
            f"{path} lists {names[0]!r} before {late!r}, which must be class 0; remove any line "
            "that is not a class, or number the masks from background"
        )
    keys = list(map(class_key, names))
    if repeated := [name for name in names if keys.count(class_key(name)) > 1]:
        raise InputError(f"{path} lists the class {repeated[0]!r} twice")
    return result


def _with_values(path: Path, lines: list[str], pattern: re.Pattern) -> ClassList:
    named: dict[Colour, str] = {}
    for line in lines:
        if not (match := pattern.fullmatch(line)):
            raise InputError(f"{path}: the line {line!r} has no value, and the others do")
        text = match["value"]
        numbers = ImageColor.getrgb(text) if "#" in text else map(int, re.findall(r"\d+", text))
        if (colour := (tuple(numbers) * 3)[:3]) in named or max(colour) > IGNORE:
            raise InputError(f"{path}: the value in {line!r} is used twice, or is over {IGNORE}")
        named[colour] = _name(match["name"])
    if all(len(set(colour)) == 1 for colour in named):
        named = dict(sorted(named.items()))
        if [colour[0] for colour in named] == list(range(len(named))):
            return ClassList(list(named.values()))
    black_first = [named.get((0, 0, 0), ""), *named.values()]
    first = next(filter(BACKGROUND.fullmatch, black_first), black_first[0] or "background")
    # CVAT always adds its own "background", beside any "Background" that the user made.
    spellings = {class_key(first): first}
    for name in filter(is_food, named.values()):
        spellings.setdefault(class_key(name), name)
    keys = list(spellings)

    def index(name: str) -> int:
        if BACKGROUND.fullmatch(name):
            return 0
        return keys.index(class_key(name)) if class_key(name) in keys else IGNORE

    indices = {colour: index(name) for colour, name in named.items()}
    return ClassList(list(spellings.values()), indices)


def _name(text: str) -> str:
    return class_name(" ".join(text.strip('"').split()))
