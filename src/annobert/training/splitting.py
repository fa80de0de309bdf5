"""Which items a run trains on and which it validates on, and whether they are enough."""

from dataclasses import replace

import numpy as np

from annobert import console
from annobert.annotators.consensus import consensus
from annobert.arrays import Bools
from annobert.data.dataset import Dataset, contexts_of, positions
from annobert.data.labels import choose_positive
from annobert.data.splits import fingerprints, validation_items
from annobert.errors import AnnoBERTError, counted, listed, quoted
from annobert.settings import Settings


def partition(data: Dataset, settings: Settings) -> tuple[Dataset, Dataset]:
    data = _prepared(data, settings)
    split = data.items["split"].to_numpy()
    if settings.gold_from == "consensus":
        data = _with_consensus(data, (split != "test") | (not settings.hold_out_test))
    gold = positions(data.items["gold"], data.classes)
    held_out = (split == "dev") & settings.use_dev_split
    usable = (split == "train") | (~held_out & (not settings.hold_out_test))
    if not usable.any():
        raise AnnoBERTError("No item is in the train split. Mark some, or use --no-hold-out-test.")
    _check_classes(data, gold[usable], has_dev=bool(held_out.any()))
    if not held_out.any():
        texts = data.items["text"][usable].tolist()
        held_out[usable] = validation_items(
            texts, gold[usable], settings.validation_share, settings.seed
        )
    training, validation = data.subset(usable & ~held_out), data.subset(held_out)
    for name, part in (("training", training), ("validation", validation)):
        if part.votes.empty or part.items["gold"].isna().all():
            raise AnnoBERTError(
                f"The {len(part.items):,} {name} items have no votes or no agreed label. "
                "Label more texts, or change the splits."
            )
    console.note(
        f"{counted(len(training.items), 'item')} to train on, {len(validation.items):,} to "
        f"validate on, {(~usable & ~held_out).sum():,} held out."
    )
    if absent := len(data.annotators) - len(training.annotators):
        console.note(
            f"The model will not know {counted(absent, 'annotator')} with no training vote."
        )
    return training, validation


def _prepared(data: Dataset, settings: Settings) -> Dataset:
    if len(data.classes) < 2:
        raise AnnoBERTError(
            f"Every label is {listed(data.classes)}: with one class there is nothing to tell "
            "apart. Training needs at least two classes."
        )
    if settings.positive is not None:
        data = replace(data, positive=choose_positive(data.classes, {}, settings.positive))
    if data.positive is None and (settings.precision or settings.recall):
        raise AnnoBERTError(
            f"A precision or recall needs two classes, and there are {len(data.classes)}. "
            "Join some with --label-map."
        )
    if data.votes.empty:
        console.note("The data has no votes, so its gold stands as those of one annotator, 'gold'.")
        votes = data.items.assign(annotator="gold", label=data.items["gold"])
        data = replace(data, votes=votes[["item", "annotator", "label"]])
    return data if settings.context_tokens else data.without_context()


def _with_consensus(data: Dataset, among: Bools) -> Dataset:
    """Fitted without the test items, whose votes would otherwise reach the model."""
    agreed = data.items["item"].map(consensus(data.subset(among))["label"])
    return replace(data, items=data.items.assign(gold=agreed.fillna(data.items["gold"])))


def _check_classes(data: Dataset, gold: np.ndarray, *, has_dev: bool) -> None:
    """A class needs a text to learn from and one to validate on.

    A scale, or a class that is voted for and never wins, is learnt from the votes instead.
    """
    texts = np.bincount(gold[gold >= 0], minlength=len(data.classes))
    needed = 1 if has_dev else 2
    if (texts >= needed).sum() >= 2:
        rare = [] if data.ordered else np.flatnonzero((texts > 0) & (texts < needed)).tolist()
    else:
        rare = np.flatnonzero(texts < needed).tolist()
    if rare:
        raise AnnoBERTError(
            f"The class {quoted(data.classes[rare[0]])} is too rare to split: it is the agreed "
            f"label of {counted(int(texts[rare[0]]), 'training text')}, and needs at least "
            f"{needed}. Label more texts, or join or drop classes with --label-map."
        )


def seen_texts(*parts: Dataset) -> np.ndarray:
    hashes = [fingerprints(p.items["text"].tolist(), contexts_of(p.items)) for p in parts]
    # Also without its context, so that a text is known when it comes alone.
    hashes += [fingerprints(p.items["text"].tolist()) for p in parts if "context" in p.items]
    return np.unique(np.concatenate(hashes))
