"""Keeping each reply as it comes, so that no call is paid for twice."""

import hashlib
import json
import sqlite3
import threading
from pathlib import Path

from annobert.errors import AnnoBERTError
from annobert.labelling.prompt import Messages, Reply
from annobert.support.files import PathLike, check_output

_TABLE = "annobert_replies"


def call_key(address: str, model: str, messages: Messages) -> bytes:
    return hashlib.sha256(json.dumps([address, model, messages]).encode()).digest()


class ReplyCache:
    """An SQLite file, which survives a kill. With no path, the replies are only in memory."""

    def __init__(self, path: PathLike | None) -> None:
        self._path, self._lock = path, threading.Lock()
        file: Path | str = ":memory:"
        if path is not None:
            file = check_output(path, overwrite=True)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(0o600)
        self._store = sqlite3.connect(
            file, timeout=0, check_same_thread=False, isolation_level=None
        )
        try:
            # The lock is held to the end, or two runs at once would both pay for every call.
            self._store.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            tables = self._store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            if {name for (name,) in tables} - {_TABLE}:
                raise sqlite3.DatabaseError("it has other tables")
            self._store.execute(f"CREATE TABLE IF NOT EXISTS {_TABLE} (key PRIMARY KEY, reply)")
        except sqlite3.Error as error:
            self.close()
            raise self._fault(error) from error

    def get(self, key: bytes) -> Reply | None:
        with self._lock:
            row = self._store.execute(f"SELECT reply FROM {_TABLE} WHERE key = ?", [key]).fetchone()
        return Reply(*json.loads(row[0])) if row else None

    def put(self, key: bytes, reply: Reply) -> None:
        try:
            with self._lock:
                self._store.execute(
                    f"REPLACE INTO {_TABLE} VALUES (?, ?)", [key, json.dumps(reply)]
                )
        except sqlite3.Error as error:
            raise self._fault(error) from error

    def close(self) -> None:
        self._store.close()

    def _fault(self, error: sqlite3.Error) -> AnnoBERTError:
        is_taken = "locked" in str(error)
        advice = "Wait for the run that is using it" if is_taken else "Choose another path"
        return AnnoBERTError(f"Cannot keep the replies in {self._path}: {error}. {advice}.")
