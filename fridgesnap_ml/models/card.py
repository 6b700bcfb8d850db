"""What a saved model knows about itself: a JSON member of the model's own zip archive.

A `.keras` file is a zip, and a `.tflite` file may have one appended, so the card travels inside
either, and is read without TensorFlow.
"""

import json
import zipfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from data_tools.support.errors import InputError, one_line
from data_tools.support.files import atomic
from fridgesnap_ml.backbones.registry import get_backbone

if TYPE_CHECKING:
    import keras

FORMAT = 1
_MEMBER = "fridgesnap.json"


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

    def class_index(self, label: str) -> int:
        if label not in self.classes:
            raise InputError(f"the model has no class {label!r}; it has {', '.join(self.classes)}")
        return self.classes.index(label)


def attach_card(path: Path, card: Card) -> None:
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(_MEMBER, json.dumps({"format": FORMAT, **asdict(card)}))


def model_file(path: str | Path) -> Path:
    """The file itself, or the model in a run or export folder."""
    path = Path(path)
    inside = (path / name for name in ("model.keras", "model.tflite"))
    found = next((file for file in (path, *inside) if file.is_file()), None)
    if found is None:
        raise InputError(f"{path} {'holds no model' if path.exists() else 'does not exist'}")
    return found


def read_card(path: Path, *kinds: str) -> Card:
    try:
        with zipfile.ZipFile(path) as archive:
            fields = json.loads(archive.read(_MEMBER))
    except (zipfile.BadZipFile, KeyError) as error:
        raise InputError(
            f"{path} is damaged, or is not a model that fridgesnap-ml saved"
        ) from error
    if (found := fields.pop("format")) != FORMAT:
        raise InputError(f"{path} has model format {found}; upgrade fridgesnap-ml to read it")
    if fields["kind"] not in kinds:
        raise InputError(f"{path} is a {fields['kind']} model; this needs a {' or '.join(kinds)}")
    return Card(**fields)


def save_model(path: Path, model: "keras.Model", card: Card) -> None:
    with atomic(path) as draft:
        model.save(draft)
        attach_card(draft, card)


def load_keras(path: Path) -> "keras.Model":
    """Load a model in float32, however it was trained."""
    import keras

    try:
        model = keras.saving.load_model(path, compile=False)
    except (ValueError, TypeError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} could not be loaded: {one_line(error)}") from error
    set_precision(model, "float32")
    return model


def set_precision(model: "keras.Model", policy: str) -> None:
    """Change the precision that a built model computes in. Its last layer stays in float32."""
    for layer in model.layers[1:]:
        layer.dtype_policy = "float32" if layer is model.layers[-1] else policy


def describe_weights(backbones: Iterable[str]) -> dict[str, str]:
    return {b.name: f"{b.weights} ({b.licence})" for b in map(get_backbone, backbones)}
