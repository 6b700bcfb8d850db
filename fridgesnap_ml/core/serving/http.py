"""A model behind a JSON API over HTTP, for apps that cannot run it themselves."""

import hmac
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from flask import Flask, abort, request
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import BadRequest, HTTPException, ServiceUnavailable, Unauthorized

from data_tools import __version__
from data_tools.images.inputs import InputImage
from data_tools.support.errors import InputError, UnreadableImageError
from fridgesnap_ml.core.serving.model import SavedModel
from fridgesnap_ml.core.serving.results import Result
from fridgesnap_ml.core.serving.upload import read_upload
from fridgesnap_ml.core.serving.web import is_loopback, refuse_other_sites

MAX_UPLOAD_BYTES = 30_000_000
MAX_PIXELS = 120_000_000
MAX_REQUESTS = 16  # at work or waiting; any more are told to try again
TOKEN_VARIABLE, _SHORTEST_TOKEN = "FRIDGESNAP_TOKEN", 16
_AT_WORK = 2  # so that one photo is decoded while another is in the model


@dataclass(frozen=True)
class Route:
    """A path that takes one photo.

    Attributes:
        summary: What it does, for the OpenAPI description.
        answer: Gives the result for a photo, and the parameters.
        fields: The JSON schema of each field of the result, apart from `path`.
        parameters: Those that a request may have, with their defaults. A whole number counts from
            1, and any other number is a probability.
    """

    summary: str
    answer: Callable[..., Result]
    fields: Mapping[str, Any]
    parameters: Mapping[str, float] = field(default_factory=dict)


def array_of(**fields: str | dict) -> dict[str, Any]:
    """The JSON schema of a list of objects. A string stands for a field of that type."""
    properties = {k: {"type": v} if isinstance(v, str) else v for k, v in fields.items()}
    return list_of("object", properties=properties)


def list_of(type: str, **more: Any) -> dict[str, Any]:
    return {"type": "array", "items": {"type": type, **more}}


def token_for(host: str) -> str | None:
    """The token that clients must send. Only a server on loopback may do without."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if (token or not is_loopback(host)) and len(token) < _SHORTEST_TOKEN:
        raise InputError(
            f"set {TOKEN_VARIABLE} to a secret of at least {_SHORTEST_TOKEN} characters; other "
            "machines cannot connect without one"
        )
    return token or None


def create_service(model: SavedModel, routes: Mapping[str, Route], token: str | None) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]
    if token is None:
        refuse_other_sites(app)
    admitted, at_work = threading.Semaphore(MAX_REQUESTS), threading.Semaphore(_AT_WORK)

    @app.before_request
    def require_token() -> None:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if token is None or request.path in ("/health", "/openapi.json"):
            return
        is_right = hmac.compare_digest(given.strip().encode(), token.encode())
        if scheme.lower() != "bearer" or not is_right:
            advice = "Send the header 'Authorization: Bearer <token>'."
            raise Unauthorized(advice, www_authenticate=WWWAuthenticate("bearer"))

    @app.get("/health")
    def health() -> dict[str, Any]:
        return {"status": "ok", "version": __version__, "classes": len(model.card.classes)}

    @app.get("/openapi.json")
    def description() -> dict[str, Any]:
        return _openapi(routes, bool(token))

    def answer() -> dict[str, Any]:
        route = routes[request.path]
        if not admitted.acquire(blocking=False):
            raise ServiceUnavailable("Too many photos are waiting.", retry_after=1)
        try:
            with at_work:  # until now the server holds a large upload on disk, not in memory
                upload = read_upload(request)
                options = {name: _number(route, name, x) for name, x in upload.parameters.items()}
                result = route.answer(_checked_image(upload.content), **options)
                return result.to_dict() | {"path": upload.name}
        finally:
            admitted.release()

    for path in routes:
        app.add_url_rule(path, path, answer, methods=["POST"])

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> ResponseReturnValue:
        message = error.description
        if error.code == 413:
            message = (
                f"A photo may have {MAX_UPLOAD_BYTES // 10**6} MB and {MAX_PIXELS // 10**6} MP."
            )
        headers = [pair for pair in error.get_headers() if pair[0] != "Content-Type"]
        return {"error": message}, error.code or 500, headers

    @app.errorhandler(InputError)
    def failed(error: InputError) -> ResponseReturnValue:
        # Any other fault is the server's own, such as weights that it could not download.
        return {"error": str(error)}, 400 if isinstance(error, UnreadableImageError) else 503

    return app


def _number(route: Route, name: str, text: str) -> float:
    if name not in route.parameters:
        known = ", ".join(route.parameters) or "none"
        abort(400, f"Unknown parameter {name!r}; this route takes {known}.")
    if isinstance(route.parameters[name], int):
        if not (text.isdecimal() and len(text) < 9 and int(text) > 0):
            abort(400, f"{name} must be a whole number above 0, got {text!r}.")
        return int(text)
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise BadRequest(f"{name} must be a probability from 0 to 1, got {text!r}.")


def _number_schema(default: float) -> dict[str, Any]:
    if isinstance(default, int):
        return {"type": "integer", "minimum": 1, "default": default}
    return {"type": "number", "minimum": 0, "maximum": 1, "default": default}


def _checked_image(content: bytes) -> InputImage:
    image = InputImage("the photo", content)
    width, height = image.size
    if width * height > MAX_PIXELS:
        abort(413)
    return image


def _openapi(routes: Mapping[str, Route], needs_token: bool) -> dict[str, Any]:
    def reply(description: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        schema = {"type": "object", "properties": fields, "required": list(fields)}
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    text, file = {"type": "string"}, {"type": "string", "format": "binary"}
    form = {"type": "object", "properties": {"image": file}, "required": ["image"]}
    body = {"application/octet-stream": {"schema": file}, "multipart/form-data": {"schema": form}}
    errors = {
        "400": "Not one readable photo, or a wrong parameter",
        "401": "The token is missing or wrong",
        "403": "Without a token, only this computer may ask",
        "413": "The photo is too large",
        "503": "Too many photos are waiting",
    }
    health = reply("Ready", {"status": text, "version": text, "classes": {"type": "integer"}})
    paths: dict[str, Any] = {"/health": {"get": {"security": [], "responses": {"200": health}}}}
    for path, route in routes.items():
        fields = {"path": {"type": ["string", "null"]}, **route.fields}
        responses = {code: reply(cause, {"error": text}) for code, cause in errors.items()}
        parameters = [
            {"name": name, "in": "query", "schema": _number_schema(default)}
            for name, default in route.parameters.items()
        ]
        operation = {
            "operationId": path.strip("/"),
            "summary": route.summary,
            "parameters": parameters,
            "requestBody": {"required": True, "content": body},
            "responses": {"200": reply("The result", fields), **responses},
        }
        paths[path] = {"post": operation}
    return {
        "openapi": "3.1.0",
        "info": {"title": "fridgesnap-ml", "version": __version__},
        "paths": paths,
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}] if needs_token else [],
    }
