"""Zero-shot classification: class names embedded by a backbone's text tower."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from data_tools.support.names import in_words
from fridgesnap_ml import vocabulary
from fridgesnap_ml.classification.linear.lda import Linear, folds
from fridgesnap_ml.classification.linear.open_set import WordScore, lowest_kept
from fridgesnap_ml.core.backbones.spec import Backbone
from fridgesnap_ml.core.features.text import embed_texts, mean_embeddings
from fridgesnap_ml.core.numerics import unit_length

_PROMPTS = (
    "a photo of {}.", "{} in a supermarket.", "{} in a fridge.",
    "{}", "a pack of {}.", "a photo of {}, a type of food.",
)  # fmt: skip
_MANY_CLASSES = 150  # a longer list gets half of the prompts, which halves the wait
_LOGIT_SCALE = 112.67  # the logit scale that SigLIP 2 was trained with
# Lower scales for the open-set score, so that one rare food with a similar name cannot outweigh a
# known class.
_FOODNESS_SCALE = 60.0  # for telling food from other things
_OTHER_FOOD_SCALE = 80.0  # for telling the classes from other foods
_OTHER_FOOD_WEIGHT = 0.8
_OPEN_SET_COMMON_BIAS = 1.0
_COMMON_BIAS = 5.5
# Cosines between a class name and a word of our lists. Unrelated words stay near 0.3.
_SAME_MEANING = 0.36  # the least for the nearest word to mean the class
_ALSO_MEANT = 0.55  # the least for any further word to, if the class is not a food
_NEAR_TIE = 0.03  # "queso" is about as near to salsa as to cheese, so it may mean either
_COMMON_SHARE = 0.04  # a word that best fits this share of a class's photos belongs to the class


@dataclass(frozen=True)
class _Words:
    """Our foods and then our other things, as the open-set score weighs them.

    Attributes:
        vectors: A row for each word.
        scale: From cosines to logits.
        bias: For each word. A class's own name has the greatest.
        not_food_weight: That of all the things that are not food.
        threshold: The one to use without photos.
        thresholds: The range that photos may move it in. This is a safety margin: held-out photos
            share scenes with the training photos, and photos of new scenes score lower.
    """

    vectors: np.ndarray
    scale: float
    bias: np.ndarray
    not_food_weight: float
    threshold: float
    thresholds: tuple[float, float]


def _are_codes(names: list[str]) -> bool:
    """Whether the class names are codes with no visual meaning, such as class_1 and class_2."""
    stems = {" ".join(re.findall(r"[^\W\d_]+", name.casefold())) for name in names}
    if len(stems) > 1:
        return False
    return not any("%" in name for name in names) and vocabulary.find(stems.pop()) is None


def _described(backbone: Backbone, classes: Mapping[str, Sequence[str]]) -> np.ndarray:
    """A vector for each class, from its name and its descriptions in several prompts."""
    prompts = _PROMPTS if len(classes) <= _MANY_CLASSES else _PROMPTS[:3]
    texts = [
        [prompt.format(in_words(name)) for prompt in prompts]
        + [prompt.format(text) for text in others for prompt in prompts[: len(prompts) // 2]]
        for name, others in classes.items()
    ]
    return mean_embeddings(backbone, texts)


class Names:
    """The classes' names, with any descriptions, as vectors beside a backbone's features.

    Args:
        backbone: One with a text tower.
        classes: Each class's name, with its descriptions or other names.
        width: That of the features, which start with the backbone's image embedding.
    """

    def __init__(self, backbone: Backbone, classes: Mapping[str, Sequence[str]], width: int):
        self._backbone, self._classes, self._width = backbone, classes, width
        self._covers_all_foods = vocabulary.foods().keys() <= classes.keys()
        self._vectors = np.zeros((len(classes), backbone.channels), np.float32)
        self.are_words = not _are_codes(list(classes)) or any(classes.values())
        if self.are_words:
            self._vectors = _described(backbone, classes)

    def head(self) -> Linear:
        """The zero-shot head. Classes have equal priors, except in `foods`, where most are rare."""
        foods, bias = vocabulary.foods(), np.zeros(len(self._classes))
        if self._covers_all_foods:
            bias = np.array(
                [_COMMON_BIAS * (n in foods and foods[n].common) for n in self._classes]
            )
        return self._linear(_LOGIT_SCALE * self._vectors, bias)

    def open_set(
        self, features: np.ndarray, targets: np.ndarray, groups: np.ndarray, is_right: np.ndarray
    ) -> tuple[WordScore, np.ndarray]:
        """Fit the open-set score.

        Also return whether it accepts each photo when that is held out.
        """
        foods, words = vocabulary.foods(), [*vocabulary.foods(), *vocabulary.not_food()]
        vectors = self._word_vectors(words)
        meant = self._words_meant(words, vectors)
        own = meant & foods.keys()
        broader = meant | {kind for name in own for kind in vocabulary.with_kinds(name)}
        related = np.array(
            [w in broader or bool(w in foods and own & {*vocabulary.with_kinds(w)}) for w in words]
        )
        nearest = (features[:, : vectors.shape[1]] @ vectors.T).argmax(axis=1)
        named = self._vectors if self.are_words else self._vectors[:0]
        rivals = self._open_set_words(vectors)

        def fit(rows: np.ndarray) -> WordScore:
            inside = related.copy()
            for target in np.unique(targets[rows]):
                hits = np.bincount(nearest[rows[targets[rows] == target]], minlength=len(words))
                inside |= hits >= _COMMON_SHARE * hits.sum()
            known = np.vstack([rivals.vectors[inside], named])
            is_food = np.flatnonzero(~inside) < len(foods)
            # Each kind of word is averaged, so that the threshold suits any number of classes.
            weights = np.where(is_food, _OTHER_FOOD_WEIGHT, rivals.not_food_weight)
            weights /= np.bincount(is_food, minlength=2)[is_food.astype(int)]
            known_bias = np.r_[rivals.bias[inside], np.full(len(named), rivals.bias.max())]
            bias = np.r_[known_bias - np.log(len(known)), rivals.bias[~inside] + np.log(weights)]
            linear = self._linear(rivals.scale * np.vstack([known, rivals.vectors[~inside]]), bias)
            return WordScore(linear, len(known), 0.0)

        threshold = rivals.threshold
        evidence = np.zeros(len(targets))
        for fitted, held in folds(groups):
            evidence[held] = fit(fitted).score(features[held]) / 2
        if len(targets):
            # With few photos, keep the threshold close to its zero-shot default.
            trust = len(targets) / (len(targets) + 50)
            wanted = np.clip(lowest_kept(evidence, is_right), *rivals.thresholds)
            threshold += float(trust * (wanted - threshold))
        if is_right.any() and np.median(evidence) < threshold:  # no word fits these classes
            threshold = lowest_kept(evidence, is_right)
        return replace(fit(np.arange(len(targets))), threshold=threshold), evidence >= threshold

    def _open_set_words(self, plain: np.ndarray) -> _Words:
        """`plain` has each word in one prompt, which is enough where every food is a class."""
        bias = np.zeros(len(plain))
        if self._covers_all_foods:
            return _Words(
                plain,
                _FOODNESS_SCALE,
                bias,
                not_food_weight=0.9,
                threshold=0.1,
                thresholds=(-0.3, 0.8),
            )
        # Another food only outweighs a class if it is described as well as the class is.
        foods = vocabulary.foods()
        described = _described(self._backbone, {n: food.other_names for n, food in foods.items()})
        bias[: len(foods)] = [_OPEN_SET_COMMON_BIAS * food.common for food in foods.values()]
        vectors = np.vstack([described, plain[len(foods) :]])
        return _Words(
            vectors,
            _OTHER_FOOD_SCALE,
            bias,
            not_food_weight=0.4,
            threshold=0.3,
            thresholds=(-0.2, 1.2),
        )

    def _words_meant(self, words: list[str], vectors: np.ndarray) -> set[str]:
        """Find the vocabulary words that mean one of the classes, and so are not negatives.

        A class that is not a listed food takes the word with the nearest text embedding, so that
        "queso" means cheese, and "puppy" a dog.
        """
        meant, unlisted = set(), []
        for name, others in self._classes.items():
            listed = set(filter(None, map(vocabulary.find, (name, *others))))
            meant |= listed
            if not listed and self.are_words:
                unlisted.append(in_words(name))
        if not unlisted:
            return meant
        centre = vectors.mean(axis=0)  # which all the prompts share
        bare, with_article = (
            unit_length(self._word_vectors(form.format(name) for name in unlisted) - centre)
            @ unit_length(vectors - centre).T
            for form in ("{}", "a {}")
        )
        is_food = np.arange(len(words)) < len(vocabulary.foods())
        # Our foods are listed without an article, and most other things with one.
        for similarity in np.where(is_food, bare, np.maximum(bare, with_article)):
            best = int(similarity.argmax())
            least = max(_SAME_MEANING, similarity[best] - _NEAR_TIE)
            meant |= {words[at] for at in np.flatnonzero(similarity >= least)}
            if not is_food[best]:
                also = np.flatnonzero(~is_food & (similarity >= _ALSO_MEANT))
                meant |= {words[at] for at in also}
        return meant

    def foodness(self, features: np.ndarray) -> np.ndarray:
        """How much better each photo matches any food or class than what is not food."""
        foods, others = map(self._word_vectors, (vocabulary.foods(), vocabulary.not_food()))
        embeddings = _FOODNESS_SCALE * features[:, : foods.shape[1]]
        food, own, other = (
            logsumexp(embeddings @ x.T, axis=1) - np.log(len(x))
            for x in (foods, self._vectors, others)
        )
        return np.maximum(food, own - 1) - other

    def _word_vectors(self, words: Iterable[str]) -> np.ndarray:
        return embed_texts(self._backbone, [_PROMPTS[0].format(word) for word in words])

    def _linear(self, vectors: np.ndarray, bias: np.ndarray) -> Linear:
        kernel = np.pad(vectors.T, ((0, self._width - vectors.shape[1]), (0, 0)))
        return Linear(kernel.astype(np.float32), bias.astype(np.float32))
