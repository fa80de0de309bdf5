"""A file of decisions, each on disk before it is acknowledged."""

import asyncio
import json
import os
import stat
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from io import BufferedReader, FileIO
from pathlib import Path

from filelock import FileLock

from annobert import limits
from annobert.errors import AnnoBERTError
from annobert.io.formats.feedback import MARKER, VERSION
from annobert.server.decisions import Record
from annobert.server.monitoring import Metrics
from annobert.server.refusals import Refusal
from annobert.support import console

# A repeated request is looked for this far back. Reading collapses any that come later still.
_RECENT_BYTES = 2**21


class FeedbackFile:
    """JSON Lines, only ever appended to. Several servers may share one."""

    def __init__(self, path: Path, metrics: Metrics) -> None:
        if path.suffix.lower() != ".jsonl":
            raise AnnoBERTError(f"--feedback writes JSON Lines, so end {path} in .jsonl.")
        self._path, self._metrics, self._lock = path, metrics, threading.Lock()
        try:
            self._append(b"")
            # An earlier release made it readable by all.
            if (mode := path.stat().st_mode) & stat.S_IRWXO:
                path.chmod(mode & stat.S_IRWXU)
        except OSError as error:
            raise AnnoBERTError(f"Cannot write {path}: {error.strerror}.") from error

    async def store(self, records: Sequence[Record]) -> None:
        self._metrics.feedback.inc(len(records) * await self._write(records, "id"))

    async def undo(self, decision_id: str) -> None:
        now = datetime.now(UTC).isoformat()
        await self._write([{MARKER: VERSION, "undoes": decision_id, "time": now}], "undoes")

    async def _write(self, records: Sequence[Record], key: str) -> bool:
        """Whether they were written, which they are not if the file has their value of `key`."""
        lines = "".join(json.dumps(record) + "\n" for record in records).encode()
        mark = json.dumps({key: records[0][key]})[1:-1].encode() if key in records[0] else None
        try:
            return await asyncio.to_thread(self._append, lines, mark)
        except (OSError, AnnoBERTError) as error:
            console.warn(f"Cannot write {self._path}: {error}")
            raise Refusal(503, "The decision could not be stored. Send it again later.") from None

    def _append(self, lines: bytes, unless: bytes | None = None) -> bool:
        """It is opened each time, so that it can be moved away while the server runs."""
        lock = FileLock(self._path.with_name(f".{self._path.name}.lock"))
        with self._lock, lock, open(self._path, "ab+", 0, opener=_for_its_owner) as file:
            whole = self._whole_lines(file)
            file.seek(max(whole - _RECENT_BYTES, 0))
            if unless and unless in file.readall():
                return False
            try:
                if file.write(lines) != len(lines):
                    raise OSError("the disk is full")
                os.fsync(file.fileno())
            except OSError:
                file.truncate(whole)
                raise
        return True

    def _whole_lines(self, file: FileIO) -> int:
        """Cut off a last line that a crash left unfinished, which was never acknowledged."""
        file.seek(0)
        first = BufferedReader(FileIO(file.fileno(), closefd=False)).readline(limits.BATCH_BYTES)
        if (
            first.strip()
            and MARKER.encode() not in first
            and not f'{{"{MARKER}'.encode().startswith(first)
        ):
            raise AnnoBERTError(f"{self._path} is not a file of feedback. Name a new one.")
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        if file.read(1) not in (b"", b"\n"):
            file.seek(0)
            content = file.readall()
            if content.endswith(b"}") and _is_json(content.rpartition(b"\n")[2]):
                return size + file.write(b"\n")
            return file.truncate(content.rfind(b"\n") + 1)
        return size


def _for_its_owner(path: str, flags: int) -> int:
    return os.open(path, flags, stat.S_IRUSR | stat.S_IWUSR)


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True
