"""A model's answers for labelled data, which evaluation and the report both start from."""

from dataclasses import dataclass

import numpy as np

from annobert.core.contract import RowQueries, answer_rows
from annobert.core.predictor import Predictor
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset, contexts_of
from annobert.data.splits import SPLIT_NAMES, fingerprints
from annobert.errors import AnnoBERTError, listed, option, quoted
from annobert.support.arrays import Bools, Floats, Ints

_SEEN_BY_CHANCE = 0.05


@dataclass(frozen=True)
class Answers:
    """Probabilities and decisions, for each item and for each vote."""

    on_items: Floats
    decided: Ints
    on_votes: Floats
    decided_votes: Ints


def answer(predictor: Predictor, data: Coded, *, with_annotators: bool = False) -> Answers:
    """An annotator whom the model does not know gets the population's answer."""
    question, population = predictor.question, predictor.panel()
    of_items = RowQueries.of_items if with_annotators else RowQueries.of_texts
    query_sets = [of_items(data, population), RowQueries.of_votes(data, population)]
    on_items, on_votes = answer_rows(predictor.answer, data, query_sets)
    return Answers(
        on_items,
        question.rule.decide(on_items, data.positive),
        on_votes,
        question.vote_rule.decide(on_votes, data.positive),
    )


def was_trained_on(predictor: Predictor, data: Dataset) -> Bools:
    hashes = fingerprints(data.items["text"].tolist(), contexts_of(data.items))
    return np.isin(hashes, predictor.seen)


def choose_items(data: Dataset, seen: Bools, split: str) -> tuple[Bools, str]:
    """The items that `split` means, and their name. Only auto and unseen depend on the model."""
    name = SPLIT_NAMES.get(str(split).lower(), str(split).lower())
    if name not in {"auto", "all", "unseen", *SPLIT_NAMES}:
        raise AnnoBERTError(
            f"The split cannot be {quoted(split)}. Use auto, train, dev, test, unseen or all."
        )
    is_test = (data.items["split"] == "test").to_numpy()
    if name == "auto":
        # A few short texts are in any two files, and do not make this one the training data.
        is_new = not data.has_splits and (seen.mean() <= _SEEN_BY_CHANCE or not is_test.any())
        name = "unseen" if is_new else "test"
    if name == "all":
        return np.ones(len(seen), dtype=bool), name
    if name == "unseen":
        if seen.all():
            raise AnnoBERTError(
                "The model was trained on every one of these texts. Give it others, or score "
                f"these all the same with {option('split', 'all')}."
            )
        return ~seen, name
    chosen = (data.items["split"] == name).to_numpy()
    if not chosen.any():
        raise AnnoBERTError(
            f"No item is in the {name} split. The data has "
            f"{listed(data.items['split'].unique())}. Choose one, or use {option('split', 'all')}."
        )
    return chosen, name
