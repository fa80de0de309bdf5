"""Fitting a community's own questions and labels to a jury, with its encoder untouched."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from annobert.core.card import say_what_was_learnt
from annobert.core.contract import Panel
from annobert.core.manifest import Question
from annobert.core.predictor import Predictor
from annobert.core.thresholds import HeldOut, decide, tried
from annobert.data.coded import Coded, code_questions
from annobert.data.dataset import Dataset, each_question, with_questions
from annobert.data.rules import WordedRule
from annobert.data.splits import fingerprints, fold_numbers, seen_texts
from annobert.errors import AnnoBERTError, quoted
from annobert.models.jury.fit.keeping import with_kept_questions
from annobert.models.jury.fit.mixing import Scores, fit_mix, scores_of_questions
from annobert.models.jury.fit.probing import Probed, best_spread, fit_probe, pooled_states
from annobert.models.jury.fit.wording import with_likeness
from annobert.models.jury.run.backend import JuryBackend, jury_of, reader_of, state_reader
from annobert.models.jury.run.jurors import RANK, Jurors, WindowFeatures, default_pooling
from annobert.models.jury.run.weights import INT8_CORRECTION, with_early_states
from annobert.stats.regression import fit_softmax
from annobert.support import console
from annobert.support.arrays import Floats, Ints

# The prior's standard deviation for how far one moderator's bias is from the community's.
_BIAS_SPREAD = 0.35
_FOLDS = 5


class _Fitted(NamedTuple):
    question: Question
    # These read the start's columns, and then one for each row of `probe`.
    jurors: Jurors
    # This is by class and then by state. It has no rows where the states add nothing.
    probe: Floats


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
    if "context" in data.items:
        console.warn("Adapting reads no contexts. To learn from them, use `annobert train`.")
    annotators = sorted(
        {*data.annotators, *(() if start.manifest.ready else start.manifest.annotators)}
    )
    annotators = annotators or [group or "community"]
    coded = [one.with_gold_as_votes() for one in code_questions(data.without_context(), annotators)]
    rules = {name: rule for name, rule in rules.items() if name in data.questions}
    start, likenesses = with_likeness(start, rules, coded[0].texts)
    read = jury_of(start, "adapted").read(coded[0].texts, coded[0].contexts)
    states = _states_of(start, coded[0])
    fitted = [
        _fit_question(start, read, states, own, votes, likenesses.get(own.question))
        for own, votes in zip(each_question(data), coded, strict=True)
    ]
    start, jurors = _with_probes(start, fitted)
    questions = [
        one.model_copy(update={"wording": rules[one.name].wording}) if one.name in rules else one
        for one, _, _ in fitted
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
        replace(jury_of(start, "adapted"), jurors=jurors),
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
        votes = Coded(own, own.annotators or ["community"]).with_gold_as_votes()
        counts = pd.DataFrame(votes.counts).groupby(fingerprints(votes.texts)).sum().to_numpy()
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


def _states_of(start: Predictor, data: Coded) -> WindowFeatures | None:
    """An export keeps its graph, so only its questions can be mixed."""
    if start.manifest.runtime != "torch":
        return None
    backend = jury_of(start, "adapted")
    weights = backend.reader.weights()
    arrays = with_early_states(weights.config, weights.branch(len(weights.classes) - 1))
    read = state_reader(weights.config, arrays, backend.inputs, start.hardware)
    return read(data.texts, data.contexts)


def _with_probes(start: Predictor, fitted: list[_Fitted]) -> tuple[Predictor, tuple[Jurors, ...]]:
    """The start with the probes as new columns of its last head, and each question's jurors."""
    sizes = [len(one.probe) for one in fitted]
    if not any(sizes):
        return start, tuple(one.jurors for one in fitted)
    backend = jury_of(start, "adapted")
    weights = old = backend.reader.weights()
    for row in chain.from_iterable(one.probe for one in fitted):
        weights = weights.with_column(len(old.classes) - 1, np.append(row, 0))
    if start.manifest.int8:
        correction = np.pad(old.arrays[INT8_CORRECTION], ((0, 0), (0, 0), (0, sum(sizes))))
        correction[0, :, -sum(sizes) :] = 1
        weights = replace(weights, arrays=weights.arrays | {INT8_CORRECTION: correction})
    reader = reader_of(
        lambda: weights, weights.config, backend.inputs, start.hardware, start.manifest.int8
    )

    def placed(jurors: Jurors, before: int) -> Jurors:
        """Its own probe's columns, if it has any, come after so many of the others'."""
        of_start, own = np.split(jurors.columns, [sum(old.classes)])
        own = np.pad(own, ((before, sum(sizes) - before - len(own)), (0, 0)))
        return replace(jurors, columns=np.vstack([of_start, own]))

    widened = JuryBackend(reader, tuple(placed(one, 0) for one in backend.jurors))
    manifest = start.manifest.model_copy(update={"base": None})
    jurors = (placed(one.jurors, sum(sizes[:at])) for at, one in enumerate(fitted))
    return replace(start, manifest=manifest, backend=widened), tuple(jurors)


def _fit_question(
    start: Predictor,
    read: WindowFeatures,
    states: WindowFeatures | None,
    data: Dataset,
    votes: Coded,
    likeness: Floats | None,
) -> _Fitted:
    """A mix of the start's questions, and a probe of its states where that adds to the mix.

    Its threshold and its trial come from cross-validation.
    """
    usual = jury_of(start, "adapted").jurors
    scores = scores_of_questions(start.manifest, usual, read, votes, likeness)
    pooling, everyone = default_pooling(votes), Panel.equal(votes.population)
    if pooling.sharpness:
        pooling = replace(usual[0].pooling, alarm=pooling.alarm)

    def fitted(items: Ints) -> tuple[Jurors, Floats, Floats]:
        """The jurors, their features of all the texts, and the probe."""
        own = Scores(scores.values[items], scores.columns, scores.slopes, scores.spreads)
        mix = fit_mix(own, votes, items, np.ones(len(items)))
        table = np.tile(np.append(mix.bias, np.zeros(RANK)), (len(votes.annotators), 1))
        jurors = Jurors(table, 1.0, mix.columns, pooling)
        windows, features = jurors.window_features(read), jurors.features(read)
        if states is None:
            return jurors, features, np.zeros((0, 0))
        pooled = pooled_states(states, windows[:, 0], pooling)
        probed = Probed(np.arange(len(pooled)), pooled, features[:, 0] + mix.bias)
        probed = probed.only(items[votes.is_labelled[items]])
        if not (spread := best_spread(probed, votes)):
            return jurors, features, np.zeros((0, 0))
        probe = fit_probe(probed, votes, spread)
        table[:, :-RANK] += probe.bias
        windows[:, 0] += states.values @ probe.weight.T
        jurors = replace(jurors, columns=np.vstack([mix.columns, np.eye(len(probe.bias))]))
        return jurors, pooling.pool(windows, read.counts), probe.weight

    folds = fold_numbers(votes.texts, votes.gold, _FOLDS, 0)
    on_items = np.zeros(votes.shares.shape)
    for fold in np.unique(folds):
        own, features, _ = fitted(np.flatnonzero(folds != fold))
        on_items[folds == fold] = own.shares(features[folds == fold], everyone)
    jurors, _, probe = fitted(np.arange(len(folds)))
    # A probe fits its own texts too well, so the annotators are set against out-of-fold shares.
    logits = np.log(on_items.clip(1e-9))
    biases = _own_biases(logits, votes)
    jurors.table[:, :-RANK] += biases
    of_votes = np.vstack([biases, biases.mean(axis=0)])[votes.vote_annotator]
    held_out = HeldOut(votes, on_items, softmax(logits[votes.vote_item] + of_votes, axis=1))
    question = Question(
        name=data.question,
        classes=data.classes,
        positive=data.positive,
        ordered=data.ordered,
        label_map=data.label_map,
        population=tuple(votes.population.tolist()),
        trial=tried(HeldOut(votes, on_items)),
    )
    return _Fitted(question.decided_by(decide(held_out)), jurors, probe)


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
