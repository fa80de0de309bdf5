"""A Dataset as one long table, which `read` takes back with the same result."""

import pandas as pd

from annobert.data.dataset import ANONYMOUS, Dataset
from annobert.io.detection.part import MACHINE, UNNAMED


def tidy_table(data: Dataset) -> pd.DataFrame:
    """Gold and splits are there only if the data gave them, and not if they were worked out."""
    if data.by_question:
        tables = [_of_question(one).assign(question=one.question) for one in data.by_question]
        table = pd.concat(tables, ignore_index=True)
    else:
        table = _of_question(data)
    first = [name for name in ("item", "text", "annotator", "question", "label") if name in table]
    return table[first + [name for name in table if name not in first]].fillna("")


def _of_question(data: Dataset) -> pd.DataFrame:
    is_hashed = not data.has_splits and not data.corrected
    items = data.items.drop(columns=["tied", "split"] if is_hashed else ["tied"])
    items = items.rename(columns={"question": "question_of_item"})
    items["gold"] = items["gold"].where(items["item"].isin(data.stated_gold.index))
    if items["gold"].isna().all():
        items = items.drop(columns="gold")
    if data.votes.empty and data.machine_votes.empty:
        return items
    votes = data.votes.replace({"annotator": {ANONYMOUS: UNNAMED}})
    group_of = {member: name for name, members in data.groups.items() for member in members}
    is_in_one_each = len(group_of) == sum(map(len, data.groups.values()))
    if group_of and is_in_one_each and "group" not in data.attributes:
        votes = votes.assign(annotator_group=votes["annotator"].map(group_of))
    votes = votes.join(data.attributes.add_prefix("annotator_"), on="annotator")
    if data.machines:
        votes = pd.concat([votes.assign(role="person"), data.machine_votes.assign(role=MACHINE)])
    return items.merge(votes, on="item", how="left", suffixes=("_of_item", ""))
