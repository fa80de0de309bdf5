"""Google's Perspective API: its two calls, and the discovery document that points to them."""

import math
import re
from itertools import accumulate, pairwise
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from annobert import limits
from annobert.errors import listed, quoted
from annobert.inference.manifest import Question
from annobert.io.sources.source import cell
from annobert.server.aliases import Alias
from annobert.server.batcher import Batcher
from annobert.server.decisions import FeedbackFile, record, require_file
from annobert.server.refusals import BATCH_PATHS, PERSPECTIVE_PATH, SUGGEST_PATH, Refusal
from annobert.server.service import Served, Service

_SENTENCE_END = re.compile(r"[.!?\n\u3002]\s+(?=\S)")
_RUN_OF_WORDS = re.compile(r"(?<!\S)(?:\S++\s++){50}(?=(?:\S++\s++){10})")
_MOST_SPANS = 100
# Whether each means that the comment was harmful.
_CORAL_DECISIONS = {"APPROVED": False, "DELETED": True, "REJECTED": True}

Echoed = Annotated[str, AfterValidator(cell)]


class _Message(BaseModel):
    """Google's JSON takes a field as requestedAttributes or as requested_attributes."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class TextEntry(_Message):
    text: Echoed | None = None
    type: Literal["PLAIN_TEXT", "TEXT_TYPE_UNSPECIFIED"] | None = None


class ArticleAndParent(_Message):
    article: TextEntry | None = None
    parent_comment: TextEntry | None = None


class Context(_Message):
    entries: list[TextEntry] | None = None
    article_and_parent_comment: ArticleAndParent | None = None

    def text(self) -> str:
        pair = self.article_and_parent_comment or ArticleAndParent()
        entries = (*(self.entries or ()), pair.article, pair.parent_comment)
        joined = "\n".join(entry.text for entry in entries if entry and entry.text)
        return joined[-limits.COMMENT_BYTES :]


class AttributeParameters(_Message):
    score_type: Literal["PROBABILITY", "SCORE_TYPE_UNSPECIFIED"] | None = None
    score_threshold: float | None = None


class AnalyzeCommentRequest(_Message):
    """doNotStore, sessionId and communityId are taken and ignored: nothing here is stored."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"comment": {"text": "Hello"}, "requestedAttributes": {"TOXICITY": {}}}]
        }
    )

    comment: TextEntry | None = None
    requested_attributes: dict[str, AttributeParameters | None] | None = None
    context: Context | None = None
    languages: list[Echoed] | Echoed | None = None
    span_annotations: bool | None = None
    drop_unsupported_attributes: bool | None = None
    client_token: Echoed | None = None


class Score(_Message):
    value: float = Field(0, ge=0, le=1)


class AttributeScores(_Message):
    summary_score: Score | None = None


class SuggestCommentScoreRequest(_Message):
    """A score of 0.5 or more is a vote for the attribute. communityId stands for who decided."""

    comment: TextEntry | None = None
    attribute_scores: dict[str, AttributeScores] | None = None
    context: Context | None = None
    community_id: Echoed | None = Field(None, max_length=200)
    client_token: Echoed | None = None


def routes(service: Service, batcher: Batcher, file: FeedbackFile | None) -> APIRouter:
    router = APIRouter(tags=["Perspective"])

    @router.post(PERSPECTIVE_PATH)
    async def analyze(request: AnalyzeCommentRequest) -> dict[str, Any]:
        """Score a comment for the attributes that the server was started with."""
        predictor, attributes = (served := service.current).predictor, served.attributes
        text, wanted = _comment(request.comment), _wanted(request, attributes)
        parts = _sentences(text) if request.span_annotations else [text]
        texts = [text, *parts] if parts[1:] else [text]
        context = request.context if predictor.manifest.uses_context else None
        contexts = [context.text()] * len(texts) if context else None
        answers = await batcher.ask(
            predictor, texts, contexts, [attributes[name].panel for name in wanted]
        )
        scores = {}
        for (name, least), answer in zip(wanted.items(), answers, strict=True):
            values = attributes[name].scores(answer)
            if values[0] >= least:
                spans = _spans(parts, values[-len(parts) :])
                scores[name] = {"spanScores": spans, "summaryScore": _score(values[0])}
        # No language is detected, and "und" is the code for saying so.
        languages = request.languages or "und"
        reply: dict[str, Any] = {
            "attributeScores": scores,
            "languages": [languages] if isinstance(languages, str) else languages,
        }
        if caution := predictor.cautions([text], contexts[:1] if contexts else [""]):
            reply["caution"] = caution[0]
        return reply | _token(request.client_token)

    @router.post(SUGGEST_PATH)
    async def suggest_score(request: SuggestCommentScoreRequest) -> dict[str, Any]:
        """Store a moderator's decision, if the server was started with --feedback."""
        storing, served = require_file(file), service.current
        # Coral's context is its own ids, which must not make a model expect one.
        uses_context = served.predictor.manifest.uses_context
        context = request.context.text() if request.context and uses_context else ""
        text = _comment(request.comment)
        decisions = [_suggested(served, *pair) for pair in (request.attribute_scores or {}).items()]
        if not decisions:
            raise Refusal(400, "Missing attribute_scores.")
        who = request.community_id or ""
        await storing.store([record(*decision, text, context, who) for decision in decisions])
        return _token(request.client_token)

    @router.get("/$discovery/rest")
    async def discovery(request: Request, version: str = "v1alpha1") -> dict[str, Any]:
        """Google's clients read this first, and take the call's address from it."""
        if version != "v1alpha1":
            raise Refusal(404, "The only version is v1alpha1.")
        return _discovery_document(str(request.base_url))

    return router


def _token(client_token: str | None) -> dict[str, str]:
    return {"clientToken": client_token} if client_token else {}


def _suggested(served: Served, name: str, scores: AttributeScores) -> tuple[Question, str]:
    """Coral sends its decisions as APPROVED and DELETED, which are about toxicity."""
    if scores.summary_score is None:
        raise Refusal(400, f"{quoted(name)} needs a summaryScore.")
    is_harmful = scores.summary_score.value >= 0.5
    if name not in served.attributes and name in _CORAL_DECISIONS:
        name, is_harmful = "TOXICITY", _CORAL_DECISIONS[name] == is_harmful
    if name not in served.attributes:
        raise Refusal(
            400,
            f"Unknown attribute: {quoted(name)}. This server answers to "
            f"{listed(served.attributes)}.",
        )
    alias = served.attributes[name]
    question = served.predictor.manifest.questions[alias.panel.question]
    meant = [c for at, c in enumerate(question.classes) if (at in alias.classes) == is_harmful]
    if len(meant) != 1:
        raise Refusal(400, f"That score could mean any of {listed(meant)}. Send one to /feedback.")
    return question, meant[0]


def _comment(comment: TextEntry | None) -> str:
    text = comment and comment.text
    if not text or not text.strip():
        raise Refusal(400, "Comment must be non-empty.", "COMMENT_EMPTY")
    if len(text.encode()) > limits.COMMENT_BYTES:
        message = f"Comment text was too many bytes. The limit is {limits.COMMENT_BYTES:,}."
        raise Refusal(400, message, "COMMENT_TOO_LONG")
    return text


def _wanted(request: AnalyzeCommentRequest, attributes: dict[str, Alias]) -> dict[str, float]:
    """Each attribute to score, with the least score to report."""
    asked = request.requested_attributes
    if not asked:
        raise Refusal(400, "Missing requested_attributes.", "NO_REQUESTED_ATTRIBUTES")
    if unknown := [name for name in asked if name not in attributes]:
        if not request.drop_unsupported_attributes:
            raise Refusal(
                400,
                f"Unknown requested attribute: {listed(unknown)}. This server answers to "
                f"{listed(attributes)}. Its operator can add one with --attribute NAME=CLASS.",
            )
        asked = {name: own for name, own in asked.items() if name in attributes}
    return {name: (own and own.score_threshold) or 0.0 for name, own in asked.items()}


def _sentences(text: str) -> list[str]:
    """Parts that together are the whole text. Very many sentences are taken in runs."""
    starts = [0, *(match.end() for match in _SENTENCE_END.finditer(text))]
    # A sentence that runs on is divided, so that the spans show which passage decided.
    starts = [
        at
        for start, end in pairwise([*starts, len(text)])
        for at in (start, *(m.end() for m in _RUN_OF_WORDS.finditer(text, start, end)))
    ]
    starts = starts[:: math.ceil(len(starts) / _MOST_SPANS)]
    return [text[start:end] for start, end in pairwise([*starts, len(text)])]


def _spans(parts: list[str], values: list[float]) -> list[dict[str, Any]]:
    """Perspective counts in UTF-16 units."""
    edges = accumulate((len(part.encode("utf-16-le")) // 2 for part in parts), initial=0)
    return [
        {"begin": begin, "end": end, "score": _score(value)}
        for (begin, end), value in zip(pairwise(edges), values, strict=True)
    ]


def _score(value: float) -> dict[str, Any]:
    return {"value": value, "type": "PROBABILITY"}


def _discovery_document(root: str) -> dict[str, Any]:
    calls = {
        "analyze": (PERSPECTIVE_PATH, "AnalyzeComment", "Scores a comment."),
        "suggestscore": (SUGGEST_PATH, "SuggestCommentScore", "Stores a decision on a comment."),
    }
    methods = {
        name: {
            "id": f"commentanalyzer.comments.{name}",
            "description": description,
            "path": path[1:],
            "flatPath": path[1:],
            "httpMethod": "POST",
            "parameters": {},
            "parameterOrder": [],
            "request": {"$ref": f"{message}Request"},
            "response": {"$ref": f"{message}Response"},
        }
        for name, (path, message, description) in calls.items()
    }
    schemas = [own + end for _, own, _ in calls.values() for end in ("Request", "Response")]
    query = {"type": "string", "location": "query"}
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": "commentanalyzer:v1alpha1",
        "name": "commentanalyzer",
        "version": "v1alpha1",
        "protocol": "rest",
        "rootUrl": root,
        "baseUrl": root,
        "servicePath": "",
        "basePath": "",
        "batchPath": BATCH_PATHS[0][1:],
        "parameters": {"key": query, "alt": query, "quotaUser": query},
        "schemas": {name: {"id": name, "type": "object"} for name in schemas},
        "resources": {"comments": {"methods": methods}},
    }
