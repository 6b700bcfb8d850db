"""Opening a classifier, and naming the food in many photos."""

from pathlib import Path
from typing import Any

from data_tools.images.inputs import Images
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.core.tasks.registry import DEFAULT_TASK, Model, load_model
from fridgesnap_ml.core.tools import predict as tool


def load_classifier(model: Model) -> Classifier:
    """Open a classifier.

    Args:
        model: "foods", a `.keras`, `.tflite` or `.onnx` file, or the folder that holds one.

    Returns:
        The `Classifier`, or a `MultiLabelClassifier` if the model is one.

    >>> load_classifier("runs/best").classes
    ['banana', 'cucumber', 'tomato']
    """
    return load_model(model, DEFAULT_TASK, DEFAULT_TASK, "multi-label")


def predict(
    model: Model,
    images: Images,
    top: int | None = None,
    csv: str | Path | None = None,
    *,
    stream: bool = False,
    **settings: Any,
) -> Any:
    """Say what each photo shows.

    Args:
        model: "foods", the file or folder of any task's model, or a loaded one.
        images: One or many photos.
        top: How many guesses to give for each. By default, 3.
        csv: A file to write once all are done, with a row for each photo.
        stream: Yield each result as it is made, and keep none.
        settings: `out`, a folder for pictures of the results.

    Returns:
        A result for each photo, in order. A classifier's is a `Prediction`.

    >>> predict("runs/best", "lunch.jpg")[0].label
    'tomato'
    """
    return tool.predict(model, images, DEFAULT_TASK, stream, top=top, csv=csv, **settings)
