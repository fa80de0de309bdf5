"""`annobert.consensus`: each item's label, with annotators weighed by how they vote."""

from typing import Any

import numpy as np
import pandas as pd

from annobert.data.coded import Coded
from annobert.data.dataset import require_ids
from annobert.data.labels import as_text
from annobert.io.read import as_dataset
from annobert.stats.dawid_skene import dawid_skene


def consensus(data: Any) -> pd.DataFrame:
    """Find each item's label by Dawid and Skene's method, which weighs annotators by how they vote.

    Args:
        data: A Dataset, or anything that `read` takes.

    Returns:
        A row for each item that has votes: its `label`, or none where two classes are equally
        likely, and the `confidence`. With several questions, each starts with `<question>_`.

    Example:
        >>> annobert.consensus(data).columns.tolist()
        ['label', 'confidence']
    """
    data = as_dataset(data)
    require_ids(data, "A consensus")
    if data.by_question:
        tables = (consensus(one).add_prefix(f"{one.question}_") for one in data.by_question)
        return pd.concat(tables, axis=1)
    coded = Coded(data).with_known_voters()
    items, classes = coded.counts.shape
    belief = dawid_skene(
        coded.vote_item, coded.vote_annotator, coded.vote_label, items=items, classes=classes
    )
    confidence = belief.max(axis=1)
    is_tied = (belief > confidence[:, None] - 1e-9).sum(axis=1) > 1
    labels = np.array(data.classes, dtype=object)[belief.argmax(axis=1)]
    table = pd.DataFrame({"label": labels, "confidence": confidence}, data.items["item"])
    table["label"] = as_text(table["label"].mask(is_tied))
    return table[coded.counts.any(axis=1)]
