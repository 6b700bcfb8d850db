"""What the models that label a whole photo share: how they are explained."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from data_tools.images.inputs import InputImage
from fridgesnap_ml.core.serving.engines import FEATURES
from fridgesnap_ml.core.serving.model import SavedModel

if TYPE_CHECKING:
    from fridgesnap_ml.core.serving.patch_evidence import PatchEvidence


class Labeller(SavedModel):
    """A model with one logit for each class, whether a photo has one label or several."""

    @abstractmethod
    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        """For a batch of pictures, a row of the classes' probabilities."""

    @abstractmethod
    def _verdict(self, answer: np.ndarray) -> tuple[np.ndarray, bool]:
        """An answer's probabilities, and whether the photo shows any of the classes."""

    def _explain(
        self, image: InputImage, index: int | None, method: str
    ) -> tuple[int, float, bool, np.ndarray]:
        probabilities, known = self._verdict(self.answer_of(image))
        chosen = int(probabilities.argmax()) if index is None else index
        if method == "patches":
            heat = self._patch_evidence(image, chosen)
        else:
            pixels = image.square(self.card.size)
            heat = self.gradcam(pixels, lambda logits: logits[:, chosen], method)
        return chosen, float(probabilities[chosen]), known, heat

    @property
    def methods(self) -> tuple[str, ...]:
        is_on_siglip = [name.startswith("siglip") for name in self.card.cam_layers] == [True]
        has_our_head = is_on_siglip and self.engine.has_graph and FEATURES in self._layer_names
        return ("patches", *super().methods) if has_our_head else super().methods

    @cached_property
    def _patch_evidence(self) -> "PatchEvidence":
        from fridgesnap_ml.core.serving.patch_evidence import PatchEvidence

        return PatchEvidence(self.keras_model, self.card.cam_layers[0], self.probabilities)

    @property
    def _layer_names(self) -> set[str]:
        return {layer.name for layer in self.keras_model.layers}
