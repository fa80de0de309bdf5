"""OpenAI's moderation route."""

import uuid
from typing import Any, Literal

import numpy as np
from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from annobert.core.served_names import CATEGORIES, TOXICITY
from annobert.server.gate import Needs, is_dry_run
from annobert.server.inbox.intake import Asked, Post, Scorer, one_for_each
from annobert.server.refusals import OPENAI_PATH, Refusal
from annobert.server.service import Service

# No question covers this category alone, and these two do together.
_HATEFUL_THREAT, _ITS_PARTS = "hate/threatening", ("hate", "violence")


class Part(BaseModel):
    type: Literal["text", "image_url"]
    text: str | None = None


class ModerationRequest(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"input": "The tea was lovely"}]})

    input: str | list[str] | list[Part]
    model: str | None = None
    posts: list[Post] | None = Field(None, description="For the inbox: each input's id and link.")
    do_not_store: bool = Field(False, description="Keep these texts out of the inbox.")

    @property
    def parts(self) -> list[Part]:
        return [one for one in self.input if isinstance(one, Part)]

    def texts(self) -> list[str]:
        """Typed parts are one input between them, and get one result."""
        if not self.parts:
            return [self.input] if isinstance(self.input, str) else list(map(str, self.input))
        texts = [part.text for part in self.parts if part.type == "text" and part.text is not None]
        if not texts or (len(texts) < len(self.parts) and not "".join(texts).strip()):
            raise Refusal(400, "This server reads only text, and the input has none.")
        return ["\n".join(texts)]


def routes(service: Service, scorer: Scorer) -> APIRouter:
    router = APIRouter(tags=["OpenAI"])

    @router.post(OPENAI_PATH)
    @Needs(queue=True)
    async def moderate(request: ModerationRequest, http: Request) -> dict[str, Any]:
        """A category that no class answers to is false with a score of 0, and is listed."""
        served, texts = service.current, request.texts()
        # Abuse that fits no category, such as swearing at nobody in particular, is still flagged.
        aliases = {n: one for n, one in served.aliases.items() if n in CATEGORIES or n == TOXICITY}
        if not aliases:
            raise Refusal(400, "No class answers to a category. Serve with --category NAME=CLASS.")
        panels = [alias.panel for alias in aliases.values()]
        posts = one_for_each(texts, request.posts)
        may_store = not (request.do_not_store or is_dry_run(http))
        named = [panel.question for panel in panels]
        answers, cautions = await scorer.ask(
            Asked(served, texts, None, panels, posts, may_store, named)
        )
        scores, flags = {}, {}
        for (name, alias), answer in zip(aliases.items(), answers, strict=True):
            scores[name], flags[name] = alias.scores(answer), alias.flags(answer).tolist()
        if _HATEFUL_THREAT not in scores and all(part in scores for part in _ITS_PARTS):
            for own in (scores, flags):
                own[_HATEFUL_THREAT] = np.min([own[part] for part in _ITS_PARTS], axis=0).tolist()
        results = []
        for at in range(len(texts)):
            caution = cautions.get(at)
            scored = () if caution and caution.language else scores
            result = {
                "flagged": any(own[at] for own in flags.values()),
                "categories": {name: name in scored and flags[name][at] for name in CATEGORIES},
                "category_scores": {
                    name: scores[name][at] if name in scored else 0.0 for name in CATEGORIES
                },
                "category_applied_input_types": {
                    name: ["text"] * (name in scored) for name in CATEGORIES
                },
            }
            results.append(result | ({"caution": caution.message} if caution else {}))
        if any(part.type == "image_url" for part in request.parts):
            results[0]["unchecked_input_types"] = ["image"]
        return {
            "id": f"modr-{uuid.uuid4().hex}",
            "model": "annobert",
            "results": results,
            "unscored_categories": [name for name in CATEGORIES if name not in scores],
        }

    return router
