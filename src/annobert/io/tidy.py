"""A Dataset as one long table, which `read` takes back with the same result."""

import pandas as pd

from annobert.data.dataset import Dataset


def tidy_table(data: Dataset) -> pd.DataFrame:
    """Gold and splits are there only if the data gave them, and not if they were worked out."""
    items = data.items.drop(columns=["tied"] if data.has_splits else ["tied", "split"])
    items["gold"] = items["gold"].where(items["item"].isin(data.stated_gold.index))
    if items["gold"].isna().all():
        items = items.drop(columns="gold")
    votes = data.votes
    group_of = {member: name for name, members in data.groups.items() for member in members}
    if group_of and len(group_of) == sum(map(len, data.groups.values())):
        votes = votes.assign(annotator_group=votes["annotator"].map(group_of))
    if votes.empty:
        return items.fillna("")
    table = items.merge(votes, on="item", how="left", suffixes=("_of_item", "")).fillna("")
    first = ["item", "text", "annotator", "label"]
    return table[first + [name for name in table if name not in first]]
