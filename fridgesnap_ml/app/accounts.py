"""Members, their households, and the one-time links by which they join or reset a password."""

import hashlib
import hmac
import secrets
import sqlite3
import time
import unicodedata
from dataclasses import dataclass

from werkzeug.security import check_password_hash, generate_password_hash

from data_tools.support.errors import InputError
from fridgesnap_ml.app.database import FIRST_HOUSEHOLD, Database
from fridgesnap_ml.app.fridge import tidy_name

MIN_PASSWORD = 8
SESSION_SECONDS, _LINK_SECONDS = 30 * 86400, 7 * 86400
_OF_HOUSEHOLD = "household = ?1 OR member IN (SELECT key FROM members WHERE household = ?1)"


@dataclass(frozen=True)
class Member:
    """Someone who may use a household's list. Without an account, there is no name."""

    name: str = ""
    household: int = FIRST_HOUSEHOLD


def _stored(token: str) -> str:
    """Only a token's digest is kept, so that a copy of the file lets nobody in."""
    return hashlib.sha256(token.encode()).hexdigest()


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def _take_back_access(database: sqlite3.Connection, key: str) -> None:
    """End a member's sessions and password links, and their household's open invitations.

    Whoever had their password could have made one of those, to come back in by.
    """
    own_household = "SELECT household FROM members WHERE key = ?1"
    database.execute(f"DELETE FROM links WHERE member = ?1 OR household = ({own_household})", [key])
    database.execute("DELETE FROM sessions WHERE member = ?", [key])


def _require_long_enough(password: str) -> None:
    if len(password) < MIN_PASSWORD:
        raise InputError(f"Choose a password of at least {MIN_PASSWORD} characters.")


class Accounts:
    """`shared_password` lets anyone into the first household, without an account."""

    def __init__(self, database: Database, shared_password: str | None = None) -> None:
        self._database, self.shared_password = database, shared_password
        database.run("INSERT OR IGNORE INTO secrets VALUES ('cookies', ?)", secrets.token_hex(32))
        ((self.secret,),) = database.run("SELECT value FROM secrets WHERE name = 'cookies'")

    def end_shared_sessions(self) -> None:
        """The server does this as it starts, since the shared password may have changed."""
        self._database.run("DELETE FROM sessions WHERE member = ''")

    def members(self) -> list[Member]:
        """By household, in the order in which they joined."""
        rows = self._database.run("SELECT name, household FROM members ORDER BY household, rowid")
        return [Member(*row) for row in rows]

    @property
    def is_open(self) -> bool:
        """Whether this computer's user needs no sign-in."""
        return not self.shared_password and not self.members()

    def invite(self, household: int | None) -> str:
        """A link's token. With None, whoever follows it starts a new household."""
        if household is None and not self.members():  # the first account turns sign-in on
            raise InputError(
                "create your own account first, or the new household would lock you out"
            )
        return self._link(household, None)

    def open_links(self, household: int) -> int:
        query = f"SELECT count(*) FROM links WHERE ({_OF_HOUSEHOLD}) AND expires > ?2"
        return self._database.run(query, household, time.time())[0][0]

    def cancel_links(self, household: int | None = None) -> None:
        """Cancel a household's invitations and password links or, with None, everyone's."""
        self._database.run(f"DELETE FROM links WHERE {_OF_HOUSEHOLD} OR ?1 IS NULL", household)

    def remove(self, name: str) -> None:
        """The member is signed out everywhere, and any invitation that they made is cancelled."""
        key = self._known(name)
        with self._database.transaction() as database:
            _take_back_access(database, key)
            database.execute("DELETE FROM members WHERE key = ?", [key])

    def change_password(self, name: str, new: str) -> str:
        """Set a member's password, and return their one remaining session."""
        _require_long_enough(new)
        return self.follow(self._link(None, self._known(name)), name, new)

    def reset_link(self, name: str) -> str:
        return self._link(None, self._known(name))

    def link(self, token: str) -> str | None:
        """The name whose password a link resets, "" for an invitation, or None if not valid."""
        query = "SELECT name FROM links LEFT JOIN members ON member = key"
        query += " WHERE token = ? AND expires > ?"
        return next(
            (name or "" for (name,) in self._database.run(query, _stored(token), time.time())), None
        )

    def follow(self, token: str, name: str, password: str) -> str:
        """Use a link to sign up or to set a new password, and return a session token."""
        _require_long_enough(password)
        hashed = generate_password_hash(password)
        with self._database.transaction() as database:
            query = "SELECT household, member FROM links WHERE token = ? AND expires > ?"
            if not (link := database.execute(query, (_stored(token), time.time())).fetchone()):
                raise InputError("That link has been used, or is too old. Ask for another.")
            household, key = link
            database.execute("DELETE FROM links WHERE token = ?", [_stored(token)])
            if key:
                database.execute("UPDATE members SET password = ? WHERE key = ?", (hashed, key))
                _take_back_access(database, key)
            else:
                name, key = tidy_name(name), _key(name)
                if database.execute("SELECT 1 FROM members WHERE key = ?", [key]).fetchone():
                    raise InputError("Somebody already has that name.")
                household = (
                    household or database.execute("INSERT INTO households DEFAULT VALUES").lastrowid
                )
                database.execute(
                    "INSERT INTO members VALUES (?, ?, ?, ?)", (key, name, household, hashed)
                )
        return self._session(key)

    def sign_in(self, name: str, password: str) -> str | None:
        """A session, if the password is that member's or, with no name, the shared one."""
        if not (key := _key(name)):
            shared = (self.shared_password or "").encode()
            return (
                self._session("")
                if shared and hmac.compare_digest(password.encode(), shared)
                else None
            )
        rows = self._database.run("SELECT password FROM members WHERE key = ?", key)
        if not rows:
            # Hash anyway, so that timing does not reveal which names exist.
            generate_password_hash(password)
        return self._session(key) if rows and check_password_hash(rows[0][0], password) else None

    def member(self, session: str) -> Member | None:
        query = "SELECT name, household FROM sessions LEFT JOIN members ON member = key"
        rows = self._database.run(
            f"{query} WHERE token = ? AND expires > ?", _stored(session), time.time()
        )
        return next((Member(*row) if row[0] else Member() for row in rows), None)

    def sign_out(self, session: str) -> None:
        self._database.run(
            "DELETE FROM sessions WHERE token = ? OR expires < ?", _stored(session), time.time()
        )

    def _known(self, name: str) -> str:
        if not self._database.run("SELECT 1 FROM members WHERE key = ?", _key(name)):
            known = ", ".join(member.name for member in self.members()) or "none"
            raise InputError(f"there is no member {name!r}; the members are: {known}")
        return _key(name)

    def _link(self, household: int | None, key: str | None) -> str:
        token, expires = secrets.token_urlsafe(24), time.time() + _LINK_SECONDS
        self._database.run(
            "INSERT INTO links VALUES (?, ?, ?, ?)", _stored(token), household, key, expires
        )
        return token

    def _session(self, key: str) -> str:
        token, expires = secrets.token_urlsafe(32), time.time() + SESSION_SECONDS
        self._database.run("INSERT INTO sessions VALUES (?, ?, ?)", _stored(token), key, expires)
        return token
