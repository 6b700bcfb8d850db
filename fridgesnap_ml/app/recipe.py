"""A recipe, whatever format it was read from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from data_tools.support.errors import InputError
from fridgesnap_ml.app.matching import Ingredient

_MAX_INGREDIENTS = 500


@dataclass(frozen=True)
class Recipe:
    """`html` has a `data-line` number on the list item of each ingredient."""

    key: str
    title: str
    author: str
    ingredients: list[Ingredient]
    html: str

    def marked(self, marks: Sequence[str]) -> str:
        """The page, with each ingredient's mark beside it."""
        return re.sub(
            r'<li data-line="(\d+)">',
            lambda item: f'<li class="line {(mark := marks[int(item[1])])}"><small>{mark}</small> ',
            self.html,
        )


def parse_ingredients(lines: Sequence[tuple[str, bool]]) -> list[Ingredient]:
    """Each line comes with whether it is optional."""
    if len(lines) > _MAX_INGREDIENTS:
        raise InputError(f"it has over {_MAX_INGREDIENTS} ingredients")
    return [Ingredient.parse(text, optional) for text, optional in lines]
