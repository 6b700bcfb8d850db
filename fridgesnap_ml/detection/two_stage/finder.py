"""From one photo to its foods."""

import numpy as np
from PIL import Image

from data_tools.images.crop import crop_box
from data_tools.support.parallel import thread_map
from fridgesnap_ml import vocabulary
from fridgesnap_ml.classification.serving.classifier import Classifier, likeliest
from fridgesnap_ml.classification.serving.embedder import Embedder
from fridgesnap_ml.classification.serving.search import embed_text
from fridgesnap_ml.core.numerics import softmax
from fridgesnap_ml.detection.findings import CANDIDATES, THRESHOLD, Found
from fridgesnap_ml.detection.two_stage.proposals import Proposer
from fridgesnap_ml.detection.two_stage.selection import WHOLE, select

# A 12-megapixel photo keeps every pixel, and a far larger one is reduced to about this side.
DETAIL = 3000
_LEAST_OBJECTNESS = 0.03
# The weight of the proposer's own guess at a name, beside the classifier's.
_OWN_LIST_PROPOSER = 0.6
_ALL_FOODS_PROPOSER = 0.4  # it is less reliable among hundreds of foods
# Factors on a box's logits, which calibrate its probability.
_OWN_LIST_SCALE = 2.0  # in a short list, the likeliest name is right more often than it says
_ALL_FOODS_SCALE = 0.96  # among all foods, many look alike in a pack
_FRIDGE = "a photo of the inside of a fridge."
_FRIDGE_COSINE = 0.11  # photos of fridges reach 0.13 or more, and others at most 0.10
_NOT_CHILLED_PENALTY = 3.2
_WHOLE_OBJECTNESS = 0.03


class TwoStage:
    def __init__(self) -> None:
        self._propose = Proposer()

    def find(
        self,
        photo: Image.Image,
        classifier: Classifier,
        size: tuple[int, int] | None = None,
        threshold: float = THRESHOLD,
    ) -> tuple[list[Found], list[Found]]:
        """The foods and the unsure objects. Crops are cut from `photo` as it is, so keep it large.

        If `photo` was shrunk, `size` is that of the original, whose pixels the boxes are then in.
        """
        classes, side = classifier.card.classes, classifier.card.size
        proposals = self._propose(photo, classifier.queries, _LEAST_OBJECTNESS)
        boxes = [*map(tuple, proposals.boxes.tolist()), WHOLE]
        crops = thread_map(lambda box: np.asarray(crop_box(photo, box, side)), boxes)
        pixels = np.stack(list(crops))
        answers, features = classifier.answers_with_features(pixels)

        knows_all_foods = vocabulary.foods().keys() <= set(classes)
        weight = _ALL_FOODS_PROPOSER if knows_all_foods else _OWN_LIST_PROPOSER
        logits = np.log(answers[:-1, :-1] + 1e-30) + weight * np.log(proposals.by_class + 1e-4)
        if knows_all_foods and _is_fridge(classifier, pixels, features):
            logits -= _NOT_CHILLED_PENALTY * np.isin(classes, vocabulary.not_chilled())
        scale = _ALL_FOODS_SCALE if knows_all_foods else _OWN_LIST_SCALE
        candidates = [
            Found(likeliest(classes, row, CANDIDATES), box, float(objectness), float(known))
            for row, box, objectness, known in zip(
                softmax(scale * logits), boxes, proposals.objectness, answers[:, -1], strict=False
            )
        ]
        guesses = likeliest(classes, answers[-1, :-1], CANDIDATES)
        whole = Found(guesses, WHOLE, _WHOLE_OBJECTNESS, float(answers[-1, -1]))
        foods, unsure = select(candidates, whole, threshold)
        size = size or photo.size
        return [x.in_pixels(size) for x in foods], [x.in_pixels(size) for x in unsure]

    def name_at(
        self, photo: Image.Image, classifier: Classifier, point: tuple[float, float]
    ) -> Found:
        """The object at a point, which is in shares of the photo."""
        box = self._propose.box_at(photo, classifier.queries, point)
        crop = np.asarray(crop_box(photo, box, classifier.card.size))
        answer = classifier.answers(crop[np.newaxis])[0]
        guesses = likeliest(classifier.card.classes, answer[:-1], CANDIDATES)
        return Found(guesses, box, 1.0, float(answer[-1])).in_pixels(photo.size)


def _is_fridge(classifier: Classifier, crops: np.ndarray, features: np.ndarray | None) -> bool:
    """Judged on the last crop, which is the whole photo."""
    embedding = Embedder(classifier)(crops[-1:], None if features is None else features[-1:])[0]
    return bool(embedding @ embed_text(_FRIDGE)[0] > _FRIDGE_COSINE)
