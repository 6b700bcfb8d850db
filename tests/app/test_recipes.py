import json
import re
import shutil
import time

import pytest

from fridgesnap_ml.app.cookbook import BUILT_IN, read_cookbook
from fridgesnap_ml.app.fridge import Item
from fridgesnap_ml.app.matching import Ingredient
from fridgesnap_ml.app.recipe import Recipe
from fridgesnap_ml.app.suggestions import compare, suggest
from results.benchmarks.app import matching_scores

DAY = 86400
SCHEMA = {
    "@type": "Recipe",
    "name": "A: b",
    "recipeIngredient": ["2 eggs", "<b>milk</b>"],
    "recipeInstructions": [{"itemListElement": [{"text": "Stir &amp;lt;script"}]}],
}


def recipe(*lines, key="r"):
    return Recipe(key, key, "", list(map(Ingredient.parse, lines)), "")


def items(*names):
    return [Item(at, name, time.time()) for at, name in enumerate(names)]


@pytest.mark.parametrize(
    ("line", "has", "lacks"),
    [
        ("3 Tomatoes", "cherry tomatoes", "tomato paste"),
        ("Greek yoghurt", "yogurt", "milk"),
        ("2 egg yolks", "free range eggs", "egg noodles"),
        ("40 g cheese", "cheddar", "cream cheese"),
        ("grated Gruyère", "cheese", "cheddar"),
        ("1 red pepper", "peppers", "black pepper"),
        ("500 g ground beef", "mince", "beef stock"),
        ("1 handful spinach", "baby spinach", "kale"),
        ("butter, for the bread", "butter", "bread"),
        ("100 g cream cheese", "Philadelphia", "cream"),
        ("2 tbsp peanut butter", "Peanut Butter", "butter"),
        ("1 eggplant", "aubergine", "eggs"),
        ("1 jalapeño pepper", "jalapenos", "peppers"),
        ("1 tsp cayenne pepper", "cayenne", "pepper"),
        ("100 g salt pork", "salt pork", "salt"),
        ("1 tin tuna in water", "tuna", "water"),
        ("2 cups milk (not cream)", "milk", "cream"),
        ("1 tsp garlic salt", "garlic salt", "garlic"),
        ("1 l chicken or beef stock", "beef stock", "chicken"),
        ("4 kumquats", "kumquat", "quark"),
        ("250 g ricotta cheese", "ricotta", "cheddar"),
        ("500 g veal mince", "veal mince", "beef mince"),
        ("1 kg stewing beef", "beef", "mince 500g"),
        ("2 salmon steaks", "salmon", "steak"),
        ("1 vanilla bean", "vanilla", "black beans"),
        ("1 tbsp fish or soy sauce", "soy sauce", "salmon"),
        ("2 onions of any kind", "red onions", "leeks"),
        ("2 parsnips or 3 carrots", "carrots", "swede"),
        ("4 chicken thighs", "chicken thighs boneless", "duck"),
        ("3 eggs", "eggs x6", "milk 2L"),
        ("1 can peeled tomatoes", "tinned tomatoes", "tomatoes"),
    ],
)
def test_a_line_is_had_or_missing(line, has, lacks):
    assert [compare(recipe(line), items(name)).marks for name in (has, lacks)] == [
        ["have"],
        ["missing"],
    ]


@pytest.mark.parametrize(
    ("line", "name"),
    [("40 g Tilsit cheese", "feta"), ("brown sugar", "caster sugar"), ("pork butt", "pork chops")],
)
def test_another_variety_is_only_a_maybe(line, name):
    assert compare(recipe(line), items(name)).marks == ["maybe"]


def test_staples_and_options_are_never_missing():
    found = compare(recipe("oil, salt and pepper", "1 l water", "chives (optional)"), [])
    assert (found.missing, found.marks) == (["oil"], ["missing", "staple", "optional"])


def test_what_spoils_first_comes_first():
    listed = [Item(1, "butter", time.time() - 20 * DAY), Item(2, "chicken", time.time() - DAY)]
    lines = {"both": ["butter", "chicken"], "chicken": ["chicken"], "butter": ["butter"]}
    lines |= {"needy": ["butter", "rice"], "none": ["rice"]}
    found = suggest([recipe(*own, key=key) for key, own in lines.items()], listed)
    assert [each.key for each in found] == ["both", "chicken", "butter", "needy"]


def test_the_built_in_recipes_suit_foods_as_they_are_typed():
    recipes = read_cookbook(BUILT_IN).recipes.values()
    best = suggest(recipes, items("cheddar", "baby spinach", "free range eggs"))[0]
    assert (best.title, best.missing) == ("Cheese and spinach omelette", ["butter"])
    assert all("model-written" in each.author for each in recipes)


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff---\r\ntitle: "A: b"\r\n---\r\n## Ingredients\r\n* [2 eggs](http://x)\r\n'
        "### Sauce\r\n1. milk\r\n## Directions\r\n- <script>![a](http://x)",
        "---\ntitle: A: b\n---\n## Ingredients\n- 2 eggs\n- milk\n### Method\n1. Add cheese.",
        "# A: b\n**Ingredients**\n\n- 2 eggs\n- **Sauce**\n- milk\n\n**Method**\n\n1. Stir.",
        "# A: b\n## What you need\n- 2 eggs\n## For the sauce\n- milk\n## Serving\n- warm",
        "---\n\n# A: b\n\nNote: good\n\n---\n## Ingredients\n"
        "- Base\n  - 2 eggs\n- Sauce:\n  - milk",
        "# A: b\n## Ingredients\n- 2 eggs\n## Custard\n- **milk**\n## Method\n- Stir",
        "# A: b\n**You will need a pan.**\n- Prep time: 5 min\n## Ingredients\n- 2 eggs\n- milk\n"
        "  - any kind is fine\n\n**Cooking**\n1. Heat the milk\n2. Stir",
        "# A: b\n\n**2 servings**\n\n---\n\n- *2* eggs\n\n## Sauce\n\n- milk\n\n---\n\n- 1 step",
        json.dumps({"@graph": [{"name": "site"}, SCHEMA]}),
        json.dumps(
            {"name": "A: b", "recipe_ingredient": [{"display": "2 eggs"}, {"note": "milk"}]}
        ),
        f'<html><script type="application/ld+json">{json.dumps(SCHEMA)}</script></html>',
        '<html><p itemscope itemtype="https://schema.org/Recipe"><b itemprop="name">A: b</b><i '
        'itemprop="recipeIngredient">2 eggs</i><i itemprop="recipeIngredient">milk</i></p></html>',
    ],
)
def test_a_recipe_is_read_as_it_was_meant_and_stays_text(tmp_path, text):
    (tmp_path / "one.markdown").write_bytes(text.encode())
    (tmp_path / "notes.md").write_text("Buy milk")
    cookbook = read_cookbook(tmp_path)
    found = cookbook.recipes["one"]
    assert (found.title, [line.text for line in found.ingredients]) == ("A: b", ["2 eggs", "milk"])
    assert not re.search("<script|http", found.html)
    assert list(cookbook.unreadable) == ["notes.md"]
    assert (cookbook.search("EGG mil"), cookbook.search("egg rice")) == ([found], [])


def test_a_favourite_survives_its_file_being_moved(make_app, tmp_path):
    folder = shutil.copytree(BUILT_IN, tmp_path / "recipes")
    star = {"key": "chopped-salad", "title": "", "wanted": "yes"}
    make_app(recipes=folder).test_client().post("/favourites", data=star)
    (folder / "cold").mkdir()
    (folder / "chopped-salad.md").rename(folder / "cold/salad.md")
    client = make_app(recipes=folder).test_client()
    assert 'href="/recipes/cold/salad"' in client.get("/favourites").text
    client.post("/favourites", data=star | {"key": "cold/salad", "wanted": "no"})
    assert "★" not in client.get("/cookbook").text


def test_a_deleted_recipes_star_stays_off_another_of_the_same_file_name(make_app, tmp_path):
    for name in ("chili", "pancakes"):
        (tmp_path / "r" / name).mkdir(parents=True)
        (tmp_path / "r" / name / "index.md").write_text("## Ingredients\n- milk")
    client = make_app(recipes=tmp_path / "r").test_client()
    client.post("/favourites", data={"key": "chili/index", "title": "", "wanted": "yes"})
    (tmp_path / "r/chili/index.md").rename(tmp_path / "r/chili/index.pdf")
    (tmp_path / "r/toast.md").write_text("## Ingredients\n- bread")
    page = client.get("/cookbook").text
    assert ("★" in page, "Toast" in page, "chili/index.pdf" in page) == (False, True, True)


def test_a_food_past_its_date_earns_nothing_and_is_marked():
    old = Item(1, "chicken", time.time() - 12 * DAY)
    found = compare(recipe("1 chicken"), [old])
    assert (found.marks, found.have, found.old, found.score < 0) == (["old"], [], ["chicken"], True)
    assert compare(recipe("1 chicken"), [old, *items("x", "y", "chicken breast")]).marks == ["have"]


@pytest.mark.parametrize(
    ("lines", "name", "left", "is_all"),
    [
        (["1 tbsp milk"], "milk", None, False),
        (["500 ml milk"], "milk", None, True),
        (["1 1/2 cups milk"], "milk 2L", "milk 1.64L", False),
        (["6 eggs"], "eggs", None, True),
        (["6 eggs"], "eggs x6", "", False),
        (["2 eggs", "1 egg yolk"], "1 dozen eggs", "0.75 dozen eggs", False),
        (["½ lb ground beef"], "mince 500g", "mince 273.2g", False),
        (["2 cloves garlic"], "garlic x2", None, False),
    ],
)
def test_cooking_takes_what_the_recipe_uses(lines, name, left, is_all):
    (use,) = compare(recipe(*lines), items(name)).used
    assert (use.left, use.is_probably_all) == (left, is_all)


def test_the_real_recipes(shared):
    cookbook = read_cookbook(shared / "recipes")
    assert len(cookbook.recipes) == 361
    assert matching_scores(cookbook)[["precision", "recall"]].min(axis=None) > 0.92
