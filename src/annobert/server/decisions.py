"""Moderators' decisions, each on disk before it is acknowledged."""

import asyncio
import json
import os
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter
from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field

from annobert import console, limits
from annobert.data.labels import find_class, find_question
from annobert.errors import AnnoBERTError, quoted
from annobert.inference.manifest import Question
from annobert.inference.predictor import Predictor
from annobert.io.formats.feedback import IS_POSITIVE, MARKER
from annobert.io.sources.source import cell
from annobert.ready import MAIN_QUESTION
from annobert.server.monitoring import Metrics
from annobert.server.refusals import Refusal
from annobert.server.service import Service

Record = dict[str, Any]
DEFAULT_MODERATOR = "moderator"
_START = json.dumps({MARKER: 1}).removesuffix("}").encode()


class FeedbackFile:
    """JSON Lines, only ever appended to. Several servers may share one."""

    def __init__(self, path: Path, metrics: Metrics) -> None:
        if path.suffix.lower() != ".jsonl":
            raise AnnoBERTError(f"--feedback writes JSON Lines, so end {path} in .jsonl.")
        self._path, self._metrics, self._lock = path, metrics, threading.Lock()
        try:
            self._append(b"")
        except OSError as error:
            raise AnnoBERTError(f"Cannot write {path}: {error.strerror}.") from error

    async def store(self, records: Sequence[Record]) -> None:
        lines = "".join(json.dumps(record) + "\n" for record in records).encode()
        try:
            await asyncio.to_thread(self._append, lines)
        except (OSError, AnnoBERTError) as error:
            console.warn(f"Cannot write {self._path}: {error}")
            raise Refusal(503, "The decision could not be stored. Send it again later.") from None
        self._metrics.feedback.inc(len(records))

    def _append(self, lines: bytes) -> None:
        """Opened each time, so that the file can be moved away while the server runs."""
        lock = FileLock(self._path.with_name(f".{self._path.name}.lock"))
        with self._lock, lock, self._path.open("ab+", buffering=0) as file:
            whole = self._whole_lines(file)
            try:
                if file.write(lines) != len(lines):
                    raise OSError("the disk is full")
                os.fsync(file.fileno())
            except OSError:
                file.truncate(whole)
                raise

    def _whole_lines(self, file: FileIO) -> int:
        """Cut off a last line that a crash left unfinished, which was never acknowledged."""
        file.seek(0)
        if not _START.startswith(file.read(len(_START))):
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


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def record(question: Question, label: str, text: str, context: str, annotator: str) -> Record:
    if not text.strip():
        raise Refusal(400, "A decision needs its text.", "COMMENT_EMPTY")
    return {
        MARKER: 1,
        "text": cell(text),
        "context": cell(context),
        "annotator": cell(annotator).strip() or DEFAULT_MODERATOR,
        "question": question.name,
        "label": label,
        IS_POSITIVE: None if question.positive is None else label == question.positive,
        "time": datetime.now(UTC).isoformat(),
    }


def require_file(file: FeedbackFile | None) -> FeedbackFile:
    if file is None:
        raise Refusal(404, "This server stores nothing. Its operator can add --feedback FILE.")
    return file


Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]


class Decision(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"text": "You killed it!", "label": False, "annotator": "ana"}]
        },
    )

    text: Text
    label: str | bool | int = Field(description="A class, or whether the text should be flagged.")
    annotator: str = Field(DEFAULT_MODERATOR, max_length=200, description="Who decided.")
    question: str | None = Field(None, description="Which of several. By default toxicity.")
    context: Text | None = None

    def as_record(self, predictor: Predictor) -> Record:
        names = predictor.names
        if self.question is None and names[1:] and MAIN_QUESTION not in names:
            raise Refusal(400, f"Name the question, such as {quoted(names[0])}.")
        wanted = self.question or (MAIN_QUESTION if names[1:] else names[0])
        question = predictor.manifest.questions[find_question(wanted, names)]
        if isinstance(self.label, bool) and (positive := question.positive_index) is not None:
            label = question.classes[positive if self.label else 1 - positive]
        else:
            label = find_class(cell(self.label), question.classes)
        context = self.context if predictor.manifest.uses_context else None
        return record(question, label, self.text, context or "", self.annotator)


class Stored(BaseModel):
    stored: int


def routes(service: Service, file: FeedbackFile | None) -> APIRouter:
    router = APIRouter()

    @router.post("/feedback")
    async def feedback(decision: Decision) -> Stored:
        """Store a moderator's decision, for `annobert train` to read beside the log."""
        await require_file(file).store([decision.as_record(service.current.predictor)])
        return Stored(stored=1)

    return router
