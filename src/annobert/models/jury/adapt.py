"""`annobert.adapt`: new jurors from a few dozen votes, with everything else left as it is."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from annobert import console
from annobert.arrays import Floats, Ints
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset
from annobert.errors import AnnoBERTError, counted, listed, quoted
from annobert.inference.model import Model, require_model
from annobert.io.reading import as_dataset
from annobert.models.jury.backend import JuryBackend
from annobert.models.jury.jurors import Jurors
from annobert.stats.regression import fit_softmax
from annobert.training.splitting import seen_texts

# How far a newcomer may stand from anyone known: in their bias, and in their other weights.
_BIAS_SPREAD = 0.35
_WEIGHT_SPREAD = 0.05
_FEW_VOTES = 20


def adapt(
    model: Model, data: Any, *, group: str | None = None, join_population: bool = False
) -> Model:
    """A copy of a jury model that also knows the new annotators in `data`.

    `group` stores everyone in `data` as one community, whose members learn from each other's
    votes. Every existing answer stays the same, unless the newcomers `join_population`.
    """
    require_model(model)
    backend, manifest = model._backend, model._manifest
    if not isinstance(backend, JuryBackend):
        raise AnnoBERTError(
            f"Only a jury model can be adapted, and this one is {manifest.settings.model}."
        )
    data = model._conformed(as_dataset(data))
    known = set(manifest.annotators)
    groups = _new_groups(model, data, group)
    data = _newcomers_items(data, known)
    newcomers = [name for name in data.annotators if name not in known]
    coded = Coded(data, newcomers)

    features = backend.reader.features(coded.texts, coded.contexts)
    communities = [np.flatnonzero(np.isin(newcomers, members)) for members in groups.values()]
    rows = fit_jurors(backend.jurors, manifest.population, features, coded, communities)
    annotators = (*manifest.annotators, *newcomers)
    joined = range(len(known), len(annotators)) if join_population else ()
    groups = {name: sorted(set(ids) & set(annotators)) for name, ids in groups.items()}
    changes = {
        "annotators": annotators,
        "population": (*manifest.population, *joined),
        "groups": manifest.groups | {name: ids for name, ids in groups.items() if ids},
    }
    _report(coded, join_population)
    return Model(
        manifest.model_copy(update=changes),
        JuryBackend(
            backend.reader, Jurors(np.vstack([backend.jurors.table, rows]), backend.jurors.scale)
        ),
        np.union1d(model._seen, seen_texts(data)),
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


def _report(data: Coded, joined: bool) -> None:
    votes = np.array([len(own) for own in data.votes_of_annotator])
    console.note(
        f"Added {counted(len(votes), 'annotator')} from {counted(votes.sum(), 'vote')}: "
        f"{listed(data.annotators)}. They {'count' if joined else 'do not count'} in the "
        "population's answer."
    )
    if few := [name for name, n in zip(data.annotators, votes, strict=True) if n < _FEW_VOTES]:
        console.note(f"With under {_FEW_VOTES} votes, these stay near the others: {listed(few)}.")
