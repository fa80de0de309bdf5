"""/explain: all that the moderator's page shows of one text, in one request."""

from typing import Any

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from annobert.core.contract import Panel
from annobert.core.predictor import Predictor
from annobert.data.labels import find_question
from annobert.evaluation.why import most_alarmed, word_spans
from annobert.server.batcher import Batcher
from annobert.server.gate import Caller, Needs
from annobert.server.native import predictions
from annobert.server.refusals import Refusal
from annobert.server.service import Service

_MOST_ASKED = 30
_MOST_PARTS = 48


class Who(BaseModel):
    model_config = ConfigDict(extra="forbid")

    group: str | None = None
    annotator: str | None = None


class ExplainRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"text": "Hi there"}]}
    )

    text: str
    context: str | None = None
    ask: list[Who] = Field([], max_length=_MOST_ASKED, description="Who to ask beside everyone.")
    question: str | None = Field(None, description="To explain. By default the nearest to a flag.")


def routes(service: Service, batcher: Batcher) -> APIRouter:
    router = APIRouter()

    @router.post("/explain")
    @Needs(admits=Caller.CLIENT | Caller.MODERATOR, queue=True)
    async def explain(request: ExplainRequest) -> dict[str, Any]:
        """Each question's answer and threshold for those asked, and the words that mattered."""
        served = service.current
        predictor, count = served.predictor, len(served.predictor.names)
        (text,), (context,) = predictor.checked_inputs([request.text], [request.context or ""])
        if not text.strip():
            raise Refusal(400, "Give a text to explain.")
        asked = [Who(), *request.ask]
        panels = [panel for who in asked for panel in predictor.panels(who.annotator, who.group)]
        shares, cautions = await batcher.ask(predictor, [text], [context], panels)
        caution = cautions.get(0)
        if caution and caution.language:
            raise Refusal(400, caution.message)
        answers = []
        for panel, own in zip(panels, shares, strict=True):
            question, rule = predictor.manifest.questions[panel.question], predictor.rule_for(panel)
            answers.append(predictions(question, rule, own)[0] | {"threshold": rule.threshold})

        at = most_alarmed(predictor, shares[:count])
        at = at if request.question is None else find_question(request.question, predictor.names)
        question = predictor.manifest.questions[at]
        label = question.positive or answers[at]["label"]
        parts = await _parts(
            batcher, predictor, text, context, panels[at], question.classes.index(label)
        )
        return {
            "version": served.version,
            "caution": caution and caution.message,
            "answers": [answers[start : start + count] for start in range(0, len(answers), count)],
            "words": {"question": question.name, "label": label, "parts": parts},
        }

    return router


async def _parts(
    batcher: Batcher, predictor: Predictor, text: str, context: str, panel: Panel, label: int
) -> list[dict[str, Any]]:
    """The whole text in pieces. Only those in the passage that decided have an effect."""

    async def shares(texts: list[str]) -> np.ndarray:
        # A blank gets no answer, and is what is left of a text of one word.
        filled = [one if one.strip() else "." for one in texts]
        answers = await batcher.ask(predictor, filled, [context] * len(texts), [panel])
        return np.nan_to_num(answers.shares[0][:, label])

    inputs = predictor.backend.inputs
    passages = inputs.passages(text, context) if inputs else [(0, len(text))]
    in_passages = await shares([text[start:end] for start, end in passages])
    first, last = passages[in_passages.argmax()]
    spans = word_spans(text, first, last, _MOST_PARTS)
    without = await shares([f"{text[first:start]} {text[end:last]}" for start, end in spans])
    parts: list[dict[str, Any]] = [{"text": text[:first], "effect": None}]
    for (start, end), share in zip(spans, without, strict=True):
        parts.append({"text": text[first:start], "effect": 0})
        parts.append({"text": text[start:end], "effect": float(in_passages.max() - share)})
        first = end
    return [part for part in (*parts, {"text": text[first:], "effect": None}) if part["text"]]
