"""OpenAI's moderation route."""

import uuid
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict

from annobert.server.aliases import CATEGORIES
from annobert.server.batcher import Batcher
from annobert.server.refusals import OPENAI_PATH, Refusal
from annobert.server.service import Service


class Part(BaseModel):
    type: Literal["text", "image_url"]
    text: str | None = None


class ModerationRequest(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"input": "The tea was lovely"}]})

    input: str | list[str] | list[Part]
    model: str | None = None

    def texts(self) -> list[str]:
        """Typed parts are one input between them, and get one result."""
        entries = [self.input] if isinstance(self.input, str) else self.input
        parts = [entry for entry in entries if isinstance(entry, Part)]
        if any(part.type != "text" or part.text is None for part in parts):
            raise Refusal(400, "This server reads only text: each part needs type and text.")
        if parts:
            return ["\n".join(part.text or "" for part in parts)]
        return [entry for entry in entries if isinstance(entry, str)]


def routes(service: Service, batcher: Batcher) -> APIRouter:
    router = APIRouter(tags=["OpenAI"])

    @router.post(OPENAI_PATH)
    async def moderate(request: ModerationRequest) -> dict[str, Any]:
        """A category that no class answers to is false with a score of 0, and is listed."""
        served, texts = service.current, request.texts()
        if not (categories := served.categories):
            raise Refusal(400, "No class answers to a category. Serve with --category NAME=CLASS.")
        panels = [alias.panel for alias in categories.values()]
        answers = await batcher.ask(served.predictor, texts, None, panels)
        scores = {name: [0.0] * len(texts) for name in CATEGORIES}
        flags = {name: [False] * len(texts) for name in CATEGORIES}
        for (name, alias), answer in zip(categories.items(), answers, strict=True):
            scores[name], flags[name] = alias.scores(answer), alias.flags(answer).tolist()
        inputs = {name: ["text"] * (name in categories) for name in CATEGORIES}
        results = [
            {
                "flagged": any(own[at] for own in flags.values()),
                "categories": {name: own[at] for name, own in flags.items()},
                "category_scores": {name: own[at] for name, own in scores.items()},
                "category_applied_input_types": inputs,
            }
            for at in range(len(texts))
        ]
        for at, caution in served.predictor.cautions(texts, [""] * len(texts)).items():
            results[at]["caution"] = caution
        return {
            "id": f"modr-{uuid.uuid4().hex}",
            "model": "annobert",
            "results": results,
            "unscored_categories": [name for name in CATEGORIES if name not in categories],
        }

    return router
