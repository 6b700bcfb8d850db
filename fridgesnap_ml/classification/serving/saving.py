"""Writing a classifier's file, with its card."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from data_tools.datasets.manifest import Manifest
from data_tools.datasets.training_photos import TrainingPhotos
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.core.backbones.registry import describe_weights, get_backbone
from fridgesnap_ml.core.serving.card import Card, save_model
from fridgesnap_ml.core.serving.engines import engine_after_training

if TYPE_CHECKING:
    import keras


def write_classifier(
    path: Path,
    model: "keras.Model",
    manifest: Manifest,
    backbones: Sequence[str],
    results: Mapping[str, float],
    **card_fields: Any,
) -> Classifier:
    """Save a model that was trained on `manifest`, and return it ready to answer."""
    seen = [photo for photo in (*manifest.photos, *manifest.unlabelled) if photo.split != "test"]
    shown = ("val_", "test_", "leaked_", "known_")
    fields: dict[str, Any] = {
        "cam_layers": [get_backbone(name).map_layer for name in backbones],
        "scores": {name: value for name, value in results.items() if name.startswith(shown)},
        "weights": describe_weights(backbones),
        "training_photos": TrainingPhotos.of(seen),
    }
    size = model.input_shape[1]
    card = Card("classifier", manifest.classes, size, data=manifest.title, **fields | card_fields)
    save_model(path, model, card)
    return Classifier(card, engine_after_training(path, card, model), path)
