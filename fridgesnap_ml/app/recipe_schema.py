"""schema.org's Recipe, as recipe sites and Mealie give it: in JSON, or in a saved web page."""

import contextlib
import html
import json
import re
from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup

from data_tools.support.errors import InputError
from fridgesnap_ml.app.recipe import Recipe, parse_ingredients

_JSON = re.compile(r"\s*(\{|\[\s*\{)")
_PAGE = re.compile(r"\s*<(!doctype|!--|\?xml|html|head|meta|script|body)", re.I)
_INGREDIENT_FIELDS = ("recipeIngredient", "recipe_ingredient", "ingredients")


def is_structured(text: str) -> bool:
    is_page = _PAGE.match(text) and re.search(r"</(html|body|head|script)>", text, re.I)
    return bool(_JSON.match(text) or is_page)


def from_schema(text: str, key: str, default_title: str) -> Recipe:
    try:
        found = next(_recipes_in(json.loads(text) if _JSON.match(text) else _data_in(text)), None)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"its JSON is damaged: {error}") from error
    if found is None:
        raise InputError("it holds no schema.org Recipe with ingredients")
    lines = _ingredients(found)
    steps = _texts(found.get("recipeInstructions") or found.get("recipe_instructions"))
    items = "".join(f'<li data-line="{n}">{html.escape(x)}</li>' for n, x in enumerate(lines))
    method = "".join(f"<li>{html.escape(step)}</li>" for step in steps)
    page = f"<h2>Ingredients</h2><ul>{items}</ul><h2>Method</h2><ol>{method}</ol>"
    title = next(_texts(found.get("name")), default_title)
    ingredients = parse_ingredients([(line, False) for line in lines])
    return Recipe(key, title, ", ".join(_texts(found.get("author"))), ingredients, page)


def _data_in(page: str) -> list[Any]:
    """A page's JSON-LD, and then its microdata."""
    soup, found = BeautifulSoup(page, "html.parser"), []
    for script in soup.select('script[type*="ld+json"]'):
        with contextlib.suppress(json.JSONDecodeError):  # pages have other, broken blocks
            found.append(json.loads(script.get_text(), strict=False))
    for scope in soup.select('[itemtype$="/Recipe"]'):
        fields: dict[str, list[str]] = {}
        for tag in scope.select("[itemprop]"):
            if tag.find_parent(itemtype=True) is scope:
                value = str(tag.get("content") or tag.get_text(" "))
                fields.setdefault(str(tag["itemprop"]), []).append(value)
        found.append(fields)
    return found


def _recipes_in(data: Any) -> Iterator[dict]:
    if isinstance(data, dict) and _ingredients(data):
        yield data
    elif isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from _recipes_in(value)


def _ingredients(recipe: dict) -> list[str]:
    given = next(filter(None, map(recipe.get, _INGREDIENT_FIELDS)), None)
    return [line for line in _texts(given) if not line.endswith(":")]


def _texts(value: Any) -> Iterator[str]:
    """The lines of a field, which may be text, a list, a step, a section or a person."""
    if isinstance(value, str):
        plain = re.sub(r"</?[a-zA-Z][^<>]*>", " ", html.unescape(value))
        yield from filter(None, (" ".join(line.split()) for line in plain.splitlines()))
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif isinstance(value, dict):
        names = ("itemListElement", "text", "display", "originalText", "note", "name")
        yield from _texts(next(filter(None, map(value.get, names)), None))
