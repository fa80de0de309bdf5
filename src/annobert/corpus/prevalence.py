"""`annobert.prevalence`: how common a class is, from a model's scores and people's labels."""

from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from annobert.corpus.drawn_labels import drawn_labels
from annobert.corpus.scored import Scored, read_scored
from annobert.data.cells import cell
from annobert.errors import AnnoBERTError
from annobert.io.read_options import ScoredOptions
from annobert.stats.rates import Curve, Rate, contrast, estimate_rate
from annobert.support.arrays import Bools, Floats, Ints
from annobert.support.options import Names, Options

# With more groups than this, only neighbours are compared.
_GROUPS_IN_PAIRS = 24
# So many standard errors between the labelled texts' weighted scores and the corpus's are no luck.
_MOST_ERRORS = 5


class LabelOptions(Options):
    label: Names | None = None
    positive: Names | None = None
    threshold: float | None = None


def prevalence(
    scored: Any,
    labelled: Any = None,
    *,
    score: str | None = None,
    by: str | None = None,
    label: str | Sequence[str] | None = None,
    positive: Any = None,
    threshold: float | None = None,
    random: bool = False,
    majority: bool = True,
    label_encoding: str | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Estimate the share of a corpus that people would put in a class, with a 95% interval.

    The estimate holds whatever the model's faults. Better scores only make it more precise.

    Args:
        scored: The DataFrame or the file that `sample` drew from.
        labelled: What `sample` gave, with a `label`: a DataFrame or a file, or several. A text
            with several votes has a row or a column for each. Parts of the table, such as each
            new month, may have had a draw of their own.
        score: The column of scores. By default it is the ready models' `toxicity_p_yes`.
        by: A column to give a rate for each group of, or "day", "week", "month", "quarter" or
            "year" for a table with a column of dates.
        label: The labels' column, or one for each person.
        positive: The label to count, or several.
        threshold: The score from which a text counts in `flagged`. By default the model's own
            labels do, or else a half.
        random: Labels with no `chance` are a simple random sample of the corpus.
        majority: A text counts if most of its votes do, and a tie counts a half. With False, the
            rate is the mean share of a text's votes.
        label_encoding: That of the labels' files, if it is not UTF-8.
        **reading: As for `sample`.

    Returns:
        A row for each group, or the one row "all": `share`, `low`, `high`, `labelled`, `texts`
        and the raw share `flagged`. `attrs` has the `overall` row, the `differences` between
        groups, whose intervals hold for all at once, and for groups with an order the `trend`.

    Example:
        >>> scored = data.items[["text"]].join(model.predict(data.items["text"]))
        >>> drawn = annobert.sample(scored, 50, score="p_rude")
        >>> drawn["label"] = data.items["gold"]
        >>> annobert.prevalence(scored, drawn, score="p_rude")["labelled"].tolist()
        [50]
    """
    options = LabelOptions.of(label=label, positive=_as_names(positive), threshold=threshold)
    corpus = read_scored(scored, ScoredOptions.of(score=score, by=by, **reading))
    votes = drawn_labels(
        corpus, labelled, options.label, options.positive, is_random=random, encoding=label_encoding
    )
    texts = votes.groupby("row").mean()
    rows, chances = texts.index.to_numpy(), texts["chance"].to_numpy()
    labels = texts["is_positive"].to_numpy(float)
    labels = (np.sign(labels - 0.5) + 1) / 2 if majority else labels
    scores, codes = corpus.probabilities, corpus.groups.codes
    _refuse_a_biased_sample(scores, rows, chances)
    _refuse_the_models_own_labels(corpus, rows, labels, label)
    is_flagged = corpus.is_flagged
    if is_flagged is None or options.threshold is not None:
        is_flagged = (
            scores >= 0.5 if options.threshold is None else corpus.values >= options.threshold
        )

    rates, overall = estimated(scores, codes, rows, labels, chances)
    counts = np.bincount(codes[rows], minlength=len(corpus.groups.categories))
    members = pd.Series(codes).groupby(codes).indices
    lines = [
        _line(rates.get(code), int(counts[code]), is_flagged[own]) for code, own in members.items()
    ]
    table = pd.DataFrame(lines, pd.Index(corpus.groups.categories, name=by))
    table.attrs = {
        "score": corpus.score,
        "positive": votes.attrs["positive"],
        "majority": majority,
        "overall": _line(overall, len(rows), is_flagged),
        **compared(rates, table.index, corpus.places),
    }
    return table


def estimated(
    scores: Floats, codes: Ints, rows: Ints, labels: Floats, chances: Floats
) -> tuple[dict[int, Rate], Rate]:
    """The rate of each group that has labels, by its code, and the rate of all."""
    expected = Curve.fitted(scores[rows], labels, chances)(scores)
    rates, own_codes = {}, codes[rows]
    for code, own in pd.Series(codes).groupby(codes).indices.items():
        if (is_own := own_codes == code).any():
            rates[code] = estimate_rate(
                labels[is_own], chances[is_own], expected[rows[is_own]], expected[own]
            )
    # The groups may have been labelled to different depths, so each is weighted to its own size.
    sizes = np.bincount(codes)
    weights = sizes / np.bincount(own_codes, 1 / chances, len(sizes)).clip(1e-9)
    is_enough = np.bincount(own_codes, minlength=len(sizes)) >= 10
    weights = np.where(is_enough, weights, len(codes) / np.sum(1 / chances))
    return rates, estimate_rate(labels, chances / weights[own_codes], expected[rows], expected)


def _as_names(labels: Any) -> Any:
    if labels is None or isinstance(labels, str):
        return labels
    return [cell(one) for one in np.atleast_1d(labels).tolist()]


def _line(rate: Rate | None, labelled: int, is_flagged: Bools) -> dict[str, Any]:
    share, low, high = (rate.share, *rate.interval()) if rate else [np.nan] * 3
    counts = {"labelled": labelled, "texts": len(is_flagged), "flagged": float(is_flagged.mean())}
    return {"share": share, "low": low, "high": high, **counts}


def compared(rates: dict[int, Rate], names: Sequence[Any], places: Floats | None) -> dict[str, Any]:
    """`rates` is by position in `names`. The trend is the least-squares change for each step."""
    pairs = list(combinations(rates, 2) if len(rates) <= _GROUPS_IN_PAIRS else pairwise(rates))

    def finding(chosen: Sequence[int], weights: Floats, level: float) -> dict[str, Any]:
        change, low, high = contrast([rates[at] for at in chosen], weights, level)
        return {"change": change, "low": low, "high": high, "is_clear": not low <= 0 <= high}

    differences = [
        {"from": names[one], "to": names[other]}
        | finding((one, other), np.array([-1.0, 1]), 1 - 0.05 / len(pairs))
        for one, other in pairs
    ]
    trend = None
    if places is not None and pairs:
        steps = places[list(rates)] - places[list(rates)].mean()
        trend = finding(list(rates), steps / (steps @ steps), 0.95)
    return {"differences": differences, "trend": trend}


def _refuse_a_biased_sample(scores: Floats, rows: Ints, chances: Floats) -> None:
    """By their chances, the labelled texts must stand for all scores and all parts of the table."""
    weights = 1 / chances / np.sum(1 / chances)
    measures = {
        ("score far lower", "score far higher"): pd.Series(scores).rank().to_numpy(),
        ("stand far earlier in the table", "stand far later in the table"): np.arange(len(scores)),
    }
    for ways, ranks in measures.items():
        gap = weights @ ranks[rows] - ranks.mean()
        if abs(gap) > _MOST_ERRORS * ranks.std() * np.linalg.norm(weights) + 1e-6:
            raise AnnoBERTError(
                f"The labelled texts {ways[int(gap > 0)]} than a draw by these chances would, so "
                "a rate from them would be biased. Give the table that they were drawn from, and "
                "label the sheet in its own order. A review queue's labels will not do."
            )


def _refuse_the_models_own_labels(corpus: Scored, rows: Ints, labels: Floats, named: Any) -> None:
    """A model of one question writes `label` too, and `sample` hands that column on."""
    source = corpus.source
    is_handed_on = isinstance(source, pd.DataFrame) and "label" in source and not named
    if is_handed_on and corpus.is_flagged is not None and (corpus.is_flagged[rows] == labels).all():
        raise AnnoBERTError(
            "Every `label` is the model's own, and with no labels by people there is no rate. Put "
            "theirs in that column. If they did agree with every one, say so with label='label'."
        )
