"""The shopping list."""

from flask import Flask, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue as Page

from fridgesnap_ml.app.fridge import split_names
from fridgesnap_ml.app.pages.food import changed


def add_shopping_pages(app: Flask) -> None:
    @app.get("/shopping")
    def shopping() -> Page:
        return render_template("shopping.html", wanted=g.shopping.names())

    @app.post("/shopping")
    def add_to_shopping() -> Page:
        g.shopping.add(split_names(request.form["name"]))
        return redirect(url_for("shopping"), 303)

    @app.post("/shopping/bought")
    def bought() -> Page:
        names, token = request.form.getlist("name"), request.form["token"]
        goes_in_fridge = bool(names) and request.form["to"] == "fridge"
        if goes_in_fridge:
            g.fridge.add(token, names)
        g.shopping.remove(names)
        return changed(token) if goes_in_fridge else redirect(url_for("shopping"), 303)
