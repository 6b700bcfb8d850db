"""The review page. Its script asks for the state, and posts each decision."""

import io

from flask import Flask, Response, render_template, request
from flask.typing import ResponseReturnValue

from data_tools.images.decode import read_photo
from data_tools.images.index import read_unchanged
from data_tools.support.errors import InputError
from fridgesnap_ml.classification.review.session import Review
from fridgesnap_ml.core.serving.web import refuse_other_sites


def create_app(review: Review, next_command: str) -> Flask:
    app = Flask(__name__)
    refuse_other_sites(app)

    @app.get("/")
    def page() -> str:
        return render_template("review.html", review=review, next_command=next_command)

    @app.get("/items")
    def items() -> list[dict]:
        return [
            {"key": item.key, "path": item.photo.name, "label": item.photo.label}
            | {"predicted": item.predicted, "probability": item.probability, "note": item.note}
            for item in review.items
        ]

    @app.route("/decisions", methods=["GET", "POST"])
    def decisions() -> list[dict]:
        form = request.form
        if request.method == "POST":
            if form.get("review") != review.token:
                raise InputError("This tab is of another review. Reload the page.")
            if form["action"] == "undo":
                review.undo()
            elif form["action"] == "merge":
                review.merge(form["label"], form["new_label"])
            else:
                review.decide(form["key"], form["action"], form["new_label"])
        keys = {(item.photo.digest, item.photo.label): item.key for item in review.items}
        return [vars(d) | {"key": keys.get((d.sha256, d.label))} for d in review.shown]

    @app.get("/photos/<key>")
    def photo(key: str) -> Response:
        shown, content = review.item(key).photo, io.BytesIO()
        picture = read_photo(read_unchanged(shown.path, shown.digest), 480)
        picture.thumbnail((480, 480))
        picture.save(content, "JPEG", quality=85)
        return Response(content.getvalue(), mimetype="image/jpeg")

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def refused(error: Exception) -> ResponseReturnValue:
        return Response(str(error), 400, mimetype="text/plain")

    return app
