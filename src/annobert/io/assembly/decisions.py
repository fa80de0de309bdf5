"""Joining the votes that annobert stored, which are moderators' and machines', to a user's own."""

import pandas as pd

from annobert.data import labels
from annobert.data.labels import KEEP, REMOVE, label_key
from annobert.errors import quoted
from annobert.io.assembly.ledger import Ledger
from annobert.io.detection.part import IS_POSITIVE
from annobert.io.read_options import ReadOptions

Questions = dict[str, pd.DataFrame]
_DECISION = "decision"


def with_stored_votes(
    log: Questions, stored: pd.DataFrame, options: ReadOptions, ledger: Ledger
) -> Questions:
    """A vote on a named question stays with it. Decisions to keep or remove are one question."""
    classes = {name: _classes(rows, options) for name, rows in log.items()}
    known, joined = {label_key(name): name for name in log}, dict(log)
    is_decision = _is_decision(stored, classes)
    named = stored[~is_decision]
    for name, own in named.groupby("question", sort=False):
        target = known.get(label_key(name), name)
        is_machines = all(ledger.parts[at].format == "machine_votes" for at in own["part"].unique())
        # People's one question has no name of its own, and so is the machine's one rule.
        if is_machines and list(joined) == ["label"] and named["question"].nunique() == 1:
            joined, classes, target = {name: joined["label"]}, {name: classes["label"]}, name
        joined[target] = _joined(joined.get(target), classes.get(target), own, options, ledger)
    if len(decisions := stored[is_decision]):
        target = ledger.decision = _decision_question(classes, decisions)
        log_rows, own_classes = joined.get(target), classes.get(target)
        joined[target] = _joined(log_rows, own_classes, decisions, options, ledger)
    return joined


def _classes(log: pd.DataFrame, options: ReadOptions) -> pd.Series:
    """The class of each of a log's labels, by the label as it was typed."""
    typed = log["label"].where(log["is_vote"], log["gold"])
    typed = typed[typed != ""]
    classes = typed.map(labels.common_spellings(typed))
    classes = classes.map(labels.map_labels(classes.unique(), options.label_map or {}))
    return classes.set_axis(typed)[lambda own: own != ""]


def _is_decision(stored: pd.DataFrame, log: dict[str, pd.Series]) -> pd.Series:
    """Version 1 named a decision after the model that was served, so the name must be weighed."""
    is_new = stored["question"] == ""
    if "may_be_decision" not in stored:
        return is_new
    is_old = stored["may_be_decision"].eq(True) & (stored[IS_POSITIVE] != "")
    asked, known = stored["question"].map(label_key), set(map(label_key, log))
    others = set(asked[is_old]) - known - {"toxicity", "label"}
    is_only = asked.isin(others) & (len(others) == 1 and len(log) <= 1 and not (known & set(asked)))
    is_general = asked.isin({"toxicity", "label"} - known) | (asked.isin(known) & (len(log) == 1))
    is_moderation = stored["label"].map(labels.is_moderation)
    return is_new | (is_old & (is_general | is_only | (is_moderation & ~asked.isin(known))))


def _decision_question(log: dict[str, pd.Series], decisions: pd.DataFrame) -> str:
    binary = [name for name, own in log.items() if own.nunique() <= 2]
    moderated = [name for name in binary if any(map(labels.is_moderation, log[name].unique()))]
    said = set(map(label_key, decisions["label"].unique()))
    spelt = [name for name in log if said <= set(map(label_key, log[name].unique()))]
    if len(log) == 1 and (binary or spelt):
        return next(iter(log))
    if len(moderated) == 1:
        return moderated[0]
    first, *others = decisions["question"].unique()
    return first if first and not others else _DECISION


def _joined(
    log: pd.DataFrame | None,
    classes: pd.Series | None,
    stored: pd.DataFrame,
    options: ReadOptions,
    ledger: Ledger,
) -> pd.DataFrame:
    """The stored votes follow the log's, in the log's own labels: yes as remove, say."""
    label = stored["label"]
    if classes is None:
        # Each model that was served had its own words for the same two decisions.
        if label.groupby(stored[IS_POSITIVE]).nunique().drop("", errors="ignore").max() > 1:
            label = stored[IS_POSITIVE].map({"true": REMOVE, "false": KEEP}).fillna(label)
    else:
        counts = classes.value_counts()
        is_other = ~label.map(label_key).isin(set(map(label_key, counts.index)))
        if len(counts) == 2 and is_other.any():
            positive = labels.choose_positive([*counts.index], counts.to_dict(), options.positive)
            meant = {"true": positive, "false": counts.drop(positive).index[0]}
            decided = stored[IS_POSITIVE].map(meant)
            label = label.mask(is_other & decided.notna(), decided)
            ledger.note(f"In the votes that annobert stored, a flag counts as {quoted(positive)}.")
        # The label map is yet to be applied, so they are spelt as the log spells them.
        as_typed = dict(zip(classes.map(label_key), classes.index, strict=True))
        label = label.map(lambda one: as_typed.get(label_key(one), one))
    # A lead's ruling is stored as gold on the lead's own vote.
    return pd.concat([log, stored.assign(label=label, gold=label.where(stored["gold"] != "", ""))])
