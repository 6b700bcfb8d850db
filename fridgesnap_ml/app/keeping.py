"""How long a food keeps, from its name. Where the name leaves a doubt, the time is the shorter.

`keeping.csv` has a row for each listed food. Where it names a product of USDA's FoodKeeper, its
days are no longer than that product's. The other rows are model-written estimates.
"""

import csv
import re
from functools import cache, lru_cache
from pathlib import Path

from fridgesnap_ml import vocabulary
from fridgesnap_ml.app.matching import typed

# FoodKeeper's shortest times for leftovers, open tins, fresh fish and frozen meals.
_LEFTOVER_DAYS, _OPEN_TIN_DAYS, _RAW_DAYS, _FROZEN_DAYS = 3, 3, 2, 60
_UNKNOWN_DAYS, _FRESH_DAYS, _TINNED_DAYS, _DRIED_DAYS = 4, 7, 365, 180
_STATES = {
    "cooked": r"left[ -]?overs?|cooked|boiled|steamed|fried|grilled|roast(ed)?|baked|mashed"
    r"|poached|scrambled|rotisserie|take[ -]?(away|out)|home[ -]?made",
    "thawed": r"thawed|defrosted",
    "frozen": r"frozen|freezer",
    "opened": r"open(ed)?|half|cut|sliced|chopped|peeled",
    "tinned": r"tinned|canned|tins?|cans?",
    "dried": r"dried|dry|cubes?|bouillon|powder",
    "fresh": r"fresh|raw",
}


@cache
def keeping_table() -> dict[str, dict[str, int]]:
    with Path(__file__).with_name("keeping.csv").open(encoding="utf-8") as file:
        rows = {row.pop("food"): row for row in csv.DictReader(file)}
    return {food: {key: int(x) for key, x in row.items() if x} for food, row in rows.items()}


@lru_cache(20_000)
def keeps_days(name: str) -> int:
    food = typed(name).food
    times, aisle = keeping_table().get(food, {}), food and vocabulary.foods()[food].aisle
    days = times.get("days", _UNKNOWN_DAYS)
    # A word of the food's own name, as in baked beans, says nothing about its state.
    words = name.lower().replace(food, " ") if food else name.lower()
    states = {state for state, pattern in _STATES.items() if re.search(rf"\b({pattern})\b", words)}
    is_raw = aisle in ("meat", "fish")

    if "thawed" in states:
        return min(days, _RAW_DAYS)
    if "frozen" in states:
        frozen = times.get("frozen_days", _FROZEN_DAYS)
        return min(frozen, _FROZEN_DAYS) if "cooked" in states else frozen
    if "cooked" in states and not (food and "nuts" in vocabulary.with_kinds(food)):
        return _LEFTOVER_DAYS if is_raw else min(days, _LEFTOVER_DAYS)
    if "tinned" in states:
        return _OPEN_TIN_DAYS if re.search(r"\b(open(ed)?|half)\b", words) else _TINNED_DAYS
    if "opened" in states:
        return times.get("opened_days") or (days if aisle == "spice" else min(days, _UNKNOWN_DAYS))
    if "fresh" in states and (is_raw or aisle == "pantry"):
        return min(days, _RAW_DAYS)
    if "fresh" in states and days > 30:
        return _FRESH_DAYS
    if "dried" in states and food and not is_raw and aisle != "dairy":
        return max(days, _DRIED_DAYS) if "cube" not in words or "stock" in food else days
    return days
