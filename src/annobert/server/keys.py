"""Moderators' keys. Only their hashes are stored."""

import hashlib
import secrets
from sqlite3 import Connection
from typing import NamedTuple

from annobert.errors import AnnoBERTError, option, quoted, unknown

# It lets the server tell a moderator's key from a bot's without opening the inbox.
PREFIX = "moderator_"
_NAME_CHARACTERS = 60


class Moderator(NamedTuple):
    name: str
    is_lead: bool


def _hash(key: str) -> bytes:
    """A key is 192 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode()).digest()


def new_key(
    inbox: Connection, name: str, *, is_lead: bool | None = None, replace: bool = False
) -> str:
    """With no `is_lead`, someone whose key is replaced keeps their role."""
    name = " ".join(name.split())
    if not 0 < len(name) <= _NAME_CHARACTERS or not name.isprintable():
        raise AnnoBERTError(f"Give a name of 1 to {_NAME_CHARACTERS} printable characters.")
    known = inbox.execute("SELECT * FROM moderators WHERE name = ?", [name]).fetchone()
    if known and known["key_hash"] and not replace:
        raise AnnoBERTError(
            f"{quoted(name)} has a key already. To revoke it and make another, add "
            f"{option('replace', True)}."
        )
    if is_lead is None:
        is_lead = bool(known and known["key_hash"] and known["is_lead"])
    key = PREFIX + secrets.token_hex(24)
    inbox.execute(
        """INSERT INTO moderators (name, is_lead, key_hash) VALUES (?, ?, ?) ON CONFLICT (name)
        DO UPDATE SET is_lead = excluded.is_lead, key_hash = excluded.key_hash""",
        [name, is_lead, _hash(key)],
    )
    return key


def revoke(inbox: Connection, name: str) -> None:
    revoking = "UPDATE moderators SET key_hash = NULL, holding = NULL WHERE name = ?"
    if not inbox.execute(revoking, [" ".join(name.split())]).rowcount:
        raise unknown("moderator", name, [one.name for one in everyone(inbox)])


def holder(inbox: Connection, key: str) -> Moderator | None:
    found = inbox.execute("SELECT * FROM moderators WHERE key_hash = ?", [_hash(key)]).fetchone()
    return found and Moderator(found["name"], bool(found["is_lead"]))


def everyone(inbox: Connection) -> dict[Moderator, bool]:
    """Whether each has a key that works."""
    rows = inbox.execute("SELECT * FROM moderators ORDER BY name")
    return {Moderator(row["name"], bool(row["is_lead"])): bool(row["key_hash"]) for row in rows}
