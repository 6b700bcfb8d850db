"""From a folder, a zip or one annotation file to the files to read."""

import os
import re
from pathlib import Path

from data_tools.datasets import archives
from data_tools.formats.readers import READERS
from data_tools.formats.scan import Scan
from data_tools.formats.yolo_config import YAML_SUFFIXES, read_yaml
from data_tools.images.find import find_photos
from data_tools.support.files import require_folder
from data_tools.support.names import class_name

_ANNOTATION_SUFFIXES = (".json", ".xml", ".csv", *YAML_SUFFIXES)
_ANNOTATION_FOLDERS = re.compile(r"anns?|annotations?|labels|jsons?", re.I)


def without_format(data: str | Path) -> tuple[str, Path]:
    """Split `coco:folder` into its format and its path. The format is empty if none is given."""
    format, _, rest = str(data).partition(":")
    if rest and format in READERS:
        return format, Path(rest).expanduser()
    return "", Path(data).expanduser()


def scan_path(path: Path) -> tuple[Scan, str]:
    """The files of the data set at `path`, and its title."""
    root, chosen = path, None
    if path.is_file() and path.suffix.lower() == ".zip":
        root = archives.unpack_zip(path)
    elif path.is_file() and path.suffix.lower() in _ANNOTATION_SUFFIXES:
        root, chosen = path.absolute().parent, path.absolute()
    require_folder(root)
    if any(root.glob("data/*.parquet")):
        root = archives.unpack_parquet(root)
    elif chosen and chosen.suffix.lower() in YAML_SUFFIXES and not any(find_photos(root)):
        # A YAML that is kept apart from its photos says where they are.
        root = Path(os.path.normpath(root / Path(read_yaml(chosen).base or "..").expanduser()))
        require_folder(root)
    elif _ANNOTATION_FOLDERS.fullmatch(root.name) and not any(find_photos(root)):
        root, chosen = root.absolute().parent, chosen or root.absolute()
    title = class_name((root if chosen else path).resolve().name)
    return Scan(root, chosen), title
