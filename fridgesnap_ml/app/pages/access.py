"""Signing up, in and out. Every other page needs a member."""

import threading
import time
from dataclasses import dataclass

import flask_login
from flask import Flask, abort, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue as Page

from data_tools.support.errors import InputError
from fridgesnap_ml.app.accounts import MIN_PASSWORD, SESSION_SECONDS, Accounts, Member

_GUESSES_A_MINUTE = 5
_PUBLIC = ("sign_in", "follow_link", "static")


@dataclass
class _Visitor(flask_login.UserMixin):
    """The cookie holds a session's token, so that signing out ends a copied cookie too."""

    id: str
    member: Member


class _Guesses:
    """Recent password attempts by address. An attempt counts as failed until it succeeds."""

    def __init__(self) -> None:
        self._tries: list[tuple[float, str | None]] = []
        self._lock = threading.Lock()

    def begin(self, address: str | None) -> tuple[float, str | None] | None:
        with self._lock:
            now = time.monotonic()
            self._tries = [each for each in self._tries if each[0] > now - 60]
            if sum(other == address for _, other in self._tries) >= _GUESSES_A_MINUTE:
                return None
            self._tries.append((now, address))
            return now, address

    def forgive(self, attempt: tuple[float, str | None]) -> None:
        with self._lock:
            self._tries = [each for each in self._tries if each != attempt]


def add_access_pages(app: Flask, accounts: Accounts) -> None:
    app.secret_key = accounts.secret
    app.config.update(SESSION_COOKIE_NAME="fridgesnap-session", SESSION_COOKIE_SAMESITE="Lax")
    app.config["PERMANENT_SESSION_LIFETIME"] = SESSION_SECONDS
    app.jinja_env.globals.update(accounts=accounts, min_password=MIN_PASSWORD)
    accounts.end_shared_sessions()
    logins, guesses = flask_login.LoginManager(app), _Guesses()
    logins.session_protection = None  # a phone's address changes as it moves

    @logins.user_loader
    def visitor(token: str) -> _Visitor | None:
        member = accounts.member(token)
        return _Visitor(token, member) if member else None

    @app.before_request
    def require_member() -> Page | None:
        user = flask_login.current_user
        g.member = user.member if user.is_authenticated else Member() if accounts.is_open else None
        return (
            None if g.member or request.endpoint in _PUBLIC else redirect(url_for("sign_in"), 303)
        )

    def enter(token: str) -> Page:
        flask_login.login_user(visitor(token))
        session.permanent = True
        return redirect(url_for("home"), 303)

    @app.route("/sign-in", methods=["GET", "POST"])
    def sign_in() -> Page:
        if request.method == "GET":
            return redirect(url_for("home")) if g.member else render_template("sign_in.html")
        if not (attempt := guesses.begin(request.remote_addr)):
            return render_template("sign_in.html", problem="Too many tries. Wait a minute."), 429
        if not (token := accounts.sign_in(request.form.get("name", ""), request.form["password"])):
            return render_template("sign_in.html", problem="That is not the password."), 401
        guesses.forgive(attempt)
        return enter(token)

    @app.route("/join/<token>", methods=["GET", "POST"])
    def follow_link(token: str) -> Page:
        if (name := accounts.link(token)) is None:
            if session.get("link") == token:  # a second tap, or Back, after it worked
                return redirect(url_for("home"), 303)
            abort(404, "That link has been used, or is too old. Ask for another.")
        if request.method == "GET":
            return render_template("join.html", name=name)
        try:
            page = enter(
                accounts.follow(token, request.form.get("name", ""), request.form["password"])
            )
        except InputError as error:
            return render_template("join.html", name=name, problem=str(error)), 400
        session["link"] = token
        return page

    @app.post("/password")
    def change_password() -> Page:
        if not (attempt := guesses.begin(request.remote_addr)):
            abort(429, "Too many tries. Wait a minute.")
        if not (g.member.name and accounts.sign_in(g.member.name, request.form["old"])):
            raise InputError("That is not your present password, so nothing was changed.")
        guesses.forgive(attempt)
        enter(accounts.change_password(g.member.name, request.form["password"]))
        return redirect(url_for("household", changed="password"), 303)

    @app.post("/sign-out")
    def sign_out() -> Page:
        accounts.sign_out(flask_login.current_user.get_id() or "")
        flask_login.logout_user()
        return redirect(url_for("sign_in"), 303)
