"""The review page. Its script asks for the state, and posts each decision."""

import io

from flask import Flask, Response, abort, render_template, request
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
        return render_template(
            "review.html", run=review.run, blind=review.blind, next_command=next_command
        )

    @app.get("/items")
    def items() -> list[dict]:
        return [
            {"path": d.photo.name, "label": d.photo.label}
            | {"predicted": d.predicted, "probability": d.probability}
            for d in review.items
        ]

    @app.route("/decisions", methods=["GET", "POST"])
    def decisions() -> list[dict]:
        form = request.form
        if form.get("action") == "merge":
            review.merge(form["label"], form["new_label"])
        elif form:
            review.decide(_position(form.get("number", -1, int)), form["action"], form["new_label"])
        numbers = {(d.photo.digest, d.photo.label): at for at, d in enumerate(review.items)}
        shown = [
            d for d in review.decisions if d.action == "merge" or bool(d.blind) == review.blind
        ]
        return [vars(d) | {"number": numbers.get((d.sha256, d.label))} for d in shown]

    @app.get("/photos/<int:number>")
    def photo(number: int) -> Response:
        shown, content = review.items[_position(number)].photo, io.BytesIO()
        picture = read_photo(read_unchanged(shown.path, shown.digest), 480)
        picture.thumbnail((480, 480))
        picture.save(content, "JPEG", quality=85)
        return Response(content.getvalue(), mimetype="image/jpeg")

    def _position(number: int) -> int:
        return number if 0 <= number < len(review.items) else abort(404)

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def refused(error: Exception) -> ResponseReturnValue:
        return Response(str(error), 400, mimetype="text/plain")

    return app
