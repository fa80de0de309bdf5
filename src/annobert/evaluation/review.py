"""`annobert.review`: the unlabelled texts most worth a person's time."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from annobert.core.contract import Panel
from annobert.core.model import Model, predictor_of
from annobert.core.predictor import Predictor
from annobert.data.splits import fingerprints
from annobert.errors import AnnoBERTError, counted, quoted
from annobert.support import console
from annobert.support.arrays import Floats, Ints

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
    """Pick the texts on which a person is likeliest to overturn the model's label.

    Repeats, and texts that the model was trained on, are passed over.

    Args:
        model: Any Model.
        texts: Texts that nobody has labelled.
        budget: How many there is time for.
        context: What came before each text.

    Returns:
        The chosen texts, most doubtful first, with the model's answer, `doubt`, `reason` and
        `rank`. With several questions, `question` is the one most in doubt. The index is each
        text's place in a list, or its label in a Series.

    Example:
        >>> annobert.review(model, ["Nice one.", "Sure, pal.", "Go away."], 2)["rank"].tolist()
        [1, 2]
    """
    queue = Queue(model, budget)
    strings, contexts = predictor_of(model).checked_inputs(texts, context)
    queue.offer(pd.DataFrame({"text": strings, "context": contexts}, dtype=str))
    table = queue.finish().drop(columns="context")
    return table.set_axis(texts.index[table.index]) if isinstance(texts, pd.Series) else table


class Queue:
    """It keeps only the best so far, so that memory follows the budget and not the file."""

    def __init__(self, model: Model, budget: int) -> None:
        self._predictor: Predictor = predictor_of(model)
        if not isinstance(budget, int | np.integer) or budget < 1:
            raise AnnoBERTError(f"The budget is a number of texts, from 1, not {quoted(budget)}.")
        self._budget: int = int(budget)
        self._best: list[pd.DataFrame] = []
        self._trained_on, self._unread = 0, 0

    def offer(self, table: pd.DataFrame) -> pd.Index:
        """`table` has the columns text and context. It gives the index of the best so far."""
        predictor, panels = self._predictor, self._predictor.panels()
        table = table.assign(hash=fingerprints(table["text"].tolist(), table["context"].tolist()))
        is_seen = np.isin(table["hash"], predictor.seen)
        self._trained_on += int(is_seen.sum())
        table = table[~is_seen & table["text"].str.strip().ne("")]
        cautions = predictor.cautions(table["text"].tolist(), table["context"].tolist())
        unread = [at for at, one in cautions.items() if one.language]
        self._unread += len(unread)
        table = table.drop(table.index[unread])
        answers = predictor.ask(table["text"], table["context"], panels)
        doubts = np.array(
            [
                1 - shares[np.arange(len(table)), one.rule.decide(shares, one.positive_index)]
                for one, shares in zip(predictor.manifest.questions, answers, strict=True)
            ]
        )
        table = table.join(predictor.table(panels, answers).set_axis(table.index))
        table = table.assign(doubt=doubts.max(axis=0), question=doubts.argmax(axis=0))
        both = pd.concat([*self._best, table]).drop_duplicates("hash")
        self._best = [both.sort_values("doubt", ascending=False, kind="stable")[: self._budget]]
        return self._best[0].index

    def finish(self) -> pd.DataFrame:
        if self._trained_on:
            console.note(f"Passed over {counted(self._trained_on, 'text')} known from training.")
        if self._unread:
            console.warn(
                f"Passed over {counted(self._unread, 'text')} in languages that the model does "
                "not read."
            )
        names, table = self._predictor.names, self._best[0].drop(columns="hash")
        prefixes = map(self._predictor.prefix, range(len(names)))
        table = table.rename(columns={f"{one}label": f"{one}predicted" for one in prefixes})
        doubted = table.pop("question").to_numpy()
        reasons = np.where(self._gaps(table, doubted) >= _WIDE_GAP, DISAGREE, UNSURE)
        if names[1:]:
            table["question"] = pd.array(names, dtype=str).take(doubted)
        return table.assign(reason=pd.array(reasons, dtype=str), rank=range(1, len(table) + 1))

    def _gaps(self, table: pd.DataFrame, doubted: Ints) -> Floats:
        """Only a model that predicts votes answers as people, so any other has no gap."""
        predictor, gaps = self._predictor, np.zeros(len(table))
        for at in np.unique(doubted) if predictor.manifest.settings.kind.predicts_votes else ():
            population, own = predictor.manifest.questions[at].population, table[doubted == at]
            asked = np.random.default_rng(0).permutation(population)[:_MOST_ASKED]
            answers = predictor.ask(
                own["text"], own["context"], [Panel.equal([one], at) for one in asked]
            )
            low, high = np.quantile(answers, [0.1, 0.9], axis=0)
            gaps[doubted == at] = (high - low).max(axis=1)
        return gaps
