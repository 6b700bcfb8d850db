"""The app's pages."""

import re

from flask import Flask, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue as Page
from werkzeug.exceptions import HTTPException

from data_tools.support.errors import InputError, UnreadableImageError
from fridgesnap_ml.app import access
from fridgesnap_ml.app.camera import Camera, Shot
from fridgesnap_ml.app.cookbook import Recipe, Suggestion, compare, distinct, suggest
from fridgesnap_ml.app.fridge import MAX_NAME, Fridge, tidy_name
from fridgesnap_ml.app.spoonacular import KEY_PREFIX, Spoonacular, UnavailableError

MAX_PHOTO_BYTES = 30_000_000
MAX_REQUEST_BYTES = MAX_PHOTO_BYTES + 10_000
_RECIPES_SHOWN = 20
_ONLINE_KEY = re.compile(rf"{KEY_PREFIX}(\d+)")
PAPER_FOODS = (
    "bacon", "banana", "bread", "broccoli", "butter", "carrots", "cheese", "chicken", "cucumber",
    "eggs", "fish", "lettuce", "milk", "onions", "peppers", "potatoes", "sausages", "spinach",
    "tomato", "yogurt",
)  # fmt: skip


def create_app(
    camera: Camera,
    fridge: Fridge,
    cookbook: dict[str, Recipe],
    online: Spoonacular | None = None,
    password: str | None = None,
) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    access.protect(app, password)

    def names() -> list[str]:
        return sorted({*camera.classifier.card.classes, *PAPER_FOODS, *fridge.past_names()})

    app.jinja_env.globals.update(names=names, max_name=MAX_NAME, max_bytes=MAX_PHOTO_BYTES)
    _add_fridge_pages(app, fridge)
    _add_camera_pages(app, camera, fridge)
    _add_recipe_pages(app, cookbook, fridge, online)

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Page:
        message = "That file is over 30 MB." if error.code == 413 else error.description
        return render_template("problem.html", problem=message), error.code or 500

    @app.errorhandler(InputError)
    def bad_input(error: InputError) -> Page:
        return render_template("problem.html", problem=str(error)), 400

    return app


def _add_fridge_pages(app: Flask, fridge: Fridge) -> None:
    @app.get("/")
    def home() -> Page:
        number = request.args.get("changed", 0, int)
        changed = fridge.item(number) if 0 < number < 2**62 else None
        return render_template("fridge.html", items=fridge.items(), changed=changed)

    @app.post("/items")
    def add() -> Page:
        return redirect(url_for("home", changed=fridge.add(request.form["name"])), 303)

    @app.post("/items/<int(max=4611686018427387904):number>/<any(remove, restore):action>")
    def change(number: int, action: str) -> Page:
        fridge.set_removed(number, action == "remove")
        return redirect(url_for("home", changed=number), 303)


def _add_camera_pages(app: Flask, camera: Camera, fridge: Fridge) -> None:
    def waiting(token: str) -> Shot:
        return camera.shot(token) or abort(404, "That photo is no longer here. Take it again.")

    @app.post("/photos")
    def upload() -> Page:
        if not (file := request.files.get("photo")):
            raise InputError("Choose a photo first.")
        try:
            return redirect(url_for("choose", token=camera.take(file.stream)), 303)
        except UnreadableImageError as error:
            raise InputError(
                f"That file is not a photo that can be read ({error.cause})."
            ) from None

    @app.get("/photos/<token>")
    def choose(token: str) -> Page:
        return render_template("choose.html", token=token, shot=waiting(token), camera=camera)

    @app.get("/photos/<token>/picture")
    def picture(token: str) -> Page:
        shot = waiting(token)
        content = camera.gradcam(shot) if request.args.get("gradcam") else shot.jpeg
        return Response(content, mimetype="image/jpeg")

    @app.post("/photos/<token>")
    def confirm(token: str) -> Page:
        name = tidy_name(request.form["name"])
        number = fridge.add(name)
        camera.confirm(token, name)
        return redirect(url_for("home", changed=number), 303)


def _add_recipe_pages(
    app: Flask, cookbook: dict[str, Recipe], fridge: Fridge, online: Spoonacular | None
) -> None:
    @app.template_global()
    def link_to(recipe: Suggestion) -> str:
        if match := _ONLINE_KEY.fullmatch(recipe.key):
            words = "-".join(re.findall(r"[a-z0-9]+", recipe.title.lower())) or "recipe"
            return f"https://spoonacular.com/recipes/{words}-{match[1]}"
        return url_for("recipe", key=recipe.key)

    @app.get("/recipes")
    def recipes() -> Page:
        found = suggest(cookbook.values(), fridge.items())[:_RECIPES_SHOWN]
        return render_template(
            "recipes.html", found=found, saved=fridge.favourites(), online=online
        )

    @app.get("/online-recipes")
    def online_recipes() -> Page:
        """A part of the recipes page, fetched after it, so that a slow service delays nothing."""
        try:
            found = (online or abort(404)).suggest([item.name for item in fridge.items()])
        except UnavailableError as error:
            return render_template("cards.html", found=[], notice=str(error))
        notice = "" if found else "Spoonacular has no recipes for this list."
        return render_template("cards.html", found=found, saved=fridge.favourites(), notice=notice)

    @app.get("/recipes/<path:key>")
    def recipe(key: str) -> Page:
        shown = cookbook.get(key) or abort(404, "That recipe is not in this cookbook.")
        match = compare(shown, distinct(fridge.items()))
        return render_template("recipe.html", recipe=shown, match=match, saved=fridge.favourites())

    @app.get("/favourites")
    def favourites() -> Page:
        saved, foods = fridge.favourites(), distinct(fridge.items())
        found = [
            compare(cookbook[key], foods) if key in cookbook else Suggestion(key, title, [], [])
            for key, title in saved.items()
        ]
        return render_template("favourites.html", found=found, saved=saved)

    @app.post("/favourites")
    def set_favourite() -> Page:
        key, wanted = request.form["key"], request.form["wanted"] == "yes"
        if wanted and key not in cookbook and not _ONLINE_KEY.fullmatch(key):
            abort(404, "That recipe is not in this cookbook.")
        fridge.set_favourite(key, request.form["title"][:200], wanted)
        match request.form.get("back"):
            case "recipe" if key in cookbook:
                return redirect(url_for("recipe", key=key), 303)
            case "favourites":
                return redirect(url_for("favourites"), 303)
        return redirect(url_for("recipes", _anchor=key), 303)
