"""A CSV list of trays, each photographed before and after a meal."""

from dataclasses import dataclass
from pathlib import Path

from data_tools.formats.spreadsheet import locate, read_columns
from data_tools.support.errors import InputError

_COLUMNS = ("before", "after")


@dataclass(frozen=True)
class PhotoPair:
    """Two photos as the list names them, and the folder that relative names start from."""

    before: str
    after: str
    folder: Path = Path()

    @property
    def paths(self) -> tuple[Path, Path]:
        return locate(self.folder, self.before), locate(self.folder, self.after)


def read_pairs(file: Path) -> list[PhotoPair]:
    """Each different row, in order."""
    pairs = [
        PhotoPair(before, after, file.parent) for before, after in read_columns(file, _COLUMNS)
    ]
    if not pairs:
        raise InputError(f"{file} lists no pair of photos")
    return list(dict.fromkeys(pairs))
