"""Moderators' decisions, each on disk before it is acknowledged."""

import asyncio
import json
import os
import stat
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from io import BufferedReader, FileIO
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter
from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field

from annobert import limits
from annobert.core.manifest import Question
from annobert.core.predictor import Predictor
from annobert.data.cells import cell
from annobert.data.labels import (
    KEEP,
    REMOVE,
    find_class,
    find_question,
    label_key,
    removes,
    yes_or_no,
)
from annobert.errors import AnnoBERTError, unknown
from annobert.io.detection.part import IS_POSITIVE
from annobert.io.formats.feedback import MARKER, VERSION
from annobert.server.monitoring import Metrics
from annobert.server.refusals import Refusal
from annobert.server.service import Service
from annobert.support import console

Record = dict[str, Any]
DEFAULT_MODERATOR = "moderator"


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
        with self._lock, lock, open(self._path, "ab+", 0, opener=_for_its_owner) as file:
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


class Vote(NamedTuple):
    # This is "" for a decision to keep or remove, which is one question whatever model is served.
    question: str
    label: str
    is_positive: bool | None


def decision_vote(predictor: Predictor, is_removed: bool) -> Vote:
    """It is in the model's own words for those, if it has any."""
    question = _decided_by(predictor)
    if question is None or question.positive_index is None:
        return Vote("", REMOVE if is_removed else KEEP, is_removed)
    at = question.positive_index if is_removed else 1 - question.positive_index
    return Vote("", question.classes[at], is_removed)


def question_vote(predictor: Predictor, question: Question, label: str) -> Vote:
    is_positive = None if question.positive is None else label == question.positive
    is_decision = is_positive is not None and question.name == predictor.manifest.decision_question
    return Vote("" if is_decision else question.name, label, is_positive)


def _decided_by(predictor: Predictor) -> Question | None:
    manifest = predictor.manifest
    if len(manifest.questions) == 1 and not manifest.ready:
        return manifest.questions[0]
    return next((one for one in manifest.questions if one.name == manifest.decision_question), None)


def record(vote: Vote, text: str, context: str, annotator: str) -> Record:
    if not text.strip():
        raise Refusal(400, "A decision needs its text.", "COMMENT_EMPTY")
    return {
        MARKER: VERSION,
        "text": cell(text),
        "context": cell(context),
        "annotator": cell(annotator).strip() or DEFAULT_MODERATOR,
        "question": vote.question,
        "label": vote.label,
        IS_POSITIVE: vote.is_positive,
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
    label: str | bool | int = Field(
        description="keep or remove, a class, or whether it should be flagged."
    )
    annotator: str = Field(DEFAULT_MODERATOR, max_length=200, description="Who decided.")
    question: str | None = Field(
        None, description="The one to correct. With none, it is a decision."
    )
    context: Text | None = None

    def as_record(self, predictor: Predictor) -> Record:
        context = self.context if predictor.manifest.uses_context else None
        return record(self._vote(predictor), self.text, context or "", self.annotator)

    def _vote(self, predictor: Predictor) -> Vote:
        label, own = cell(self.label), _decided_by(predictor)
        if self.question is not None:
            question = predictor.manifest.questions[find_question(self.question, predictor.names)]
            if isinstance(self.label, bool) and (positive := question.positive_index) is not None:
                label = question.classes[positive if self.label else 1 - positive]
            return question_vote(predictor, question, find_class(label, question.classes))
        if own and own.positive is None:
            return Vote(own.name, find_class(label, own.classes), None)
        if (
            own
            and not isinstance(self.label, bool)
            and label_key(label) in map(label_key, own.classes)
        ):
            return decision_vote(predictor, find_class(label, own.classes) == own.positive)
        is_removed = removes(label) if yes_or_no(label) is None else yes_or_no(label) == "yes"
        if is_removed is None:
            raise unknown("label", label, [*(own.classes if own else ()), KEEP, REMOVE])
        return decision_vote(predictor, is_removed)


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
