"""Everyday groceries, foods on a plate, and things that are not food: model-written lists."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_HERE = Path(__file__).parent
_DRY_AISLES, _FROZEN = ("pantry", "snack", "spice"), ("ice cream", "ice lolly")
_CHILLED_ONCE_OPEN = {
    "stock", "soup", "tomato sauce", "tomato paste", "honey", "maple syrup", "coconut milk", "tofu",
    "tempeh", "pudding", "chocolate",
}  # fmt: skip


@dataclass(frozen=True)
class Food:
    """A grocery. It can stand in for its broader `kind`, as cheddar does for cheese.

    A `common` food is one that most households buy.
    """

    name: str
    other_names: tuple[str, ...]
    kind: str
    aisle: str
    common: bool


@cache
def foods() -> dict[str, Food]:
    with (_HERE / "foods.csv").open(encoding="utf-8") as file:
        return {
            name: Food(name, tuple(filter(None, others.split("; "))), kind, aisle, common == "1")
            for name, others, kind, aisle, common in list(csv.reader(file))[1:]
        }


@cache
def not_chilled() -> list[str]:
    """The foods that are seldom kept in a fridge."""
    return [
        food.name
        for food in foods().values()
        if (food.aisle in _DRY_AISLES or food.name in _FROZEN)
        and _CHILLED_ONCE_OPEN.isdisjoint(with_kinds(food.name))
    ]


def not_food() -> list[str]:
    return (_HERE / "not_food.txt").read_text(encoding="utf-8").splitlines()


def served() -> list[str]:
    """Foods as they look on a plate, raw or cooked."""
    return (_HERE / "served.txt").read_text(encoding="utf-8").splitlines()


def with_kinds(name: str) -> list[str]:
    """A food and each broader kind: pepper jack, monterey jack, cheese."""
    kind = foods()[name].kind
    return [name, *with_kinds(kind)] if kind else [name]


def words_of(text: str) -> tuple[str, ...]:
    """A text in the form in which names are compared: singular, lower case, without accents."""
    letters = unicodedata.normalize(
        "NFKD", text.casefold().replace("\u2019", "'").replace("'s", "")
    )
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return tuple(map(_stem, re.findall(r"[^\W\d_]+|\d+", plain)))


def _stem(word: str) -> str:
    """One form for singular and plural, and for "chili" and "chilli". It need not be a word."""
    word = re.sub(r"(?<=l[efao])ves$|(?<=l[eo]a)ves$|(?<=al)ves$", "f", word.replace("ogh", "og"))
    word = re.sub(r"(?<![su])s$", "", word) if len(word) > 3 else word
    return re.sub(r"(?<=..)(?:ie|y)$", "i", re.sub(r"(?<=ch|sh|.o)e$", "", word)).replace("ll", "l")


@cache
def by_words() -> dict[tuple[str, ...], str]:
    """Each food's own name, under the words of every name that it has."""
    pairs = [(name, f.name) for f in foods().values() for name in (*f.other_names, f.name)]
    names = {words_of(name): food for name, food in pairs}
    # People also run two words together, as in "bayleaf" and "porkchops".
    joined = {words_of(name.replace(" ", "")): food for name, food in pairs}
    return joined | names | {("pepper",): "black pepper"}


def find(name: str) -> str | None:
    """The listed food that goes by exactly this name. A pepper on its own is the vegetable."""
    words = words_of(name)
    return "bell pepper" if words == ("pepper",) else by_words().get(words)
