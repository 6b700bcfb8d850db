"""The name under which each photo's results are kept in an output folder, from run to run."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from data_tools.images.inputs import InputImage
from data_tools.support.files import file_digest, printable

# A line for each photo that has results in the folder: its stem, and what identifies it.
OWNERS_FILE = ".fridgesnap-photos"


class Stems:
    """A photo keeps the stem that it had in this folder, and never takes another photo's.

    Args:
        folder: The output folder.
        images: The photos of this run.
        has_results: Whether the folder has files under a stem.
    """

    def __init__(
        self, folder: Path, images: Sequence[InputImage], has_results: Callable[[str], bool]
    ) -> None:
        self._file, self._stems = folder / OWNERS_FILE, dict[InputImage, str]()
        owners = self._read_owners()
        by_place = {place: stem for stem, (place, _) in owners.items()}
        by_content = {digest: stem for stem, (_, digest) in owners.items()}
        taken: set[str] = set()  # in lower case, since some disks ignore case
        for image in images:
            stem = by_place.get(_place(image))
            # A photo that was moved is known by its content.
            moved = by_content.get(_digest(image)) if owners and stem is None else None
            if moved and not Path(owners[moved][0]).exists():
                stem = moved
            if stem is not None and stem.casefold() not in taken:
                self._stems[image] = stem
                taken.add(stem.casefold())

        taken |= {stem.casefold() for stem in owners if has_results(stem)}
        wanted = {Path(image.name).stem.casefold() for image in images}
        numbers: dict[str, int] = {}
        for image in (image for image in images if image not in self._stems):
            own = stem = Path(image.name).stem
            while (
                stem.casefold() in taken
                or has_results(stem)
                or (stem != own and stem.casefold() in wanted)
            ):
                numbers[own] = numbers.get(own, 1) + 1
                stem = f"{own}-{numbers[own]}"
            self._stems[image] = stem
            taken.add(stem.casefold())

    def __getitem__(self, image: InputImage) -> str:
        return self._stems[image]

    def record(self, image: InputImage) -> None:
        """Note whose a stem is, before any file is written under it."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with self._file.open("a") as file:
            file.write(f"\n{json.dumps([self._stems[image], _place(image), _digest(image)])}")

    def _read_owners(self) -> dict[str, tuple[str, str]]:
        owners = {}
        for line in self._file.read_bytes().splitlines() if self._file.exists() else []:
            with suppress(ValueError):  # a kill can cut the last line off
                stem, place, digest = json.loads(line)
                owners[stem] = place, digest
        return owners


def _place(image: InputImage) -> str:
    """Where a photo's file is. A photo in memory has only its content."""
    return printable(image.path.resolve()) if image.path else _digest(image)


def _digest(image: InputImage) -> str:
    if isinstance(image.source, Path):
        return file_digest(image.source) if image.source.is_file() else ""
    content = image.source if isinstance(image.source, bytes) else image.source.tobytes()
    return hashlib.sha256(content).hexdigest()
