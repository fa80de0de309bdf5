"""Fitting a community's own questions and labels to a jury, with its encoder untouched."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from annobert.core.card import say_what_was_learnt
from annobert.core.contract import Panel
from annobert.core.manifest import Question
from annobert.core.predictor import Predictor
from annobert.core.thresholds import HeldOut, decide, tried
from annobert.data.coded import Coded, code_questions
from annobert.data.dataset import Dataset, each_question, with_questions
from annobert.data.rules import WordedRule
from annobert.data.splits import fold_numbers, seen_texts
from annobert.errors import AnnoBERTError, quoted
from annobert.models.jury.fit.keeping import with_kept_questions
from annobert.models.jury.fit.mixing import Scores, fit_mix, scores_of_questions
from annobert.models.jury.fit.probabilities import predictions
from annobert.models.jury.fit.wording import with_likeness
from annobert.models.jury.run.backend import jury_of
from annobert.models.jury.run.jurors import RANK, Jurors, WindowFeatures, default_pooling
from annobert.stats.regression import fit_softmax
from annobert.support import console
from annobert.support.arrays import Floats

# The prior's standard deviation for how far one moderator's bias is from the community's.
_BIAS_SPREAD = 0.35
_FOLDS = 5


def fit_community(
    start: Predictor,
    data: Dataset,
    group: str | None,
    rules: Mapping[str, WordedRule],
    *,
    keep: bool,
) -> Predictor:
    """A model of the data's questions, and with `keep` of the start's others too."""
    data = _with_testable_questions(data)
    annotators = sorted(
        {*data.annotators, *(() if start.manifest.ready else start.manifest.annotators)}
    )
    annotators = annotators or [group or "community"]
    coded = [one.with_gold_as_votes() for one in code_questions(data.without_context(), annotators)]
    rules = {name: rule for name, rule in rules.items() if name in data.questions}
    start, likenesses = with_likeness(start, rules, coded[0].texts)
    backend = jury_of(start, "adapted")
    read = backend.read(coded[0].texts, coded[0].contexts)
    fitted = [
        _fit_question(start, read, own, votes, likenesses.get(own.question))
        for own, votes in zip(each_question(data), coded, strict=True)
    ]
    questions = [
        one.model_copy(update={"wording": rules[one.name].wording}) if one.name in rules else one
        for one, _ in fitted
    ]
    for question in questions:
        say_what_was_learnt(question, f"{quoted(question.name)}: " * (len(questions) > 1))
    manifest, name = start.manifest, start.manifest.ready or start.manifest.settings.start
    decisions = (one.question for one in each_question(data) if one.is_decision)
    changes = {
        "settings": manifest.settings.model_copy(update={"start": name, "use_annotators": True}),
        "questions": tuple(questions),
        "annotators": tuple(annotators),
        "groups": manifest.groups
        | data.groups
        | ({str(group): data.annotators or annotators} if group else {}),
        "ready": None,
        "decision_question": next(decisions, manifest.decision_question),
        "training_items": len(data.items),
        "history": [],
    }
    adapted = Predictor(
        manifest.model_copy(update=changes),
        replace(backend, jurors=tuple(jurors for _, jurors in fitted)),
        np.union1d(start.seen, seen_texts(data)),
        start.hardware,
    )
    if kept := [name for name in start.names if keep and name not in adapted.names]:
        adapted = with_kept_questions(adapted, start, kept)
    return replace(adapted, manifest=adapted.manifest.with_questions(adapted.manifest.questions))


def _with_testable_questions(data: Dataset) -> Dataset:
    """A reason that moderators seldom gave must not stop the rest from being learnt."""
    testable, problems = [], []
    for own in each_question(data):
        counts = Coded(own, own.annotators or ["community"]).with_gold_as_votes().counts
        if np.count_nonzero((counts > 0).sum(axis=0) >= 2) >= 2:
            testable.append(own)
        else:
            problems.append(
                f"What is learnt of {quoted(own.question)} cannot be tested with fewer than two "
                "texts of each kind"
            )
    if not testable:
        raise AnnoBERTError(f"{problems[0]}. Give some more.")
    for problem in problems:
        console.warn(f"{problem}, so its votes were left out.")
    return with_questions(data, testable) if problems else data


def _fit_question(
    start: Predictor, read: WindowFeatures, data: Dataset, votes: Coded, likeness: Floats | None
) -> tuple[Question, Jurors]:
    """Its threshold and its trial come from cross-validation."""
    usual = jury_of(start, "adapted").jurors
    scores = scores_of_questions(start.manifest, usual, read, votes, likeness)
    pooling = default_pooling(votes)
    if pooling.sharpness:
        pooling = replace(usual[0].pooling, alarm=pooling.alarm)

    def jurors_of(items: np.ndarray) -> Jurors:
        own = Scores(scores.values[items], scores.columns, scores.slopes, scores.spreads)
        mix = fit_mix(own, votes, items, np.ones(len(items)))
        table = np.tile(np.append(mix.bias, np.zeros(RANK)), (len(votes.annotators), 1))
        return Jurors(table, 1.0, mix.columns, pooling)

    folds, everyone = (
        fold_numbers(votes.texts, votes.gold, _FOLDS, 0),
        Panel.equal(votes.population),
    )
    on_items = np.zeros(votes.shares.shape)
    for fold in np.unique(folds):
        own = jurors_of(np.flatnonzero(folds != fold))
        on_items[folds == fold] = own.shares(own.features(read)[folds == fold], everyone)
    jurors = jurors_of(np.arange(len(folds)))
    jurors.table[:, :-RANK] += _own_biases(
        jurors.features(read)[:, 0] + jurors.table[0, :-RANK], votes
    )
    held_out = replace(predictions(jurors, read, votes, everyone), on_items=on_items)
    question = Question(
        name=data.question,
        classes=data.classes,
        positive=data.positive,
        ordered=data.ordered,
        label_map=data.label_map,
        population=tuple(votes.population.tolist()),
        trial=tried(HeldOut(votes, on_items)),
    )
    return question.decided_by(decide(held_out)), jurors


def _own_biases(logits: Floats, data: Coded) -> Floats:
    classes = len(data.classes)
    return np.array(
        [
            fit_softmax(
                logits[data.vote_item[votes]],
                np.zeros((len(votes), 0, classes)),
                data.vote_label[votes],
                mean=np.zeros(classes),
                covariance=np.eye(classes) * _BIAS_SPREAD**2,
            )
            for votes in data.votes_of_annotator
        ]
    )
