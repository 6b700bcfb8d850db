"""Recipes from Spoonacular, within the limits of its free plan."""

import threading
import time
from collections.abc import Callable, Sequence

import requests

from fridgesnap_ml.app.cookbook import Suggestion

KEY_PREFIX = "spoonacular:"
_API = "https://api.spoonacular.com"
_KEEP_SECONDS = 3600
_DAY = 86400


class UnavailableError(Exception):
    """Why there are no online recipes now, in words that are safe to show."""


class Spoonacular:
    """One request at a time and at most one a second. The key travels only in a header."""

    def __init__(self, key: str, base: str = _API, clock: Callable[[], float] = time.time) -> None:
        self._key, self._base, self._clock = key, base, clock
        self._lock = threading.Lock()
        self._answers: dict[str, tuple[float, list[Suggestion]]] = {}
        self._paused_until, self._reason = 0.0, ""
        self._next_request = 0.0

    def suggest(self, names: Sequence[str]) -> list[Suggestion]:
        query = ",".join(sorted({name.lower().replace(",", " ") for name in names}))
        with self._lock:
            now = self._clock()
            self._answers = {q: kept for q, kept in self._answers.items() if kept[0] > now}
            if query and query not in self._answers:
                if now < self._paused_until:
                    raise UnavailableError(self._reason)
                time.sleep(min(1, max(0, self._next_request - now)))
                self._answers[query] = now + _KEEP_SECONDS, self._ask(query)
            return self._answers[query][1] if query else []

    def _ask(self, query: str) -> list[Suggestion]:
        try:
            response = requests.get(
                f"{self._base}/recipes/findByIngredients",
                params={
                    "ingredients": query,
                    "number": "10",
                    "ranking": "1",
                    "ignorePantry": "true",
                },
                headers={"x-api-key": self._key},
                timeout=4,
                allow_redirects=False,  # a redirect would carry the key elsewhere
            )
            self._next_request = self._clock() + 1
            if response.status_code == 200:
                return [_suggestion(entry) for entry in response.json()]
        except (requests.RequestException, ValueError, KeyError, TypeError):
            raise self._pause(30, "Spoonacular is not answering.") from None
        match response.status_code:
            case 401 | 403:
                raise self._pause(_DAY, "Spoonacular refused the API key.")
            case 402:
                until_midnight = _DAY - self._clock() % _DAY
                raise self._pause(
                    until_midnight,
                    "Today's Spoonacular quota is used up. It resets at midnight UTC.",
                )
            case 429:
                wait = response.headers.get("Retry-After", "")
                raise self._pause(
                    int(wait) if wait.isdecimal() else 60, "Spoonacular asked us to slow down."
                )
        raise self._pause(30, "Spoonacular is not answering.")

    def _pause(self, seconds: float, reason: str) -> UnavailableError:
        self._paused_until, self._reason = self._clock() + seconds, reason
        return UnavailableError(reason)


def _suggestion(entry: dict) -> Suggestion:
    have, missing = (
        [str(part["name"]) for part in entry[kind]]
        for kind in ("usedIngredients", "missedIngredients")
    )
    return Suggestion(f"{KEY_PREFIX}{int(entry['id'])}", str(entry["title"]), have, missing)
