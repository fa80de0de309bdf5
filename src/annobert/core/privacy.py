"""Taking people out of a model: some of them altogether, or everyone's names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from annobert.annotators.attribute_effects import SMALLEST_GROUP
from annobert.annotators.pseudonyms import Pseudonyms
from annobert.core.predictor import Predictor
from annobert.errors import AnnoBERTError, quoted, unknown


def without_annotators(predictor: Predictor, names: Iterable[str]) -> Predictor:
    known, gone = predictor.manifest.annotators, set(names)
    for name in gone - set(known):
        raise unknown("annotator", name, known)
    kept = [at for at, name in enumerate(known) if name not in gone]
    for question in predictor.manifest.questions:
        if not set(question.population) & set(kept):
            raise AnnoBERTError(
                f"Nobody would be left to answer {quoted(question.name)}. Keep one of those who "
                "voted on it, or train a new model."
            )
    return _of_annotators(predictor, kept, [known[at] for at in kept])


def under_pseudonyms(predictor: Predictor) -> Predictor:
    """The rows are shuffled, since their order is that of the real ids."""
    manifest = predictor.manifest
    nameless = replace(predictor, seen=predictor.seen[:0], out_of_fold=None)
    if manifest.ready:
        return nameless
    names = Pseudonyms(manifest.annotators, manifest.groups)
    order = np.random.default_rng().permutation(len(manifest.annotators)).tolist()
    renamed = _of_annotators(nameless, order, [names.of[manifest.annotators[at]] for at in order])
    groups = renamed.manifest.groups
    changes = {
        "groups": {names.group(n): ids for n, ids in groups.items() if len(ids) >= SMALLEST_GROUP},
        "attributes": {
            name: [names.value(name, value) for value in values]
            for name, values in manifest.attributes.items()
        },
        "served_as": {name: one for name, one in manifest.served_as.items() if not one.group},
    }
    return replace(renamed, manifest=renamed.manifest.model_copy(update=changes))


def _of_annotators(predictor: Predictor, places: Sequence[int], names: Sequence[str]) -> Predictor:
    manifest = predictor.manifest
    moved = {old: new for new, old in enumerate(places)}
    named = {manifest.annotators[old]: names[new] for old, new in moved.items()}
    groups = {
        group: sorted(named[one] for one in members if one in named)
        for group, members in manifest.groups.items()
    }
    questions = tuple(
        one.model_copy(
            update={"population": tuple(sorted(moved[at] for at in one.population if at in moved))}
        )
        for one in manifest.questions
    )
    changes = {
        "annotators": tuple(names),
        "groups": {group: members for group, members in groups.items() if members},
        "served_as": {
            name: one
            for name, one in manifest.served_as.items()
            if not one.group or groups[one.group]
        },
        "machines": tuple(named[one] for one in manifest.machines if one in named),
        "questions": questions,
    }
    backend = predictor.backend.of_annotators(places)
    return replace(
        predictor, manifest=manifest.model_copy(update=changes), backend=backend, origin=None
    )
