"""`annobert.review`: the unlabelled texts most worth a person's time."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from annobert import console
from annobert.arrays import Floats
from annobert.data.splits import fingerprints
from annobert.errors import AnnoBERTError, counted, quoted
from annobert.inference.contract import Panel
from annobert.inference.model import Model, require_model

DISAGREE, UNSURE = "people would disagree", "model is unsure"
# The gap in p_, between the lowest and the highest tenth of annotators, that is a disagreement.
_WIDE_GAP = 0.3
_MOST_ASKED = 200


def review(
    model: Model,
    texts: Iterable[str],
    budget: int,
    *,
    context: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Up to `budget` texts, by the chance that a person would overturn the model's label.

    The index is each text's place in a list, or its label in a Series. Repeats, and texts that
    the model was trained on, are passed over.
    """
    queue = Queue(model, budget)
    strings, contexts = model._inputs(texts, context)
    queue.offer(pd.DataFrame({"text": strings, "context": contexts}, dtype=str))
    table = queue.finish().drop(columns="context")
    return table.set_axis(texts.index[table.index]) if isinstance(texts, pd.Series) else table


class Queue:
    """Keeps only the best so far, so that memory follows the budget and not the file."""

    def __init__(self, model: Model, budget: int) -> None:
        require_model(model)
        if not isinstance(budget, int | np.integer) or budget < 1:
            raise AnnoBERTError(f"The budget is a number of texts, from 1, not {quoted(budget)}.")
        self._model: Model = model
        self._budget: int = int(budget)
        self._best: list[pd.DataFrame] = []
        self._trained_on: int = 0

    def offer(self, table: pd.DataFrame) -> None:
        """`table` has the columns text and context."""
        table = table.assign(hash=fingerprints(table["text"].tolist(), table["context"].tolist()))
        is_seen = np.isin(table["hash"], self._model._seen)
        self._trained_on += int(is_seen.sum())
        table = table[~is_seen & table["text"].str.strip().ne("")]
        answers = self._model.predict(table["text"], context=table["context"])
        chosen = pd.Index(self._model.classes).get_indexer(answers["label"])
        shares = answers[[f"p_{name}" for name in self._model.classes]].to_numpy()
        table = table.join(answers).assign(doubt=1 - shares[np.arange(len(table)), chosen])
        both = pd.concat([*self._best, table]).drop_duplicates("hash")
        self._best = [both.sort_values("doubt", ascending=False, kind="stable")[: self._budget]]

    def finish(self) -> pd.DataFrame:
        if self._trained_on:
            console.note(f"Passed over {counted(self._trained_on, 'text')} known from training.")
        table = self._best[0].drop(columns="hash").rename(columns={"label": "predicted"})
        reasons = np.where(self._gaps(table) >= _WIDE_GAP, DISAGREE, UNSURE)
        return table.assign(reason=pd.array(reasons, dtype=str), rank=range(1, len(table) + 1))

    def _gaps(self, table: pd.DataFrame) -> Floats:
        """Only a jury answers as people, so for any other model there is no gap."""
        model = self._model
        if model.settings.model != "jury" or table.empty:
            return np.zeros(len(table))
        asked = np.random.default_rng(0).permutation(model._manifest.population)[:_MOST_ASKED]
        answers = model._ask(table["text"], table["context"], [Panel.equal([one]) for one in asked])
        low, high = np.quantile(answers, [0.1, 0.9], axis=0)
        return (high - low).max(axis=1)
