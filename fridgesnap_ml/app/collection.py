"""The photos that households confirm, in class folders, and what the model learns from them."""

import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from data_tools.images.find import find_photos, subfolders
from data_tools.support.errors import InputError, UnreadableImageError
from data_tools.support.names import split_named
from data_tools.support.scratch import atomic
from fridgesnap_ml.app.amounts import without_amounts
from fridgesnap_ml.app.database import FIRST_HOUSEHOLD
from fridgesnap_ml.app.matching import identity
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.classification.serving.embedder import Embedder
from fridgesnap_ml.classification.serving.examples import Example, WithExamples

_REMEMBERED_PER_CLASS = 30  # the newest


class Collection:
    def __init__(self, folder: Path, classifier: Classifier) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._classifier = folder, classifier
        self._embedder, self._embeddings = Embedder(classifier), dict[Path, np.ndarray]()

    def folder_of(self, household: int) -> Path:
        """A household's folder.

        Those after the first are hidden, so that they are not read as classes.
        """
        later = self._folder / ".households" / str(household)
        return self._folder if household == FIRST_HOUSEHOLD else later

    def keep(self, household: int, token: str, named: Sequence[tuple[str, bytes]]) -> None:
        home = self.folder_of(household)
        try:
            for number, (name, jpeg) in enumerate(named):
                folder = home / self._class_folder(home, name)
                if folder.resolve().parent != home.resolve():
                    raise InputError("Nothing was added: a class folder leads somewhere else.")
                with atomic(folder / f"{token}-{number}.jpg") as draft:
                    draft.write_bytes(jpeg)
        except OSError as error:
            raise InputError(
                f"Nothing was added: the photo could not be kept ({error.strerror})."
            ) from error

    def remove(self, household: int, token: str) -> None:
        """Remove what was kept under `token`, and any class folder that this leaves empty."""
        if re.fullmatch(r"[0-9a-f]{24}", token):
            for path in list(self.folder_of(household).glob(f"*/{token}-*.jpg")):
                path.unlink()
                with suppress(OSError):
                    path.parent.rmdir()

    def taught(self, household: int) -> Classifier:
        """The classifier, extended with the household's confirmed photos."""
        home, paths = self.folder_of(household), []
        for folder in subfolders(home) if home.exists() else []:
            own = sorted(filter(Path.exists, find_photos(folder)), key=os.path.getmtime)
            paths += [(path, folder.name) for path in own[-_REMEMBERED_PER_CLASS:]]
        examples = []
        for path, name in sorted(paths, key=lambda entry: os.path.getmtime(entry[0])):
            with suppress(UnreadableImageError):
                if path not in self._embeddings:
                    self._embeddings[path] = self._embedder.of_file(path)
                label, token = self._spelling(name.removesuffix(" (food)")), path.stem.split("-")[0]
                examples.append(Example(label, self._embeddings[path], token))
        if not examples:
            return self._classifier
        return WithExamples(self._classifier, self._embedder, examples)

    def _spelling(self, name: str, others: Sequence[str] = ()) -> str:
        """The model's own name for a food, or else one already in use."""
        name = without_amounts(name) or name
        known = (*self._classifier.card.classes, *others)
        same = (each for each in known if identity(each) == identity(name))
        return name if name in known else next(same, name.lower())

    def _class_folder(self, home: Path, name: str) -> str:
        """The food's name, reduced to characters that are safe in a path."""
        name = self._spelling(
            name, [each.name for each in subfolders(home)] if home.exists() else []
        )
        name = re.sub(r'[\x00-\x1f/\\:*?"<>|]+', " ", unicodedata.normalize("NFC", name)).strip(
            ". "
        )
        return f"{name} (food)" if split_named(name) else name or "unnamed"
