"""Moderators' decisions as votes, and the routes by which other tools send them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple, Protocol

from fastapi import APIRouter, Request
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
from annobert.errors import unknown
from annobert.io.detection.part import IS_POSITIVE
from annobert.io.formats.feedback import MARKER, VERSION
from annobert.server.gate import Caller, Needs, is_dry_run, moderator_of
from annobert.server.refusals import Refusal
from annobert.server.service import Service

Record = dict[str, Any]
DEFAULT_MODERATOR = "moderator"


class Store(Protocol):
    """A feedback file or an inbox."""

    async def store(self, records: Sequence[Record]) -> None: ...

    async def undo(self, decision_id: str) -> None: ...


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


def require_store(store: Store | None) -> Store:
    if store is None:
        raise Refusal(
            404, "This server stores nothing. Its operator can add --inbox or --feedback."
        )
    return store


Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
DecisionId = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[\w.:-]+$")]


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
    id: DecisionId | None = Field(
        None, description="Your own, new for each decision. With it, a repeat is stored once."
    )

    def as_record(self, predictor: Predictor) -> Record:
        context = self.context if predictor.manifest.uses_context else None
        own = record(self._vote(predictor), self.text, context or "", self.annotator)
        return own | {"id": self.id} if self.id else own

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


class Undo(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"id": "d-17"}]})

    id: DecisionId = Field(description="The id that the decision was sent with.")


class Stored(BaseModel):
    stored: int


def routes(service: Service, store: Store | None) -> APIRouter:
    router, needs = APIRouter(), Needs(admits=Caller.CLIENT | Caller.MODERATOR)

    @router.post("/feedback")
    @needs
    async def feedback(decision: Decision, request: Request) -> Stored:
        """Store a moderator's decision, for the next training to read beside the log."""
        if moderator := moderator_of(request):
            decision = decision.model_copy(update={"annotator": moderator.name})
        own = decision.as_record(service.current.predictor)
        if is_dry_run(request):
            return Stored(stored=0)
        await require_store(store).store([own])
        return Stored(stored=1)

    @router.post("/feedback/undo")
    @needs
    async def undo(taken_back: Undo, request: Request) -> Undo:
        """Take back a decision that was sent with an id."""
        if not is_dry_run(request):
            await require_store(store).undo(taken_back.id)
        return taken_back

    return router
