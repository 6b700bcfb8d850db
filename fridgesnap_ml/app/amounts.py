"""Amounts in a typed name or a recipe's line, such as "x6", "2L" and "1 1/2 cups"."""

import re
import unicodedata
from dataclasses import dataclass, replace
from fractions import Fraction

# Each unit's kind, and its size in grams, millilitres or pieces.
_UNITS = {
    "g|gr|gram|gramme": ("mass", 1.0),
    "kg|kilo|kilogram": ("mass", 1000.0),
    "oz|ounce": ("mass", 28.35),
    "lb|pound": ("mass", 453.6),
    "ml|millilitre|milliliter": ("volume", 1.0),
    "cl": ("volume", 10.0),
    "dl": ("volume", 100.0),
    "l|litre|liter": ("volume", 1000.0),
    "tsp|teaspoon": ("volume", 5.0),
    "tbsp|tbs|tablespoon|spoonful": ("volume", 15.0),
    "cup": ("volume", 240.0),
    "pint": ("volume", 568.0),
    "dozen": ("count", 12.0),
}
_NUMBER = r"(?P<number>(?:\d{1,4} ?)?[¼½¾⅓⅔⅛]|(?:\d{1,4} )?\d/[1-9]|\d{1,5}(?:[.,]\d{1,3})?|\.\d)"
_WITH_UNIT = re.compile(
    rf"(?<![\w/]){_NUMBER} ?(?P<unit>{'|'.join(_UNITS)})s?\b\.?(?: of\b)?", re.IGNORECASE
)
_COUNTS = [
    re.compile(rf"(?<!\w)[x\u00d7] ?{_NUMBER}(?!\w)", re.IGNORECASE),
    re.compile(rf"^~?{_NUMBER}(?: ?[x\u00d7])?(?= [^\W\d])", re.IGNORECASE),
]
# A count of these says nothing about how many whole foods are used.
_PIECES = re.compile(r"\b(slice|clove|lea(f|ve)|sprig|stalk|pinch|dash|knob|handful|wedge)e?s?\b")


@dataclass(frozen=True)
class Amount:
    """`value` is in grams, millilitres or pieces, and `match` is where the text gave it."""

    kind: str
    value: float
    unit_size: float
    match: re.Match

    def plus(self, other: "Amount | None") -> "Amount | None":
        if other is None or other.kind != self.kind:
            return None
        return replace(self, value=self.value + other.value)

    def text_with(self, value: float) -> str:
        """The whole text, with this amount changed to `value` in the unit that it had."""
        start, end = self.match.span("number")
        number = f"{round(value / self.unit_size, 2):g}"
        return self.match.string[:start] + number + self.match.string[end:]


def read_amount(text: str) -> Amount | None:
    """The first amount in a text."""
    matches = [match for pattern in (_WITH_UNIT, *_COUNTS) if (match := pattern.search(text))]
    if not matches:
        return None
    match = min(matches, key=lambda each: each.start())
    kind, size = "count", 1.0
    if unit := match.groupdict().get("unit"):
        kind, size = next(v for names, v in _UNITS.items() if unit.lower() in names.split("|"))
    elif _PIECES.search(text.lower()):
        kind = "pieces"
    return Amount(kind, _number(match["number"]) * size, size, match)


def without_amounts(text: str) -> str:
    for pattern in (_WITH_UNIT, *_COUNTS):
        text = pattern.sub(" ", text)
    return " ".join(text.replace("( )", " ").split()).strip(" ,-")


def _number(text: str) -> float:
    if not text.isascii() and not text[-1].isdecimal():  # it ends in a fraction such as ½
        return float(text[:-1] or 0) + unicodedata.numeric(text[-1])
    text = re.sub(r",(?=\d{3})", "", text).replace(",", ".")
    return float(sum(map(Fraction, text.split())))
