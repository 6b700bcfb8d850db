"""The app's SQLite file, and its migrations."""

import itertools
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from data_tools.support.errors import InputError

FIRST_HOUSEHOLD = 1  # it owns whatever was stored without an account
# Each list of statements takes the file from one format to the next.
_MIGRATIONS = (
    [
        """CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT NOT NULL, added REAL NOT NULL,
            removed REAL)""",
        "CREATE TABLE favourites (recipe TEXT PRIMARY KEY, title TEXT NOT NULL)",
    ],
    [
        "CREATE TABLE households (id INTEGER PRIMARY KEY AUTOINCREMENT)",
        "INSERT INTO households VALUES (1)",
        "ALTER TABLE items ADD COLUMN use_by REAL",
        "ALTER TABLE items ADD COLUMN household INTEGER NOT NULL DEFAULT 1",
        "ALTER TABLE favourites RENAME TO first_favourites",
        """CREATE TABLE favourites (household INTEGER, recipe TEXT, title TEXT NOT NULL,
            removed REAL, PRIMARY KEY (household, recipe))""",
        "INSERT INTO favourites SELECT 1, recipe, title, NULL FROM first_favourites",
        "DROP TABLE first_favourites",
        """CREATE TABLE changes (household INTEGER, token TEXT, message TEXT, added TEXT,
            removed TEXT, undone INTEGER, PRIMARY KEY (household, token))""",
        "CREATE TABLE members (key TEXT PRIMARY KEY, name TEXT, household INTEGER, password TEXT)",
        "CREATE TABLE links (token TEXT PRIMARY KEY, household INTEGER, member TEXT, expires REAL)",
        "CREATE TABLE sessions (token TEXT PRIMARY KEY, member TEXT, expires REAL)",
        "CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT)",
    ],
    [
        # The rows that a change edited, as they were before it.
        "ALTER TABLE changes ADD COLUMN edited TEXT NOT NULL DEFAULT '[]'",
        """CREATE TABLE recipes (household INTEGER, key TEXT, text TEXT,
            PRIMARY KEY (household, key))""",
        "CREATE TABLE shopping (household INTEGER, name TEXT, PRIMARY KEY (household, name))",
    ],
)
FORMAT = len(_MIGRATIONS)


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with self.transaction() as database:
                (found,) = database.execute("PRAGMA user_version").fetchone()
                tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
                if found > FORMAT or (
                    (tables or found) and not (found and {"items", "favourites"} <= tables)
                ):
                    raise InputError(f"{path} is another program's database, or a newer release's")
                for statement in itertools.chain(*_MIGRATIONS[found:]):
                    database.execute(statement)
                database.execute(f"PRAGMA user_version = {FORMAT}")
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path} cannot be opened as a fridge: {error}") from error
        if found < FORMAT:
            path.chmod(0o600)  # it holds password hashes

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """It excludes other writers from its start, and is on disk when the block ends."""
        with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    def run(self, query: str, *values: object) -> list:
        with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
            return database.execute(query, values).fetchall()
