"""What a household writes down: the recipes that its members added, and its shopping list."""

from collections.abc import Iterable
from functools import lru_cache

from data_tools.support.errors import InputError
from data_tools.support.files import fingerprint
from fridgesnap_ml.app.cookbook import parse_recipe
from fridgesnap_ml.app.database import Database
from fridgesnap_ml.app.matching import identity
from fridgesnap_ml.app.recipe import Recipe
from fridgesnap_ml.app.recipe_markdown import as_markdown
from fridgesnap_ml.app.recipe_schema import is_structured

ADDED_PREFIX = "added:"  # of the keys of the recipes that members added
_parsed = lru_cache(2000)(parse_recipe)


class AddedRecipes:
    def __init__(self, database: Database, household: int) -> None:
        self._database, self._household = database, household

    def all(self) -> dict[str, Recipe]:
        query = "SELECT key, text FROM recipes WHERE household = ?"
        return {key: _parsed(text, key) for key, text in self._database.run(query, self._household)}

    def add(self, text: str) -> str:
        """Keep a recipe's text, and return its key. The same text again adds nothing."""
        text = text.replace("\r\n", "\n").strip() + "\n"
        if not is_structured(text):
            text = as_markdown(text)
        key = ADDED_PREFIX + fingerprint(text)
        try:
            _parsed(text, key)
        except InputError as error:
            raise InputError(f"That could not be read as a recipe: {error}.") from error
        self._database.run("REPLACE INTO recipes VALUES (?, ?, ?)", self._household, key, text)
        return key

    def remove(self, key: str) -> None:
        query = "DELETE FROM recipes WHERE household = ? AND key = ?"
        self._database.run(query, self._household, key)


class ShoppingList:
    def __init__(self, database: Database, household: int) -> None:
        self._database, self._household = database, household

    def names(self) -> list[str]:
        query = "SELECT name FROM shopping WHERE household = ? ORDER BY rowid"
        return [name for (name,) in self._database.run(query, self._household)]

    def add(self, names: Iterable[str]) -> None:
        listed = set(map(identity, self.names()))
        for name in names:
            if identity(name) not in listed:
                listed.add(identity(name))
                self._database.run("REPLACE INTO shopping VALUES (?, ?)", self._household, name)

    def remove(self, names: Iterable[str]) -> None:
        query = "DELETE FROM shopping WHERE household = ? AND name = ?"
        for name in names:
            self._database.run(query, self._household, name)
