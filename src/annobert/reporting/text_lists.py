"""The texts that a report lists, each with its votes."""

from typing import Any

import numpy as np
from scipy.stats import entropy

from annobert.arrays import Floats, Ints
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset

LISTED = 15
_CHARACTERS = 2000


def highest(scores: Floats) -> Ints:
    """The positions of the highest scores that are above zero."""
    order = np.argsort(-scores, kind="stable")[:LISTED]
    return order[scores[order] > 0]


def listed_texts(data: Dataset, chosen: Ints) -> list[dict[str, Any]]:
    items = data.items.iloc[chosen]
    votes = data.votes[data.votes["item"].isin(items["item"])]
    return [
        {
            "item": item.item,
            "text": item.text[:_CHARACTERS] + ("…" if len(item.text) > _CHARACTERS else ""),
            "votes": {
                label: sorted(voters["annotator"])
                for label, voters in votes[votes["item"] == item.item].groupby("label")
            },
            "remark": "",
        }
        for item in items.itertuples()
    ]


def disputed_texts(data: Dataset) -> list[dict[str, Any]]:
    """An even split among many counts for more than one between two."""
    counts = Coded(data).counts
    votes = counts.sum(axis=1)
    evenness = entropy(counts + (votes == 0)[:, None], axis=1)
    return listed_texts(data, highest(evenness * votes / (votes + 1)))
