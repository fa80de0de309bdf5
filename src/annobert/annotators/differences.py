"""`annobert.differences`: how each group of annotators rates, against the rest."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import lsqr
from scipy.special import stdtrit

from annobert.annotators.attribute_effects import SMALLEST_GROUP
from annobert.annotators.peers import severities
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset, require_ids
from annobert.data.labels import scale_values
from annobert.errors import AnnoBERTError, counted, listed, option, quoted
from annobert.io.read import as_dataset
from annobert.support import console
from annobert.support.arrays import Bools, Floats
from annobert.support.wording import typeset

_RESAMPLES = 1000
_FALSE_FINDINGS = 0.05
_COLUMNS = ["attribute", "value", "annotators", "difference", "low", "high", "finding", "explained"]


def differences(data: Any, *, seed: int = 0) -> pd.DataFrame:
    """Say how each group of annotators rates, against the rest on the same items.

    Args:
        data: A Dataset with attributes or groups, or anything that `read` takes.
        seed: Fixes the resampling of annotators.

    Returns:
        A row for each `value` of each `attribute`, with its number of `annotators`. `difference`
        is in the share of positive votes, or in points of a scale, or else in the share of votes
        for any class but the commonest. `low` and `high` bound it, with 95% confidence in all rows
        at once, and it is a `finding` if they exclude 0. `explained` is the share of the variation
        between people that the attribute explains. A group of under five people has no figures.
        With several questions, `question` says which.

    Example:
        >>> annobert.differences(data)["value"].tolist()
        ['easy', 'touchy']
    """
    data = as_dataset(data)
    require_ids(data, "Comparing groups")
    attributes = attributes_and_groups(data)
    if attributes.columns.empty:
        raise AnnoBERTError(
            "The data says nothing of who the annotators are. Name columns, or a file by "
            f"annotator, with {option('attributes')}."
        )
    questions = [one for one in data.by_question or (data,) if one.annotators]
    tables = {
        one.question: group_differences(one, attributes, seed, len(questions)) for one in questions
    }
    table = pd.concat(tables, names=["question"]).reset_index("question").reset_index(drop=True)
    if len(small := table[table["difference"].isna()].drop_duplicates(["attribute", "value"])):
        console.note(
            f"No finding on {counted(len(small), 'group')}, such as {listed(small['value'], 3)}: "
            f"each side needs {SMALLEST_GROUP} people who share items with others."
        )
    table.attrs["units"] = {
        one.question if data.by_question else "": unit_of(one, typeset) for one in questions
    }
    return table if data.by_question else table.drop(columns="question")


def unit_of(data: Dataset, quote: Callable[[str], str] = quoted) -> str:
    """What a difference is measured in, in words."""
    if data.ordered:
        return f"points of the scale, from {quote(data.classes[0])} to {quote(data.classes[-1])}"
    if data.positive is not None:
        return f"the share of votes for {quote(data.positive)}"
    commonest = data.classes[severities(Coded(data)).argmin()]
    return f"the share of votes for any class but {quote(commonest)}"


def attributes_and_groups(data: Dataset) -> pd.DataFrame:
    """Stored groups count as one more attribute, if nobody is in two."""
    table = data.attributes.reindex(data.annotators)
    group_of = {member: name for name, members in data.groups.items() for member in members}
    is_partition = group_of and len(group_of) == sum(map(len, data.groups.values()))
    return (
        table.assign(group=pd.Series(group_of)) if is_partition and "group" not in table else table
    )


class Leanings:
    """Each person's effect in a least-squares fit of rating = item + person."""

    def __init__(self, data: Coded) -> None:
        data = data.with_known_voters()
        values = np.array(scale_values(data.classes)) if data.ordered else severities(data)
        sizes = data.counts.sum(axis=1)[data.vote_item]
        item, person = data.vote_item[sizes > 1], data.vote_annotator[sizes > 1]
        rating, sizes, people = (
            values[data.vote_label[sizes > 1]],
            sizes[sizes > 1],
            len(data.annotators),
        )
        gaps = rating - np.bincount(item, rating, len(data.texts))[item] / sizes
        # The items' effects are taken out by centring within each, which leaves these equations.
        shares = sparse.csr_array((1 / np.sqrt(sizes), (item, person)), (len(data.texts), people))
        self._normal = (
            sparse.diags_array(np.bincount(person, minlength=people) * 1.0) - shares.T @ shares
        )
        self._sums = np.bincount(person, gaps, people)
        self.information: Floats = self._normal.diagonal()
        self.effects: Floats = lsqr(self._normal, self._sums, atol=1e-8, btol=1e-8)[0]
        freedom = max(
            len(rating) - len(np.unique(item)) - int(np.count_nonzero(self.information)) + 1, 1
        )
        self.noise = max(float(gaps @ gaps - self.effects @ self._sums), 0) / freedom

    def can_compare(self, is_member: Bools, is_other: Bools) -> bool:
        """Groups that never meet on an item cannot be told apart from their items."""
        return bool(is_member @ self._normal @ is_other.astype(float) < -1e-9)


def group_differences(
    data: Dataset, attributes: pd.DataFrame, seed: int = 0, questions: int = 1
) -> pd.DataFrame:
    coded = Coded(data)
    leanings, table = Leanings(coded), attributes.reindex(coded.annotators)
    is_compared = leanings.information > 1e-9
    effects, errors = leanings.effects, leanings.noise / np.maximum(leanings.information, 1e-9)
    between = _variance_between(effects[is_compared], errors[is_compared])
    weights = is_compared / (between + errors + 1e-12)
    random, rows = np.random.default_rng(seed), []
    for name, cells in table.items():
        is_known = cells.notna().to_numpy() & is_compared
        explained = _explained(effects[is_known], errors[is_known], cells[is_known], between)
        for value, size in cells.value_counts().sort_index().items():
            is_member = is_known & cells.eq(value).to_numpy()
            sides = (is_member, is_known & ~is_member)
            row = {"attribute": name, "value": value, "annotators": size, "explained": explained}
            if min(map(np.sum, sides)) >= SMALLEST_GROUP and leanings.can_compare(*sides):
                row |= _contrast(effects, weights, sides, random)
            rows.append(row)
    result = pd.DataFrame(rows).reindex(columns=[*_COLUMNS, "error", "freedom"])
    # Two values of one attribute are one comparison.
    tested = result.dropna(subset="difference").groupby("attribute").size()
    pairs = table.nunique().reindex(tested.index).eq(2)
    comparisons = max((tested - pairs).sum(), 1) * questions
    margin = result["error"] * stdtrit(result["freedom"], 1 - _FALSE_FINDINGS / 2 / comparisons)
    result["low"], result["high"] = result["difference"] - margin, result["difference"] + margin
    return result.assign(finding=(result["low"] > 0) | (result["high"] < 0))[_COLUMNS]


def _contrast(
    effects: Floats, weights: Floats, sides: tuple[Bools, Bools], random: np.random.Generator
) -> dict[str, float]:
    """The gap between weighted means, with its error from resampling each side's annotators."""
    means, variances, sizes = [], [], []
    for side in sides:
        own, size = weights[side], int(side.sum())
        draws = random.multinomial(size, np.full(size, 1 / size), _RESAMPLES) * own
        means.append(np.average(effects[side], weights=own))
        sizes.append(max(own.sum() ** 2 / (own @ own), 2))
        variances.append(
            np.var(draws @ effects[side] / draws.sum(axis=1)) * sizes[-1] / (sizes[-1] - 1)
        )
    total = sum(variances) + 1e-18
    # Welch's degrees of freedom.
    freedom = total**2 / (
        sum(v**2 / (n - 1) for v, n in zip(variances, sizes, strict=True)) + 1e-36
    )
    return {"difference": means[0] - means[1], "error": total**0.5, "freedom": max(freedom, 1)}


def _variance_between(effects: Floats, errors: Floats) -> float:
    """DerSimonian and Laird's estimate of how far people truly differ, beyond the noise."""
    if len(effects) < 2:
        return 0.0
    weights = 1 / (errors + 1e-12)
    scatter = weights @ (effects - np.average(effects, weights=weights)) ** 2
    return max(
        float((scatter - len(effects) + 1) / (weights.sum() - weights @ weights / weights.sum())),
        0.0,
    )


def _explained(effects: Floats, errors: Floats, values: pd.Series, between: float) -> float:
    """The fall in the true variance between people, less what any such grouping would give."""
    if between <= 0 or not 1 < values.nunique() < len(values) - 1:
        return np.nan
    weights, groups = 1 / (between + errors), pd.factorize(values)[0]
    totals = np.bincount(groups, weights)
    means = np.bincount(groups, weights * effects) / totals
    scatter = totals @ (means - np.average(means, weights=totals)) ** 2
    return float(np.clip((scatter - len(totals) + 1) / weights.sum() / between, 0, 1))
