"""The texts that patches and regions are compared with. The lists are model-written."""

from collections.abc import Mapping, Sequence

import numpy as np

from data_tools.support.names import in_words
from fridgesnap_ml.core.features.text import mean_embeddings
from segmentation.zero_shot.scene import READER

# With these, a food is found even if its class has a name that says little, such as "side dish".
ANY_FOOD = (
    "food", "cooked meat", "chicken", "fish", "rice", "pasta", "noodles", "vegetables", "potatoes",
    "beans", "salad", "bread", "fruit", "egg", "cheese", "cake", "stew", "soup", "fried food",
    "sausage", "pizza", "tofu", "seafood", "leafy greens",
)  # fmt: skip
BACKGROUND = (
    "an empty plate", "an empty bowl", "a dirty empty plate with sauce stains",
    "an empty plate with crumbs", "a smear of sauce", "crumbs", "a white plate",
    "the rim of a plate", "a ceramic bowl", "a glass bowl", "a tray", "an empty metal tray",
    "a paper lunch box", "a pan", "a cutting board", "a table", "a wooden table", "a tablecloth",
    "a napkin", "paper", "a fork", "a spoon", "a knife", "chopsticks", "a cup", "a plastic cup",
    "a glass", "a bottle", "a hand", "a phone", "a card", "a wall", "text", "stainless steel",
    "plastic", "a shadow", "a plain white background", "a dark background", "a blurry background",
)  # fmt: skip
_PROMPTS = ("a photo of {}.", "{}", "a close-up photo of {}.")
_FOOD_PROMPTS = (*_PROMPTS, "a photo of {}, a type of food.", "{} on a plate.", "cooked {}.")


def word_vectors(words: Sequence[str]) -> np.ndarray:
    return mean_embeddings(READER, [[prompt.format(word) for prompt in _PROMPTS] for word in words])


def class_vectors(classes: Mapping[str, Sequence[str]]) -> np.ndarray:
    """A vector for each class, from its name and any descriptions."""
    return mean_embeddings(
        READER,
        [
            [prompt.format(text) for text in (in_words(name), *others) for prompt in _FOOD_PROMPTS]
            for name, others in classes.items()
        ],
    )
