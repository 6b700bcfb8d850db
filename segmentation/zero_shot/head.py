"""From a scene to each class's logits: first where there is food, then what each region is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fridgesnap_ml import vocabulary
from fridgesnap_ml.core.numerics import logit, sigmoid, softmax
from segmentation.zero_shot import words
from segmentation.zero_shot.edges import FINE, along_edges
from segmentation.zero_shot.regions import embed_regions, find_regions
from segmentation.zero_shot.scene import SIDE, Scene, resized

_WORD_SCALE = 60.0
# A patch is food if its cosine to the food words exceeds that to the background words by this.
_FOOD_MARGIN = 0.015
_FOOD_SCALE = 200.0  # from that lead to logits
# Regions are averaged with softened probabilities, so that one sure neighbour does not take over.
_NAME_SCALE = 50.0
_FULL_SCALE = 100.0  # from cosines to logits, once the averaging is done
_UNLISTED_MARGIN = 0.035  # about 2 in 100 regions of a listed food pass it, and half of the others
_CLASS_SHARE = 0.4  # of the evidence for food; the rest comes from the words for any food
_KERNEL_SHARPNESS = 3.0
_NO_FOOD = -20.0


@dataclass(frozen=True, eq=False)
class Head:
    """All that a segmenter from names has of its own. Each matrix has a vector in each row.

    Attributes:
        classes: The text embedding of each food that it outlines.
        foods: Those of words for any food.
        backgrounds: Those of words for what food lies on and beside.
        others: Those of foods in general. A region that is far more like one of them than like
            any class is left as background.
        drawn: Learnt from masks: one row, with 1 for each class that they show. What the names
            take for another class is not corrected, since the masks say nothing of it.
        outline: Learnt from masks: one row of weights on `outline_features`, which correct where
            the words find food.
        examples: Learnt from masks: the embeddings of some of their food patches.
        corrections: What each example adds to the classes' probabilities of a patch like it.
    """

    classes: np.ndarray
    foods: np.ndarray
    backgrounds: np.ndarray
    others: np.ndarray | None = None
    drawn: np.ndarray | None = None
    outline: np.ndarray | None = None
    examples: np.ndarray | None = None
    corrections: np.ndarray | None = None

    @classmethod
    def from_names(
        cls, foods: Mapping[str, Sequence[str]], backgrounds: Sequence[str] = ()
    ) -> "Head":
        """`foods` are names with their descriptions, and `backgrounds` join our own words."""
        return cls(
            words.class_vectors(foods),
            words.word_vectors(words.ANY_FOOD),
            words.word_vectors([*words.BACKGROUND, *backgrounds]),
            words.word_vectors(vocabulary.served()),
        )

    @classmethod
    def of_served_foods(cls) -> "Head":
        """The head whose classes are all of `vocabulary.served`."""
        lists = vocabulary.served(), words.ANY_FOOD, words.BACKGROUND
        classes, foods, backgrounds = map(words.word_vectors, lists)
        return cls(classes, foods, backgrounds)

    def logits(self, scene: Scene) -> np.ndarray:
        """A `FINE` by `FINE` map, with background first."""
        food = self.food_by_words(scene)
        if self.outline is None:
            fine = along_edges(scene, food)
        else:  # masks place the edges better than colours do
            by_patch = softmax(_FULL_SCALE * scene.embeddings @ self.classes.T)
            undrawn = sigmoid(food) * (scene.affinity @ (1 - self._share_drawn(by_patch)))
            food = food + (1 - undrawn) * (outline_features(scene, food) @ self.outline[0])
            fine = resized(food.reshape(SIDE, SIDE), FINE)
        logits = np.full((FINE, FINE, 1 + len(self.classes)), _NO_FOOD, np.float32)
        logits[..., 0] = 0
        if (probabilities := self.probabilities(scene, food > 0)) is not None:
            probabilities = resized(probabilities.reshape(SIDE, SIDE, -1), FINE).clip(1e-6)
            if self.others is not None:
                listed = probabilities.sum(axis=-1).clip(max=1 - 1e-6)
                fine = np.minimum(fine, logit(listed))
            named = np.log(probabilities) * _FULL_SCALE / _NAME_SCALE
            # The likeliest class takes the logit of food, so doubt between two foods is not
            # mistaken for background.
            logits[..., 1:] = fine[..., np.newaxis] + named - named.max(axis=-1, keepdims=True)
        return logits

    def food_by_words(self, scene: Scene) -> np.ndarray:
        """Each patch's logit of being food."""

        def mean_match(vectors: np.ndarray) -> np.ndarray:
            return np.exp(_WORD_SCALE * scene.embeddings @ vectors.T).mean(axis=1)

        food = _CLASS_SHARE * mean_match(self.classes) + (1 - _CLASS_SHARE) * mean_match(self.foods)
        lead = np.log(food / mean_match(self.backgrounds)) / _WORD_SCALE
        return _FOOD_SCALE * (scene.affinity @ lead - _FOOD_MARGIN)

    def probabilities(self, scene: Scene, is_food: np.ndarray) -> np.ndarray | None:
        """Each patch's probability of each class, if it is food. None if there is no food.

        On a food that is not among the classes, they add up to nothing.
        """
        if not (regions := find_regions(scene, is_food)):
            return None
        embeddings = embed_regions(scene, regions)
        cosines = embeddings @ self.classes.T
        by_region = softmax(_NAME_SCALE * cosines)
        if self.others is not None:
            lead = (embeddings @ self.others.T).max(axis=1) - cosines.max(axis=1)
            by_region[lead > _UNLISTED_MARGIN] = 0
        patches = np.concatenate(regions)
        by_patch = np.repeat(by_region, [len(region) for region in regions], axis=0)
        probabilities = scene.affinity_to(patches) @ by_patch
        if self.examples is None or self.corrections is None:
            return probabilities
        learnt = likeness(scene.embeddings[patches], self.examples) @ self.corrections
        trust = self._share_drawn(probabilities**4)  # the power leaves only the leading classes
        return probabilities + trust[:, np.newaxis] * (scene.local_affinity_to(patches) @ learnt)

    def _share_drawn(self, weights: np.ndarray) -> np.ndarray:
        """The share of each row's weight that lies on classes which the masks showed."""
        assert self.drawn is not None
        return weights @ self.drawn[0] / weights.sum(axis=1)


def outline_features(scene: Scene, food_by_words: np.ndarray) -> np.ndarray:
    tokens = scene.tokens.reshape(SIDE**2, -1)
    return np.column_stack([tokens, food_by_words, np.ones_like(food_by_words)])


def likeness(embeddings: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """A Gaussian kernel between each embedding and each example."""
    half_lengths = [np.square(each).sum(axis=1) / 2 for each in (embeddings, examples)]
    half_distances = np.add.outer(*half_lengths) - embeddings @ examples.T
    return np.exp(-_KERNEL_SHARPNESS * half_distances)
