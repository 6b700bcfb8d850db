"""The JSON services of both tasks."""

import base64
import io
import json
import re
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import keras
import numpy as np
import pytest
from PIL import Image

import fridgesnap_ml as fs
import segmentation
from fridgesnap_ml.core.serving import http
from fridgesnap_ml.core.tasks.registry import get_task

TOKEN = "a-secret-of-some-length"
routes, mask_routes = get_task("classifier").routes, get_task("segmenter").routes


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
    assert "takes top" in client.post("/predict?threshold=0.9", data=photo).json["error"]
    assert "probability" in client.post("/detect?threshold=90", data=photo).json["error"]
    cut_off = client.post(
        "/predict", data=b"--x\r\n", content_type="multipart/form-data; boundary=x"
    )
    assert cut_off.status_code == 400
    monkeypatch.setattr(http, "MAX_PIXELS", 100)
    assert client.post("/predict", data=photo).status_code == 413


def test_other_machines_need_the_token(classifier, photo, monkeypatch):
    monkeypatch.delenv(http.TOKEN_VARIABLE, raising=False)
    assert http.token_for("127.0.0.1") is None
    with pytest.raises(fs.InputError, match=http.TOKEN_VARIABLE):
        http.token_for("0.0.0.0")
    client = http.create_service(classifier, routes(classifier), TOKEN).test_client()
    answers = [
        client.post("/predict", data=photo, headers={"Authorization": given})
        for given in ("", "Bearer wröng", f"Basic {TOKEN}", f"Bearer {TOKEN}", f"bearer {TOKEN}")
    ]
    assert [answer.status_code for answer in answers] == [401, 401, 401, 200, 200]
    assert answers[0].headers["WWW-Authenticate"].strip() == "Bearer"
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


def test_a_form_part_needs_no_filename(client, photo):
    start = b'--x\r\nContent-Disposition: form-data; name="%s"\r\n'
    body = start % b"top" + b"\r\n1\r\n"
    body += start % b"image" + b"Content-Type: image/png\r\n\r\n" + photo + b"\r\n--x--\r\n"
    answer = client.post("/predict", data=body, content_type="multipart/form-data; boundary=x")
    assert [guess["label"] for guess in answer.json["predictions"]] == ["NA"]


def test_huge_and_stalled_uploads_hold_nobody_up(exported):
    command = [sys.executable, "-m", "fridgesnap_ml.serve", exported, "--port", "0"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        ExitStack() as stack,
    ):
        stack.callback(server.kill)
        port = int(re.search(r":(\d+)/", server.stdout.readline())[1])

        def connect():
            return stack.enter_context(closing(HTTPConnection("127.0.0.1", port, timeout=20)))

        def declare(length, **headers):
            connection = connect()
            connection.request("POST", "/predict", b"", {"Content-Length": length, **headers})
            return connection

        for _ in range(120):
            declare("1000")
        whole, health = connect(), connect()
        whole.request("POST", "/predict", bytes(http.MAX_UPLOAD_BYTES + 1), {"Connection": "close"})
        for refused in (declare("200000000"), declare("40000000", Expect="100-continue"), whole):
            answer = refused.getresponse()
            assert (answer.status, list(json.load(answer))) == (413, ["error"])
        health.request("GET", "/health")
        assert health.getresponse().status == 200
