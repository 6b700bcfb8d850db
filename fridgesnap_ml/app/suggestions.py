"""Which recipes suit what is in the fridge."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fridgesnap_ml.app.amounts import Amount, read_amount
from fridgesnap_ml.app.fridge import Item
from fridgesnap_ml.app.keeping import keeps_days
from fridgesnap_ml.app.recipe import Recipe

# Each food on the list scores 1, plus up to this bonus as it nears its use-by date. Each missing
# food lowers the score.
_URGENCY_BONUS, _MISSING_COST = 1.5, 0.25
# Below these amounts, a recipe is unlikely to finish a food.
_LITTLE = {"mass": 100, "volume": 250, "count": 1, "pieces": math.inf}
_SOON_DAYS, _MANY = 7, 6


@dataclass(frozen=True)
class Suggestion:
    """`marks` has "have", "maybe", "old", "missing", "staple" or "optional" for each line.

    A "maybe" line asks for a variety that the listed food may or may not be. An "old" line is met
    only by a food that is past its date. Those foods are not in `have`.
    """

    key: str
    title: str
    have: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    score: float = 0.0
    marks: list[str] = field(default_factory=list)
    used: list["Use"] = field(default_factory=list)
    old: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Use:
    """A listed food that a recipe takes, and how much of it, if the recipe says."""

    item: Item
    amount: Amount | None

    @property
    def left(self) -> str | None:
        """The item's name after cooking, which is empty if none is left. None if it is unknown."""
        had = read_amount(self.item.name)
        if not (had and self.amount and had.kind == self.amount.kind):
            return None
        rest = had.value - self.amount.value
        return had.text_with(rest) if rest > 0.02 * had.value else ""

    @property
    def is_probably_all(self) -> bool:
        """For an item without an amount: whether the recipe takes so much that it is used up."""
        if self.amount is None or read_amount(self.item.name):
            return False
        if self.amount.kind == "count" and self.amount.value >= _MANY:
            return True
        is_perishable = keeps_days(self.item.name) <= _SOON_DAYS
        return is_perishable and self.amount.value >= _LITTLE[self.amount.kind]


def compare(recipe: Recipe, items: Sequence[Item]) -> Suggestion:
    used: dict[int, Use] = {}
    missing, marks = [], []
    for line in recipe.ingredients:
        lacking, taken, is_sure = [], [], True
        for need in line.needs:
            if meeting := [item for item in items if need.is_met_by(item.name)]:
                sure = [item for item in meeting if need.is_surely_met_by(item.name)]
                is_sure &= bool(sure)
                taken.append(
                    min(sure or meeting, key=lambda item: (item.days_left < 0, item.last_day))
                )
            elif not need.is_staple:
                lacking.append(need.text)
        for item in taken:
            is_plain = len(line.needs) == 1 and " or " not in line.text
            amount = read_amount(line.text) if is_plain and is_sure else None
            if earlier := used.get(item.id):
                amount = amount and amount.plus(earlier.amount)
            used[item.id] = Use(item, amount)
        if not line.optional:
            missing += lacking
        if lacking:
            marks.append("optional" if line.optional else "missing")
        elif any(item.days_left < 0 for item in taken):
            marks.append("old")
        elif not is_sure:
            marks.append("maybe")
        else:
            marks.append("have" if taken else "staple")
    missing = list(dict.fromkeys(missing))
    good = [use.item for use in used.values() if use.item.days_left >= 0]
    old = [use.item.name for use in used.values() if use.item.days_left < 0]
    worth = sum(1 + _URGENCY_BONUS / (1 + item.days_left / 2) for item in good)
    have, score = [item.name for item in good], worth - _MISSING_COST * (len(missing) + len(old))
    return Suggestion(recipe.key, recipe.title, have, missing, score, marks, [*used.values()], old)


def suggest(recipes: Iterable[Recipe], items: Sequence[Item]) -> list[Suggestion]:
    """The recipes that use anything on the list, best first."""
    found = (compare(recipe, items) for recipe in recipes)
    return sorted((s for s in found if s.used), key=lambda s: (-s.score, s.title))
