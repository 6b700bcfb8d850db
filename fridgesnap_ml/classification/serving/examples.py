"""A classifier extended by nearest-neighbour matching against a few labelled examples."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, softmax

from fridgesnap_ml.classification.serving.classifier import Classifier
from fridgesnap_ml.classification.serving.embedder import Embedder

# At this cosine between image embeddings, the nearest example and the model get equal weight.
# Crops of two different foods in one fridge often reach 0.86, and hardly ever this.
_EVEN = 0.9
_WIDTH = 0.01  # of the band of cosines in which the weight passes from one to the other


@dataclass(frozen=True, eq=False)
class Example:
    """A confirmed picture. Those of one `occasion` were confirmed together, on one screen."""

    label: str
    embedding: np.ndarray
    occasion: str


def without_superseded(examples: Sequence[Example]) -> list[Example]:
    """Drop each example whose very pack was given another name on a later occasion.

    The examples are oldest first.
    """
    embeddings = np.array([each.embedding for each in examples])
    labels, occasions = np.array([(each.label, each.occasion) for each in examples]).T
    overruled = (embeddings @ embeddings.T >= _EVEN) & (labels[:, np.newaxis] != labels)
    overruled &= occasions[:, np.newaxis] != occasions
    return list(itertools.compress(examples, ~np.triu(overruled).any(axis=1)))


class WithExamples(Classifier):
    """A picture that is very like an example takes its label, which may be a new class."""

    def __init__(self, base: Classifier, embedder: Embedder, examples: Sequence[Example]) -> None:
        examples = without_superseded(examples)
        classes = list(dict.fromkeys([*base.card.classes, *(each.label for each in examples)]))
        super().__init__(replace(base.card, classes=classes), base.engine)
        self._base, self._embed = base, embedder
        self._targets = [classes.index(each.label) for each in examples]
        self._examples = np.array([each.embedding for each in examples])

    @property
    def queries(self) -> list[str]:
        """A new class is searched for as "food", which avoids loading a text tower for its name."""
        return self._base.queries + ["food"] * (len(self.card.classes) - len(self._base.queries))

    def answers_with_features(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        answers, features = self._base.answers_with_features(pixels)
        similarity = self._embed(pixels, features) @ self._examples.T
        by_examples = np.zeros((len(pixels), len(self.card.classes) + 1))
        np.add.at(by_examples.T, self._targets, softmax(similarity / _WIDTH, axis=1).T)
        by_examples[:, -1] = 1
        new = [-1] * (by_examples.shape[1] - answers.shape[1])
        trust = expit((similarity.max(axis=1, keepdims=True) - _EVEN) / _WIDTH)
        return trust * by_examples + (1 - trust) * np.insert(answers, new, 0, axis=1), features
