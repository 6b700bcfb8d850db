"""Which recipes suit what is in the fridge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fridgesnap_ml.app.cookbook import Recipe
from fridgesnap_ml.app.fridge import Item

# Each food on the list scores 1, plus up to this bonus as it nears its use-by date. Each missing
# food lowers the score.
_URGENCY_BONUS, _MISSING_COST = 1.5, 0.25


@dataclass(frozen=True)
class Suggestion:
    """`marks` has "have", "missing", "staple" or "optional" for each line of the ingredients."""

    key: str
    title: str
    have: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    score: float = 0.0
    marks: list[str] = field(default_factory=list)
    used: list[Item] = field(default_factory=list)


def compare(recipe: Recipe, items: Sequence[Item]) -> Suggestion:
    used: dict[int, Item] = {}
    missing, marks = [], []
    for line in recipe.ingredients:
        lacking, has_any = [], False
        for need in line.needs:
            if meeting := [item for item in items if need.is_met_by(item.name)]:
                first = min(meeting, key=lambda item: item.last_day)
                used[first.id], has_any = first, True
            elif not need.is_staple:
                lacking.append(need.text)
        missing += [] if line.optional else lacking
        if lacking:
            marks.append("optional" if line.optional else "missing")
        else:
            marks.append("have" if has_any else "staple")
    missing = list(dict.fromkeys(missing))
    worth = sum(1 + _URGENCY_BONUS / (1 + max(item.days_left, 0) / 2) for item in used.values())
    have, score = [item.name for item in used.values()], worth - _MISSING_COST * len(missing)
    return Suggestion(recipe.key, recipe.title, have, missing, score, marks, list(used.values()))


def suggest(recipes: Iterable[Recipe], items: Sequence[Item]) -> list[Suggestion]:
    """The recipes that use anything on the list, best first."""
    found = (compare(recipe, items) for recipe in recipes)
    return sorted((s for s in found if s.have), key=lambda s: (-s.score, s.title))
