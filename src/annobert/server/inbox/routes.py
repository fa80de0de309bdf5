"""The inbox's routes: those of the moderators' pages, and those of a bot."""

import time
from sqlite3 import Connection
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from annobert import limits
from annobert.errors import AnnoBERTError
from annobert.server.decisions import DecisionId, Undo
from annobert.server.gate import Caller, Needs, is_dry_run, moderator_of
from annobert.server.inbox import deciding, erasure, queues
from annobert.server.inbox.deciding import Action, Choice
from annobert.server.inbox.desk import Desk
from annobert.server.inbox.flags import reasons_of
from annobert.server.inbox.overview import overview
from annobert.server.inbox.queues import Queue
from annobert.server.keys import Moderator
from annobert.server.refusals import Refusal
from annobert.server.service import Service

_MODERATORS = Needs(admits=Caller.MODERATOR)
_BOT_OR_LEAD = Needs(admits=Caller.BOT | Caller.LEAD)
_OUTCOMES_IN_A_REPLY = 1000
_LARGEST_NUMBER = 2**63 - 1


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Next(_Strict):
    queue: Queue = "main"
    with_skipped: bool = False


class Decide(_Strict):
    id: DecisionId
    post: int = Field(ge=0, le=_LARGEST_NUMBER)
    queue: Queue = "main"
    action: Action
    reasons: list[str] = Field([], max_length=limits.QUESTIONS)


class Outcome(BaseModel):
    number: int
    id: str | None = Field(description="The post's id, as the bot gave it.")
    link: str | None
    decision: Literal["keep", "remove", "support", "undecided"]
    reasons: list[str]
    time: str


class Outcomes(BaseModel):
    decisions: list[Outcome]
    last: int = Field(description="Send this as `after` next time.")


class Erase(_Strict):
    model_config = ConfigDict(
        coerce_numbers_to_str=True, json_schema_extra={"examples": [{"id": "post-17"}]}
    )

    id: str = Field(min_length=1, description="The post's id, as the bot gave it.")


def _working_on(request: Request, queue: Queue = "main") -> Moderator:
    moderator = moderator_of(request)
    assert moderator is not None
    if queue == "disputed" and not moderator.is_lead:
        raise Refusal(403, "Only a lead settles disagreements.")
    return moderator


def page_routes(service: Service, desk: Desk) -> APIRouter:
    router = APIRouter(prefix="/inbox", include_in_schema=False)

    @router.post("/next")
    @_MODERATORS
    async def next_post(asked: Next, request: Request) -> dict[str, Any]:
        moderator, now = _working_on(request, asked.queue), time.time()

        def work(inbox: Connection) -> dict[str, Any]:
            if asked.with_skipped:
                queues.bring_back_skipped(inbox, moderator)
            number = queues.next_post(inbox, moderator, asked.queue, now)
            post = None if number is None else queues.describe(inbox, number)
            if post and asked.queue == "disputed":
                post["verdicts"] = deciding.verdicts_on(inbox, post["number"])
            return {
                "post": post,
                "waiting": queues.waiting_for(inbox, moderator),
                "skipped": queues.skipped_by(inbox, moderator, asked.queue, now),
            }

        reasons = [
            {"name": one.name, "wording": one.wording} for one in reasons_of(service.current)
        ]
        return await desk.write(work) | {"reasons": reasons, "moderator": moderator._asdict()}

    @router.post("/decide")
    @_MODERATORS
    async def decide(sent: Decide, request: Request) -> dict[str, str]:
        moderator, choice = _working_on(request, sent.queue), Choice(**sent.model_dump())
        is_new = await desk.write(
            lambda inbox: deciding.decide(inbox, service.current, moderator, choice, time.time())
        )
        desk.metrics.feedback.inc(is_new and sent.action != "skip")
        return {"id": sent.id}

    @router.post("/undo")
    @_MODERATORS
    async def undo(sent: Undo, request: Request) -> dict[str, str]:
        moderator = _working_on(request)
        await desk.write(lambda inbox: deciding.undo(inbox, moderator, sent.id, time.time()))
        return {"id": sent.id}

    @router.get("/overview")
    @_MODERATORS
    async def summary(request: Request) -> dict[str, Any]:
        moderator = _working_on(request)
        figures = await desk.read(lambda inbox: overview(inbox, moderator, time.time()))
        return figures | {"moderator": moderator._asdict(), "keep_days": desk.settings.keep_days}

    return router


def bot_routes(desk: Desk) -> APIRouter:
    router = APIRouter(prefix="/inbox", tags=["Inbox"])

    @router.get("/decisions")
    @_BOT_OR_LEAD
    async def decisions(after: Annotated[int, Query(ge=0, le=_LARGEST_NUMBER)] = 0) -> Outcomes:
        """What moderators have decided since the decision numbered `after`, oldest first."""
        rows = await desk.read(
            lambda inbox: deciding.outcomes_after(inbox, after, _OUTCOMES_IN_A_REPLY)
        )
        own = [Outcome(**row) for row in rows]
        return Outcomes(decisions=own, last=own[-1].number if own else after)

    @router.post("/erase")
    @_BOT_OR_LEAD
    async def erase(sent: Erase, request: Request) -> dict[str, int]:
        """Erase a post's text, context, id and link from the inbox."""
        if is_dry_run(request):
            return {"erased": 0}
        try:
            count = await desk.run(
                lambda: erasure.erase(desk.database, time.time(), post_id=sent.id)
            )
        except AnnoBERTError as error:
            raise Refusal(503, str(error)) from None
        return {"erased": count}

    return router
