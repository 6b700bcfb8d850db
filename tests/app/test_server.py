import io
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from fridgesnap_ml.app.database import Database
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
    assert Fridge(Database(tmp_path / "fridge.sqlite")).items() == before
    assert client.post("/items", data={"name": " "}).status_code == 400


def test_a_repeated_request_changes_nothing_more(make_app, fridge, photos, tmp_path):
    client = make_app(tmp_path / "kept").test_client()
    address = upload(client, (photos / "NA/0.png").read_bytes()).location
    ends = [client.post(address, data={"name": "tomato"}).location for _ in range(2)]
    client.post("/items", data={"name": "Tomatoes"})
    assert ([item.name for item in fridge.items()], ends[0]) == (["tomato"], ends[1])
    assert "Added tomato." in client.get(address, follow_redirects=True).text
    assert len(list(tmp_path.glob("kept/tomato/*"))) == 1
    for _ in range(2):
        client.post(f"/changes/{address.rpartition('/')[2]}/undo")
    assert (fridge.items(), list(tmp_path.glob("kept/*"))) == ([], [])


def test_a_photo_that_cannot_be_kept_adds_nothing(make_app, fridge, photos, tmp_path):
    client = make_app(tmp_path / "kept").test_client()
    address = upload(client, (photos / "NA/0.png").read_bytes()).location
    (tmp_path / "kept/milk").touch()
    assert "Nothing was added" in client.post(address, data={"name": "milk"}).text
    restarted = make_app(tmp_path / "kept").test_client()
    assert "nothing was added" in restarted.post(address, data={"name": "tea"}).text
    assert fridge.items() == []


def test_a_correction_is_the_next_answer_under_one_spelling(make_app, photos, tmp_path):
    client, content = make_app(tmp_path / "kept").test_client(), (photos / "NA/0.png").read_bytes()
    for name in ("yogurt", "Yoghurts"):
        client.post(upload(client, content).location, data={"name": name})
    assert [path.name for path in (tmp_path / "kept").iterdir()] == ["yogurt"]
    page = client.get(upload(client, content).location).text
    assert re.search(r'name="name" value="(.*?)"', page)[1] == "yogurt"


def test_an_unknown_picture_gets_no_guess(make_app):
    client, content = make_app().test_client(), io.BytesIO()
    Image.new("RGB", (60, 40), "blue").save(content, "PNG")
    page = client.get(upload(client, content.getvalue()).location).text
    assert ("No known food" in page, 'class="guess' in page) == (True, False)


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


def test_the_script_is_a_script_whatever_the_system_calls_it(make_app, monkeypatch):
    monkeypatch.setattr("mimetypes.guess_type", lambda *_, **__: ("text/plain", None))
    assert "javascript" in make_app().test_client().get("/static/app.js").mimetype
