"""The photos from which the list is filled: one item, or a whole shelf."""

import re

from flask import Flask, Response, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue as Page

from data_tools.support.errors import InputError, UnreadableImageError
from fridgesnap_ml.app.camera import Camera, Shot
from fridgesnap_ml.app.fridge import split_names, tidy_name
from fridgesnap_ml.app.matching import identity
from fridgesnap_ml.app.pages.food import changed

Named = list[tuple[str, bytes | None]]  # each name, with its picture if it has one


def add_camera_pages(app: Flask, camera: Camera) -> None:
    def waiting(token: str) -> Shot:
        return camera.shot(g.fridge.household, token) or abort(
            404, "That photo is no longer here, and nothing was added from it. Take it again."
        )

    def page(template: str, token: str, shot: Shot, **others: object) -> Page:
        listed = {identity(item.name) for item in g.fridge.items()}
        had = [identity(piece.label) in listed for piece in shot.pieces]
        return render_template(template, token=token, shot=shot, had=had, camera=camera, **others)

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
        shot = waiting(token)
        return page("shelf.html" if shot.pieces else "choose.html", token, shot)

    @app.post("/photos/<token>/pieces")
    def tap(token: str) -> Page:
        shot, (x, y) = waiting(token), (request.form.get(axis, -1.0, float) for axis in "xy")
        if not (shot.pieces and 0 <= x <= 1 and 0 <= y <= 1):
            raise InputError("Tap inside the photo of a shelf.")
        return page("piece.html", token, shot, at=camera.piece_at(shot, (x, y)))

    @app.get("/photos/<token>/picture")
    def picture(token: str) -> Page:
        shot, piece = waiting(token), request.args.get("piece", -1, int)
        content = shot.pieces[piece].jpeg if 0 <= piece < len(shot.pieces) else shot.shown
        if label := request.args.get("why"):
            content = camera.evidence(content, label)
        return Response(content, mimetype="image/jpeg")

    @app.post("/photos/<token>")
    def confirm(token: str) -> Page:
        with camera.confirming:
            if not g.fridge.change(token):
                shot = camera.shot(g.fridge.household, token)
                # A shelf's names are all in its form, so they outlive the photo.
                if is_shelf := bool(shot.pieces) if shot else "shelf" in request.form:
                    named = _ticked(shot)
                else:
                    named = [(tidy_name(request.form["name"]), waiting(token).shown)]
                with camera.keeping(g.fridge.household, token, named) as kept:
                    g.fridge.add(token, [name for name, _ in named], kept, not is_shelf)
        return changed(token)


def _ticked(shot: Shot | None) -> Named:
    form, crops = request.form, dict(enumerate(p.jpeg for p in shot.pieces)) if shot else {}
    rows = sorted(int(key[4:]) for key in form if re.fullmatch(r"add-[0-9]{1,3}", key))
    named: Named = [(tidy_name(form.get(f"name-{at}", "")), crops.get(at)) for at in rows]
    return named + [(name, None) for name in split_names(form.get("name", ""))]
