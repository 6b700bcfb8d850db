"""One household's list and favourite recipes."""

import json
import math
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from data_tools.support.errors import InputError
from fridgesnap_ml import vocabulary
from fridgesnap_ml.app.database import FIRST_HOUSEHOLD, Database
from fridgesnap_ml.app.matching import identity, typed

MAX_NAME = 60
_DAY = 86400
_UNKNOWN_KEEPS_DAYS = 7
# What was just removed keeps its place on the page, so that nothing moves under a finger.
_LINGER_SECONDS = 120
_ITEMS = "SELECT id, name, added, removed, use_by FROM items WHERE household = ?"


@dataclass(frozen=True)
class Item:
    id: int
    name: str
    added: float
    removed: float | None = None
    use_by: float | None = None  # where the user gave a date

    @property
    def last_day(self) -> date:
        """The user's date, or else an estimate from the kind of food."""
        food = vocabulary.foods().get(typed(self.name).food)
        keeps = food.keeps_days if food else _UNKNOWN_KEEPS_DAYS
        return date.fromtimestamp(self.use_by or self.added + keeps * _DAY)

    @property
    def days_left(self) -> int:
        return (self.last_day - date.today()).days


@dataclass(frozen=True)
class Change:
    """What one tap did to the list. Its `token` makes a repeat of that tap do nothing."""

    token: str
    message: str
    can_undo: bool


def tidy_name(text: str) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= MAX_NAME:
        raise InputError(f"Type a name of 1 to {MAX_NAME} characters.")
    return name


class Fridge:
    """Each call is its own transaction, on disk before it returns."""

    def __init__(self, database: Database, household: int = FIRST_HOUSEHOLD) -> None:
        self._database, self.household = database, household

    def items(self, lingering: bool = False) -> list[Item]:
        """What is in the fridge, in the order in which it was added."""
        since = time.time() - _LINGER_SECONDS if lingering else math.inf
        rows = self._run(f"{_ITEMS} AND (removed IS NULL OR removed > ?) ORDER BY id", since)
        return [Item(*row) for row in rows]

    def item(self, number: int) -> Item | None:
        return next((Item(*row) for row in self._run(f"{_ITEMS} AND id = ?", number)), None)

    def past_names(self) -> list[str]:
        query = "SELECT name FROM items WHERE household = ? GROUP BY name ORDER BY max(added) DESC"
        return [name for (name,) in self._run(f"{query} LIMIT 200")]

    def add(self, token: str, names: Sequence[str], kept_photos: bool = False) -> None:
        """Add those foods that are not on the list, under any spelling."""
        names, added, had = list(map(tidy_name, names)), {}, []
        with self._database.transaction() as database:
            rows = database.execute(f"{_ITEMS} AND removed IS NULL", [self.household])
            before, now = {identity(row[1]) for row in rows}, set()
            if self.change(token):
                return
            for name in names:
                if identity(name) in before:
                    had.append(name)
                elif identity(name) not in now:
                    now.add(identity(name))
                    query = "INSERT INTO items (name, added, household) VALUES (?, ?, ?)"
                    added[
                        database.execute(query, (name, time.time(), self.household)).lastrowid
                    ] = name
            parts = []
            if added:
                parts.append(f"Added {', '.join(added.values())}.")
            if had:
                parts.append(f"Already on the list: {', '.join(had)}.")
            if kept_photos:
                parts.append("The photo is kept.")
            undone = not (added or kept_photos)  # so there is nothing to undo
            self._record(
                database, token, " ".join(parts) or "Nothing was added.", list(added), [], undone
            )

    def use_up(self, token: str, numbers: Sequence[int]) -> None:
        with self._database.transaction() as database:
            if not self.change(token):
                used = {item.id: item.name for item in self.items() if item.id in numbers}
                self._set_removed(database, list(used), time.time())
                message = f"Used up {', '.join(used.values()) or 'nothing'}."
                self._record(database, token, message, [], list(used), not used)

    def change(self, token: str) -> Change | None:
        query = "SELECT token, message, NOT undone FROM changes WHERE household = ? AND token = ?"
        return next((Change(*row) for row in self._run(query, token)), None)

    def undo(self, token: str) -> None:
        where, keys = "WHERE household = ? AND token = ? AND NOT undone", (self.household, token)
        with self._database.transaction() as database:
            for row in database.execute(
                f"SELECT added, removed FROM changes {where}", keys
            ).fetchall():
                self._set_removed(
                    database, json.loads(row[0]), 0.0
                )  # an old date, so that the page does not keep its row
                self._set_removed(database, json.loads(row[1]), None)
            database.execute(f"UPDATE changes SET undone = 1, message = 'Undone.' {where}", keys)

    def set_removed(self, number: int, removed: bool) -> None:
        """A removed item keeps its row, so that undoing brings back its dates too."""
        with self._database.transaction() as database:
            self._set_removed(database, [number], time.time() if removed else None)

    def set_last_day(self, number: int, day: date | None) -> None:
        noon = day and datetime(day.year, day.month, day.day, 12).timestamp()
        self._run("UPDATE items SET use_by = ?3 WHERE household = ?1 AND id = ?2", number, noon)

    def favourites(self, lingering: bool = False) -> dict[str, str]:
        """Titles by recipe."""
        since = time.time() - _LINGER_SECONDS if lingering else math.inf
        query = "SELECT recipe, title FROM favourites WHERE household = ?"
        return dict(
            self._run(f"{query} AND (removed IS NULL OR removed > ?) ORDER BY title", since)
        )

    def set_favourite(self, recipe: str, title: str, wanted: bool) -> None:
        removed = None if wanted else time.time()
        self._run("REPLACE INTO favourites VALUES (?, ?, ?, ?)", recipe, title, removed)

    def _set_removed(self, database: sqlite3.Connection, numbers: list, when: float | None) -> None:
        query = "UPDATE items SET removed = ? WHERE household = ? AND id = ?"
        database.executemany(query, [(when, self.household, number) for number in numbers])

    def _record(
        self,
        database: sqlite3.Connection,
        token: str,
        message: str,
        added: list,
        removed: list,
        undone: bool,
    ) -> None:
        values = self.household, token, message, json.dumps(added), json.dumps(removed), undone
        database.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", values)

    def _run(self, query: str, *values: object) -> list:
        return self._database.run(query, self.household, *values)
