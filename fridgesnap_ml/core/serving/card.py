"""What a saved model knows about itself: a JSON member of the model's own zip archive.

A `.keras` file is a zip, and a `.tflite` or `.onnx` file may have one appended, so the card travels
inside each, and is read without TensorFlow.
"""

import hashlib
import json
import re
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.support.errors import InputError
from data_tools.support.files import file_digest
from data_tools.support.scratch import atomic

if TYPE_CHECKING:
    import keras

FORMAT = 3
_MEMBER, _CHECKSUM = "fridgesnap.json", "program.sha256"
_RECORDS, _FINGERPRINTS = "learnt.bin", "fingerprints.bin"  # of the training photos
_MALFORMED = (KeyError, ValueError, TypeError, AttributeError, EOFError, RuntimeError)


@dataclass(frozen=True)
class Card:
    kind: str  # "classifier", "segmenter" or "multi-label"
    classes: list[str]
    size: int
    cam_layers: list[str]
    data: str
    scores: dict[str, float] = field(default_factory=dict)
    weights: dict[str, str] = field(default_factory=dict)  # each backbone's source and licence
    quantize: str = "none"
    input_max: float = 255.0
    trunk: str = ""  # the cached 8-bit program whose features the head was fitted on
    learnt: TrainingPhotos | None = None  # None where it is not known

    def __post_init__(self) -> None:
        names = [*self.classes, *self.cam_layers]
        if not re.fullmatch(r"[\w-]*", self.trunk):
            raise ValueError("a trunk is the name of a file in the cache")
        is_named = self.classes and all(isinstance(name, str) for name in names)
        if not (is_named and isinstance(self.size, int) and self.size > 0 and self.input_max > 0):
            raise ValueError("a card needs class names, a size and an input range")

    def class_index(self, label: str) -> int:
        if label not in self.classes:
            shown = ", ".join(self.classes[:40]) + ", ..." * (len(self.classes) > 40)
            raise InputError(f"the model has no class {label!r}; it has {shown}")
        return self.classes.index(label)


def attach_card(path: Path, card: Card) -> None:
    fields = {"format": FORMAT, **vars(card)}
    del fields["learnt"]
    # A zip has a checksum for each member, but none for a program in front of them.
    checksum = None if path.suffix == ".keras" else file_digest(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(_MEMBER, json.dumps(fields))
        if card.learnt is not None:
            archive.writestr(_RECORDS, card.learnt.records.tobytes())
            archive.writestr(_FINGERPRINTS, card.learnt.fingerprints)
        if checksum:
            archive.writestr(_CHECKSUM, checksum)


def read_card(path: Path, *kinds: str) -> Card:
    """The card of a model of one of `kinds`, after checking that the whole file is undamaged."""
    try:
        with zipfile.ZipFile(path) as archive:
            fields = json.loads(archive.read(_MEMBER))
            if (found := fields.pop("format")) > FORMAT:
                raise InputError(f"{path} has model format {found}; upgrade fridgesnap-ml")
            if archive.testzip() or not _program_is_whole(path, archive):
                raise zipfile.BadZipFile
            learnt = None
            if members := [n for n in (_RECORDS, _FINGERPRINTS) if n in archive.namelist()]:
                learnt = TrainingPhotos.from_bytes(*map(archive.read, members))
        card = Card(**fields, learnt=learnt)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, *_MALFORMED) as error:
        raise InputError(
            f"{path} is damaged, or is not a model that fridgesnap-ml saved"
        ) from error
    if card.kind not in kinds:
        raise InputError(f"{path} is a {card.kind} model; this needs a {' or '.join(kinds)}")
    return card


def _program_is_whole(path: Path, archive: zipfile.ZipFile) -> bool:
    if _CHECKSUM not in archive.namelist():
        return True
    with path.open("rb") as file:
        program = file.read(min(member.header_offset for member in archive.infolist()))
    return hashlib.sha256(program).hexdigest().encode() == archive.read(_CHECKSUM)


def save_model(path: Path, model: "keras.Model", card: Card) -> None:
    with atomic(path) as draft:
        model.save(draft)
        attach_card(draft, card)
