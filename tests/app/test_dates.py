"""How long foods keep, and what the list does with packs, dates and Undo."""

import json
from datetime import date, timedelta

import pytest

from data_tools.support.errors import InputError
from fridgesnap_ml import vocabulary
from fridgesnap_ml.app.fridge import split_names
from fridgesnap_ml.app.keeping import keeping_table, keeps_days


@pytest.mark.parametrize(
    ("name", "days"),
    {
        "rice": 365,
        "leftover rice": 3,
        "cooked pasta": 3,
        "fresh pasta": 2,
        "tuna": 2,
        "fresh tuna": 2,
        "tinned tuna": 365,
        "opened tin of tuna": 3,
        "frozen peas": 240,
        "defrosted prawns": 2,
        "baked beans": 365,
        "opened baked beans": 3,
        "roast chicken": 3,
        "eggs x6": 21,
        "chicken thighs boneless": 2,
        "mince 500g": 2,
        "something unknown": 4,
    }.items(),
)
def test_a_foods_state_decides_how_long_it_keeps(name, days):
    assert keeps_days(name) == days


def test_no_time_is_longer_than_foodkeepers(shared):
    sheets = json.loads((shared / "foodkeeper.json").read_text())["sheets"]
    rows = next(sheet["data"] for sheet in sheets if sheet["name"] == "Product")
    products = [{key: x for cell in row for key, x in cell.items()} for row in rows]
    by_id, unit = {p["ID"]: p for p in products}, {"D": 1, "W": 7, "M": 30, "Y": 365, "H": 0}
    assert list(keeping_table()) == list(vocabulary.foods())
    for food, times in keeping_table().items():
        product = by_id.get(times.get("foodkeeper_id"), {})
        limits = {
            key: value * unit[product[key.replace("_Max", "_Metric")][0]]
            for key, value in product.items()
            if key.endswith("_Max") and value and product[key.replace("_Max", "_Metric")]
        }
        unfrozen = [days for key, days in limits.items() if "Freeze" not in key]
        if product:
            assert times["days"] <= max(unfrozen or limits.values()), food
            assert times.get("frozen_days", 0) <= max(limits.values()), food


def test_commas_part_foods_but_not_amounts_or_descriptions():
    typed = "butter, 1,5 l milk,lemons, x3, chicken thighs, boneless,"
    assert split_names(typed) == ["butter", "1,5 l milk", "lemons x3", "chicken thighs boneless"]
    with pytest.raises(InputError):
        split_names("\u200b")


def test_the_list_goes_by_the_dates_that_were_set(make_app, fridge):
    fridge.add("t", ["chicken", "cheddar"])
    fridge.edit(1, "chicken", date.today() + timedelta(90))
    fridge.edit(2, "cheddar", date.today())
    page = make_app().test_client().get("/").text
    assert page.index('id="item-2"') < page.index('id="item-1"')


def test_a_new_pack_gets_a_new_date_unless_it_is_only_seen_on_the_shelf(fridge):
    fridge.add("first", ["milk"])
    fridge.edit(1, "milk", date(2001, 2, 3))
    old = fridge.items()
    fridge.add("shelf", ["milk"], new_packs=False)
    assert fridge.items() == old
    fridge.add("second", ["Milk 2L"])
    assert [(item.name, item.days_left) for item in fridge.items()] == [("Milk 2L", 7)]
    fridge.undo("second")
    assert fridge.items() == old


def test_no_undo_or_new_name_lists_a_food_twice(fridge):
    fridge.add("a", ["milk", "eggs"])
    fridge.set_removed(1, True)
    fridge.use("b", {2: ""})
    fridge.add("c", ["milk", "egg"])
    fridge.set_removed(1, False)
    fridge.undo("b")
    assert [item.name for item in fridge.items(lingering=True)] == ["milk", "egg"]
    with pytest.raises(InputError, match="already on the list"):
        fridge.edit(3, "Eggs x2", None)
