"""Gold labels to look at again, among all the items: by their votes, and by a model."""

from typing import Any

import numpy as np

from annobert.core.predictor import Predictor
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset
from annobert.data.splits import fingerprints
from annobert.errors import quoted
from annobert.evaluation.predictions import was_trained_on
from annobert.reporting.text_lists import listing
from annobert.support.arrays import Bools, Floats
from annobert.support.wording import percent

# Gold looks wrong when the model gives it less than this, and no majority of votes backs it...
_DOUBTFUL = 0.3
# ...or less than this, whatever the votes.
_UNLIKELY = 0.03


def doubtful_gold(shown: Dataset, predictor: Predictor | None) -> dict[str, Any]:
    """A listing, with where the gold came from and how much of it could be checked."""
    data = Coded(shown)
    rows, has_gold = np.arange(len(data.texts)), data.gold >= 0
    is_given, is_unused = _given(shown)
    backing = data.shares[rows, data.gold]
    is_contradicted = has_gold & (backing == 0)
    for_gold, is_doubted = np.full(len(rows), np.nan), np.zeros(len(rows), dtype=bool)
    if predictor is not None:
        predicted = _unflattered(predictor, shown, data)
        for_gold = predicted[rows, data.gold]
        decided = predictor.question.rule.decide(np.nan_to_num(predicted), data.positive)
        # On a scale, a model gives little to every rating, and the next one up is no error.
        is_far = np.abs(decided - data.gold) > (1 if data.ordered and data.classes[2:] else 0)
        bar = np.where(backing <= 0.5, _DOUBTFUL, _UNLIKELY) * min(2 / len(data.classes), 1)
        is_doubted = has_gold & is_far & (for_gold < bar)

    def remark(at: int) -> str:
        said = f"Gold is {quoted(data.classes[data.gold[at]])}"
        said += ", which no voter chose." if is_contradicted[at] else "."
        if np.isnan(for_gold[at]):
            return said
        return f"{said} The model gives it {percent(for_gold[at])}."

    scores = (is_contradicted | is_doubted) * (3 - backing - np.nan_to_num(for_gold, nan=0.5))
    by_votes, by_model = is_given & data.counts.any(axis=1), has_gold & np.isfinite(for_gold)
    # Gold that never leaves the majority was probably made from the votes, which cannot check it.
    is_majority = data.counts[rows, data.gold] == data.counts.max(axis=1)
    follows_votes = bool(by_votes.any() and is_majority[by_votes].all())
    by_votes &= not follows_votes
    return listing(shown, data, scores, remark) | {
        "follows_votes": follows_votes,
        "with_gold": int(has_gold.sum()),
        "given": int(is_given.sum()),
        "overturned": int(shown.items["item"].isin(shown.overturned).sum()),
        "is_unused": is_unused,
        "contradicted": int(is_contradicted.sum()),
        "checked": int((by_votes | by_model).sum()),
        "checked_by_votes": int(by_votes.sum()),
        "checked_by_model": int(by_model.sum()),
        "has_folds": bool(predictor and predictor.out_of_fold),
    }


def _given(data: Dataset) -> tuple[Bools, bool]:
    """The items whose gold the data itself gives, and whether its gold had to be set aside."""
    items = data.items
    is_stated = items["item"].isin(data.stated_gold.index) & ~items["item"].isin(data.overturned)
    stated = data.stated_gold[items["item"][is_stated]]
    is_unused = stated.tolist() != items["gold"][is_stated].tolist()
    return is_stated.to_numpy() & (not is_unused), is_unused


def _unflattered(predictor: Predictor, shown: Dataset, data: Coded) -> Floats:
    """Its answer for a text that it has not seen, the out-of-fold answer, or else NaN."""
    predicted = np.full(data.shares.shape, np.nan)
    unseen = np.flatnonzero(~was_trained_on(predictor, shown))
    texts, contexts = ([own[at] for at in unseen] for own in (data.texts, data.contexts))
    (predicted[unseen],) = predictor.ask(texts, contexts, predictor.panels())
    if folded := predictor.out_of_fold:
        places = folded.places(fingerprints(data.texts, data.contexts))
        predicted[places >= 0] = folded.answers[0][places[places >= 0]]
    return predicted
