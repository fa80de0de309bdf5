"""`annobert.adapt`: new jurors from a few dozen votes, with everything else left as it is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from annobert import console
from annobert.arrays import Floats, Ints
from annobert.data.coded import Coded, code_questions
from annobert.data.dataset import ANONYMOUS, Dataset, require_ids
from annobert.data.splits import seen_texts
from annobert.errors import AnnoBERTError, counted, listed, quoted
from annobert.inference.conforming import conformed
from annobert.inference.model import Model, predictor_of
from annobert.inference.profiles import profile_rows
from annobert.io.reading import as_dataset
from annobert.models.jury.backend import jury_of
from annobert.models.jury.community import fit_community
from annobert.models.jury.jurors import Jurors
from annobert.stats.regression import fit_softmax
from annobert.wording import option

# Added to the known annotators' standard deviations, as the prior for a newcomer's row.
_BIAS_SPREAD = 0.35
_WEIGHT_SPREAD = 0.05
_FEW_VOTES = 20


def adapt(
    model: Model,
    data: Any,
    *,
    group: str | None = None,
    join_population: bool = False,
    update: bool = False,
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

    Returns:
        A new Model.

    Example:
        >>> annobert.adapt(model, "examples/newcomers.csv", group="garden").groups["garden"]
        ['gardener']
    """
    predictor = predictor_of(model)
    backend, manifest = jury_of(predictor, "adapted"), predictor.manifest
    if manifest.ready:
        return Model(fit_community(predictor, backend, _training_items(as_dataset(data)), group))
    data = conformed(predictor, as_dataset(data))[1]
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
    return Model(
        replace(
            predictor,
            manifest=manifest.model_copy(update=changes),
            backend=replace(backend, jurors=tuple(all_jurors)),
            seen=np.union1d(predictor.seen, seen_texts(data)),
            origin=None,
        )
    )


def fit_jurors(
    jurors: Jurors,
    population: tuple[int, ...],
    features: Floats,
    data: Coded,
    communities: Sequence[Ints],
    priors: Floats,
) -> Floats:
    """Each annotator's row, expected to differ from their prior as the population's rows do."""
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
            f"{option('update', True)}."
        )
    if not is_new.all():
        console.note(f"Did not use {counted((~is_new).sum(), 'vote')} that are no newcomer's.")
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
