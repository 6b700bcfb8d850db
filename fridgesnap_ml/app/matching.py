"""Which food a typed name or a recipe's line means, and whether one can stand in for another."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

from fridgesnap_ml import vocabulary
from fridgesnap_ml.app.amounts import without_amounts
from fridgesnap_ml.vocabulary import words_of

Words = tuple[str, ...]
_STAPLES = ("salt", "black pepper", "water")
# A cut or a part of a food is still that food. Any other last word makes another: fish sauce.
_PARTS = set(words_of(
    "cube slice strip piece chunk fillet filet leaf clove floret stalk stick rib sprig head bulb "
    "half wedge zest peel rind meat kernel bit ring breast thigh leg root top heart pod loin "
    "shoulder shank butt roast joint chop"
))  # fmt: skip
# Words that people put after a food's name, as in "chicken thighs boneless".
DESCRIPTIONS = set(words_of(
    "boneless skinless organic large small medium big fresh frozen cooked raw leftover opened open "
    "unopened tinned canned tin can jar bottle carton tub pack packet bag box sliced chopped diced "
    "grated smoked unsmoked salted unsalted whole ripe thawed defrosted dried lean beaten whisked"
))  # fmt: skip
# Words that leave any kind of a food open, as in "good shredded cheese".
_NEUTRAL = DESCRIPTIONS | set(words_of(
    "shredded minced crushed melted good quality any some favorite favourite hard plain neutral "
    "cooking frying uncooked slice strip piece chunk cube fillet meat hot extra virgin pepper"
))  # fmt: skip
_REMARK = re.compile(
    r"\(.*?\)|,.*|\s(?:in|for|from|per|with|without|instead|to|if|that|as|is|are|used|mixed)\b.*"
    r"|\sof (?:your|choice|any|all|some).*"
)
# These are made from many things, so a food in front of one makes it something else.
_PRODUCTS = ("butter", "milk", "cream", "flour", "juice", *_STAPLES)
# After a food of these aisles, the word is only its form: ricotta cheese, a vanilla bean.
_FORMS = {"cheese": ("dairy",), "steak": ("meat", "fish"), "beans": ("spice", "drink", "pantry")}
_OPTIONAL = re.compile(r"optional|if (?:you |desired|available|liked)", re.I)


@dataclass(frozen=True)
class Name:
    """A name's words, and the listed food that it is, or "" if it is none."""

    words: Words
    food: str
    is_plain: bool = True  # False if a further word narrows it, as in "macadamia nuts"

    def surely_is(self, wanted: "Name") -> bool:
        """Given that it `stands_in_for` that food: feta is cheese, but may not be Tilsit cheese."""
        if self.food == wanted.food or not (self.food and wanted.food):
            return True
        broader = wanted if wanted.food in vocabulary.with_kinds(self.food) else self
        return broader.is_plain

    def stands_in_for(self, wanted: "Name") -> bool:
        """Cheddar can replace cheese, and plain cheese may be cheddar. It is not parmesan."""
        if self.food and wanted.food:
            if self.food.startswith("ground ") != wanted.food.startswith("ground "):
                return False  # mince and a cut of the same meat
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
    given = set(words)
    while len(words) > 1 and words[-1] in _PARTS | DESCRIPTIONS and words[-2:] not in known:
        words = words[:-1]

    def food_ending(at: int) -> tuple[int, str]:
        found = ((start, known[words[start:at]]) for start in range(at) if words[start:at] in known)
        return next(found, (0, ""))

    start, food = food_ending(len(words))
    before = food_ending(start if food else len(words) - 1)[1]
    is_just_pepper = food == "black pepper" and words[start:] == ("pepper",)
    if before and _only_repeats(words[-1], food, before):
        food = before
    elif before and food in (*_PRODUCTS, "ground beef") and before not in _STAPLES:
        food = ""
    elif food and {"ground", "minced"} & {*words[:start]} and _aisle(food) == "meat":
        food = food if food.startswith("ground ") else known.get(words_of(f"ground {food}"), "")
    elif is_just_pepper and "peppers" in text.lower():
        food = "bell pepper"
    elif food and "powdered" in words[:start] and _aisle(food) == "vegetable":
        food = ""
    return Name(words, food, _is_plain(given, food))


def _is_plain(words: set[str], food: str) -> bool:
    others = words - _NEUTRAL - set(words_of(food))
    return not others or (len(others) == 1 and vocabulary.find(others.pop()) == food)


def _only_repeats(last_word: str, food: str, before: str) -> bool:
    """Whether the name ends by saying what it is, as in cheddar cheese or jalapeño pepper."""
    kinds = vocabulary.with_kinds(before)
    if last_word == "sauce" and not food:
        return _aisle(before) == "condiment"
    if last_word == "pepper" and "chilli" in kinds:
        return True
    return food in kinds or _aisle(before) in _FORMS.get(food, ())


def _aisle(food: str) -> str:
    return vocabulary.foods()[food].aisle


@lru_cache(20_000)
def identity(name: str) -> object:
    """What the spellings of one food share: "tomatoes" is "Tomato", and "mince" "ground beef"."""
    name = without_amounts(name) or name
    return vocabulary.find(name) or words_of(name) or name


@lru_cache(20_000)
def typed(name: str) -> Name:
    """Parse a name that a user typed on the list, where "pepper" alone means the vegetable."""
    name = without_amounts(name) or name
    exact = vocabulary.find(name)
    if exact:
        return Name(words_of(name), exact, _is_plain(set(words_of(name)), exact))
    return read_name(name)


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

    def is_surely_met_by(self, name: str) -> bool:
        had = typed(name)
        return any(had.stands_in_for(each) and had.surely_is(each) for each in self.choices)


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
    plain = re.sub(r"^[\d.,]+ ?[a-z]+ ?/ ?(?=\d)", "", plain)  # one amount in two units
    plain = " ".join(re.split(r"(?<=[a-z]{5})\. |;", plain)[0].split()) or line
    # The parser takes a choice that has an amount of its own for a remark.
    first, *others = re.split(r"(?<=[a-z,)]) \(?or (?=[\d¼½¾])", plain, flags=re.I)
    if others and read_name(without_amounts(first)).food:
        choices = [need for part in (first, *others) for need in _needs(part)]
        text = " or ".join(need.text for need in choices)
        return [Need(text, tuple(name for need in choices for name in need.choices))]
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
        if found.food == "tomato" and re.search(r"\b(can|tin)(s|ned)?\b", plain, re.I):
            return Name(found.words, "canned tomatoes")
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
        ending = texts[-1].split()[-1]  # "fish or soy sauce" asks for no fish
        texts = [f"{x} {ending}" if vocabulary.find(f"{x} {ending}") else x for x in texts]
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
