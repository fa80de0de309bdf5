"""The model that a run starts from, and how the data's questions meet that model's."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from annobert import ready
from annobert.core.manifest import Manifest, Question
from annobert.core.model import Model, load, predictor_of
from annobert.core.predictor import Predictor
from annobert.data.dataset import Dataset, each_question, with_questions
from annobert.data.labels import find_question, label_key, yes_or_no
from annobert.data.relabelling import conform, renamed_classes
from annobert.errors import AnnoBERTError, counted, listed, option, quoted, setting
from annobert.settings import Settings
from annobert.support import console
from annobert.support.files import MODEL_MARKER
from annobert.text.languages import language_name

# A kept question's answers would change if its texts were cleaned or cut in another way.
_OF_READING = ("max_tokens", "max_windows", "truncation", "context_tokens", "cleaning")
# `best` sets these for its base-size encoder, and they do not suit a smaller one.
_FOR_BASE_SIZE = ("learning_rate", "frozen_share")


@dataclass(frozen=True)
class Start:
    predictor: Predictor
    is_named: bool
    # These questions stay in the new model, unless the data trains them again.
    kept: list[str]

    @property
    def annotators(self) -> tuple[str, ...]:
        """Ready models have a placeholder annotator, which is not inherited."""
        manifest = self.predictor.manifest
        return () if manifest.ready else manifest.annotators


def open_start(
    settings: Settings, given: Model | None, languages: Mapping[str, float]
) -> tuple[Start | None, Settings]:
    """The start, and the settings with its name and its encoder's in them."""
    name, is_named = settings.start, given is not None or settings.start.casefold() != "auto"
    if settings.heeds("start") and given is None and name.casefold() in ("auto", "none"):
        settings = _with_encoder_for(settings, languages)
        name = name if is_named else _ready_model_of(settings.encoder)
    if not settings.heeds("start") or (given is None and name.casefold() == "none"):
        return None, settings.model_copy(update={"start": "none"})
    start = predictor_of(given or load(name, **dict(settings.hardware)))
    own = start.manifest.settings
    if not own.heeds("start"):
        raise AnnoBERTError(
            f"{setting('start')} takes a jury, and this is a {own.model} model. Give another, or "
            f"use {option('start', 'none')}."
        )
    if settings.names_an_encoder and Path(settings.encoder).name != Path(own.encoder).name:
        raise AnnoBERTError(
            f"The model to start from has the encoder {own.encoder}, and {setting('encoder')} "
            f"names another. Leave that out, or use {option('start', 'none')}."
        )
    kept = _kept_questions(start, settings.keep_questions, is_named)
    # A saved model names no path outside itself.
    name = start.manifest.ready or (start.origin.name if start.origin else "another model")
    layers = max(own.fusion_layers, settings.fusion_layers)
    changes = {"start": name, "encoder": own.encoder, "fusion_layers": layers}
    return Start(start.remembering(), is_named, kept), settings.model_copy(update=changes)


def _ready_encoders() -> dict[str, str]:
    return {
        name: json.loads((folder / MODEL_MARKER).read_bytes())["settings"]["encoder"]
        for name, folder in ready.ready_folders().items()
    }


def _with_encoder_for(settings: Settings, languages: Mapping[str, float]) -> Settings:
    others = [name for name in languages if name != "en"]
    if settings.names_an_encoder or sum(map(languages.__getitem__, others)) < ready.FOREIGN_SHARE:
        return settings
    encoder = _ready_encoders()[ready.MANY_LANGUAGES]
    console.note(
        f"Some texts are in {', '.join(map(language_name, others))}, so it uses {encoder}."
    )
    changes = {"encoder": encoder}
    if settings.preset == "best":
        best, usual = Settings.of(preset="best"), Settings()
        unchanged = (one for one in _FOR_BASE_SIZE if getattr(settings, one) == getattr(best, one))
        changes |= {one: getattr(usual, one) for one in unchanged}
    return settings.model_copy(update=changes)


def _ready_model_of(encoder: str) -> str:
    names = {own: name for name, own in _ready_encoders().items()}
    return "none" if Path(encoder).is_dir() else names.get(encoder, "none")


def _kept_questions(start: Predictor, wanted: tuple[str, ...] | None, is_named: bool) -> list[str]:
    words = [name.casefold() for name in wanted or ["all" if is_named else "none"]]
    if words in (["all"], ["none"]):
        return start.names if words == ["all"] else []
    return [start.names[find_question(name, start.names)] for name in wanted or ()]


def aligned(data: Dataset, start: Start) -> tuple[Dataset, frozenset[str]]:
    """The data in the start's names and classes where they ask the same, and those questions."""
    manifest, questions, inherited = start.predictor.manifest, [], set()
    for own in each_question(data):
        same = _same_question(own, manifest, len(data.questions)) if start.is_named else None
        if same and same.name not in inherited and (met := _in_classes_of(own, same)):
            questions.append(met)
            inherited.add(same.name)
            continue
        if same and same.name == own.question:
            console.note(
                f"The start's {quoted(same.name)} has other classes, so the data's takes its place."
            )
        questions.append(own)
    return with_questions(data, questions), frozenset(inherited)


def _same_question(data: Dataset, start: Manifest, among: int) -> Question | None:
    by_name = {label_key(one.name): one for one in start.questions}
    if data.is_decision and start.decision_question:
        return by_name[label_key(start.decision_question)]
    if label_key(data.question) in by_name:
        return by_name[label_key(data.question)]
    if len(start.questions) > 1 or start.ready:
        return None
    (only,) = start.questions
    # Two questions can both have yes and no, and mean different things.
    is_telling = not all(map(yes_or_no, only.classes))
    is_unnamed = among == 1 and "label" in (only.name, data.question)
    return only if is_telling or is_unnamed or data.is_decision else None


def _in_classes_of(data: Dataset, question: Question) -> Dataset | None:
    known = set(map(label_key, question.classes))
    if not known.issuperset(map(label_key, data.classes)):
        is_yes_and_no = all(map(yes_or_no, (*data.classes, *question.classes)))
        if question.positive_index is None or not (is_yes_and_no or data.is_decision):
            return None
        no, yes = question.classes[1 - question.positive_index], question.positive
        is_yes = {one: one == data.positive or yes_or_no(one) == "yes" for one in data.classes}
        data = renamed_classes(data, {one: str(yes if is_yes[one] else no) for one in data.classes})
    data = conform(data, question.classes, question.positive, question.ordered)
    return replace(data, question=question.name)


def reading_as_the_start(
    data: Dataset, settings: Settings, start: Start
) -> tuple[Dataset, Settings]:
    """For a model that keeps some of the start's questions as they are."""
    manifest = start.predictor.manifest
    if "context" in data.items and not manifest.uses_context:
        console.warn(
            "The contexts are not read, since the questions that are kept were trained without. To "
            f"read them, use {option('keep_questions', 'none')}."
        )
        data = data.without_context()
    own = {name: getattr(manifest.settings, name) for name in _OF_READING}
    told = (name for name in own if name in settings.model_fields_set)
    if clash := [name for name in told if getattr(settings, name) != own[name]]:
        raise AnnoBERTError(
            f"{setting(clash[0])} must stay {own[clash[0]]}, for the questions that are kept from "
            f"the start. Leave it out, or use {option('keep_questions', 'none')}."
        )
    return data, settings.model_copy(update=own)


def name_those_with_no_votes(start: Start, voters: list[str]) -> None:
    """Their ids would otherwise stay unnoticed in a model that was trained on pseudonyms."""
    if absent := sorted(set(start.annotators) - {*voters, "anonymous"}):
        console.warn(
            f"The model keeps {counted(len(absent), 'annotator')} of its start who cast none of "
            f"these votes: {listed(absent, 20)}. They can be asked by name, and a trained "
            "question's default answer is that of its new voters. `annobert forget` removes anyone."
        )
