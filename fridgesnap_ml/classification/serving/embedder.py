"""SigLIP 2's image embedding beside any classifier, whichever engine runs that."""

from pathlib import Path

import numpy as np
from PIL import Image

from data_tools.images.decode import read_square, to_square
from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.classification.serving.search import SPEC
from fridgesnap_ml.core.features.extract import shared_backbone
from fridgesnap_ml.core.numerics import unit_length


class Embedder:
    """The `best` recipe's image embedding, which is free if the classifier computes it anyway."""

    def __init__(self, classifier: Classifier) -> None:
        card = classifier.card
        self._is_shared = (list(card.weights), card.size) == ([SPEC.backbone.name], SPEC.size)

    def __call__(self, pixels: np.ndarray, features: np.ndarray | None = None) -> np.ndarray:
        """`features` are any that the classifier's engine gave for these pixels."""
        if features is None or not self._is_shared:
            squares = np.array([to_square(Image.fromarray(x), SPEC.size) for x in pixels])
            features = shared_backbone(SPEC)(squares)
        return unit_length(features[:, : SPEC.backbone.channels].astype(np.float32))

    def of_file(self, path: Path) -> np.ndarray:
        return self(read_square(path, SPEC.size)[np.newaxis])[0]
