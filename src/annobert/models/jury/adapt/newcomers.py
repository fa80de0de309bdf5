"""`annobert.adapt`: new jurors from a few dozen votes, with everything else left as it is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from annobert.core.conforming import conformed
from annobert.core.model import Model, predictor_of
from annobert.core.predictor import Predictor, profile_rows
from annobert.core.served_names import Targets, with_served_names
from annobert.data.coded import Coded, code_questions
from annobert.data.dataset import ANONYMOUS, Dataset, require_ids
from annobert.data.rules import Rules, read_rules, with_rules
from annobert.data.splits import seen_texts
from annobert.errors import AnnoBERTError, counted, listed, option, quoted
from annobert.io.read import as_dataset
from annobert.models.jury.adapt.community import fit_community
from annobert.models.jury.run.backend import jury_of
from annobert.models.jury.run.jurors import Jurors
from annobert.stats.regression import fit_softmax
from annobert.support import console
from annobert.support.arrays import Floats, Ints

# The prior for a newcomer's row has the known annotators' standard deviations, plus these.
_BIAS_SPREAD = 0.35
_WEIGHT_SPREAD = 0.05
_FEW_VOTES = 20
_FOR_A_NEW_STANDARD = (
    "To change the model's own answers, train from it, or adapt a ready model on all the votes."
)


def adapt(
    model: Model,
    data: Any,
    *,
    group: str | None = None,
    join_population: bool = False,
    update: bool = False,
    keep_questions: bool = False,
    rules: Rules | None = None,
    serve_as: Targets | None = None,
) -> Model:
    """Teach a jury new annotators or a community, from a few dozen votes and in seconds.

    Args:
        model: A jury, trained or exported. Of a ready model, the result answers the data's own
            questions in the data's own labels.
        data: The newcomers' votes: a Dataset, or anything that `read` takes.
        group: Store everyone in `data` as this community, whose members learn from each other.
        join_population: Let the newcomers count in the default answer. Otherwise every existing
            answer stays the same.
        update: Also move the annotators whom the model knows, by their votes in `data`.
        keep_questions: Keep a ready model's questions beside the data's, as its clients may need.
        rules: Wordings, as for `find`. Each that the data has votes on becomes a new question,
            beside the model's own.
        serve_as: Which question answers to a Perspective attribute or an OpenAI category.

    Returns:
        A new Model.

    Example:
        >>> annobert.adapt(model, "examples/newcomers.csv", group="garden").groups["garden"]
        ['gardener']
    """
    predictor = predictor_of(model)
    jury_of(predictor, "adapted")
    worded = read_rules(rules) if rules else []
    data = with_rules(as_dataset(data), worded)
    if predictor.manifest.ready or worded:
        by_name = {rule.name: rule for rule in worded if rule.name in data.questions}
        keep = keep_questions or bool(worded)
        adapted = fit_community(predictor, _training_items(data), group, by_name, keep=keep)
    else:
        adapted = _with_newcomers(model, data, group, join_population, update)
    return Model(replace(adapted, manifest=with_served_names(adapted.manifest, serve_as)))


def _with_newcomers(
    model: Model, data: Dataset, group: str | None, join_population: bool, update: bool
) -> Predictor:
    predictor = predictor_of(model)
    backend, manifest = jury_of(predictor, "adapted"), predictor.manifest
    data = conformed(predictor, data)[1]
    require_ids(data, "Adapting")
    known = set(manifest.annotators)
    groups = _new_groups(model, data, group)
    data = _voted_on(data, set() if update else known)
    people = [name for name in data.annotators if update or name not in known]
    newcomers = [name for name in people if name not in known]
    annotators = (*manifest.annotators, *newcomers)
    places = pd.Index(annotators).get_indexer(people)
    voted = {coded.question: coded for coded in code_questions(data, people)}
    first = next(iter(voted.values()))

    read = backend.read(first.texts, first.contexts)
    communities = [
        np.flatnonzero(np.isin(people, ids) & (places >= len(known))) for ids in groups.values()
    ]
    profiles = [
        profile_rows(own.dropna().to_dict(), manifest.attributes, strict=False)
        for _, own in data.attributes.reindex(newcomers).iterrows()
    ]
    all_jurors, questions = [], []
    for question, jurors in zip(manifest.questions, backend.jurors, strict=True):
        population = question.population
        rows = np.tile(jurors.table[list(population)].mean(axis=0), (len(newcomers), 1))
        for row, profile in zip(rows, profiles, strict=True):
            row[: len(question.classes)] += jurors.shift(profile)
        table = np.vstack([jurors.table, rows])
        if coded := voted.get(question.name):
            features = jurors.features(read)
            _say_what_was_gained(question.name, jurors, population, features, coded, table[places])
            table[places] = fit_jurors(
                jurors, population, features, coded, communities, table[places]
            )
            if join_population:
                population = tuple(sorted({*population, *places[coded.voters].tolist()}))
        all_jurors.append(replace(jurors, table=table))
        questions.append(question.model_copy(update={"population": population}))
    groups = {name: sorted(set(ids) & set(annotators)) for name, ids in groups.items()}
    changes = {
        "annotators": annotators,
        "questions": tuple(questions),
        "groups": manifest.groups | {name: ids for name, ids in groups.items() if ids},
    }
    _report(data.votes["annotator"].value_counts()[people], newcomers, join_population)
    return replace(
        predictor,
        manifest=manifest.model_copy(update=changes),
        backend=replace(backend, jurors=tuple(all_jurors)),
        seen=np.union1d(predictor.seen, seen_texts(data)),
        origin=None,
    )


def fit_jurors(
    jurors: Jurors,
    population: tuple[int, ...],
    features: Floats,
    data: Coded,
    communities: Sequence[Ints],
    priors: Floats,
) -> Floats:
    """Fit each annotator's row, with the covariance of the population's rows as its prior."""
    known, classes = jurors.table[list(population)], len(data.classes)
    floor = np.where(np.arange(known.shape[1]) < classes, _BIAS_SPREAD, _WEIGHT_SPREAD)
    centred = known - known.mean(axis=0)
    covariance = centred.T @ centred / max(len(known) - 1, 1) + np.diag(floor**2)

    def fit(votes: Ints, mean: Floats) -> Floats:
        of_vote = features[data.vote_item[votes]]
        shared, directions = jurors.scale * of_vote[:, 0], of_vote[:, 1:]
        labels = data.vote_label[votes]
        return fit_softmax(shared, directions, labels, mean=mean, covariance=covariance)

    starts = priors.copy()
    for members in communities:
        if len(members) > 1:
            votes = np.flatnonzero(np.isin(data.vote_annotator, members))
            centre = priors[members].mean(axis=0)
            starts[members] += fit(votes, centre) - centre
    return np.array([fit(*pair) for pair in zip(data.votes_of_annotator, starts, strict=True)])


def _say_what_was_gained(
    name: str,
    jurors: Jurors,
    population: tuple[int, ...],
    features: Floats,
    data: Coded,
    priors: Floats,
) -> None:
    """Each half of the votes is predicted from the other half."""
    data = data.with_known_voters()
    is_odd = np.random.default_rng(0).permutation(len(data.vote_label)) % 2 == 1
    if len(is_odd) < 2:
        return
    losses = np.zeros((2, len(is_odd)))
    for side in (is_odd, ~is_odd):
        fitted = fit_jurors(jurors, population, features, data.with_votes(~side), [], priors)
        for own, rows in zip(losses, (fitted, priors), strict=True):
            of_vote = features[data.vote_item[side]]
            parts = replace(jurors, table=rows).personal_logits(of_vote, data.vote_annotator[side])
            logs = log_softmax(jurors.scale * of_vote[:, 0] + sum(parts), axis=1)
            own[side] = -logs[np.arange(side.sum()), data.vote_label[side]]
    ours, before = losses.mean(axis=1)
    figures = (
        f"{quoted(name)}: the log loss on their held-out votes is {ours:.3f}, against {before:.3f} "
        "for the answer that they had before."
    )
    console.note(
        figures if ours < before else f"{figures} So nothing clearly new was learnt of them."
    )


def _new_groups(model: Model, data: Dataset, group: str | None) -> dict[str, list[str]]:
    if group is not None and (group in model.groups or not str(group).strip()):
        raise AnnoBERTError(
            f"The group needs a new name, not {quoted(group)}. "
            f"The model has {listed(model.groups)}."
        )
    if kept := [name for name in data.groups if name in model.groups]:
        console.note(f"The model's own groups keep their members: {listed(kept)}.")
    groups = {name: ids for name, ids in data.groups.items() if name not in kept}
    return groups if group is None else groups | {str(group): data.annotators}


def _voted_on(data: Dataset, known: set[str]) -> Dataset:
    is_new = ~data.votes["annotator"].isin(known | {ANONYMOUS})
    if not is_new.any():
        raise AnnoBERTError(
            f"There is no one to add: the model already knows {listed(data.annotators)}. Give the "
            f"newcomers ids of their own, or move those that it knows with "
            f"{option('update', True)}. {_FOR_A_NEW_STANDARD}"
        )
    if not is_new.all():
        unused = counted((~is_new).sum(), "vote")
        console.note(f"Did not use {unused} that are no newcomer's. {_FOR_A_NEW_STANDARD}")
    voted = data.items["item"].isin(data.votes.loc[is_new, "item"].unique())
    return _training_items(data.subset(voted))


def _training_items(data: Dataset) -> Dataset:
    held_out = (data.items["split"] == "test") & data.has_splits
    if held_out.all():
        raise AnnoBERTError("The newcomers voted only in the test split. Mark some items train.")
    if held_out.any():
        console.note(f"Did not use the {counted(held_out.sum(), 'item')} of the test split.")
    return data.subset(~held_out)


def _report(votes: pd.Series, newcomers: list[str], joined: bool) -> None:
    if newcomers:
        console.note(
            f"Added {counted(len(newcomers), 'annotator')} from "
            f"{counted(votes[newcomers].sum(), 'vote')}: {listed(newcomers)}. They "
            f"{'count' if joined else 'do not count'} in the population's answer."
        )
    if len(moved := votes.drop(newcomers)):
        console.note(f"Updated {listed(moved.index)}, from {counted(moved.sum(), 'vote')}.")
    if len(few := votes.index[votes < _FEW_VOTES]):
        console.note(f"With under {_FEW_VOTES} votes, these move little: {listed(few)}.")
