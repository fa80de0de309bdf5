"""Bringing a Dataset's labels into a trained model's classes."""

from collections.abc import Mapping
from dataclasses import replace

from annobert.data import gold
from annobert.data.dataset import Dataset
from annobert.data.labels import as_text, label_key, map_labels
from annobert.errors import AnnoBERTError, counted, listed, option
from annobert.support import console


def relabel(data: Dataset, label_map: Mapping[str, str]) -> Dataset:
    """The data as if it had been read with this label map. Its classes are left to `conform`."""
    given = gold.usable_gold(data.stated_gold, data.votes, label_map)
    given = data.stated_gold.iloc[:0] if given is None else given
    votes = data.votes.assign(label=gold.mapped(data.votes["label"], label_map)).dropna()
    if dropped := len(data.votes) - len(votes):
        console.note(f"The label map dropped {counted(dropped, 'vote')}.")
    agreed = gold.agreed_labels(data.items["item"], given, votes)
    items = data.items.assign(gold=agreed, tied=agreed.isna())
    classes = tuple(sorted({*votes["label"].unique(), *given.unique()}))
    data = replace(data, items=items, votes=votes, classes=classes, stated_gold=given)
    return data.subset(agreed.notna() | items["item"].isin(votes["item"].unique()))


def inherited_map(
    data: Dataset, classes: tuple[str, ...], label_map: Mapping[str, str]
) -> Mapping[str, str]:
    """The map that a model was trained with, unless the data is in its classes already."""
    if not set(map(label_key, data.classes)) <= set(map(label_key, classes)):
        return label_map
    mapped = map_labels(data.classes, label_map)
    if changed := [name for name in data.classes if label_key(mapped[name]) != label_key(name)]:
        own = ",".join(f"{rule}={target}" for rule, target in label_map.items())
        same = ",".join(f"{name}={name}" for name in data.classes)
        raise AnnoBERTError(
            f"{listed(changed)} is a class of the model, and also a label that its label map "
            f"changes. For labels as they were given in training, use "
            f"{option('label_map', own)}. For the model's classes, use {option('label_map', same)}."
        )
    return {}


def conform(
    data: Dataset, classes: tuple[str, ...], positive: str | None, ordered: bool
) -> Dataset:
    """The data under a model's spelling and order of the classes."""
    known = {label_key(name): name for name in classes}
    if strangers := [name for name in data.classes if label_key(name) not in known]:
        example = ",".join(f"{a}={b}" for a, b in zip(strangers, classes, strict=False))
        raise AnnoBERTError(
            f"The data has the labels {listed(strangers)}, and the model's classes are "
            f"{listed(classes)}. Say which is which, in the form {option('label_map', example)}."
        )
    spelling = {name: known[label_key(name)] for name in data.classes}
    data = renamed_classes(data, spelling)
    return replace(data, classes=classes, positive=positive, ordered=ordered)


def renamed_classes(data: Dataset, names: Mapping[str, str]) -> Dataset:
    """Every label under its new name. The classes themselves are left to `conform`."""
    return replace(
        data,
        items=data.items.assign(gold=as_text(data.items["gold"].map(names))),
        votes=data.votes.assign(label=data.votes["label"].map(names).astype(str)),
        machine_votes=data.machine_votes.assign(label=data.machine_votes["label"].map(names)),
        latest_votes=data.latest_votes.map(names),
        stated_gold=data.stated_gold.map(names).fillna(data.stated_gold),
        classes=tuple(dict.fromkeys(names.values())),
    )
