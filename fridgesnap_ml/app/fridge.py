"""One household's list and favourite recipes."""

import json
import math
import re
import sqlite3
import time
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from datetime import date, datetime, timedelta

from data_tools.support.errors import InputError
from fridgesnap_ml.app.amounts import read_amount, without_amounts
from fridgesnap_ml.app.database import FIRST_HOUSEHOLD, Database
from fridgesnap_ml.app.keeping import keeps_days
from fridgesnap_ml.app.matching import DESCRIPTIONS, identity
from fridgesnap_ml.vocabulary import words_of

MAX_NAME = 60
# What was just removed keeps its place on the page, so that nothing moves under a finger.
_LINGER_SECONDS = 120
_LONG_AGO = 0.0  # a time of removal after which no row lingers
_INVISIBLE = re.compile("[\\u00ad\\u200b\\u2060\\u2800\\u3164\\ufeff]")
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
        if self.use_by:
            return date.fromtimestamp(self.use_by)
        return self.day_added + timedelta(keeps_days(self.name))

    @property
    def day_added(self) -> date:
        return date.fromtimestamp(self.added)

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
    name = " ".join(_INVISIBLE.sub("", text).split())
    is_visible = any(unicodedata.category(letter)[0] in "LNPS" for letter in name)
    if not is_visible or len(name) > MAX_NAME:
        raise InputError(f"Type a name of 1 to {MAX_NAME} characters.")
    return name


def split_names(text: str) -> list[str]:
    """The foods between commas. An amount or a description stays with the food before it."""
    names: list[str] = []
    for part in filter(str.strip, re.split(r"[;\n]|,(?!\d)|(?<!\d),", text)):
        if names and set(words_of(without_amounts(part))) <= DESCRIPTIONS and words_of(part):
            names[-1] += f" {part}"
        else:
            names.append(part)
    return list(map(tidy_name, names))


class Fridge:
    """Each call is its own transaction, on disk before it returns."""

    def __init__(self, database: Database, household: int = FIRST_HOUSEHOLD) -> None:
        self._database, self.household = database, household

    def items(self, lingering: bool = False) -> list[Item]:
        """What is in the fridge, in the order in which it was added."""
        since = time.time() - _LINGER_SECONDS if lingering else math.inf
        rows = self._run(f"{_ITEMS} AND (removed IS NULL OR removed > ?) ORDER BY id", since)
        items = [Item(*row) for row in rows]
        listed = {identity(item.name) for item in items if item.removed is None}
        return [item for item in items if item.removed is None or identity(item.name) not in listed]

    def item(self, number: int) -> Item | None:
        return next((Item(*row) for row in self._run(f"{_ITEMS} AND id = ?", number)), None)

    def past_names(self) -> list[str]:
        query = "SELECT name FROM items WHERE household = ? GROUP BY name ORDER BY max(added) DESC"
        return [name for (name,) in self._run(f"{query} LIMIT 200")]

    def add(
        self, token: str, names: Sequence[str], kept_photos: bool = False, new_packs: bool = True
    ) -> None:
        """Add foods. One that is listed, under any spelling, starts again as a new pack.

        A photo of the shelf shows the old packs too, so it turns `new_packs` off.
        """
        wanted: dict[object, str] = {}
        for name in map(tidy_name, names):
            wanted.setdefault(identity(name), name)
        added, renewed, had = {}, [], []
        with self._database.transaction() as database:
            if self.change(token):
                return
            listed = {identity(item.name): item for item in self.items()}
            for key, name in wanted.items():
                if (old := listed.get(key)) is None:
                    query = "INSERT INTO items (name, added, household) VALUES (?, ?, ?)"
                    row = database.execute(query, (name, time.time(), self.household))
                    added[row.lastrowid] = name
                    continue
                name = name if read_amount(name) or read_amount(old.name) else old.name
                if new_packs and (old.day_added, old.use_by, old.name) != (
                    date.today(),
                    None,
                    name,
                ):
                    self._write(database, Item(old.id, name, time.time()))
                    renewed.append(old)
                else:
                    had.append(name)
            said = {
                "Added": list(added.values()),
                "Dated as a new pack:": [without_amounts(old.name) for old in renewed],
                "Already on the list:": had,
            }
            parts = [f"{words} {', '.join(foods)}." for words, foods in said.items() if foods]
            if kept_photos:
                parts.append("The photo is kept.")
            change = Change(
                token,
                " ".join(parts) or "Nothing was added.",
                bool(added or renewed or kept_photos),
            )
            self._record(database, change, list(added), [], renewed)

    def use(self, token: str, left: Mapping[int, str]) -> None:
        """Give items the names of what is left of them. An empty name removes the item."""
        with self._database.transaction() as database:
            if self.change(token):
                return
            items = [item for item in self.items() if item.id in left]
            gone, smaller = [x for x in items if not left[x.id]], [x for x in items if left[x.id]]
            self._set_removed(database, [item.id for item in gone], time.time())
            for item in smaller:
                self._write(database, replace(item, name=tidy_name(left[item.id])))
            message = f"Used up {', '.join(item.name for item in gone) or 'nothing'}."
            if smaller:
                message += f" Left: {', '.join(left[item.id] for item in smaller)}."
            change = Change(token, message, bool(items))
            self._record(database, change, [], [item.id for item in gone], smaller)

    def change(self, token: str) -> Change | None:
        query = "SELECT token, message, NOT undone FROM changes WHERE household = ? AND token = ?"
        return next((Change(*row) for row in self._run(query, token)), None)

    def undo(self, token: str) -> None:
        where, keys = "WHERE household = ? AND token = ? AND NOT undone", (self.household, token)
        with self._database.transaction() as database:
            query = f"SELECT added, removed, edited FROM changes {where}"
            for row in database.execute(query, keys).fetchall():
                added, removed, edited = map(json.loads, row)
                self._set_removed(database, added, _LONG_AGO)
                self._restore(database, removed)
                for fields in edited:
                    self._write(database, Item(*fields))
            database.execute(f"UPDATE changes SET undone = 1, message = 'Undone.' {where}", keys)

    def set_removed(self, number: int, removed: bool) -> None:
        """A removed item keeps its row, so that undoing brings back its dates too."""
        with self._database.transaction() as database:
            if removed:
                self._set_removed(database, [number], time.time())
            else:
                self._restore(database, [number])

    def edit(self, number: int, name: str, last_day: date | None) -> None:
        """Rename an item and date it. Without a date, its last day is an estimate again."""
        name = tidy_name(name)
        noon = datetime(*last_day.timetuple()[:3], 12).timestamp() if last_day else None
        with self._database.transaction() as database:
            if not (item := self.item(number)):
                return
            others = {identity(other.name) for other in self.items() if other.id != number}
            if identity(name) in others and identity(name) != identity(item.name):
                raise InputError(f"{name} is already on the list.")
            self._write(database, replace(item, name=name, use_by=noon))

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

    def _restore(self, database: sqlite3.Connection, numbers: list[int]) -> None:
        """Bring back removed items, except a food that was added again meanwhile."""
        listed = {identity(item.name) for item in self.items()}
        items = filter(None, map(self.item, numbers))
        self._set_removed(database, [x.id for x in items if identity(x.name) not in listed], None)

    def _write(self, database: sqlite3.Connection, item: Item) -> None:
        query = "UPDATE items SET name = ?, added = ?, use_by = ? WHERE household = ? AND id = ?"
        database.execute(query, (item.name, item.added, item.use_by, self.household, item.id))

    def _record(
        self,
        database: sqlite3.Connection,
        change: Change,
        added: list,
        removed: list[int],
        edited: list[Item],
    ) -> None:
        """Keep what undoing needs: the ids added and removed, and edited items as they were."""
        added_json, removed_json = json.dumps(added), json.dumps(removed)
        values = self.household, change.token, change.message, added_json, removed_json
        database.execute(
            "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*values, not change.can_undo, json.dumps(list(map(astuple, edited)))),
        )

    def _run(self, query: str, *values: object) -> list:
        return self._database.run(query, self.household, *values)
