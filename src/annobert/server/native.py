"""The server's own routes for a model: /predict and /model."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from annobert.core.manifest import Question
from annobert.core.thresholds import Rule
from annobert.data.labels import find_question, scale_values
from annobert.server.gate import Caller, Needs, is_dry_run, moderator_of
from annobert.server.inbox.intake import Asked, Post, Scorer, one_for_each
from annobert.server.service import Service
from annobert.support.arrays import Floats

Threshold = Annotated[float, Field(ge=0, le=1)]


class PredictRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"texts": ["Hi"]}]})

    texts: list[str]
    annotators: list[str] | dict[str, float] | None = Field(
        None, description="Answer as these: ids, or ids with weights."
    )
    group: str | None = Field(None, description="Answer as this stored group.")
    profile: dict[str, str | float] | None = Field(
        None, description="Answer as people with these attributes."
    )
    context: list[str] | None = Field(None, description="What came before each text.")
    threshold: Threshold | dict[str, Threshold] | None = Field(
        None, description="In place of the stored one: a number, or one by question."
    )
    question: str | None = Field(None, description="Answer only this one of several questions.")
    posts: list[Post] | None = Field(None, description="For the inbox: each text's id and link.")
    do_not_store: bool = Field(False, description="Keep these texts out of the inbox.")


class Prediction(BaseModel):
    label: str | None = Field(
        description="Null for a text that is blank, or in a language that is not read."
    )
    probabilities: dict[str, float] = Field(description="Each class's p_.")
    rating: float | None = Field(None, description="The expected rating, on a scale.")
    caution: str | None = Field(None, description="Why the text was not read whole or well.")


class Predictions(BaseModel):
    questions: dict[str, Prediction] = Field(description="From a model of several questions.")
    caution: str | None = None


class PredictReply(BaseModel):
    predictions: list[Prediction | Predictions]


class QuestionFacts(BaseModel):
    name: str
    classes: list[str]
    positive: str | None
    threshold: float | None
    wording: str | None = Field(description="The rule that it asks about, if it was given one.")


class ModelFacts(BaseModel):
    """With several questions, the classes, positive and threshold are only under each."""

    model: str
    classes: list[str]
    positive: str | None
    threshold: float | None
    annotators: list[str]
    groups: dict[str, list[str]]
    questions: list[QuestionFacts]
    attributes: dict[str, list[str]] = Field(description="The values that a profile can name.")
    languages: list[str] = Field(description="Empty for a model that does not record them.")
    served_as: dict[str, str] = Field(
        description="The question behind each attribute and category."
    )
    has_views: bool = Field(description="Whether the answer depends on who is asked.")
    predicts_votes: bool = Field(description="Whether a probability is a share of votes.")
    uses_context: bool
    takes_feedback: bool
    moderator: str | None = Field(description="Whose key was sent, if it was a moderator's.")
    version: int = Field(description="Goes up by one when a new model is taken up.")


def routes(service: Service, scorer: Scorer, *, takes_feedback: bool) -> APIRouter:
    router = APIRouter()

    @router.post("/predict", response_model=PredictReply)
    @Needs(queue=True)
    async def predict(request: PredictRequest, http: Request) -> JSONResponse:
        """A prediction for each text, in order."""
        predictor = (served := service.current).predictor
        panels = predictor.panels(request.annotators, request.group, request.profile)
        if request.question is not None:
            panels = [panels[find_question(request.question, predictor.names)]]
        rules = [predictor.rule_for(panel, request.threshold) for panel in panels]
        thresholds = {
            panel.question: rule.threshold
            for panel, rule in zip(panels, rules, strict=True)
            if request.threshold is not None and rule is not predictor.rule_for(panel)
        }
        answers, cautions = await scorer.ask(
            Asked(
                served,
                request.texts,
                request.context,
                panels,
                one_for_each(request.texts, request.posts),
                may_store=not (request.do_not_store or is_dry_run(http)),
                named=thresholds if request.question is None else [panels[0].question],
                thresholds=thresholds,
            )
        )
        asked = [predictor.manifest.questions[panel.question] for panel in panels]
        rows: list[dict[str, Any]] = [
            own[0] if len(own) == 1 else {"questions": dict(zip(predictor.names, own, strict=True))}
            for own in zip(*map(predictions, asked, rules, answers), strict=True)
        ]
        for at, caution in cautions.items():
            rows[at]["caution"] = caution.message
        return JSONResponse({"predictions": rows})

    @router.get("/model")
    @Needs(admits=Caller.CLIENT | Caller.MODERATOR)
    async def describe(request: Request) -> ModelFacts:
        """The questions, classes, annotators and groups that a request can name."""
        served, moderator = service.current, moderator_of(request)
        manifest = served.predictor.manifest
        questions = [
            QuestionFacts(
                name=one.name,
                classes=list(one.classes),
                positive=one.positive,
                threshold=one.rule.threshold,
                wording=one.wording,
            )
            for one in manifest.questions
        ]
        only = None if questions[1:] else questions[0]
        return ModelFacts(
            model=manifest.settings.model,
            classes=only.classes if only else [],
            positive=only.positive if only else None,
            threshold=only.threshold if only else None,
            annotators=list(manifest.annotators),
            groups=manifest.groups,
            questions=questions,
            attributes=manifest.attributes,
            languages=list(manifest.languages),
            served_as={name: one.question.name for name, one in served.aliases.items()},
            has_views=served.predictor.has_views and len(manifest.annotators) > 1,
            predicts_votes=manifest.settings.kind.predicts_votes,
            uses_context=manifest.uses_context,
            takes_feedback=takes_feedback,
            moderator=moderator.name if moderator else None,
            version=served.version,
        )

    return router


def predictions(question: Question, rule: Rule, shares: Floats) -> list[dict[str, Any]]:
    classes = question.classes
    rows: list[dict[str, Any]] = []
    for row, decided in zip(shares, rule.decide(shares, question.positive_index), strict=True):
        if np.isnan(row[0]):
            rows.append({"label": None, "probabilities": {}})
            continue
        rating = {"rating": float(row @ scale_values(classes))} if question.ordered else {}
        probabilities = dict(zip(classes, row.tolist(), strict=True))
        rows.append({"label": classes[decided], "probabilities": probabilities, **rating})
    return rows
