"""The splitting step: which items a run trains and validates on, and whether they are enough."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from annobert.annotators.consensus import consensus
from annobert.data.coded import code_questions
from annobert.data.dataset import (
    ANONYMOUS,
    Dataset,
    contexts_of,
    each_question,
    positions,
    with_questions,
)
from annobert.data.labels import choose_positive
from annobert.data.per_question import positive_for
from annobert.data.splits import fingerprints, fold_numbers, validation_items
from annobert.errors import AnnoBERTError, counted, listed, option, quoted
from annobert.settings import Settings
from annobert.support import console
from annobert.support.arrays import Bools, Ints
from annobert.training.machines import is_tested_by_people, with_machines_as_annotators

# With fewer positives than this, a threshold that is set on them is mostly luck.
_ENOUGH_POSITIVES = 30
FEWEST_POSITIVES = 8
_FEW_ITEMS = 600


@dataclass(frozen=True)
class Split:
    training: Dataset
    validation: Dataset
    # The items to fold: those for training and, unless it is the dev split, for validation.
    pool: Dataset
    validates_on_dev: bool
    # For each fold, which of the pool it holds out. There are none without folds.
    folds: list[Bools]


def partition(data: Dataset, settings: Settings, seen: NDArray[np.uint64] | None = None) -> Split:
    """`seen` has the hashes of the texts that the model to start from has trained on."""
    data = _learnable(data, settings)
    split = data.items["split"].to_numpy()
    held_out, usable = _roles(data, settings)
    seed = settings.seed if settings.split_seed is None else settings.split_seed
    held_out = held_out & is_tested_by_people(data)
    has_dev, classes = bool(held_out.any()), strata(data)
    if has_dev:
        usable &= ~_copies_of(data, held_out, among=usable)
    can_hold = _can_be_held_out(data, usable, classes, seen, warn=not has_dev)
    texts = data.items["text"][can_hold].tolist()
    if not has_dev:
        held_out[can_hold] = validation_items(
            texts, classes[can_hold], settings.validation_share, seed
        )
    training, validation = data.subset(usable & ~held_out), data.subset(held_out)
    for name, part in (("training", training), ("validation", validation)):
        if part.votes.empty or all(one.items["gold"].isna().all() for one in each_question(part)):
            raise AnnoBERTError(
                f"The {len(part.items):,} {name} items have no votes or no agreed label. "
                "Label more texts, or change the splits."
            )
    count = min(
        settings.folds or _folds_needed(training, validation), len(set(fingerprints(texts)))
    )
    numbers = np.full(len(split), -1)
    numbers[can_hold] = fold_numbers(texts, classes[can_hold], count, seed)
    pool = data.subset(usable) if count > 1 and not has_dev else training
    outside = f"{(~usable & ~held_out & (split != 'train')).sum():,} held out"
    if count > 1:
        why = "" if settings.folds else ", since validation alone would have too few positives"
        console.note(
            f"{counted(len(pool.items), 'item')} to train on, in {count} folds{why}; {outside}."
        )
    else:
        console.note(
            f"{counted(len(training.items), 'item')} to train on, {len(validation.items):,} to "
            f"validate on, {outside}."
        )
    if absent := len(data.annotators) - len(pool.annotators):
        console.note(
            f"The model will not know {counted(absent, 'annotator')} with no training vote."
        )
    folds = [numbers[usable] == number for number in range(count if count > 1 else 0)]
    return Split(training, validation, pool, has_dev, folds)


def _folds_needed(training: Dataset, validation: Dataset) -> int:
    """K folds cost K - 1 runs. A rare question among several does not call for them alone."""
    golds = (one.items["gold"].value_counts() for one in each_question(validation))
    positives = max(int(counts.iloc[1:].sum()) for counts in golds)
    if positives >= _ENOUGH_POSITIVES:
        return 1
    return 4 if len(training.items) <= _FEW_ITEMS else 3


def _can_be_held_out(
    data: Dataset, usable: Bools, classes: Ints, seen: NDArray[np.uint64] | None, *, warn: bool
) -> Bools:
    """Corrections are there to be learnt, and the start has learnt its own texts already."""
    corrected = set().union(*(one.corrected for one in each_question(data)))
    # Only people's votes test a model, wherever there are any.
    usable = usable & is_tested_by_people(data)
    plain = usable & ~data.items["item"].isin(corrected).to_numpy()
    plain = plain if _positives(classes[plain]) >= FEWEST_POSITIVES else usable
    if seen is None:
        return plain
    hashes = fingerprints(data.items["text"].tolist(), contexts_of(data.items))
    fresh = plain & ~np.isin(hashes, seen)
    if _positives(classes[fresh]) >= FEWEST_POSITIVES:
        return fresh
    if warn and fresh.sum() < 0.9 * plain.sum():
        console.warn(
            "The model to start from has trained on most of these texts, so the calibration and "
            "thresholds will flatter it. Set them afresh on new texts, with `annobert calibrate`."
        )
    return plain


def _positives(classes: Ints) -> int:
    """The items outside the commonest class."""
    counts = np.bincount(classes[classes >= 0], minlength=1)
    return int(counts.sum() - counts.max())


def strata(data: Dataset) -> Ints:
    """Each item's gold or, with several questions, the rarest class that it has in any."""
    golds = np.array([coded.gold for coded in code_questions(data, [])])
    codes = np.where(golds < 0, -1, golds + np.arange(len(golds))[:, None] * (golds.max() + 1))
    frequency = np.where(codes < 0, np.inf, np.bincount(codes.ravel() + 1)[codes + 1])
    return codes[frequency.argmin(axis=0), np.arange(codes.shape[1])]


def _roles(data: Dataset, settings: Settings) -> tuple[Bools, Bools]:
    """The dev items to validate on, and the items that may be trained on."""
    split = data.items["split"].to_numpy()
    is_dev = (split == "dev") & settings.use_dev_split
    return is_dev, (split == "train") | (~is_dev & (not settings.hold_out_test))


def _copies_of(data: Dataset, is_dev: Bools, *, among: Bools) -> Bools:
    """Training items with a dev item's text, which would flatter the calibration and thresholds."""
    hashes = fingerprints(data.items["text"].tolist(), contexts_of(data.items))
    is_copy = among & np.isin(hashes, hashes[is_dev])
    if is_copy.any():
        console.warn(
            f"{counted(is_copy.sum(), 'training item')} had the same text as a dev item, such as "
            f"{listed(data.items['item'][is_copy], 3)}. They are left out of training, so that "
            "validation is on unseen texts."
        )
    return is_copy


def _learnable(data: Dataset, settings: Settings) -> Dataset:
    """A question that cannot be learnt is left out, so that any others still train."""
    if not _roles(data, settings)[1].any():
        raise AnnoBERTError(
            f"No item is in the train split. Mark some, or use {option('hold_out_test', False)}."
        )
    kept, faults = [], {}
    for question in each_question(data):
        positive = positive_for(
            settings.positive, question.classes, question.question, data.questions
        )
        if positive is not None:
            question = replace(question, positive=choose_positive(question.classes, {}, positive))
        try:
            kept.append(_prepared(question, settings))
        except AnnoBERTError as error:
            faults[question.question] = error
    if not kept:
        raise next(iter(faults.values()))
    for name, fault in faults.items():
        console.warn(f"{quoted(name)} cannot be learnt from these votes. {fault}")
    data = with_questions(data, kept)
    return data if settings.context_tokens else data.without_context()


def _prepared(data: Dataset, settings: Settings) -> Dataset:
    if len(data.classes) < 2:
        raise AnnoBERTError(
            f"Every label is {listed(data.classes)}: with one class there is nothing to tell "
            "apart. Training needs at least two classes."
        )
    if data.votes.empty and data.machine_votes.empty:
        console.note("The data has no votes, so its gold stands as those of one annotator, 'gold'.")
        votes = data.items.assign(annotator="gold", label=data.items["gold"])
        data = replace(data, votes=votes[["item", "annotator", "label"]])
    if settings.gold_from == "consensus":
        data = _with_consensus(
            data, (data.items["split"] != "test").to_numpy() | (not settings.hold_out_test)
        )
    data = _with_corrections_as_everyones(_without_overturned(data, settings))
    if not data.annotators:
        data = replace(data, votes=data.votes.assign(annotator="anonymous"))
    data = with_machines_as_annotators(data, settings)
    is_dev, usable = _roles(data, settings)
    gold = positions(data.items["gold"], data.classes)
    _check_classes(data, gold[usable], has_dev=bool(is_dev.any()))
    return data


def _without_overturned(data: Dataset, settings: Settings) -> Dataset:
    """A jury learns from every vote, so one that an appeal overturned must go."""
    items, overturned = data.items, data.overturned
    if settings.gold_from == "latest" and len(latest := data.latest_votes):
        if latest.isna().any():
            raise AnnoBERTError(
                "The dates do not show whether the day or the month comes first, and that decides "
                f"which vote is the latest. Read the data with {option('date_order', 'dmy')} or "
                f"{option('date_order', 'mdy')}."
            )
        items = items.assign(gold=items["item"].map(latest).fillna(items["gold"]))
        overturned = frozenset(latest.index)
    if not overturned:
        return data
    votes = data.votes
    is_void = votes["item"].isin(overturned)
    is_void &= votes["label"] != votes["item"].map(items.set_index("item")["gold"])
    if is_void.any():
        console.note(f"Left out {counted(is_void.sum(), 'vote')} that a later one overturned.")
    return replace(data, items=items, votes=votes[~is_void])


def _with_corrections_as_everyones(data: Dataset) -> Dataset:
    """People correct only the model's mistakes, which under their names would pass for a bias."""
    is_correction = data.votes["item"].isin(data.corrected)
    if is_correction.all() or not is_correction.any():
        return data
    voters = data.votes["annotator"].mask(is_correction, ANONYMOUS)
    return replace(data, votes=data.votes.assign(annotator=voters))


def _with_consensus(data: Dataset, among: Bools) -> Dataset:
    """The consensus is fitted without the test items, so that their votes cannot leak."""
    agreed = data.items["item"].map(consensus(data.subset(among))["label"])
    return replace(data, items=data.items.assign(gold=agreed.fillna(data.items["gold"])))


def _check_classes(data: Dataset, gold: np.ndarray, *, has_dev: bool) -> None:
    """A class needs a text to learn from and one to validate on.

    Beside two that have those, a point of a scale or a class that never wins is learnt from the
    votes instead.
    """
    texts = np.bincount(gold[gold >= 0], minlength=len(data.classes))
    needed = 1 if has_dev else 2
    if (texts >= needed).sum() >= 2:
        rare = [] if data.ordered else np.flatnonzero((texts > 0) & (texts < needed)).tolist()
    else:
        rare = np.flatnonzero(texts < needed).tolist()
    if not rare:
        return
    name, agreed = data.classes[rare[0]], counted(int(texts[rare[0]]), "training text")
    chosen = data.votes.loc[data.votes["label"] == name, "item"].nunique()
    if chosen >= FEWEST_POSITIVES:
        raise AnnoBERTError(
            f"The class {quoted(name)} has votes on {chosen:,} texts, but is the agreed label of "
            f"{agreed}, so no threshold can be set for it. Add a gold column, for example with "
            "that class wherever anyone chose it."
        )
    raise AnnoBERTError(
        f"The class {quoted(name)} is too rare to split: it is the agreed label of {agreed}, and "
        f"needs at least {needed}. Label more texts, or join or drop classes with "
        f"{option('label_map')}."
    )
