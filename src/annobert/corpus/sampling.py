"""`annobert.sample`: drawing the texts that people should label, each by a known chance."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from annobert.corpus.scored import Scored, read_scored
from annobert.errors import AnnoBERTError, counted, option, quoted
from annobert.io.read_options import ScoredOptions
from annobert.io.writing import write_table
from annobert.stats.rates import chances_of, expected_margin, shared_out, systematic_draw
from annobert.support import console
from annobert.support.arrays import Floats
from annobert.support.files import atomic, check_output

CHANCE, ROW = "chance", "sample_row"
_FEWEST_IN_A_GROUP = 10


def sample(
    scored: Any,
    size: int | None = None,
    *,
    score: str | None = None,
    by: str | None = None,
    margin: float | None = None,
    seed: int = 0,
    **reading: Any,
) -> pd.DataFrame:
    """Draw texts to label for `prevalence`, favouring those that matter for the estimate.

    Args:
        scored: A DataFrame or a file, with a row for each text and any model's scores.
        size: How many to draw.
        score: The column of scores. By default it is the ready models' `toxicity_p_yes`.
        by: A column whose groups will each get a rate, or "day", "week", "month", "quarter" or
            "year" for a table with a column of dates.
        margin: In place of `size`, the wanted precision: 0.01 is one point either way, in each
            group. It is reached if the scores are about right.
        seed: Fixes the draw.
        **reading: `time` and `date_order` for the dates, and for a file the options of `predict`.

    Returns:
        The DataFrame's own rows and index, shuffled, with each one's `chance` of being drawn. A
        file gives `sample_row`, `text`, an empty `label` and `chance`.

    Example:
        >>> scored = data.items[["text"]].join(model.predict(data.items["text"]))
        >>> len(annobert.sample(scored, 50, score="p_rude"))
        50
    """
    corpus = read_scored(scored, ScoredOptions.of(score=score, by=by, **reading))
    scores, codes = corpus.probabilities, corpus.groups.codes
    order = np.lexsort((np.random.default_rng(seed).random(len(scores)), scores, codes))
    members = np.split(order, np.bincount(codes).cumsum()[:-1])
    sizes = _sizes([scores[own] for own in members], size, margin, corpus)
    chances = np.zeros(len(scores))
    for own, count in zip(members, sizes, strict=True):
        chances[own] = chances_of(scores[own], count)
    random = np.random.default_rng([seed, 1])
    rows = random.permutation(order[systematic_draw(chances[order], random)])
    widest = max(expected_margin(scores[own], chances[own]) for own in members)
    console.note(
        f"Drew {len(rows):,} of {counted(len(scores), 'text')}, by their {quoted(corpus.score)}. "
        "If the scores are about right, "
        f"their labels give {'each rate' if by else 'the rate'} to within {100 * widest:.1f} "
        "points. For another precision, use "
        f"{option('margin', float(f'{widest / 2 or 0.01:.1g}'))}."
    )
    if isinstance(scored, pd.DataFrame):
        return scored.iloc[rows].assign(**{CHANCE: chances[rows]})
    sheet = corpus.texts_at(rows).assign(label="", **{CHANCE: chances[rows]})
    return sheet.set_axis(rows + 1).rename_axis(ROW).reset_index()


def _sizes(groups: list[Floats], size: int | None, margin: float | None, corpus: Scored) -> Floats:
    """Groups share the labels by the square root of their size, which serves both each and all."""
    counts = np.array([len(own) for own in groups], float)
    least = np.minimum(counts, _FEWEST_IN_A_GROUP)
    if (size is None) == (margin is None):
        raise AnnoBERTError(
            f"Say how many to draw, as with {option('size', 400)}, or else how precise the rate "
            f"must be, as with {option('margin', 0.01)}."
        )
    if margin is not None:
        if not 0 < margin < 0.5:
            raise AnnoBERTError(f"A margin is a share, such as 0.01, and not {quoted(margin)}.")
        return np.ceil([_needed(own, margin) for own in groups])
    if not isinstance(size, int | np.integer) or size < least.sum():
        groups_named = f" for the {len(groups):,} groups of {quoted(corpus.options.by)}"
        raise AnnoBERTError(
            f"Draw a whole number of texts, and {least.sum():,.0f} at least"
            f"{groups_named * (len(groups) > 1)}."
        )
    return least + shared_out(np.sqrt(counts), size - least.sum(), counts - least)


def _needed(scores: Floats, margin: float) -> float:
    def excess(size: float) -> float:
        # Where hardly any are expected, the interval is still about as wide as for a count of one.
        return (
            max(
                expected_margin(scores, chances_of(scores, size)),
                1.96 * (1 / size - 1 / len(scores)),
            )
            - margin
        )

    least = min(_FEWEST_IN_A_GROUP, len(scores))
    return least if excess(least) <= 0 else brentq(excess, least, len(scores), xtol=0.5)


def write_sample(sheet: pd.DataFrame, path: Path, *, overwrite: bool) -> None:
    """A .json file has Label Studio's tasks, whose exports keep all that a task's data holds."""
    if path.suffix.lower() != ".json":
        write_table(sheet, path, overwrite=overwrite, hidden=[CHANCE])
        return
    tasks = [{"data": row} for row in sheet.drop(columns="label").to_dict("records")]
    with atomic(check_output(path, overwrite=overwrite)) as draft:
        draft.write_text(json.dumps(tasks, indent=1), "utf-8")
