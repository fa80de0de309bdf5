"""`annobert.adapt`: new jurors from a few dozen votes, with everything else left as it is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from annobert import console
from annobert.arrays import Floats, Ints
from annobert.data.coded import Coded, code_questions
from annobert.data.dataset import Dataset, require_ids
from annobert.data.splits import seen_texts
from annobert.errors import AnnoBERTError, counted, listed, quoted
from annobert.inference.conforming import conformed
from annobert.inference.model import Model, predictor_of
from annobert.inference.predictor import Predictor
from annobert.io.reading import as_dataset
from annobert.models.jury.backend import jury_of
from annobert.models.jury.jurors import Jurors
from annobert.stats.regression import fit_softmax

# Added to the known annotators' standard deviations, as the prior for a newcomer's row.
_BIAS_SPREAD = 0.35
_WEIGHT_SPREAD = 0.05
_FEW_VOTES = 20


def adapt(
    model: Model, data: Any, *, group: str | None = None, join_population: bool = False
) -> Model:
    """Teach a jury new annotators or a community, from a few dozen votes and in seconds.

    Args:
        model: A jury model, trained or exported.
        data: The newcomers' votes: a Dataset, or anything that `read` takes.
        group: Store everyone in `data` as this community, whose members learn from each other.
        join_population: Let the newcomers count in the default answer. Otherwise every existing
            answer stays the same.

    Returns:
        A new Model.

    Example:
        >>> annobert.adapt(model, "examples/newcomers.csv", group="garden").groups["garden"]
        ['gardener']
    """
    predictor = predictor_of(model)
    backend, manifest = jury_of(predictor, "adapted"), predictor.manifest
    data = conformed(predictor, as_dataset(data))[1]
    require_ids(data, "Adapting")
    known = set(manifest.annotators)
    groups = _new_groups(model, data, group)
    data = _newcomers_items(data, known)
    newcomers = [name for name in data.annotators if name not in known]
    voted = {coded.question: coded for coded in code_questions(data, newcomers)}
    first = next(iter(voted.values()))

    read = backend.read(first.texts, first.contexts)
    communities = [np.flatnonzero(np.isin(newcomers, members)) for members in groups.values()]
    all_jurors, questions = [], []
    for question, jurors in zip(manifest.questions, backend.jurors, strict=True):
        population = question.population
        rows = np.tile(jurors.table[list(population)].mean(axis=0), (len(newcomers), 1))
        if coded := voted.get(question.name):
            rows = fit_jurors(jurors, population, jurors.features(read), coded, communities)
            if join_population:
                population += tuple((len(known) + coded.voters).tolist())
        all_jurors.append(replace(jurors, table=np.vstack([jurors.table, rows])))
        questions.append(question.model_copy(update={"population": population}))
    annotators = (*manifest.annotators, *newcomers)
    groups = {name: sorted(set(ids) & set(annotators)) for name, ids in groups.items()}
    changes = {
        "annotators": annotators,
        "questions": tuple(questions),
        "groups": manifest.groups | {name: ids for name, ids in groups.items() if ids},
    }
    _report(data.votes["annotator"].value_counts()[newcomers], join_population)
    return Model(
        Predictor(
            manifest.model_copy(update=changes),
            replace(backend, jurors=tuple(all_jurors)),
            np.union1d(predictor.seen, seen_texts(data)),
            predictor.hardware,
        )
    )


def fit_jurors(
    jurors: Jurors,
    population: tuple[int, ...],
    features: Floats,
    data: Coded,
    communities: Sequence[Ints],
) -> Floats:
    """A row for each of the data's annotators, expected to differ as the population's rows do."""
    known, classes = jurors.table[list(population)], len(data.classes)
    floor = np.where(np.arange(known.shape[1]) < classes, _BIAS_SPREAD, _WEIGHT_SPREAD)
    centred = known - known.mean(axis=0)
    covariance = centred.T @ centred / max(len(known) - 1, 1) + np.diag(floor**2)

    def fit(votes: Ints, mean: Floats) -> Floats:
        of_vote = features[data.vote_item[votes]]
        shared, directions = jurors.scale * of_vote[:, 0], of_vote[:, 1:]
        labels = data.vote_label[votes]
        return fit_softmax(shared, directions, labels, mean=mean, covariance=covariance)

    starts = np.tile(known.mean(axis=0), (len(data.annotators), 1))
    for members in communities:
        if len(members) > 1:
            votes = np.flatnonzero(np.isin(data.vote_annotator, members))
            starts[members] = fit(votes, known.mean(axis=0))
    return np.array([fit(*pair) for pair in zip(data.votes_of_annotator, starts, strict=True)])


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


def _newcomers_items(data: Dataset, known: set[str]) -> Dataset:
    is_new = ~data.votes["annotator"].isin(known)
    if not is_new.any():
        raise AnnoBERTError(
            f"There is no one to add: the model already knows {listed(data.annotators)}. Give the "
            "newcomers ids of their own, or train again to change what it knows."
        )
    if not is_new.all():
        console.note(f"Did not use {counted((~is_new).sum(), 'vote')} by annotators already known.")
    voted = data.items["item"].isin(data.votes.loc[is_new, "item"].unique())
    held_out = voted & (data.items["split"] == "test") & data.has_splits
    if held_out.equals(voted):
        raise AnnoBERTError("The newcomers voted only in the test split. Mark some items train.")
    if held_out.any():
        console.note(f"Did not use the {counted(held_out.sum(), 'item')} of the test split.")
    return data.subset(voted & ~held_out)


def _report(votes: pd.Series, joined: bool) -> None:
    console.note(
        f"Added {counted(len(votes), 'annotator')} from {counted(votes.sum(), 'vote')}: "
        f"{listed(votes.index)}. They {'count' if joined else 'do not count'} in the "
        "population's answer."
    )
    if len(few := votes.index[votes < _FEW_VOTES]):
        console.note(f"With under {_FEW_VOTES} votes, these stay near the others: {listed(few)}.")
