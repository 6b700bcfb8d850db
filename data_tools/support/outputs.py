"""Folders named by `--out`, in which a command replaces only what it wrote itself."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from data_tools.support.errors import InputError
from data_tools.support.files import file_digest, write_text
from data_tools.support.scratch import SCRATCH_PREFIX, atomic, remove_abandoned, scratch_in

# A line for each file written, with its digest. A file that was edited since is the user's.
LEDGER = ".fridgesnap-written"


class Outputs:
    """The files that a command will write.

    The constructor raises, before any work is done, if one would replace a file that we did not
    write.

    Args:
        folder: Where they go. It is made when the first is written.
        names: Their paths inside `folder`.
        inputs: Files and folders that the command reads, which stay as they are.
    """

    def __init__(
        self, folder: str | Path, names: Iterable[str] = (), inputs: Iterable[str | Path] = ()
    ) -> None:
        self.folder = Path(folder)
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{folder} is a file; choose a folder for the output")
        self._inputs = {Path(path).expanduser().resolve() for path in inputs}
        for source in filter(Path.is_dir, self._inputs):
            require_outside(self.folder, source)
        self._written: dict[str, set[str]] = defaultdict(set)
        if (self.folder / LEDGER).exists():
            for line in (self.folder / LEDGER).read_bytes().splitlines():
                with suppress(ValueError):  # a kill can cut the last line off
                    name, digest = json.loads(line)
                    self._written[name].add(digest)
        self.require_replaceable(names)
        remove_abandoned(self.folder, depth=3)

    def require_replaceable(self, names: Iterable[str]) -> None:
        for name in names:
            self._require_replaceable(name)

    def has_written(self, name: str) -> bool:
        """Whether one of our commands wrote this file, which may have been edited since."""
        return name in self._written and (self.folder / name).exists()

    @contextmanager
    def write(self, name: str) -> Iterator[Path]:
        """Yield a scratch path, which becomes `name` in the folder if the block succeeds."""
        with atomic(self.folder / name) as draft:
            yield draft
            self._require_replaceable(name)
            self.record(name, draft)  # record it first, so that a kill cannot leave it unrecorded

    def record(self, name: str, content: Path) -> None:
        digest = file_digest(content)
        if digest not in self._written[name]:
            self._written[name].add(digest)
            with (self.folder / LEDGER).open("a") as ledger:
                ledger.write(f"\n{json.dumps([name, digest])}")

    def require_only_ours(self, subfolder: str = "") -> None:
        """Refuse a folder that holds any file of the user's, so that ours do not mix with them."""
        for path in self._files(subfolder):
            self._require_replaceable(path.relative_to(self.folder).as_posix())

    def write_class_list(self, name: str, text: str, subfolder: str, files: Iterable[str]) -> None:
        """Write the list that gives the class numbers in `subfolder` their meaning.

        The list may change only if all that is there is among `files`, which are about to be
        written again. They are removed first, so that not even a kill can leave them misnamed.
        """
        path = self.folder / name
        if path.exists() and path.read_bytes() == text.encode():
            return
        earlier, replaced = self._files(subfolder), {self.folder / file for file in files}
        if kept := next((file for file in earlier if file not in replaced), None):
            raise InputError(
                f"{kept} goes by another list of classes, which this would replace; choose "
                "another folder for the output"
            )
        self.require_only_ours(subfolder)
        for file in earlier:
            file.unlink()
        with self.write(name) as draft:
            write_text(draft, text)

    def require_untouched(self) -> None:
        """Refuse a folder in which anything was added, changed or removed since it was written."""
        self.require_only_ours()
        gone = [name for name in self._written if not (self.folder / name).exists()]
        if gone and self._files(""):
            raise InputError(
                f"{self.folder / gone[0]} was removed since this folder was written, and would "
                "come back; choose another folder"
            )

    def _files(self, subfolder: str) -> list[Path]:
        return [
            path
            for path in sorted((self.folder / subfolder).rglob("*"))
            if (path.is_symlink() or not path.is_dir())
            and path.name not in (LEDGER, ".DS_Store")
            and SCRATCH_PREFIX not in str(path.relative_to(self.folder))
        ]

    def _require_replaceable(self, name: str) -> None:
        path = self.folder / name
        if not os.path.lexists(path):
            return
        if path.resolve() in self._inputs:
            raise InputError(f"{path} is an input, and would be replaced; choose another folder")
        is_known = name in self._written and path.is_file() and not path.is_symlink()
        if not is_known or file_digest(path) not in self._written[name]:
            raise InputError(
                f"{path} was not written by this command, or was changed since; move it, or "
                "choose another folder for the output"
            )


@contextmanager
def replacing_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `target`, which must be wholly our own.

    A folder that stays empty only removes the earlier one.
    """
    target = target.resolve()
    with scratch_in(target.parent) as scratch:
        draft = scratch / "new"
        draft.mkdir()
        yield draft
        outputs = Outputs(draft)
        for path in list(filter(Path.is_file, draft.rglob("*"))):
            outputs.record(path.relative_to(draft).as_posix(), path)
        Outputs(target).require_untouched()
        if target.exists():
            target.rename(scratch / "old")
        if any(draft.iterdir()):
            draft.rename(target)


def require_outside(out: Path, photos: Path) -> None:
    """Refuse to write among a user's photos, where the outputs would be read as photos."""
    if out.resolve().is_relative_to(photos.expanduser().resolve()):
        raise InputError(f"{out} is inside the photo folder {photos}; choose a folder outside it")
