"""Putting the start's other questions beside the trained ones, with their answers unchanged."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from annobert.core.manifest import Manifest, Question
from annobert.core.predictor import Predictor
from annobert.models.jury.run.backend import JuryBackend, backend_of, jury_of
from annobert.models.jury.run.jurors import Jurors
from annobert.models.jury.run.weights import Arrays, Weights


def with_kept_questions(trained: Predictor, start: Predictor, names: Sequence[str]) -> Predictor:
    """They stay on the start's own weights, as branches that share its frozen layers."""
    kept, new = jury_of(start.only(*names), "kept"), jury_of(trained, "trained")
    reader, old_jurors, before, after = new.reader, list(kept.jurors), 0, 0
    if new.reader is not kept.reader:
        branches, old_jurors = _used_branches(kept.reader.weights(), kept.jurors)
        own = new.reader.weights()
        weights = Weights.of_branches(own.config, [*branches, own.branch(0)])
        before, after = sum(weights.classes[:-1]), weights.classes[-1]
        reader = backend_of(weights, [], new.inputs, trained.hardware).reader

    manifest = trained.manifest
    if not manifest.attributes:
        manifest = manifest.model_copy(update={"attributes": start.manifest.attributes})
    parts = {
        question.name: _among(manifest, start.manifest, question, _padded(jurors, 0, after))
        for question, jurors in zip(start.only(*names).manifest.questions, old_jurors, strict=True)
    } | {
        question.name: (question, _padded(jurors, before, 0))
        for question, jurors in zip(manifest.questions, new.jurors, strict=True)
    }
    order = [name for name in dict.fromkeys([*start.names, *trained.names]) if name in parts]
    questions, jurors = zip(*(parts[name] for name in order), strict=True)
    folded = trained.out_of_fold
    if folded:
        blank = (np.full((len(folded.hashes), len(one.classes)), np.nan) for one in questions)
        answers = dict(zip(trained.names, folded.answers, strict=True))
        folded = replace(folded, answers=tuple(map(answers.get, order, blank)))
    return replace(
        trained,
        manifest=manifest.model_copy(update={"questions": questions}),
        backend=JuryBackend(reader, jurors),
        out_of_fold=folded,
    )


def _used_branches(weights: Weights, jurors: Sequence[Jurors]) -> tuple[list[Arrays], list[Jurors]]:
    """A branch whose questions have all been trained again is dropped."""
    used = weights.branches_of(np.hstack([one.columns for one in jurors]))
    is_used = np.repeat(np.isin(np.arange(len(weights.classes)), used), weights.classes)
    narrowed = [replace(one, columns=one.columns[is_used]) for one in jurors]
    return [weights.branch(at) for at in used], narrowed


def _padded(jurors: Jurors, before: int, after: int) -> Jurors:
    return replace(jurors, columns=np.pad(jurors.columns, ((before, after), (0, 0))))


def _among(
    new: Manifest, old: Manifest, question: Question, jurors: Jurors
) -> tuple[Question, Jurors]:
    """A kept question among the new annotators, each of whom answers it as the average one does."""
    places = pd.Index(old.annotators).get_indexer(new.annotators)
    usual = jurors.table[list(question.population)].mean(axis=0)
    table = np.vstack([jurors.table, usual])[places]
    # A ready model's placeholder annotator is not inherited, so everyone stands in for it.
    population = np.flatnonzero(np.isin(places, question.population) | bool(old.ready))
    effects = jurors.effects if new.attributes == old.attributes else None
    return (
        question.model_copy(update={"population": tuple(population.tolist())}),
        replace(jurors, table=table, effects=effects),
    )
