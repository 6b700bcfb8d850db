"""The JSON services of both tasks."""

import base64
import io
import json
import threading

import keras
import numpy as np
import pytest
from PIL import Image

import fridgesnap_ml as fs
import segmentation
from fridgesnap_ml.core.serving import http
from fridgesnap_ml.serve import routes
from segmentation.serve import routes as mask_routes

TOKEN = "a-secret-of-some-length"


@pytest.fixture(scope="module")
def classifier(exported):
    return fs.load_classifier(exported)


@pytest.fixture
def client(classifier):
    return http.create_service(classifier, routes(classifier), None).test_client()


@pytest.fixture
def photo(photos):
    return (photos / "NA" / "0.png").read_bytes()


def test_a_body_or_a_form_gives_the_commands_json(client, photo, photos, exported, command):
    printed = command("fridgesnap_ml.predict", exported, photos / "NA" / "0.png", "--json")[1]
    expected = json.loads(printed)
    for type in ("image/png", "application/x-www-form-urlencoded"):  # curl sends the second
        answer = client.post("/predict", data=photo, content_type=type)
        assert answer.json == expected | {"path": None}
    form = client.post("/predict?top=1", data={"image": (io.BytesIO(photo), "a.png")}).json
    assert (form["path"], form["predictions"]) == ("a.png", expected["predictions"][:1])
    described = client.get("/openapi.json").json["paths"]["/predict"]["post"]["responses"]["200"]
    assert set(described["content"]["application/json"]["schema"]["required"]) == set(expected)


def test_every_error_is_json(client, photo, monkeypatch):
    answers = {
        400: client.post("/predict", data=b"text"),
        403: client.post("/predict", data=photo, headers={"Host": "elsewhere.example"}),
        404: client.get("/nothing"),
        405: client.get("/predict"),
        413: client.post("/predict", data=bytes(http.MAX_UPLOAD_BYTES + 1)),
    }
    assert {code: (a.status_code, list(a.json)) for code, a in answers.items()} == {
        code: (code, ["error"]) for code in answers
    }
    assert client.post("/predict?top=-1", data=photo).status_code == 400
    monkeypatch.setattr(http, "MAX_PIXELS", 100)
    assert client.post("/predict", data=photo).status_code == 413


def test_other_machines_need_the_token(classifier, photo, monkeypatch):
    monkeypatch.delenv(http.TOKEN_VARIABLE, raising=False)
    assert http.token_for("127.0.0.1") is None
    with pytest.raises(fs.InputError, match=http.TOKEN_VARIABLE):
        http.token_for("0.0.0.0")
    client = http.create_service(classifier, routes(classifier), TOKEN).test_client()
    statuses = [
        client.post("/predict", data=photo, headers={"Authorization": given}).status_code
        for given in ("", "Bearer wröng", f"Bearer {TOKEN}")
    ]
    assert statuses == [401, 401, 200]
    assert client.get("/health").json["classes"] == 3


def test_a_full_queue_says_to_try_again_and_then_recovers(classifier, photo, monkeypatch):
    monkeypatch.setattr(http, "MAX_REQUESTS", 1)
    started, may_end = threading.Event(), threading.Event()

    def slow(image):
        started.set()
        may_end.wait(30)
        return classifier.predict(image)

    app = http.create_service(classifier, {"/predict": http.Route("", slow, {})}, None)
    first = threading.Thread(target=lambda: app.test_client().post("/predict", data=photo))
    first.start()
    started.wait(30)
    refused = app.test_client().post("/predict", data=photo)
    may_end.set()
    first.join()
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert app.test_client().post("/predict", data=photo).status_code == 200


def test_a_segmenter_answers_with_its_mask(photo, tmp_path):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((32, 32, 3)), keras.layers.Conv2D(2, 1)])
    segmenter = segmentation.save_segmenter(model, ["table", "food"], tmp_path)
    client = http.create_service(segmenter, mask_routes(segmenter), None).test_client()
    answer = client.post("/predict", data=photo).json
    mask = np.asarray(Image.open(io.BytesIO(base64.b64decode(answer["mask"]))))
    np.testing.assert_array_equal(mask, segmenter.segment(photo))
    assert answer["shares"][0]["pixels"] == mask.sum()
