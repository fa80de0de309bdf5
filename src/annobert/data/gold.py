"""Each item's agreed label: the one that the data gives, or else the majority."""

from collections.abc import Mapping

import pandas as pd

from annobert.data import labels

_ENOUGH_TO_JUDGE = 20


def majority(votes: pd.DataFrame) -> pd.Series:
    """The label with the most votes, by item. Tied items are absent."""
    counts = votes.groupby(["item", "label"], sort=False).size().reset_index(name="votes")
    top = counts[counts["votes"] == counts.groupby("item")["votes"].transform("max")]
    return top.drop_duplicates("item", keep=False).set_index("item")["label"]


def usable_gold(
    stated: pd.Series, votes: pd.DataFrame, label_map: Mapping[str, str]
) -> pd.Series | None:
    """The stated gold in the votes' mapped classes, or None if it is on another scale."""
    if stated.empty or votes.empty or _is_on_scale(stated, votes):
        return mapped(stated, label_map)
    # ConvAbuse's gold is already in the classes that its ratings are mapped to.
    classes = mapped(votes["label"], label_map)
    if _is_on_scale(stated, votes.assign(label=classes).dropna(subset="label")):
        return stated
    is_mapped_apart = not set(stated.unique()) & set(votes["label"].unique())
    if is_mapped_apart and set(mapped(stated, label_map)) == set(classes):
        return mapped(stated, label_map)
    return None


def agreed_labels(items: pd.Series, given: pd.Series, votes: pd.DataFrame) -> pd.Series:
    """Each item's given gold or, failing that, its majority. A tied item has neither."""
    agreed = pd.concat([given, majority(votes)])
    return labels.as_text(items.map(agreed[~agreed.index.duplicated()]))


def mapped(values: pd.Series, label_map: Mapping[str, str]) -> pd.Series:
    """Labels after the map, without those that it drops."""
    if not label_map:
        return values
    values = values.map(labels.map_labels(values.unique(), label_map)).astype(str)
    values = values[values != ""]
    return values.map(labels.common_spellings(values)).astype(str)


def _is_on_scale(gold: pd.Series, votes: pd.DataFrame) -> bool:
    in_gold, in_votes = set(gold.unique()), set(votes["label"].unique())
    if in_gold == in_votes or not in_gold & in_votes:
        return in_gold == in_votes
    both = pd.concat([gold, majority(votes)], axis=1, join="inner")
    return len(both) < _ENOUGH_TO_JUDGE or (both["gold"] == both["label"]).mean() >= 0.5
