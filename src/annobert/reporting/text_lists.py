"""The texts that a report lists, each with its votes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from annobert.data.coded import Coded
from annobert.data.dataset import ANONYMOUS, Dataset
from annobert.data.labels import scale_values
from annobert.support.arrays import Floats

# A longer list says that it was cut.
MOST_LISTED = 10_000
Listing = dict[str, Any]


def listing(
    data: Dataset, coded: Coded, scores: Floats, remark: Callable[[int], str] = lambda _: ""
) -> Listing:
    """The texts whose score is above zero, from the highest down, and how many there are."""
    chosen = np.argsort(-scores, kind="stable")[: min(int((scores > 0).sum()), MOST_LISTED)]
    ids, names = data.items["item"].tolist(), [*coded.annotators, ANONYMOUS]
    entries = []
    for at in chosen.tolist():
        votes: dict[str, list[str]] = {}
        for vote in sorted(coded.votes_of_item[at].tolist(), key=coded.vote_label.__getitem__):
            label = coded.classes[coded.vote_label[vote]]
            votes.setdefault(label, []).append(names[coded.vote_annotator[vote]])
        entry = {"item": ids[at], "text": coded.texts[at], "context": coded.contexts[at]}
        voters = {
            label: {"count": len(own), "names": sorted(set(own) - {ANONYMOUS})}
            for label, own in votes.items()
        }
        entries.append(entry | {"votes": voters, "remark": remark(at)})
    return {"entries": entries, "count": int((scores > 0).sum())}


def dispute(data: Coded) -> Floats:
    """The spread of each item's votes: their variance on a scale, and else the Gini impurity.

    Between equal spreads, more votes count for more.
    """
    votes = data.counts.sum(axis=1)
    shares = data.counts / np.maximum(votes, 1)[:, None]
    if data.ordered:
        values = np.array(scale_values(data.classes))
        spread = shares @ values**2 - (shares @ values) ** 2
    else:
        spread = 1 - np.square(shares).sum(axis=1)
    return ((data.counts > 0).sum(axis=1) > 1) * (spread + 1e-9 * votes)
