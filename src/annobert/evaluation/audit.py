"""`annobert.audit`: who is careless, who holds a different view, and where one cannot tell."""

from dataclasses import replace
from typing import Any

import pandas as pd

from annobert.annotators.differences import unit_of
from annobert.annotators.flagged_groups import flagged_groups
from annobert.annotators.verdicts import UNKNOWN, audit_votes
from annobert.core.model import Model, predictor_of
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset, each_question, require_ids
from annobert.errors import option, quoted
from annobert.evaluation.moderators import expected_of_others
from annobert.io.read import as_dataset
from annobert.support import console
from annobert.support.wording import typeset


def audit(data: Any, *, model: Model | None = None) -> pd.DataFrame:
    """Tell careless annotators from those with a different view. No vote is removed.

    Args:
        data: A Dataset, or anything that `read` takes.
        model: For people who seldom judge the same text. Each is compared with what the others
            would be expected to say of theirs. The ready model will do.

    Returns:
        A row for each annotator: their habits with 95% intervals, a `flag` and its `evidence`. The
        flag is "careless", "different view", "cannot tell" or "". With several questions, an
        annotator has a row for each, and `question` says which.

    Example:
        >>> annobert.audit(data).loc["flips_a_coin", "flag"]
        'careless'
    """
    data = as_dataset(data)
    require_ids(data, "An audit")
    if model is None:
        votes = {one.question: (Coded(one), None) for one in each_question(data) if one.annotators}
        tables = {name: audit_votes(*own)[0] for name, own in votes.items()}
    else:
        expected = expected_of_others(predictor_of(model), data)
        tables = {name: audit_votes(*own)[0] for name, own in expected.items()}
    for name, table in tables.items():
        table["evidence"] += [f" {quoted(word)}." if word else "" for word in table.pop("word")]
        for finding in flagged_groups(table["flag"], data):
            console.warn(f"{quoted(name)}: " * bool(data.by_question) + finding)
    whole = pd.concat(tables, names=["question"]).reset_index("question")
    if (
        model is None
        and whole["flag"].eq(UNKNOWN).all()
        and whole["compared_votes"].sum() < whole["votes"].sum() / 2
    ):
        console.note(
            "These people seldom judge the same text. To compare them through a model, give one "
            f"with {option('model')}: builtin:moderation will do."
        )
    units = {name if data.by_question else "": _unit(data[name]) for name in tables}
    whole.attrs = {"units": units, "by_model": model is not None}
    return whole if data.by_question else whole.drop(columns="question")


def _unit(data: Dataset) -> str:
    """What leniency is a share of, for a caption."""
    if data.ordered and data.positive is None:
        return f"the scale from {typeset(data.classes[0])} to {typeset(data.classes[-1])}"
    return unit_of(replace(data, ordered=False), typeset)
