"""How sure a box is: a calibrated centre, a likely class, and its likeness to what was learnt."""

from collections.abc import Sequence

import numpy as np
from keras import KerasTensor, layers, ops
from scipy.optimize import minimize

from data_tools.formats.shapes import Shape
from fridgesnap_ml.core.numerics import logit, sigmoid
from fridgesnap_ml.detection.evaluation import rank
from fridgesnap_ml.detection.findings import Found
from fridgesnap_ml.detection.training.decoding import Peaks, class_probabilities
from fridgesnap_ml.detection.training.likeness import Known, box_embeddings, scene_embeddings

# The slope and the bias that turn a centre's logit into a box's, before any photo is held out.
USUAL = np.array([1.6, 1.5])
_PLAUSIBLE = np.array([0.5, 0.8])  # how far each may plausibly move
RIGHT_OVERLAP = 0.3  # IoU. People box a bunch in many ways, so this is looser than AP's
# In a strange place, such as another fridge, a box keeps this share of its probability at most. It
# is then offered as unsure, and never given as a food.
_ELSEWHERE = 0.4
# A box's embedding gives a second opinion on its class, beside the cells'. In trials on one
# fridge and on web photos, any weight from 10 to 20 did as well.
_LIKENESS_WEIGHT = 12.0


class Confidence:
    """The layers that give each peak its classes' probabilities. They are fitted last."""

    def __init__(self, peaks: Peaks, grid: KerasTensor) -> None:
        self._calibration = layers.Dense(1, "sigmoid", name="calibration")
        self.of_box = Known(box_embeddings(grid, peaks.boxes), peaks.names.shape[-1])
        self.of_scene = Known(scene_embeddings(grid), 1)
        known = self.of_box.probability * (
            _ELSEWHERE + (1 - _ELSEWHERE) * self.of_scene.probability
        )
        names = class_probabilities(
            ops.log(peaks.names + 1e-6) - _LIKENESS_WEIGHT * self.of_box.distances
        )
        self.scores = names * (self._calibration(peaks.logits) * known * peaks.is_real)
        self._set_calibration(USUAL)

    def calibrate(
        self, found: Sequence[Sequence[Found]], truths: Sequence[Sequence[Shape]]
    ) -> None:
        """Fit the slope and the bias to boxes that were found on held-out photos with `USUAL`.

        Each box's `objectness` is the sum of its probabilities, and its `probability` its class's
        share of that.
        """
        rows = []
        for label in sorted({each.label for own in found for each in own}):
            ranking = rank(label, truths, found, RIGHT_OVERLAP)
            for each, is_hit in zip(ranking.found, ranking.hits, strict=True):
                rows.append((each.objectness, each.probability, is_hit))
        presence, naming, is_right = np.reshape(rows, (-1, 3)).T
        centres = (logit(presence.clip(1e-6, 1 - 1e-6)) - USUAL[1]) / USUAL[0]

        def loss(weights: np.ndarray) -> float:
            chances = naming * sigmoid(weights[0] * centres + weights[1])
            surprise = -np.log(np.where(is_right, chances, 1 - chances).clip(1e-6)).sum()
            return surprise + np.square((weights - USUAL) / _PLAUSIBLE).sum() / 2

        self._set_calibration(minimize(loss, USUAL, bounds=[(0.1, None), (None, None)]).x)

    def _set_calibration(self, weights: np.ndarray) -> None:
        self._calibration.set_weights([weights[:1].reshape(1, 1), weights[1:]])
