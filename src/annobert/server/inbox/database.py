"""An inbox's file: opening it, transactions, and copies."""

import os
import sqlite3
import stat
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from annobert.errors import AnnoBERTError
from annobert.io.sources.inbox import APPLICATION_ID, VERSION, check_version
from annobert.support.files import atomic, check_output

_SECONDS_TO_WAIT = 5
_FOR_ITS_OWNER = stat.S_IRUSR | stat.S_IWUSR


class Database:
    """Each thread has a connection of its own, and several processes may share the file.

    Only SQLite may open the file in a process that has it open here, since closing any other
    handle on it would release SQLite's locks.
    """

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path, self._threads = path.expanduser().resolve(), threading.local()
        if not create and not self.path.is_file():
            raise AnnoBERTError(f"There is no inbox at {path}. Check the path.")
        try:
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, _FOR_ITS_OWNER))
            self._prepare()
        except (OSError, sqlite3.Error) as error:
            reason = getattr(error, "strerror", None) or error
            raise AnnoBERTError(f"Cannot use {path} as an inbox: {reason}.") from error

    def _prepare(self) -> None:
        connection = self.connection
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            schema = (files(__package__) / "schema.sql").read_text("utf-8")
            marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};"
            connection.executescript(f"BEGIN IMMEDIATE; {schema} {marks} COMMIT;")
        check_version(connection, self.path)
        # SQLite gives its two other files the mode of the first, when it makes them.
        for ending in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{ending}").chmod(_FOR_ITS_OWNER)
        connection.execute("PRAGMA journal_mode = WAL")

    @property
    def connection(self) -> sqlite3.Connection:
        if not hasattr(self._threads, "connection"):
            self._threads.connection = self._connect(_SECONDS_TO_WAIT)
        return self._threads.connection

    def _connect(self, seconds: float) -> sqlite3.Connection:
        address = f"{self.path.as_uri()}?mode=rw"
        connection = sqlite3.connect(address, seconds, isolation_level=None, uri=True)
        connection.row_factory = sqlite3.Row
        for setting in ("synchronous = FULL", "secure_delete = ON", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {setting}")
        return connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on disk when the block ends."""
        with self.connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def empty_log(self) -> bool:
        """The write-ahead log holds earlier states of the file. A long read can keep it in use."""
        with closing(self._connect(seconds=1)) as connection:
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def back_up(self, out: Path, *, overwrite: bool) -> None:
        with atomic(check_output(out, overwrite=overwrite)) as draft:
            draft.touch(_FOR_ITS_OWNER)
            self.connection.execute("VACUUM INTO ?", [str(draft)])

    def close(self) -> None:
        """Close this thread's connection."""
        self.connection.close()
        del self._threads.connection
