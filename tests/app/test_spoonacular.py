"""Against a local stand-in that gives the replies of Spoonacular's documentation."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from werkzeug import Request, Response

from fridgesnap_ml.app.spoonacular import Spoonacular, UnavailableError

LISTS = {"usedIngredients": [{"id": 1, "name": "egg"}], "missedIngredients": [{"name": "milk"}]}
ANSWER = json.dumps([{"id": 7, "title": "<i>Flan & tea", "image": "http://x/7.jpg", **LISTS}])


@pytest.fixture
def service(serve):
    """A client, the requests that the stand-in got, and its status, body and clock."""
    seen, state = [], {"status": 200, "now": 1000.0, "body": ANSWER}

    @Request.application
    def mock(request):
        seen.append(request)
        return Response(state["body"], state["status"], {"Location": "/elsewhere"})

    return Spoonacular("s3cret", serve(mock), lambda: state["now"], 1.0), seen, state


def test_no_answer_is_kept_and_the_key_is_in_a_header(service, make_app, fridge):
    online, seen, state = service
    fridge.add("t", ["egg"])
    client = make_app(online=online).test_client()
    page = client.get("/online-recipes").text
    assert 'href="https://spoonacular.com/recipes/i-flan-tea-7">&lt;i&gt;Flan' in page
    assert [(r.headers["x-api-key"], r.args["ingredients"]) for r in seen] == [("s3cret", "egg")]
    assert "s3cret" not in page + seen[0].url
    assert "https://spoonacular.com/food-api" in client.get("/recipes").text
    state["now"] += 1
    client.get("/online-recipes")
    assert len(seen) == 2


@pytest.mark.parametrize(
    ("status", "body", "pause", "reason"),
    [
        (401, "", 86400, "refused"),
        (402, '{"status": "failure", "code": 402}', 85400, "quota"),
        (429, "", 60, "slow down"),
        (500, "", 30, "not answering"),
        (302, "", 30, "not answering"),
        (200, "<html>", 30, "not answering"),
        (200, '{"status": "failure"}', 30, "not answering"),
    ],
)
def test_an_error_pauses_it(service, status, body, pause, reason):
    online, seen, state = service
    state.update(status=status, body=body)
    for wait in (0, pause - 1):
        state["now"] += wait
        with pytest.raises(UnavailableError, match=reason):
            online.suggest(["egg"])
    state.update(status=200, body=ANSWER, now=state["now"] + 1)
    assert (len(seen), online.suggest(["egg"])[0].missing) == (1, ["milk"])


def test_a_reply_that_never_ends_is_cut_off_and_holds_no_other_thread(service):
    online, _, state = service
    started, over = threading.Event(), threading.Event()

    def trickle():
        started.set()
        while not over.wait(0.05):
            yield b" "

    state["body"] = trickle()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(online.suggest, ["egg"])
        started.wait(30)
        with pytest.raises(UnavailableError):
            online.suggest(["milk"])
        error = first.exception(30)
        over.set()
    assert "not answering" in str(error)
