"""What a saved model knows about itself: a JSON member of the model's own zip archive.

A `.keras` file is a zip, and a `.tflite` or `.onnx` file may have one appended, so the card travels
inside each, and is read without TensorFlow.
"""

import hashlib
import json
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.support.console import listed
from data_tools.support.errors import InputError
from data_tools.support.files import file_digest
from data_tools.support.names import class_key
from data_tools.support.scratch import atomic

if TYPE_CHECKING:
    import keras

FORMAT = 4
UNKNOWN_DATA = "data that is not known"
_MEMBER, _CHECKSUM = "fridgesnap.json", "program.sha256"
_RECORDS, _FINGERPRINTS = "learnt.bin", "fingerprints.bin"  # of the training photos
_MALFORMED = (KeyError, ValueError, TypeError, AttributeError, EOFError, RuntimeError)


@dataclass(frozen=True)
class Card:
    kind: str  # its task's name
    classes: list[str]
    size: int
    cam_layers: list[str]
    data: str
    scores: dict[str, float] = field(default_factory=dict)
    weights: dict[str, str] = field(default_factory=dict)  # each backbone's source and licence
    quantize: str = "none"
    input_max: float = 255.0
    compiled_backbone: str = ""  # the cache key of the 8-bit backbone that the head was fitted on
    from_names: bool = False  # a segmenter whose file holds only a head for the shared backbones
    training_photos: TrainingPhotos | None = None  # version 1 has no such record
    extras: dict[str, Any] = field(default_factory=dict)  # what only its own task reads

    def __post_init__(self) -> None:
        names = [*self.classes, *self.cam_layers]
        if not re.fullmatch(r"[\w-]*", self.compiled_backbone):
            raise ValueError("a compiled backbone is the name of a file in the cache")
        is_named = self.classes and all(isinstance(name, str) for name in names)
        if not (is_named and isinstance(self.size, int) and self.size > 0 and self.input_max > 0):
            raise ValueError("a card needs class names, a size and an input range")

    def class_index(self, label: str) -> int:
        if label not in self.classes:
            raise InputError(f"the model has no class {label!r}; it has {listed(self.classes, 40)}")
        return self.classes.index(label)


def checked_class_names(classes: Sequence[str]) -> list[str]:
    """A user's names for a model's outputs, which must be text and differ from each other."""
    names = [] if isinstance(classes, str) else [str(name).strip() for name in classes]
    if len(names) < 2 or not all(names) or len(set(map(class_key, names))) < len(names):
        raise InputError(f"classes= is a list of 2 or more different names, got {classes!r}")
    return names


def attach_card(path: Path, card: Card) -> None:
    fields = {"format": FORMAT, **vars(card)}
    del fields["training_photos"]
    fields["knows_all_photos"] = card.training_photos is None or card.training_photos.complete
    # A zip has a checksum for each member, but none for a compiled model in front of them.
    checksum = None if path.suffix == ".keras" else file_digest(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(_MEMBER, json.dumps(fields))
        if card.training_photos is not None:
            archive.writestr(_RECORDS, card.training_photos.records.tobytes())
            archive.writestr(_FINGERPRINTS, card.training_photos.fingerprints)
        if checksum:
            archive.writestr(_CHECKSUM, checksum)


def read_card(path: Path, *kinds: str) -> Card:
    """A model's card, after checking that the whole file is undamaged, and of any `kinds`."""
    try:
        with zipfile.ZipFile(path) as archive:
            if _MEMBER not in archive.namelist() and "config.json" in archive.namelist():
                raise InputError(
                    f"{path} is a Keras model without class names, which Keras drops when it saves "
                    "one of ours again; add them with save_classifier or save_segmenter in Python"
                )
            fields = json.loads(archive.read(_MEMBER))
            if (found := fields.pop("format")) > FORMAT:
                raise InputError(f"{path} has model format {found}; upgrade fridgesnap-ml")
            if archive.testzip() or not _compiled_part_is_whole(path, archive):
                raise zipfile.BadZipFile
            if found < 3:
                fields["compiled_backbone"] = fields.pop("trunk", "")
            # Before version 4, only the title of its data said so.
            complete = fields.pop("knows_all_photos", UNKNOWN_DATA not in fields["data"])
            members = [n for n in (_RECORDS, _FINGERPRINTS) if n in archive.namelist()]
            training_photos = None
            if members or not complete:
                recorded = TrainingPhotos.from_bytes(*map(archive.read, members))
                training_photos = replace(recorded, complete=complete)
        card = Card(**fields, training_photos=training_photos)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, *_MALFORMED) as error:
        raise InputError(
            f"{path} is damaged, or is not a model that fridgesnap-ml saved"
        ) from error
    if kinds and card.kind not in kinds:
        raise InputError(f"{path} is a {card.kind} model; this needs a {' or '.join(kinds)}")
    return card


def _compiled_part_is_whole(path: Path, archive: zipfile.ZipFile) -> bool:
    if _CHECKSUM not in archive.namelist():
        return True
    with path.open("rb") as file:
        compiled = file.read(min(member.header_offset for member in archive.infolist()))
    return hashlib.sha256(compiled).hexdigest().encode() == archive.read(_CHECKSUM)


def save_model(path: Path, model: "keras.Model", card: Card) -> None:
    with atomic(path) as draft:
        model.save(draft)
        attach_card(draft, card)
