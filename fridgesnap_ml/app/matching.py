"""Which food a typed name or a recipe's line means, and whether one can stand in for another."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

from fridgesnap_ml import vocabulary
from fridgesnap_ml.vocabulary import words_of

Words = tuple[str, ...]
_STAPLES = ("salt", "black pepper", "water")
# A cut or a part of a food is still that food. Any other last word makes another: fish sauce.
_PARTS = set(words_of(
    "cube slice strip piece chunk fillet filet leaf clove floret stalk stick rib sprig head bulb "
    "half wedge zest peel rind meat kernel bit ring breast thigh leg root top heart pod loin "
    "shoulder shank butt roast joint chop"
))  # fmt: skip
_REMARK = re.compile(
    r"\(.*?\)|,.*|\s(?:in|for|from|per|with|without|instead|to|if|that|as|is|are|used)\b.*"
    r"|\sof (?:your|choice).*"
)
# These are made from many things, so a food in front of one makes it something else.
_PRODUCTS = ("butter", "milk", "cream", "flour", "juice", *_STAPLES)
_OPTIONAL = re.compile(r"optional|if (?:you |desired|available|liked)", re.I)


@dataclass(frozen=True)
class Name:
    """A name's words, and the listed food that it is, or "" if it is none."""

    words: Words
    food: str

    def stands_in_for(self, wanted: "Name") -> bool:
        """Whether one food can replace another: cheddar and cheese can, cheddar and parmesan
        cannot.
        """
        if self.food and wanted.food:
            is_kind = wanted.food in vocabulary.with_kinds(self.food)
            is_squeezed = wanted.food in ("lemon juice", "lime juice") and wanted.food.startswith(
                self.food
            )
            return is_kind or is_squeezed or self.food in vocabulary.with_kinds(wanted.food)
        shorter, longer = sorted((self.words, wanted.words), key=len)
        is_same = bool(shorter) and longer[-len(shorter) :] == shorter
        return is_same and not (self.food or wanted.food)


@lru_cache(20_000)
def read_name(text: str) -> Name:
    """The food is named by the last words: free range eggs are eggs, and egg noodles are not."""
    known = vocabulary.by_words()
    words = words_of(_REMARK.sub("", text.lower()))
    words = tuple(word for word in words if not word.isdigit()) or words
    while len(words) > 1 and words[-1] in _PARTS and words[-2:] not in known:
        words = words[:-1]

    def food_ending(at: int) -> tuple[int, str]:
        found = ((start, known[words[start:at]]) for start in range(at) if words[start:at] in known)
        return next(found, (0, ""))

    start, food = food_ending(len(words))
    before = food_ending(start if food else len(words) - 1)[1]
    is_just_pepper = food == "black pepper" and words[start:] == ("pepper",)
    if before and _only_repeats(words[-1], food, before):
        food = before
    elif before and food in _PRODUCTS and before not in _STAPLES:
        food = ""
    elif is_just_pepper and "peppers" in text.lower():
        food = "bell pepper"
    return Name(words, food)


def _only_repeats(last_word: str, food: str, before: str) -> bool:
    """Whether the name ends by saying what it is, as in cheddar cheese or jalapeño pepper."""
    kinds = vocabulary.with_kinds(before)
    is_sauce = last_word == "sauce" and not food and vocabulary.foods()[before].aisle == "condiment"
    return food in kinds or is_sauce or (last_word == "pepper" and "chilli" in kinds)


@lru_cache(20_000)
def identity(name: str) -> object:
    """What the spellings of one food share: "tomatoes" is "Tomato", and "mince" "ground beef"."""
    return vocabulary.find(name) or words_of(name) or name


@lru_cache(20_000)
def typed(name: str) -> Name:
    """Parse a name that a user typed on the list, where "pepper" alone means the vegetable."""
    exact = vocabulary.find(name)
    return Name(words_of(name), exact) if exact else read_name(name)


@dataclass(frozen=True)
class Need:
    """One thing that a recipe asks for, in any of its `choices`."""

    text: str
    choices: tuple[Name, ...]

    @property
    def is_staple(self) -> bool:
        return any(choice.food in _STAPLES for choice in self.choices)

    def is_met_by(self, name: str) -> bool:
        return any(map(typed(name).stands_in_for, self.choices))


@dataclass(frozen=True)
class Ingredient:
    """One line of a recipe, which may ask for several things."""

    text: str
    needs: tuple[Need, ...]
    optional: bool

    @classmethod
    def parse(cls, text: str, optional: bool = False) -> "Ingredient":
        return cls(text, tuple(_needs(text[:300])), optional or bool(_OPTIONAL.search(text)))


def _needs(line: str) -> Iterable[Need]:
    plain = re.sub(
        r"\((?!or\b)[^)]*\)|\bup to\b|\b(?:bone|skin)-(?:in|on),?", " ", line, flags=re.I
    )
    plain = " ".join(re.split(r"(?<=[a-z]{5})\. |;", plain)[0].split()) or line
    parsed = _parser()(plain, string_units=True)
    texts = [name.text for name in parsed.name] or [plain]
    is_counted = any(
        amount.unit in ("", "large", "medium", "small")
        for amount in parsed.amount
        if hasattr(amount, "unit")
    )
    is_spooned = bool(re.search(r"tsp|tbsp|spoon|pinch|dash", plain, re.I))

    def name(text: str) -> Name:
        found = read_name(text)
        if (
            found.food == "black pepper"
            and is_counted
            and "pepper" in found.words
            and not {"black", "white"} & {*found.words}
        ):
            return Name(found.words, "bell pepper")
        return (
            Name(found.words, "chilli flakes")
            if found.food == "red pepper" and is_spooned
            else found
        )

    # The parser splits both "butter or oil" and "oil, salt and pepper" into their names.
    if len(texts) == 1 or re.search(r"\bor\b|[a-z] ?/ ?[a-z]|such as|\blike\b", plain, re.I):
        return [Need(" or ".join(texts), tuple(map(name, texts)))]
    return [Need(text, (name(text),)) for text in texts]


@cache
def _parser() -> Any:
    """ingredient-parser, with its own table of parts of speech in place of NLTK's tagger.

    It would otherwise download that tagger from GitHub while the app starts.
    """
    from ingredient_parser import parse_ingredient
    from ingredient_parser.en import _utils

    table = _utils.load_ingredient_tagdict()

    def tag(tokens: list[str]) -> list[tuple[str, str]]:
        return [
            (token, table.get(token) or table.get(token.lower()) or _guess(token))
            for token in tokens
        ]

    _utils.get_pos_tagger = lambda: SimpleNamespace(tag=tag)  # type: ignore[assignment]
    return parse_ingredient


def _guess(token: str) -> str:
    patterns = {
        r"[\d#!].*": "CD",
        r"\W+": token,
        r"and|or": "CC",
        r"of|in|for|with": "IN",
        r".+ed": "VBN",
        r".+ly": "RB",
        r".+s": "NNS",
    }
    return next((tag for pattern, tag in patterns.items() if re.fullmatch(pattern, token)), "NN")
