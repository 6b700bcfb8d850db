"""The file that names a segmentation data set's classes."""

import re
from pathlib import Path

from data_tools.datasets.listing import class_name
from data_tools.masks.decode import IGNORE
from data_tools.support.errors import InputError
from data_tools.support.files import read_json

FILE_NAMES = ("category_id.txt", "classes.txt", "class_names.txt", "labels.txt", "id2label.json")
_NUMBERED = re.compile(r'"?(\d+)(?:\.0+)?"?[\s,;:]+(\S.*)')


def read_class_list(path: Path) -> list[str]:
    """Names by index, from a name a line, `<index> <name>` lines, or JSON of index to name."""
    if path.suffix.lower() == ".json":
        content = read_json(path)
        if not isinstance(content, dict) or not all(isinstance(n, str) for n in content.values()):
            raise InputError(f'{path} must map indices to names, as in {{"0": "background"}}')
        lines = [f"{index} {name}" for index, name in content.items()]
    else:
        try:
            lines = path.read_text(encoding="utf-8-sig").splitlines()
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    lines = [text for line in lines if (text := line.strip()) and not text.startswith("#")]
    numbered = [(int(match[1]), match[2]) for line in lines if (match := _NUMBERED.fullmatch(line))]
    if len(numbered) > len(lines) / 2:
        if len(numbered) < len(lines):
            odd = next(line for line in lines if not _NUMBERED.fullmatch(line))
            raise InputError(f"{path}: the line {odd!r} has no class index, and the others do")
        if [index for index, _ in sorted(numbered)] != list(range(len(numbered))):
            raise InputError(f"{path} must number its classes from 0 (background), without gaps")
        lines = [name for _, name in sorted(numbered)]
    names = [class_name(" ".join(line.strip('"').split())) for line in lines]
    if not 2 <= len(names) <= IGNORE:
        raise InputError(
            f"{path} must list 2 to {IGNORE} classes, background first; it has {len(names)}"
        )
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{path} lists the class {repeated[0]!r} twice")
    return names
