"""`annobert.consensus`: each item's label, with annotators weighed by how they vote."""

from typing import Any

import numpy as np
import pandas as pd

from annobert.data.coded import Coded
from annobert.errors import AnnoBERTError
from annobert.io.reading import as_dataset
from annobert.stats.dawid_skene import dawid_skene


def consensus(data: Any) -> pd.DataFrame:
    """A row for each item that has votes: Dawid and Skene's `label`, and its `confidence`.

    Where the votes leave two classes equally likely, there is no label.
    """
    data = as_dataset(data)
    if data.votes.empty:
        raise AnnoBERTError("A consensus needs annotators' votes, and the data has none.")
    coded = Coded(data)
    items, classes = coded.counts.shape
    belief = dawid_skene(
        coded.vote_item, coded.vote_annotator, coded.vote_label, items=items, classes=classes
    )
    confidence = belief.max(axis=1)
    is_tied = (belief > confidence[:, None] - 1e-9).sum(axis=1) > 1
    labels = np.array(data.classes, dtype=object)[belief.argmax(axis=1)]
    table = pd.DataFrame({"label": labels, "confidence": confidence}, data.items["item"])
    table["label"] = table["label"].mask(is_tied).astype(str)
    return table[coded.counts.any(axis=1)]
