"""Whether an ingredient line asks for a food, and not for something named after it."""

import re
import unicodedata
from functools import lru_cache

Words = tuple[str, ...]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SPELLINGS = {
    "yoghurt": "yogurt", "yoghourt": "yogurt", "yogourt": "yogurt", "chilli": "chili",
    "chile": "chili", "chillies": "chili", "chilies": "chili", "aubergine": "eggplant",
    "courgette": "zucchini", "prawn": "shrimp", "leaves": "leaf", "loaves": "loaf",
    "cookies": "cookie", "bullion": "bouillon",
}  # fmt: skip
# After a food, these make it a different product: chicken stock, tomato paste, egg noodles.
_PRODUCTS = _words(
    "stock broth bouillon gravy soup sauce paste puree concentrate passata ketchup powder "
    "flake seasoning extract oil vinegar starch flour crumb noodle chocolate chip crisp seed jam "
    "fat grease dripping bean cake cracker dressing salt syrup substitute liver gizzard bone"
)
_STOCKS = _words("stock broth bouillon")
_STOCK_FLAVOURS = _words("chicken beef fish vegetable pork lamb mushroom")
# Before a food, these do: peanut butter, coconut milk, sweet potato.
_IMITATIONS = {
    "butter": _words("peanut almond nut cashew cocoa apple shea"),
    "milk": _words(
        "coconut almond soy soya oat rice cashew condensed evaporated powdered dry butter"
    ),
    "cream": _words("ice sour coconut"),
    "cheese": _words("cream cottage"),
    "potato": _words("sweet"),
    "onion": _words("spring green welsh"),
    "tomato": _words("dried sundried"),
    "cucumber": _words("pickled sea"),
    "bread": _words("ginger"),
}
_KINDS = {
    "cheese": _words(
        "cheddar parmesan parmigiano mozzarella gouda gruyere emmental emmentaler feta pecorino "
        "brie camembert gorgonzola provolone halloumi manchego comte edam padano reblochon"
    ),
    "fish": _words("salmon cod haddock trout tuna mackerel tilapia hake pollock halibut sardine"),
    "bread": _words("baguette ciabatta brioche"),
    "sausage": _words("chorizo bratwurst kielbasa andouille chipolata"),
    "lettuce": _words("romaine iceberg"),
    "bacon": _words("pancetta lardon"),
    "egg": _words("yolk"),
}
_SWEET_PEPPER = _words("bell sweet red green yellow orange pointed large medium small")
_HOT_OR_GROUND = _words(
    "black white ground cracked crushed chili cayenne hot jalapeno serrano habanero poblano "
    "chipotle bonnet thai szechuan sichuan dried"
)
_SPOONFULS = _words("tsp teaspoon tbsp tablespoon pinch dash")
_STAPLES = re.compile(
    r"^(?!.*\b(?:bell|red|green|chil|rose|coconut)).*\b(?:salt|water|pepper)\b", re.I
)
_PURPOSE = re.compile(r"\b(?:for|per|instead of|if|to (?:cover|coat|serve with|boil))\b.*")
_PHRASE_BREAK = re.compile(r"[,;:()+&]|\.\s|\s[-\u2013]\s|\b(?:and|with)\b")


def _singular(word: str) -> str:
    if word not in _SPELLINGS and len(word) > 3:
        word = re.sub(r"(?<=[^aeiou])ies$", "y", word)
        word = re.sub(r"(?:(?<=o)|(?<=ch)|(?<=sh))es$|(?<![su])s$", "", word)
    return _SPELLINGS.get(word, word)


def _plain(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


def _tokens(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", text)


@lru_cache(maxsize=4096)
def food_words(name: str) -> Words:
    """A food's name in the form in which it is matched, so "Tomatoes" equals "tomato"."""
    words = tuple(map(_singular, _tokens(_plain(name))))
    return ("pepper",) if words in (("bell", "pepper"), ("capsicum",)) else words


class Ingredient:
    """One line of a recipe."""

    def __init__(self, text: str) -> None:
        self.text = text
        parts = (_PURPOSE.sub("", part) for part in _PHRASE_BREAK.split(_plain(text)))
        self._written = [_tokens(part) for part in parts]
        self._phrases = [tuple(map(_singular, words)) for words in self._written]
        own = {word for phrase in self._phrases for word in phrase}
        # Every food that the line could ask for, by the last word of its name.
        self.vocabulary = own | {food for food, kinds in _KINDS.items() if kinds & own}
        self.is_staple = (
            bool(_STAPLES.match(text[:80])) and len(own) < 9 and not self.asks_for("pepper")
        )

    def asks_for(self, name: str) -> bool:
        food = food_words(name)
        if not food or food[-1] not in self.vocabulary:
            return False
        kinds = _KINDS.get(food[0], ()) if len(food) == 1 else ()
        for written, phrase in zip(self._written, self._phrases, strict=True):
            for at, word in enumerate(phrase):
                if phrase[at : at + len(food)] == food or word in kinds:
                    before, after = phrase[:at], phrase[at + len(food) :]
                    if food == ("pepper",) and not _is_vegetable(written[at], before):
                        continue
                    if not _is_something_else(food, before, after):
                        return True
        return False


def _is_something_else(food: Words, before: Words, after: Words) -> bool:
    if before and before[-1] in _IMITATIONS.get(food[0], ()):
        return True
    if food[-1] in _STOCK_FLAVOURS and _STOCKS & {*before, *after[:5]}:  # chicken or beef stock
        return True
    return bool(after) and after[0] in _PRODUCTS


def _is_vegetable(written: str, before: Words) -> bool:
    """Pepper is the spice, unless it is counted, coloured or plural."""
    if _HOT_OR_GROUND & set(before[-3:]):
        return False
    if "bell" in before or written == "peppers":
        return True
    counted = bool(before) and (before[-1].isdigit() or before[-1] in _SWEET_PEPPER)
    return counted and not _SPOONFULS & set(before)
