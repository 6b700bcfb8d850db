"""Who may use the app: this computer, or whoever has the password, and never another web site."""

import hmac
import ipaddress
import secrets
import threading
import time
from urllib.parse import urlsplit

from flask import Flask, Response, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

_COOKIE = "fridgesnap-session"
_SESSION_SECONDS = 30 * 86400
_GUESSES_A_MINUTE = 5
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def protect(app: Flask, password: str | None) -> None:
    @app.before_request
    def refuse_other_sites() -> None:
        # Another site can point its own name at this computer, but cannot change the Host header.
        if not password and not is_loopback(urlsplit(request.host_url).hostname):
            abort(403, "Open the app as localhost.")
        if request.method == "POST":
            site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
            own_origin = origin is None or origin.partition("://")[2] == request.host
            if not (site in ("same-origin", "none") if site else own_origin):
                abort(403, "Another web site cannot change the list.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    if password:
        _require_password(app, password)


def _require_password(app: Flask, password: str) -> None:
    sessions: set[str] = set()  # on the server, so that signing out ends a copied cookie too
    failures: list[tuple[float, str | None]] = []
    lock = threading.Lock()

    @app.before_request
    def check_session() -> ResponseReturnValue | None:
        g.signed_in = request.cookies.get(_COOKIE) in sessions
        allowed = g.signed_in or request.endpoint in ("sign_in", "static")
        return None if allowed else redirect(url_for("sign_in"), 303)

    @app.route("/sign-in", methods=["GET", "POST"])
    def sign_in() -> ResponseReturnValue:
        if request.method != "POST":
            return render_template("sign_in.html")
        given, now = request.form.get("password", ""), time.monotonic()
        with lock:
            failures[:] = [entry for entry in failures if entry[0] > now - 60]
            if sum(address == request.remote_addr for _, address in failures) >= _GUESSES_A_MINUTE:
                return render_template(
                    "sign_in.html", problem="Too many tries. Wait a minute."
                ), 429
            if not hmac.compare_digest(given.encode(), password.encode()):
                failures.append((now, request.remote_addr))
                return render_template("sign_in.html", problem="That is not the password."), 401
        sessions.add(token := secrets.token_urlsafe(32))
        response = redirect("/", 303)
        response.set_cookie(_COOKIE, token, _SESSION_SECONDS, httponly=True, samesite="Lax")
        return response

    @app.post("/sign-out")
    def sign_out() -> ResponseReturnValue:
        sessions.discard(request.cookies.get(_COOKIE, ""))
        response = redirect(url_for("sign_in"), 303)
        response.delete_cookie(_COOKIE)
        return response
