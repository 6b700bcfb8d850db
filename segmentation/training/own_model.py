"""A user's own Keras segmenter, saved as one of ours."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from data_tools.datasets.training_photos import TrainingPhotos
from data_tools.support.errors import InputError
from data_tools.support.outputs import Outputs
from fridgesnap_ml.core.runtime.host import building_models
from fridgesnap_ml.core.serving.card import UNKNOWN_DATA, Card, checked_class_names, save_model
from fridgesnap_ml.core.tasks.registry import load_model
from fridgesnap_ml.core.training.dataset import Dataset
from segmentation.serving.segmenter import Segmenter

if TYPE_CHECKING:
    import keras


@building_models()
def save_segmenter(
    model: "keras.Model | str | Path",
    classes: Sequence[str],
    out: str | Path,
    *,
    trained_on: Dataset | None = None,
    preprocessing: str | Callable = "none",
    size: int | None = None,
) -> Segmenter:
    """Save your own Keras segmenter as `out/model.keras`, which every call and command then takes.

    Args:
        model: From a batch of RGB photos to a map of logits or probabilities; or its `.keras` file.
        classes: The names of its channels, background first.
        out: The folder to write.
        trained_on: The `load_dataset` whose train and validation splits it was trained on, so
            that no score counts those photos.
        preprocessing: What the model expects, as in `register_backbone`. By default, 0-255.
        size: The side of its input, if the model leaves that open.

    Returns:
        The saved segmenter.

    >>> model = keras.Sequential([keras.Input((32, 32, 3)), keras.layers.Conv2D(2, 1)])
    >>> save_segmenter(model, ["background", "food"], "own-segmenter").classes
    ['background', 'food']
    """
    names, outputs = checked_class_names(classes), Outputs(out, ["model.keras"])
    graph, cam_layers = flat_segmenter(model, len(names), preprocessing, size)
    title, seen = UNKNOWN_DATA, TrainingPhotos(complete=False)
    if trained_on is not None:
        title = trained_on.checked.title
        seen = TrainingPhotos.of(trained_on.checked.only("train", "val").photos)
    side = graph.input_shape[1]
    with outputs.write("model.keras") as draft:
        save_model(
            draft, graph, Card("segmenter", names, side, cam_layers, title, training_photos=seen)
        )
    return load_model(Path(out))


def flat_segmenter(
    model: "keras.Model | str | Path", classes: int, preprocessing: str | Callable, size: int | None
) -> tuple["keras.Model", list[str]]:
    """A flat copy that gives logits at its input's size, and the layer that Grad-CAM reads."""
    import keras

    import segmentation.models.layers  # noqa: F401  (it registers the layers of the U-Nets)
    from fridgesnap_ml.core.serving.flat_graph import flat_logits_model, last_feature_map

    graph = flat_logits_model(model, classes, preprocessing, size)
    if len(graph.output_shape) != 4:
        raise InputError("the model gives no map of classes; save it with save_classifier")
    feature_map, side = last_feature_map(graph, skip=1), graph.input_shape[1]
    last = graph.get_layer("logits")
    last.name = "own_logits"
    graph = keras.Model(graph.input, keras.layers.Resizing(side, side, name="logits")(last.output))
    return graph, [feature_map.name] if feature_map else []
