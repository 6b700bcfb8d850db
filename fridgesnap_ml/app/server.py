"""The web app, put together from what it is handed."""

import secrets

from flask import Flask, g, render_template
from flask.typing import ResponseReturnValue as Page
from werkzeug.exceptions import HTTPException

from data_tools.support.errors import InputError
from fridgesnap_ml import vocabulary
from fridgesnap_ml.app.accounts import Accounts
from fridgesnap_ml.app.camera import Camera
from fridgesnap_ml.app.cookbook import MAX_BYTES, Cookbook
from fridgesnap_ml.app.database import Database
from fridgesnap_ml.app.fridge import MAX_NAME, Fridge
from fridgesnap_ml.app.household_lists import AddedRecipes, ShoppingList
from fridgesnap_ml.app.pages.access import add_access_pages
from fridgesnap_ml.app.pages.cooking import add_recipe_pages
from fridgesnap_ml.app.pages.food import add_list_pages
from fridgesnap_ml.app.pages.household import add_household_pages
from fridgesnap_ml.app.pages.photos import add_camera_pages
from fridgesnap_ml.app.pages.shopping import add_shopping_pages
from fridgesnap_ml.app.spoonacular import Spoonacular
from fridgesnap_ml.core.serving.web import refuse_other_sites

MAX_PHOTO_BYTES = 30_000_000


def create_app(
    camera: Camera,
    database: Database,
    cookbook: Cookbook,
    online: Spoonacular | None = None,
    password: str | None = None,
    host: str = "127.0.0.1",
) -> Flask:
    """`host` is where the server listens, which decides whether an invitation can reach it."""
    app, accounts = Flask(__name__), Accounts(database, password)
    app.config["MAX_CONTENT_LENGTH"] = MAX_PHOTO_BYTES + 10_000
    app.config["MAX_FORM_MEMORY_SIZE"] = MAX_BYTES  # a pasted recipe may be a whole page
    refuse_other_sites(app, lambda: accounts.is_open)
    add_access_pages(app, accounts)
    add_household_pages(app, accounts, host)

    @app.before_request
    def open_fridge() -> None:
        if g.member:
            g.fridge = Fridge(database, g.member.household)
            g.shopping = ShoppingList(database, g.member.household)
            g.added_recipes = AddedRecipes(database, g.member.household)

    def names() -> list[str]:
        return sorted({*camera.model.card.classes, *vocabulary.foods(), *g.fridge.past_names()})

    app.jinja_env.globals.update(names=names, max_name=MAX_NAME, max_bytes=MAX_PHOTO_BYTES)
    app.jinja_env.globals["new_token"] = lambda: secrets.token_hex(8)
    add_list_pages(app, camera)
    add_camera_pages(app, camera)
    add_recipe_pages(app, cookbook.folder, online)
    add_shopping_pages(app)

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Page:
        message = "That file is over 30 MB." if error.code == 413 else error.description
        return render_template("problem.html", problem=message), error.code or 500

    @app.errorhandler(InputError)
    def bad_input(error: InputError) -> Page:
        return render_template("problem.html", problem=str(error)), 400

    return app
