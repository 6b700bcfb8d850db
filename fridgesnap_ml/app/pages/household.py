"""A household's members, and the links by which others join."""

from urllib.parse import urlsplit

import segno
from flask import Flask, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue as Page

from fridgesnap_ml.app.accounts import Accounts, Member
from fridgesnap_ml.core.serving.web import is_loopback, network_address


def add_household_pages(app: Flask, accounts: Accounts, host: str) -> None:
    def members() -> list[Member]:
        return [each for each in accounts.members() if each.household == g.member.household]

    def removable() -> list[Member]:
        """Those who joined later, so that a guest cannot put out whoever invited them."""
        own = members()
        return own[own.index(g.member) + 1 :] if g.member in own else []

    def address_for_phones() -> str | None:
        """Where another device reaches the app, or None if it cannot."""
        here = urlsplit(request.host_url)
        if not is_loopback(here.hostname):
            return f"{here.scheme}://{here.netloc}"
        name = network_address() if host == "0.0.0.0" else None
        return name and f"http://{name}:{here.port or 80}"

    @app.route("/household", methods=["GET", "POST"])
    def household() -> Page:
        link = code = None
        if request.method == "POST":
            path = url_for("follow_link", token=accounts.invite(g.member.household))
            if accounts.is_open:  # the first account must be the owner's own
                return redirect(path, 303)
            address = address_for_phones()
            link = (address or request.host_url.rstrip("/")) + path
            code = address and segno.make(link).svg_inline(omitsize=True, light="white")
        return render_template(
            "household.html", members=members(), removable=removable(), link=link, code=code
        )

    @app.post("/household/remove")
    def remove_member() -> Page:
        if (member := Member(request.form["name"], g.member.household)) in members():
            if member not in removable():
                abort(403, "Only a member who joined earlier can do that.")
            accounts.remove(member.name)
        return redirect(url_for("household"), 303)

    @app.post("/household/cancel-links")
    def cancel_links() -> Page:
        accounts.cancel_links(g.member.household)
        return redirect(url_for("household"), 303)
