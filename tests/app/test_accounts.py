import re

import pytest

from data_tools.support.errors import InputError
from fridgesnap_ml.app.accounts import Accounts


def join(app, link, name, password="long enough"):
    client = app.test_client()
    assert client.post(link, data={"name": name, "password": password}).location == "/"
    return client


def link_in(text):
    return re.search(r"/join/[\w-]+", text)[0]


def test_a_household_shares_its_list_and_no_other_sees_it(
    make_app, fridge, command, tmp_path, photos
):
    fridge.add("t", ["from before"])
    app = make_app(tmp_path / "kept")
    owner = join(app, link_in(app.test_client().post("/household").location), "owner")
    invitation = link_in(owner.post("/household").text)
    member = join(app, invitation, "member")
    out = command(
        "fridgesnap_ml.accounts", "--invite-household", "--database", tmp_path / "fridge.sqlite"
    )[1]
    other = join(app, link_in(out), "other")
    assert ["from before" in c.get("/").text for c in (owner, member, other)] == [True, True, False]

    shot = other.post("/photos", data={"photo": (photos / "NA/0.png").open("rb")}).location
    assert owner.get(f"{shot}/picture").status_code == 404
    other.post(shot, data={"name": "tea"})
    other.post("/items/1/remove")
    other.post("/changes/t/undo")
    assert [item.name for item in fridge.items()] == ["from before"]
    assert [p.parent for p in tmp_path.rglob("*.jpg")] == [tmp_path / "kept/.households/2/tea"]
    assert (app.test_client().get("/").location, app.test_client().get(invitation).status_code) == (
        "/sign-in",
        404,
    )


def test_a_reset_ends_the_old_password_and_its_sessions(make_app, database, command, tmp_path):
    app = make_app()
    before = join(app, f"/join/{Accounts(database).invite(1)}", "Owner")
    out = command(
        "fridgesnap_ml.accounts", "--reset", "owner", "--database", tmp_path / "fridge.sqlite"
    )[1]
    assert app.test_client().post(link_in(out), data={"password": "short"}).status_code == 400
    join(app, link_in(out), "", "a new password")
    assert before.get("/").location == "/sign-in"
    tries = [
        before.post("/sign-in", data={"name": "OWNER", "password": p})
        for p in ("long enough", "a new password")
    ]
    assert [each.status_code for each in tries] == [401, 303]
    assert b"a new password" not in (tmp_path / "fridge.sqlite").read_bytes()


def test_the_shared_password_and_signing_out(make_app, fridge):
    client = make_app(password="open sesame").test_client()
    assert client.post("/items", data={"name": "x"}).location == "/sign-in"
    client.post("/sign-in", data={"password": "open sesame"})
    cookie = client.get_cookie("fridgesnap-session").value
    assert client.get("/").status_code == 200
    client.post("/sign-out")
    client.set_cookie("fridgesnap-session", cookie)
    assert (client.get("/").location, fridge.items()) == ("/sign-in", [])


def test_guesses_are_limited_for_each_address_alone(make_app):
    app = make_app(password="open sesame")

    def status(address, password):
        form, origin = {"password": password}, {"REMOTE_ADDR": address}
        return app.test_client().post("/sign-in", data=form, environ_base=origin).status_code

    assert [status("192.0.2.1", "é") for _ in range(6)] == [401] * 5 + [429]
    assert [status("192.0.2.1", "open sesame"), status("192.0.2.2", "x")] == [429, 401]
    assert [status("192.0.2.2", "open sesame") for _ in range(6)] == [303] * 6


def test_another_address_needs_a_password(command, monkeypatch, tmp_path):
    monkeypatch.delenv("FRIDGESNAP_PASSWORD", raising=False)
    flags = "--host", "0.0.0.0", "--database", tmp_path / "fridge.sqlite"
    status, _, err = command("fridgesnap_ml.app.__main__", "no-model.keras", *flags)
    assert (status, "need a password" in err) == (1, True)


def test_access_can_be_taken_back(make_app, database):
    app, accounts = make_app(), Accounts(database)
    with pytest.raises(InputError, match="your own account first"):
        accounts.invite(None)
    owner, guest = (join(app, f"/join/{accounts.invite(1)}", name) for name in ("owner", "guest"))

    def works(link):
        return app.test_client().get(link).status_code == 200

    assert guest.post("/household/remove", data={"name": "owner"}).status_code == 403
    for take_back in (
        lambda: owner.post("/household/cancel-links"),
        lambda: guest.post("/password", data={"old": "long enough", "password": "even longer"}),
        lambda: owner.post("/household/remove", data={"name": "guest"}),
    ):
        link = link_in(guest.post("/household").text)
        assert works(link)
        take_back()
        assert not works(link)
    assert guest.get("/").location == "/sign-in"
    assert owner.post("/password", data={"old": "no", "password": "even longer"}).status_code == 400


def test_an_invitation_has_an_address_for_phones_or_says_what_to_do(
    make_app, database, monkeypatch
):
    monkeypatch.setattr("fridgesnap_ml.app.pages.household.network_address", lambda: "192.0.2.7")
    pages = []
    for host in ("0.0.0.0", "127.0.0.1"):
        member = join(make_app(host=host), f"/join/{Accounts(database).invite(1)}", host)
        pages.append(member.post("/household").text)
    assert ("http://192.0.2.7:80/join/" in pages[0], "<svg" in pages[0]) == (True, True)
    assert ("--host 0.0.0.0" in pages[1], "<svg" in pages[1]) == (True, False)
