"""Google's Perspective API: comments:analyze, and the discovery document that points to it."""

import math
import re
from itertools import accumulate, pairwise
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from pydantic import AfterValidator, BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from annobert import limits
from annobert.errors import listed
from annobert.io.sources.source import cell
from annobert.server.aliases import Alias
from annobert.server.batcher import Batcher
from annobert.server.refusals import PERSPECTIVE_PATH, Refusal

_SENTENCE_END = re.compile(r"[.!?\n\u3002]\s+(?=\S)")
_MOST_SPANS = 100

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
    """doNotStore, sessionId and communityId are taken and ignored: nothing is ever stored."""

    comment: TextEntry | None = None
    requested_attributes: dict[str, AttributeParameters | None] | None = None
    context: Context | None = None
    languages: list[Echoed] | Echoed | None = None
    span_annotations: bool | None = None
    drop_unsupported_attributes: bool | None = None
    client_token: Echoed | None = None


def routes(batcher: Batcher, attributes: dict[str, Alias]) -> APIRouter:
    router = APIRouter(tags=["Perspective"])

    @router.post(PERSPECTIVE_PATH)
    async def analyze(request: AnalyzeCommentRequest) -> dict[str, Any]:
        """Score a comment for the attributes that the server was started with."""
        text, wanted = _comment(request), _wanted(request, attributes)
        parts = _sentences(text) if request.span_annotations else [text]
        texts = [text, *parts] if parts[1:] else [text]
        context = request.context if batcher.predictor.manifest.uses_context else None
        contexts = [context.text()] * len(texts) if context else None
        answers = await batcher.ask(texts, contexts, [attributes[name].panel for name in wanted])
        scores = {}
        for (name, least), answer in zip(wanted.items(), answers, strict=True):
            values = attributes[name].scores(answer)
            if values[0] >= least:
                spans = _spans(parts, values[-len(parts) :])
                scores[name] = {"spanScores": spans, "summaryScore": _score(values[0])}
        # No language is detected, and "und" is the code for saying so.
        languages = request.languages or "und"
        reply = {
            "attributeScores": scores,
            "languages": [languages] if isinstance(languages, str) else languages,
        }
        return reply | ({"clientToken": request.client_token} if request.client_token else {})

    @router.get("/$discovery/rest")
    async def discovery(request: Request, version: str = "v1alpha1") -> dict[str, Any]:
        """Google's clients read this first, and take the call's address from it."""
        if version != "v1alpha1":
            raise Refusal(404, "The only version is v1alpha1.")
        return _discovery_document(str(request.base_url))

    return router


def _comment(request: AnalyzeCommentRequest) -> str:
    text = request.comment and request.comment.text
    if not text:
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
    request, reply = "AnalyzeCommentRequest", "AnalyzeCommentResponse"
    analyze = {
        "id": "commentanalyzer.comments.analyze",
        "description": "Scores a comment for the requested attributes.",
        "path": PERSPECTIVE_PATH[1:],
        "flatPath": PERSPECTIVE_PATH[1:],
        "httpMethod": "POST",
        "parameters": {},
        "parameterOrder": [],
        "request": {"$ref": request},
        "response": {"$ref": reply},
    }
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
        "parameters": {"key": query, "alt": query, "quotaUser": query},
        "schemas": {name: {"id": name, "type": "object"} for name in (request, reply)},
        "resources": {"comments": {"methods": {"analyze": analyze}}},
    }
