"""The list, and the photos from which it is filled."""

import secrets
from datetime import date

from flask import Flask, Response, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue as Page

from data_tools.support.errors import InputError, UnreadableImageError
from fridgesnap_ml.app.camera import Camera, Shot
from fridgesnap_ml.app.fridge import split_names, tidy_name
from fridgesnap_ml.app.matching import identity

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


def add_camera_pages(app: Flask, camera: Camera) -> None:
    def waiting(token: str) -> Shot:
        return camera.shot(g.fridge.household, token) or abort(
            404, "That photo is no longer here, and nothing was added from it. Take it again."
        )

    @app.post("/photos")
    def upload() -> Page:
        if not (file := request.files.get("photo")):
            raise InputError("Choose a photo first.")
        try:
            token = camera.take(g.fridge.household, file.stream)
        except UnreadableImageError as error:
            raise InputError(
                f"That file is not a photo that can be read ({error.cause})."
            ) from None
        return redirect(url_for("choose", token=token), 303)

    @app.get("/photos/<token>")
    def choose(token: str) -> Page:
        if g.fridge.change(token):
            return changed(token)
        shot, listed = waiting(token), {identity(item.name) for item in g.fridge.items()}
        had = [identity(piece.label) in listed for piece in shot.pieces]
        page = "shelf.html" if shot.pieces else "choose.html"
        return render_template(page, token=token, shot=shot, had=had, camera=camera)

    @app.get("/photos/<token>/picture")
    def picture(token: str) -> Page:
        shot, piece = waiting(token), request.args.get("piece", -1, int)
        content = shot.pieces[piece].jpeg if 0 <= piece < len(shot.pieces) else shot.shown
        if request.args.get("gradcam"):
            content = camera.gradcam(shot)
        return Response(content, mimetype="image/jpeg")

    @app.post("/photos/<token>")
    def confirm(token: str) -> Page:
        with camera.confirming:
            if not g.fridge.change(token):
                named = _named_crops(shot := waiting(token))
                with camera.keeping(g.fridge.household, token, named) as kept:
                    g.fridge.add(token, [name for name, _ in named], kept, not shot.pieces)
        return changed(token)


def _named_crops(shot: Shot) -> list[tuple[str, bytes | None]]:
    """What the form confirms: each name, with its picture if it has one."""
    form = request.form
    if not shot.pieces:
        return [(tidy_name(form["name"]), shot.shown)]
    named: list[tuple[str, bytes | None]] = [
        (tidy_name(form[f"name-{at}"]), piece.jpeg)
        for at, piece in enumerate(shot.pieces)
        if f"add-{at}" in form and form[f"name-{at}"].strip()
    ]
    return named + [(name, None) for name in split_names(form.get("name", ""))]
