"""Things in the data that would mislead a model or its scores."""

import re
from difflib import SequenceMatcher
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from annobert.data.coded import Coded, tally
from annobert.data.dataset import Dataset, contexts_of, positions
from annobert.data.splits import fingerprints
from annobert.errors import AnnoBERTError, counted, listed, option, quoted
from annobert.support.arrays import Ints
from annobert.text.cleaning import without_disguises
from annobert.text.coverage import load_tokenizer, unseen_characters_warning

FEW_VOTES = 20
# The share of gold's entropy that the number of votes must explain.
_TELLING = 0.1


def find_pitfalls(data: Dataset, coded: Coded, encoder: str) -> dict[str, str]:
    """A warning for each kind of pitfall that the data has."""
    hashes = pd.Series(fingerprints(coded.texts, contexts_of(data.items)))
    found = {
        "similar_labels": _similar_labels(data.classes),
        "text_in_two_splits": _text_in_two_splits(data.items, hashes),
        "vote_count_tells_label": _vote_count_tells_label(coded, _repeats(data)),
        "few_votes": _few_votes(coded),
        "one_label_only": _one_label_only(coded),
        "unseen_characters": _unseen_characters(coded.texts, encoder),
    }
    return {kind: message for kind, message in found.items() if message}


def _similar_labels(classes: tuple[str, ...]) -> str | None:
    def are_alike(*pair: str) -> bool:
        short, long = sorted((re.sub(r"[\W_]", "", name.casefold()) for name in pair), key=len)
        is_opposite = long.removesuffix(short) in {"not", "non", "no", "un", "in", "im", "anti"}
        if is_opposite or not short or re.sub(r"\d", "", short) == re.sub(r"\d", "", long) != long:
            return False
        is_shuffle = sorted(short) == sorted(long)
        return is_shuffle or SequenceMatcher(None, short, long).ratio() >= 0.8

    alike = [pair for pair in combinations(classes, 2) if are_alike(*pair)]
    if not alike:
        return None
    pairs = "; ".join(f"{quoted(one)} and {quoted(other)}" for one, other in alike[:8])
    return (
        f"These labels are spelt nearly alike, and are read as different classes: {pairs}. "
        f"To join two, use {option('label_map', '='.join(alike[0][::-1]))}."
    )


def _text_in_two_splits(items: pd.DataFrame, hashes: pd.Series) -> str | None:
    is_on_both = items["split"].groupby(hashes).transform("nunique") > 1
    if not is_on_both.any():
        return None
    copies = items[hashes == hashes[is_on_both].iloc[0]].drop_duplicates("split")
    return (
        f"In more than one split: {counted(hashes[is_on_both].nunique(), 'text')}, such as that "
        f"of the items {listed(copies['item'])}. A text that was trained on flatters test scores."
    )


def _repeats(data: Dataset) -> Ints:
    """Each item's repeated votes, which a second round of labelling leaves behind."""
    repeated = data.left_out[data.left_out["reason"].str.startswith("repeat")]
    items = positions(repeated["item"], data.items["item"])
    return np.bincount(items[items >= 0], minlength=len(data.items))


def _vote_count_tells_label(data: Coded, repeats: Ints) -> str | None:
    votes, gold = (data.counts.sum(axis=1) + repeats)[data.gold >= 0], data.gold[data.gold >= 0]
    sizes, size_of = np.unique(votes, return_inverse=True)
    labels, label_of = np.unique(gold, return_inverse=True)
    if len(sizes) < 2 or len(labels) < 2:
        return None
    table = tally(size_of, label_of, (len(sizes), len(labels)))
    overall = table.sum(axis=0) / table.sum()
    gains = table.sum(axis=1) * stats.entropy(table, overall[None], axis=1)
    is_chance = stats.chi2_contingency(table).pvalue > 0.001
    if is_chance or gains.sum() < _TELLING * table.sum() * stats.entropy(overall):
        return None
    size = gains.argmax()
    shares = table[size] / table[size].sum()
    label = (shares - overall).argmax()
    return (
        f"The number of votes gives the label away: {shares[label]:.0%} of the items with "
        f"{counted(int(sizes[size]), 'row')} of votes are "
        f"{quoted(data.classes[labels[label]])}, against "
        f"{overall[label]:.0%} of all. Keep that number from any model. Scores from the text "
        f"alone are safe, and those from {option('with_annotators', True)} may be too good."
    )


def _few_votes(data: Coded) -> str | None:
    votes = data.annotator_counts.sum(axis=1)
    few = [data.annotators[at] for at in np.flatnonzero(votes < FEW_VOTES)]
    if not few:
        return None
    return (
        f"With under {FEW_VOTES} votes, too few to learn a view from: "
        f"{counted(len(few), 'annotator')} ({listed(few, 5)})."
    )


def _one_label_only(data: Coded) -> str | None:
    counts = data.annotator_counts
    is_constant = ((counts > 0).sum(axis=1) == 1) & (counts.sum(axis=1) > 1)
    if len(data.classes) < 2 or not is_constant.any():
        return None
    names = [data.annotators[at] for at in np.flatnonzero(is_constant)]
    return (
        f"Only ever used one label: {counted(len(names), 'annotator')} ({listed(names, 5)}). "
        "Their kappa with anyone who varies is 0."
    )


def _unseen_characters(texts: list[str], encoder: str) -> str | None:
    if all(text.isascii() for text in texts):
        return None
    try:
        tokenizer = load_tokenizer(encoder)
        cleaned = [text if text.isascii() else without_disguises(text) for text in texts]
        return unseen_characters_warning(cleaned, tokenizer, encoder)
    except AnnoBERTError as error:
        return f"Did not check for characters that the encoder cannot see. {error}"
