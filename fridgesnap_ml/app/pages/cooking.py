"""Recipes: those that suit the list, all of them, and the favourites."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from flask import Flask, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue as Page
from werkzeug.datastructures import FileStorage

from data_tools.support.errors import InputError
from data_tools.support.files import read_text
from fridgesnap_ml.app.amounts import without_amounts
from fridgesnap_ml.app.cookbook import (
    MAX_BYTES,
    ONLINE_PREFIX,
    SUFFIXES,
    Cookbook,
    current_cookbook,
)
from fridgesnap_ml.app.fridge import MAX_NAME
from fridgesnap_ml.app.household_lists import ADDED_PREFIX
from fridgesnap_ml.app.pages.food import changed
from fridgesnap_ml.app.recipe import Recipe
from fridgesnap_ml.app.spoonacular import Spoonacular, UnavailableError
from fridgesnap_ml.app.suggestions import Suggestion, compare, suggest

_SUGGESTED = 20
_ONLINE_KEY = re.compile(rf"{ONLINE_PREFIX}(\d+)")


def add_recipe_pages(app: Flask, folder: Path, online: Spoonacular | None) -> None:
    app.jinja_env.globals.update(added_prefix=ADDED_PREFIX, suffixes=SUFFIXES)

    def cookbook() -> Cookbook:
        """The folder's recipes and the household's own, as they are at this request."""
        if "cookbook" not in g:
            shared = current_cookbook(folder)
            g.cookbook = replace(shared, recipes=shared.recipes | g.added_recipes.all())
        return g.cookbook

    def saved(lingering: bool = False) -> dict[str, str]:
        """The favourites under the keys that their files have now."""
        return {cookbook().locate(k, t): t for k, t in g.fridge.favourites(lingering).items()}

    def show(template: str, **values: object) -> str:
        return render_template(template, saved=saved(), cookbook=cookbook(), **values)

    def named(key: str) -> Recipe:
        return cookbook().recipes.get(key) or abort(404, "That recipe is not in this cookbook.")

    @app.template_global()
    def link_to(recipe: Suggestion) -> str:
        if match := _ONLINE_KEY.fullmatch(recipe.key):
            words = "-".join(re.findall(r"[a-z0-9]+", recipe.title.lower())) or "recipe"
            return f"https://spoonacular.com/recipes/{words}-{match[1]}"
        return url_for("recipe", key=recipe.key)

    @app.get("/recipes")
    def recipes() -> Page:
        found = suggest(cookbook().recipes.values(), g.fridge.items())[:_SUGGESTED]
        return show("recipes.html", found=found, online=online)

    @app.get("/cookbook")
    def all_recipes() -> Page:
        return show("cookbook.html", found=cookbook().search(request.args.get("q", "")[:200]))

    @app.post("/cookbook")
    def add_recipe() -> Page:
        try:
            file = request.files.get("file")
            key = g.added_recipes.add(
                _uploaded_text(file) if file else request.form.get("text", "")
            )
        except InputError as error:
            return show("cookbook.html", found=cookbook().search(""), problem=str(error)), 400
        return redirect(url_for("recipe", key=key), 303)

    @app.post("/cookbook/delete/<path:key>")
    def delete_recipe(key: str) -> Page:
        g.added_recipes.remove(key)
        return redirect(url_for("all_recipes"), 303)

    @app.post("/shopping/for/<path:key>")
    def shop_for(key: str) -> Page:
        match = compare(named(key), g.fridge.items())
        g.shopping.add(name[:MAX_NAME] for name in (*match.missing, *match.old))
        return redirect(url_for("shopping"), 303)

    @app.get("/online-recipes")
    def online_recipes() -> Page:
        """A part of the recipes page. It is fetched on a tap, since each request spends quota."""
        try:
            found = (online or abort(404)).suggest(
                [without_amounts(x.name) for x in g.fridge.items()]
            )
        except UnavailableError as error:
            return show("cards.html", found=[], notice=str(error))
        notice = "" if found else "Spoonacular has no recipes for this list."
        return show("cards.html", found=found, notice=notice)

    @app.get("/recipes/<path:key>")
    def recipe(key: str) -> Page:
        return show("recipe.html", recipe=named(key), match=compare(named(key), g.fridge.items()))

    @app.post("/cooked")
    def cooked() -> Page:
        ticked = request.form.getlist("item", int)
        g.fridge.use(request.form["token"], {n: request.form.get(f"left-{n}", "") for n in ticked})
        return changed(request.form["token"])

    @app.get("/favourites")
    def favourites() -> Page:
        items = g.fridge.items()
        found = [
            compare(cookbook().recipes[key], items)
            if key in cookbook().recipes
            else Suggestion(key, title)
            for key, title in saved(lingering=True).items()
        ]
        return show("favourites.html", found=found)

    @app.post("/favourites")
    def set_favourite() -> Page:
        key, title = request.form["key"], request.form["title"][:200]
        stored = {
            k: t for k, t in g.fridge.favourites(True).items() if cookbook().locate(k, t) == key
        }
        if not stored and not _ONLINE_KEY.fullmatch(key):
            title = named(key).title
        for stored_key, stored_title in (stored or {key: title}).items():
            g.fridge.set_favourite(stored_key, stored_title, request.form["wanted"] == "yes")
        if request.form.get("back") == "recipe":
            return redirect(url_for("recipe", key=key), 303)
        page = "favourites" if request.form.get("back") == "favourites" else "recipes"
        return redirect(url_for(page, _anchor=key), 303)


def _uploaded_text(file: FileStorage) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        file.save(path := Path(scratch, "upload"))
        try:
            return read_text(path, MAX_BYTES)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "That file")) from error
