"""The server's own routes for a model: /predict and /model."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from annobert.arrays import Floats
from annobert.data.labels import find_question, scale_values
from annobert.decision.rules import Rule
from annobert.inference.manifest import Question
from annobert.server.batcher import Batcher

Threshold = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1e9)]


class PredictRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"texts": ["Hi"]}]})

    texts: list[str]
    annotators: list[str] | dict[str, Weight] | None = Field(
        None, description="Answer as these: ids, or ids with weights."
    )
    group: str | None = Field(None, description="Answer as this stored group.")
    context: list[str] | None = Field(None, description="What came before each text.")
    threshold: Threshold | dict[str, Threshold] | None = Field(
        None, description="In place of the stored one: a number, or one by question."
    )
    question: str | None = Field(None, description="Answer only this one of several questions.")


class Prediction(BaseModel):
    label: str
    probabilities: dict[str, float] = Field(description="Each class's p_.")
    rating: float | None = Field(None, description="The expected rating, on a scale.")


class Predictions(BaseModel):
    questions: dict[str, Prediction] = Field(description="From a model of several questions.")


class PredictReply(BaseModel):
    predictions: list[Prediction | Predictions]


class QuestionFacts(BaseModel):
    name: str
    classes: list[str]
    positive: str | None
    threshold: float | None


class ModelFacts(BaseModel):
    """With several questions, the classes, positive and threshold are only under each."""

    model: str
    classes: list[str]
    positive: str | None
    threshold: float | None
    annotators: list[str]
    groups: dict[str, list[str]]
    questions: list[QuestionFacts]


def routes(batcher: Batcher) -> APIRouter:
    router, predictor = APIRouter(), batcher.predictor

    @router.post("/predict", response_model_exclude_none=True)
    async def predict(request: PredictRequest) -> PredictReply:
        """A prediction for each text, in order."""
        panels = predictor.panels(request.annotators, request.group)
        if request.question is not None:
            panels = [panels[find_question(request.question, predictor.names)]]
        rules = [predictor.rule_for(panel, request.threshold) for panel in panels]
        answers = await batcher.ask(request.texts, request.context, panels)
        asked = [predictor.manifest.questions[panel.question] for panel in panels]
        by_question = list(map(_predictions, asked, rules, answers))
        if len(asked) == 1:
            return PredictReply(predictions=[*by_question[0]])
        return PredictReply(
            predictions=[
                Predictions(questions=dict(zip(predictor.names, own, strict=True)))
                for own in zip(*by_question, strict=True)
            ]
        )

    @router.get("/model")
    async def describe() -> ModelFacts:
        """The questions, classes, annotators and groups that a request can name."""
        manifest = predictor.manifest
        questions = [
            QuestionFacts(
                name=one.name,
                classes=list(one.classes),
                positive=one.positive,
                threshold=one.rule.threshold,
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
        )

    return router


def _predictions(question: Question, rule: Rule, shares: Floats) -> list[Prediction]:
    classes = question.classes
    return [
        Prediction(
            label=classes[decided],
            probabilities=dict(zip(classes, row.tolist(), strict=True)),
            rating=row @ scale_values(classes) if question.ordered else None,
        )
        for row, decided in zip(shares, rule.decide(shares, question.positive_index), strict=True)
    ]
