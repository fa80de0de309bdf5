"""Gold labels to look at again, among all the items: by their votes, and by a model."""

import numpy as np

from annobert.core.predictor import Predictor
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset
from annobert.data.splits import fingerprints
from annobert.errors import quoted
from annobert.evaluation.predictions import was_trained_on
from annobert.reporting.text_lists import Listing, listing
from annobert.support.arrays import Floats

# Gold looks wrong when the model gives it less than this, and no majority of votes backs it...
_DOUBTFUL = 0.3
# ...or less than this, whatever the votes.
_UNLIKELY = 0.03


def doubtful_gold(shown: Dataset, data: Coded, predictor: Predictor | None) -> Listing:
    rows, has_gold = np.arange(len(data.texts)), data.gold >= 0
    backing = data.shares[rows, data.gold]
    is_contradicted = has_gold & (backing == 0)
    for_gold, is_doubted = np.full(len(rows), np.nan), np.zeros(len(rows), dtype=bool)
    if predictor is not None:
        predicted = _unflattered(predictor, shown, data)
        for_gold = predicted[rows, data.gold]
        decided = predictor.question.rule.decide(np.nan_to_num(predicted), data.positive)
        # On a scale, a model gives little to every rating, and the next one up is no error.
        is_far = np.abs(decided - data.gold) > (1 if data.ordered else 0)
        bar = np.where(backing <= 0.5, _DOUBTFUL, _UNLIKELY) * min(2 / len(data.classes), 1)
        is_doubted = has_gold & is_far & (for_gold < bar)

    def remark(at: int) -> str:
        said = f"Gold is {quoted(data.classes[data.gold[at]])}"
        said += ", which no voter chose." if is_contradicted[at] else "."
        return said + ("" if np.isnan(for_gold[at]) else f" The model gives it {for_gold[at]:.0%}.")

    scores = (is_contradicted | is_doubted) * (3 - backing - np.nan_to_num(for_gold, nan=0.5))
    return listing(shown, data, scores, remark) | {
        "contradicted": int(is_contradicted.sum()),
        "checked_by_model": int((has_gold & np.isfinite(for_gold)).sum()),
        "with_gold": int(has_gold.sum()),
    }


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
