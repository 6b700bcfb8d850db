"""Recipes from Spoonacular, within the limits of its free plan."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence

import httpx2 as httpx

from fridgesnap_ml.app.cookbook import ONLINE_PREFIX
from fridgesnap_ml.app.suggestions import Suggestion

_API = "https://api.spoonacular.com"
_DAY = 86400


class UnavailableError(Exception):
    """Why there are no online recipes now, in words that are safe to show."""


class Spoonacular:
    """One request at a time and at most one a second. The key travels only in a header.

    No answer is cached, since its terms allow that only with written permission.
    """

    def __init__(
        self,
        key: str,
        base: str = _API,
        clock: Callable[[], float] = time.time,
        deadline: float = 5.0,
    ) -> None:
        self._key, self._base, self._clock, self._deadline = key, base, clock, deadline
        self._asking = threading.Lock()
        self._paused_until, self._reason = 0.0, ""
        self._next_request = 0.0

    def suggest(self, names: Sequence[str]) -> list[Suggestion]:
        query = ",".join(sorted({name.lower().replace(",", " ") for name in names}))
        if not query:
            return []
        # Refuse a second request at once. Waiting would tie up the server's threads.
        if not self._asking.acquire(blocking=False):
            raise UnavailableError("Spoonacular is busy. Try again in a moment.")
        try:
            if self._clock() < self._paused_until:
                raise UnavailableError(self._reason)
            time.sleep(min(1, max(0, self._next_request - self._clock())))
            return self._ask(query)
        finally:
            self._asking.release()

    async def _fetch(self, query: str) -> httpx.Response:
        """The deadline covers the whole exchange, so a reply that trickles in ends too."""
        options = {"ingredients": query, "number": "10", "ranking": "1", "ignorePantry": "true"}
        # Redirects are not followed, since one would carry the key elsewhere.
        async with asyncio.timeout(self._deadline), httpx.AsyncClient() as client:
            return await client.get(
                f"{self._base}/recipes/findByIngredients",
                params=options,
                headers={"x-api-key": self._key},
            )

    def _ask(self, query: str) -> list[Suggestion]:
        try:
            response = asyncio.run(self._fetch(query))
            self._next_request = self._clock() + 1
            if response.status_code == 200:
                return [_suggestion(entry) for entry in response.json()]
        except (httpx.HTTPError, TimeoutError, ValueError, KeyError, TypeError):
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
    return Suggestion(f"{ONLINE_PREFIX}{int(entry['id'])}", str(entry["title"]), have, missing)
