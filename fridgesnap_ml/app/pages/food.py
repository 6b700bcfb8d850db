"""The list of what is in the fridge."""

import secrets
from datetime import date

from flask import Flask, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue as Page

from data_tools.support.errors import InputError
from fridgesnap_ml.app.camera import Camera
from fridgesnap_ml.app.fridge import split_names

_ITEM = "/items/<int(max=4611686018427387904):number>"


def changed(token: str) -> Page:
    return redirect(url_for("home", change=token), 303)


def add_list_pages(app: Flask, camera: Camera) -> None:
    @app.get("/")
    def home() -> Page:
        change = g.fridge.change(request.args.get("change", ""))
        items = sorted(g.fridge.items(lingering=True), key=lambda item: item.last_day)
        return render_template("fridge.html", items=items, change=change)

    @app.post("/items")
    def add() -> Page:
        token = request.form.get("token") or secrets.token_hex(8)
        g.fridge.add(token, split_names(request.form["name"]) or [""])
        return changed(token)

    @app.post(f"{_ITEM}/<any(remove, restore):action>")
    def set_removed(number: int, action: str) -> Page:
        g.fridge.set_removed(number, action == "remove")
        return redirect(url_for("home", _anchor=f"item-{number}"), 303)

    @app.post(f"{_ITEM}/edit")
    def edit(number: int) -> Page:
        day = request.form.get("date", None, date.fromisoformat)
        if request.form["date"] and not (day and 2000 <= day.year <= 2200):
            raise InputError("Choose a date between the years 2000 and 2200.")
        # The form shows an estimate as its date. Left as it is, that must stay an estimate.
        is_estimate = request.form["date"] == request.form.get("estimate")
        g.fridge.edit(number, request.form["name"], None if is_estimate else day)
        return redirect(url_for("home", _anchor=f"item-{number}"), 303)

    @app.post("/changes/<token>/undo")
    def undo(token: str) -> Page:
        if g.fridge.change(token):
            camera.forget(g.fridge.household, token)
            g.fridge.undo(token)
        return changed(token)
