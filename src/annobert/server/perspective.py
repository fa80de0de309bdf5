"""Google's Perspective API: its two calls, and the discovery document that points to them."""

import re
from collections.abc import Collection
from itertools import accumulate, pairwise
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from annobert import limits
from annobert.core.served_names import TOXICITY, attribute_meant
from annobert.data.cells import cell
from annobert.errors import listed, quoted
from annobert.server.decisions import (
    Store,
    Vote,
    decision_vote,
    question_vote,
    record,
    require_store,
)
from annobert.server.discovery import discovery_document
from annobert.server.gate import OPEN, Needs, is_dry_run
from annobert.server.inbox.intake import POST_ID_CHARACTERS, Asked, Post, Scorer
from annobert.server.refusals import PERSPECTIVE_PATH, SUGGEST_PATH, Refusal
from annobert.server.service import Alias, Served, Service
from annobert.server.spans import sentences, without_markup
from annobert.text.languages import likeliest_language

# For each of Coral's decisions, whether it means that the comment was harmful.
_CORAL_DECISIONS = {"APPROVED": False, "DELETED": True, "REJECTED": True}

Echoed = Annotated[str, AfterValidator(cell)]


class _Message(BaseModel):
    """Google's JSON takes a field as requestedAttributes or as requested_attributes."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class TextEntry(_Message):
    text: Echoed | None = None
    type: Literal["PLAIN_TEXT", "HTML", "TEXT_TYPE_UNSPECIFIED"] | None = None

    def as_read(self, part: str | None = None) -> str:
        """Its words, or those of a part of it."""
        text = (self.text or "") if part is None else part
        return without_markup(text) if self.type == "HTML" else text


class ArticleAndParent(_Message):
    article: TextEntry | None = None
    parent_comment: TextEntry | None = None


class Context(_Message):
    entries: list[TextEntry] | None = None
    article_and_parent_comment: ArticleAndParent | None = None

    def text(self) -> str:
        pair = self.article_and_parent_comment or ArticleAndParent()
        entries = (*(self.entries or ()), pair.article, pair.parent_comment)
        joined = "\n".join(entry.as_read() for entry in entries if entry and entry.text)
        return joined[-limits.COMMENT_BYTES :]


class AttributeParameters(_Message):
    score_type: Literal["PROBABILITY", "SCORE_TYPE_UNSPECIFIED"] | None = None
    score_threshold: float | None = None


class AnalyzeCommentRequest(_Message):
    """sessionId and communityId are taken and ignored."""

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
    do_not_store: bool | None = Field(None, description="Keep this comment out of the inbox.")
    post: Post | None = Field(None, description="For the inbox: its id and link.")

    def as_post(self) -> Post:
        """A bot that cannot add a field may still send the post's id as its clientToken."""
        post, token = self.post or Post(), self.client_token or ""
        own_id = post.id or (token if 0 < len(token) <= POST_ID_CHARACTERS else None)
        context = post.context or (self.context.text() if self.context else None)
        return Post.model_construct(id=own_id, link=post.link, context=context)


class Score(_Message):
    value: float = Field(0, ge=0, le=1)


class SpanScore(_Message):
    score: Score = Score(value=0)


class AttributeScores(_Message):
    summary_score: Score | None = None
    span_scores: list[SpanScore] | None = None


class SuggestCommentScoreRequest(_Message):
    """A score of 0.5 or more is a vote for the attribute. communityId stands for who decided."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "comment": {"text": "You killed it!"},
                    "attributeScores": {"TOXICITY": {"summaryScore": {"value": 0}}},
                }
            ]
        }
    )

    comment: TextEntry | None = None
    attribute_scores: dict[str, AttributeScores] | None = None
    context: Context | None = None
    community_id: Echoed | None = Field(None, max_length=200)
    client_token: Echoed | None = None


def routes(service: Service, scorer: Scorer, store: Store | None) -> APIRouter:
    router = APIRouter(tags=["Perspective"])

    @router.post(PERSPECTIVE_PATH)
    @Needs(queue=True, body="json5")
    async def analyze(request: AnalyzeCommentRequest, http: Request) -> dict[str, Any]:
        """Score a comment for the attributes that the model answers to."""
        predictor = (served := service.current).predictor
        comment, wanted = _checked(request.comment), _wanted(request, served)
        typed, is_html = comment.text or "", comment.type == "HTML"
        parts = sentences(typed, is_html=is_html) if request.span_annotations else [typed]
        texts = list(map(comment.as_read, [typed, *parts] if parts[1:] else parts))
        context = request.context if predictor.manifest.uses_context else None
        contexts = [context.text()] * len(texts) if context else None
        panels = [alias.panel for alias, _ in wanted.values()]
        may_store = not (request.do_not_store or is_dry_run(http))
        named = [panel.question for panel in panels]
        answers, cautions = await scorer.ask(
            Asked(served, texts, contexts, panels, [request.as_post()], may_store, named)
        )
        caution, readable = cautions.get(0), predictor.manifest.languages
        declared = [request.languages] if isinstance(request.languages, str) else request.languages
        found = (caution and caution.language) or (
            likeliest_language(texts[0]) if readable else None
        )
        if unread := _unread_languages(
            declared or [], found, bool(caution and caution.language), readable
        ):
            if not request.drop_unsupported_attributes:
                raise _language_refusal(next(iter(wanted), TOXICITY), unread, declared)
            wanted = {}
        scores = {}
        for (name, (alias, least)), answer in zip(wanted.items(), answers, strict=False):
            values = alias.scores(answer)
            if values[0] >= least:
                spans = _spans(parts, values[-len(parts) :])
                scores[name] = {"spanScores": spans, "summaryScore": _score(values[0])}
        # "und" is the code for a language that could not be told.
        detected = [found or "und"]
        reply: dict[str, Any] = {"attributeScores": scores, "languages": declared or detected}
        reply |= {"detectedLanguages": detected} if found else {}
        return (
            reply | ({"caution": caution.message} if caution else {}) | _token(request.client_token)
        )

    @router.post(SUGGEST_PATH)
    @Needs(body="json5")
    async def suggest_score(request: SuggestCommentScoreRequest, http: Request) -> dict[str, Any]:
        """Store a moderator's decision, if the server was started with --inbox or --feedback."""
        served = service.current
        # Coral's context is its own ids, which must not make a model expect one.
        uses_context = served.predictor.manifest.uses_context
        context = request.context.text() if request.context and uses_context else ""
        text = _checked(request.comment).as_read()
        who = request.community_id or ""
        records = [
            record(_suggested(served, name, scores), text, context, who)
            for name, scores in (request.attribute_scores or {}).items()
        ]
        if not records:
            raise Refusal(400, "Missing attribute_scores.")
        if not is_dry_run(http):
            await require_store(store).store(records)
        return _token(request.client_token)

    @router.get("/$discovery/rest")
    @OPEN
    async def discovery(request: Request, version: str = "v1alpha1") -> dict[str, Any]:
        """Google's clients read this first, and take the call's address from it."""
        if version != "v1alpha1":
            raise Refusal(404, "The only version is v1alpha1.")
        return discovery_document(str(request.base_url))

    return router


def _token(client_token: str | None) -> dict[str, str]:
    return {"clientToken": client_token} if client_token else {}


def _unread_languages(
    declared: list[str], found: str | None, is_foreign: bool, readable: Collection[str]
) -> list[str]:
    """A site declares one language for all its comments, so the comment's own counts first."""
    if is_foreign:
        return [str(found)]
    codes = {re.split("[-_]", one.lower())[0] for one in declared} - {"und", ""}
    return declared if readable and codes and not {found, *codes} & set(readable) else []


def _language_refusal(attribute: str, languages: list[str], declared: list[str] | None) -> Refusal:
    field = "requestedLanguages" if languages == declared else "detectedLanguages"
    return Refusal(
        400,
        f"Attribute {attribute} does not support request languages: {', '.join(languages)}",
        "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
        languageNotSupportedByAttributeError={field: languages, "attribute": attribute},
    )


def _suggested(served: Served, name: str, scores: AttributeScores) -> Vote:
    """Coral sends its moderators' decisions as TOXICITY, or else as APPROVED and DELETED."""
    given = (
        [scores.summary_score]
        if scores.summary_score
        else [one.score for one in scores.span_scores or ()]
    )
    if not given:
        raise Refusal(400, f"{quoted(name)} needs a summaryScore or spanScores.")
    is_harmful, alias = max(one.value for one in given) >= 0.5, served.attribute(name)
    if alias is None and name in _CORAL_DECISIONS:
        name, is_harmful = TOXICITY, _CORAL_DECISIONS[name] == is_harmful
        alias = served.attribute(name)
    if attribute_meant(name) == TOXICITY and (alias is None or alias.question.positive):
        return decision_vote(served.predictor, is_harmful)
    if alias is None:
        raise Refusal(
            400,
            f"Unknown attribute: {quoted(name)}. This server answers to "
            f"{listed(served.attributes, 20)}.",
        )
    meant = [
        c for at, c in enumerate(alias.question.classes) if (at in alias.classes) == is_harmful
    ]
    if len(meant) != 1:
        raise Refusal(400, f"That score could mean any of {listed(meant)}. Send one to /feedback.")
    return question_vote(served.predictor, alias.question, meant[0])


def _checked(comment: TextEntry | None) -> TextEntry:
    if comment is None or not (text := comment.text) or not text.strip():
        raise Refusal(400, "Comment must be non-empty.", "COMMENT_EMPTY")
    if len(text.encode()) > limits.COMMENT_BYTES:
        message = f"Comment text was too many bytes. The limit is {limits.COMMENT_BYTES:,}."
        raise Refusal(400, message, "COMMENT_TOO_LONG")
    return comment


def _wanted(request: AnalyzeCommentRequest, served: Served) -> dict[str, tuple[Alias, float]]:
    """Each attribute to score, with the least score to report."""
    asked = request.requested_attributes
    if not asked:
        raise Refusal(400, "Missing requested_attributes.", "NO_REQUESTED_ATTRIBUTES")
    unknown = [name for name in asked if not served.attribute(name)]
    if unknown and not request.drop_unsupported_attributes:
        raise Refusal(
            400,
            f"Unknown requested attribute: {listed(unknown)}. This server answers to "
            f"{listed(served.attributes, 20)}. Its operator can add one with --attribute "
            "NAME=CLASS.",
        )
    return {
        name: (alias, (own and own.score_threshold) or 0.0)
        for name, own in asked.items()
        if (alias := served.attribute(name))
    }


def _spans(parts: list[str], values: list[float]) -> list[dict[str, Any]]:
    """Perspective counts in UTF-16 units."""
    edges = accumulate((len(part.encode("utf-16-le")) // 2 for part in parts), initial=0)
    return [
        {"begin": begin, "end": end, "score": _score(value)}
        for (begin, end), value in zip(pairwise(edges), values, strict=True)
    ]


def _score(value: float) -> dict[str, Any]:
    return {"value": value, "type": "PROBABILITY"}
