"""`annobert.check`: what was read, how far the annotators agree, and what to beware of."""

from dataclasses import asdict
from typing import Any

import numpy as np

from annobert import limits
from annobert.annotators.pitfalls import find_pitfalls
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset, of_people
from annobert.io.read import as_dataset
from annobert.settings import Settings
from annobert.stats import agreement
from annobert.support.arrays import Floats, Ints, as_json_values

_PAIRS_LISTED = 5000
_NEAR_ZERO = 0.15
_DOMINANT = 0.85


def check(data: Any, *, encoder: str | None = None) -> dict[str, Any]:
    """Account for what was read, and measure how far the annotators agree.

    Args:
        data: A Dataset, or anything that `read` takes.
        encoder: Check the texts for characters that this one cannot see. By default `fast`'s.

    Returns:
        Counts, agreement, what was left out, and warnings. docs/data.md lists the keys.

    Example:
        >>> annobert.check(data)["votes_per_item"]
        {'least': 5, 'median': 5.0, 'most': 5}
    """
    whole = as_dataset(data, with_machines=True)
    # Machines' votes are counted, and are in no other figure.
    data = of_people(whole) if len(whole.votes) else whole
    result = {
        "items": len(data.items),
        "votes": len(data.votes),
        "annotators": len(data.annotators),
        "machine_votes": whole.machine_votes["annotator"].value_counts().to_dict(),
        "splits": data.items["split"].value_counts().to_dict(),
        "groups": data.groups,
        "files": [asdict(file) for file in data.files],
        "left_out": _left_out(data),
        "notes": data.notes,
    }
    each = {one.question: check(one, encoder=encoder) for one in whole.by_question}
    return as_json_values(result | ({"questions": each} if each else _of_question(data, encoder)))


def _of_question(data: Dataset, encoder: str | None) -> dict[str, Any]:
    coded = Coded(data)
    gold = np.bincount(coded.gold[coded.gold >= 0], minlength=len(data.classes))
    people = zip(coded.annotators, coded.annotator_counts.tolist(), strict=True)
    return {
        "classes": data.classes,
        "positive": data.positive,
        "ordered": data.ordered,
        "tied_items": data.items["tied"].sum(),
        "class_votes": dict(zip(data.classes, coded.counts.sum(axis=0), strict=True)),
        "class_items": dict(zip(data.classes, gold, strict=True)),
        "votes_per_item": _spread(coded.counts.sum(axis=1)),
        "votes_per_annotator": _spread(coded.annotator_counts.sum(axis=1)),
        "annotator_votes": {n: dict(zip(data.classes, own, strict=True)) for n, own in people},
        **_agreement(coded),
        "warnings": find_pitfalls(data, coded, encoder or Settings().encoder),
    }


def _spread(counts: Ints) -> dict[str, float]:
    counts = counts if len(counts) else np.zeros(1, dtype=int)
    return {"least": counts.min(), "median": float(np.median(counts)), "most": counts.max()}


def busiest_pairs(data: Coded) -> agreement.Pairs:
    """Pairs grow as the square of the annotators, so only the busiest are compared."""
    busiest = np.argsort(-data.annotator_counts.sum(axis=1), kind="stable")[
        : limits.PAIRED_ANNOTATORS
    ]
    kept = np.isin(data.vote_annotator, busiest)
    return agreement.pairwise_kappa(
        data.vote_item[kept], data.vote_annotator[kept], data.vote_label[kept]
    )


def _agreement(data: Coded) -> dict[str, Any]:
    table = agreement.coincidences(data.vote_item, data.vote_label, len(data.classes))
    pairs = busiest_pairs(data)
    defined = np.isfinite(pairs.kappa)
    listed = np.lexsort((pairs.second, pairs.first, -pairs.shared))[:_PAIRS_LISTED]
    return {
        "raw_agreement": agreement.raw_agreement(table),
        "alpha": agreement.alpha(table),
        "alpha_ordinal": agreement.alpha(table, ordinal=True) if data.ordered else None,
        "kappa": np.average(pairs.kappa[defined], weights=pairs.shared[defined])
        if defined.any()
        else None,
        "why_undefined": _why_undefined(table),
        "alpha_in_words": alpha_in_words(table, ordered=data.ordered),
        "single_vote_items": (data.counts.sum(axis=1) == 1).sum(),
        "pair_count": len(pairs.first),
        "pairs": [
            {
                "annotators": [data.annotators[pairs.first[at]], data.annotators[pairs.second[at]]],
                "items": pairs.shared[at],
                "agreement": pairs.agreement[at],
                "kappa": pairs.kappa[at],
            }
            for at in listed
        ],
    }


def alpha_in_words(table: Floats, *, ordered: bool) -> str | None:
    """The bounds of 0.667 and 0.8 are Krippendorff's."""
    alpha = agreement.alpha(table, ordinal=ordered)
    if np.isnan(alpha):
        return None
    commonest = table.sum(axis=0).max() / table.sum()
    if alpha < _NEAR_ZERO and commonest > _DOMINANT:
        return (
            f"Alpha is {'below' if alpha < 0 else 'near'} 0 although raw agreement is high, since "
            f"{commonest:.0%} of the votes are one label, on which chance alone would agree. "
            "People rarely agree on which texts are the exceptions."
        )
    if alpha < 0:
        return (
            "Alpha is below 0: people agree less than chance would. Look for swapped labels, "
            "opposed views, or columns that are questions and not people."
        )
    if alpha < _NEAR_ZERO:
        return "Alpha is near 0: people agree little more than chance would."
    if alpha < 0.667:
        return "People agree more than chance would, and often differ, so one label loses much."
    return f"People agree {'well' if alpha >= 0.8 else 'fairly well'}."


def _why_undefined(table: Floats) -> str | None:
    if table.sum() < 1:
        return "No text has more than one vote, so there are no votes to compare."
    if np.isnan(agreement.alpha(table)):
        return "Every vote that can be compared is the same label, so chance alone would agree."
    return None


def _left_out(data: Dataset) -> list[dict[str, Any]]:
    if data.left_out.empty:
        return []
    return [
        {"file": file, "reason": reason, "count": len(rows), "rows": rows["row"].unique()}
        for (file, reason), rows in data.left_out.groupby(["file", "reason"], sort=False)
    ]
