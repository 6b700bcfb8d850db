import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from fridgesnap_ml.app.fridge import Fridge


def upload(client, content):
    return client.post("/photos", data={"photo": (io.BytesIO(content), "photo.jpg")})


def test_the_list_survives_a_restart_and_undo_keeps_the_age(make_app, fridge, tmp_path):
    client = make_app().test_client()
    assert (
        "&lt;img&gt;" in client.post("/items", data={"name": " <img> "}, follow_redirects=True).text
    )
    before = fridge.items()
    client.post("/items/1/remove")
    assert fridge.items() == []
    client.post("/items/1/restore")
    assert Fridge(tmp_path / "fridge.sqlite").items() == before
    assert client.post("/items", data={"name": " "}).status_code == 400


def test_ten_phones_lose_nothing(make_app, fridge, photos):
    app, content = make_app(), (photos / "NA/0.png").read_bytes()

    def phone(number):
        client = app.test_client()
        client.post(upload(client, content).location, data={"name": str(number)})

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(phone, range(30)))
    assert sorted(int(item.name) for item in fridge.items()) == list(range(30))


@pytest.mark.parametrize(
    ("label", "folder"),
    [
        ("na", "NA"),
        ("../../Up", "up"),
        ("..", "unnamed"),
        ("/etc/x", "etc x"),
        ("test", "test (food)"),
    ],
)
def test_a_collected_photo_stays_inside_upright_and_without_metadata(
    make_app, tmp_path, label, folder
):
    client, content, exif = make_app(tmp_path / "a/kept").test_client(), io.BytesIO(), Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "phone"
    Image.new("RGB", (60, 40)).save(content, "JPEG", exif=exif)
    client.post(upload(client, content.getvalue()).location, data={"name": label})
    (saved,) = tmp_path.rglob("*.jpg")
    assert saved.parent == tmp_path / "a/kept" / folder
    assert (Image.open(saved).size, dict(Image.open(saved).getexif())) == ((40, 60), {})


def test_bad_uploads_get_a_plain_message(make_app):
    client = make_app().test_client()
    assert "not a photo" in upload(client, b"hello").text
    assert "over 30 MB" in upload(client, bytes(31_000_000)).text


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example"},
    ],
)
def test_other_sites_cannot_change_the_list(make_app, fridge, headers):
    assert (
        make_app().test_client().post("/items", data={"name": "x"}, headers=headers).status_code
        == 403
    )
    assert fridge.items() == []


def test_signing_in_and_out(make_app, fridge):
    client = make_app(password="open sesame").test_client()
    assert client.post("/items", data={"name": "x"}).location == "/sign-in"
    client.post("/sign-in", data={"password": "open sesame"})
    cookie = client.get_cookie("fridgesnap-session").value
    assert client.get("/").status_code == 200
    client.post("/sign-out")
    client.set_cookie("fridgesnap-session", cookie)
    assert client.get("/").location == "/sign-in"
    assert [client.post("/sign-in", data={"password": "é"}).status_code for _ in range(6)] == [
        401
    ] * 5 + [429]
    assert fridge.items() == []


def test_another_address_needs_a_password(command, monkeypatch):
    monkeypatch.delenv("FRIDGESNAP_PASSWORD", raising=False)
    status, _, err = command("fridgesnap_ml.app.__main__", "no-model.keras", "--host", "0.0.0.0")
    assert (status, "need a password" in err) == (1, True)


def test_the_whole_journey_in_a_browser(make_app, serve, photos):
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    address, requested = serve(make_app(password="open sesame")), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 375, "height": 700}
        )
        page.on("request", lambda request: requested.append(request.url))
        page.goto(address)
        page.get_by_label("password").fill("open sesame")
        page.keyboard.press("Enter")
        page.get_by_label("Take or choose a photo").set_input_files(photos / "NA/0.png")
        page.get_by_text("Show where the model looked").click()
        expect(page.get_by_alt_text("Your photo")).to_have_js_property("naturalWidth", 448)
        page.get_by_role("button", name="<b>$x^$").click()
        page.get_by_label("Or add by hand").fill("tomatoes")
        page.keyboard.press("Enter")
        page.get_by_label("Remove tomatoes").click()
        page.get_by_role("button", name="Undo").click()
        expect(page.locator(".items li")).to_have_count(2)
        page.get_by_role("link", name="Recipes").click()
        page.get_by_label("Favourite: Chopped salad").click()
        page.get_by_role("link", name="Favourites").click()
        page.get_by_role("link", name="Chopped salad").click()
        expect(page.locator(".chip")).to_have_text("tomatoes")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.get_by_role("button", name="Sign out").click()
        expect(page).to_have_url(f"{address}/sign-in")
    assert all(url.startswith(address) for url in requested)
