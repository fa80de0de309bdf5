"""From the rows that formats give to a Dataset: what counts as a vote, and each item's facts."""

import numpy as np
import pandas as pd

from annobert import limits
from annobert.data import gold, labels
from annobert.data.dataset import Dataset, positions
from annobert.data.splits import SPLIT_NAMES, TEST_PERCENT, fingerprints, hashed_splits
from annobert.errors import AnnoBERTError, counted, listed, quoted
from annobert.io.assembly import joining
from annobert.io.assembly.choices import single_labels
from annobert.io.assembly.gold_column import single_golds, stated_gold
from annobert.io.assembly.groups import find_groups
from annobert.io.assembly.ledger import Ledger, describe_files, describe_left_out
from annobert.io.detection.part import DETAIL, Part
from annobert.io.read_options import ReadOptions
from annobert.wording import option


def assemble(parts: list[Part], options: ReadOptions) -> Dataset:
    ledger = Ledger(parts)
    rows = joining.identify_items(joining.stack(parts), ledger)
    rows = _with_labels(rows, options, ledger)
    votes = _collapse_repeats(_countable(rows[rows["is_vote"]], ledger), ledger)
    if votes.empty and any(part.has_votes for part in parts):
        why = " ".join(describe_left_out(ledger.left_out()))
        raise AnnoBERTError(f"No votes are left in {listed(p.source.name for p in parts)}. {why}")

    stated = stated_gold(rows, ledger)
    given = _given_gold(stated, votes, options, ledger)
    votes = _mapped(votes, options, ledger)
    is_labelled = rows["item"].isin(votes["item"].unique()) | rows["item"].isin(given.index)
    texts = ledger.keep(rows[~rows["is_vote"]], is_labelled[~rows["is_vote"]], "no votes or gold")
    rows = rows[is_labelled]
    if rows.empty:
        raise AnnoBERTError(f"{parts[0].source.name} has no text with a label.")

    items = _items(rows, votes, given, ledger)
    has_splits = bool(rows["split"].ne("").any())
    frequency = (given if votes.empty else votes["label"]).value_counts()
    classes, ordered = labels.order_classes({*frequency.index, *given.unique()}, options.order)
    positive = labels.choose_positive(classes, frequency.to_dict(), options.positive)
    ledger.note(_summary(items, votes, classes, positive, ordered))

    files = ledger.files(pd.concat([table[["part", "row", "is_vote"]] for table in (votes, texts)]))
    left_out = ledger.left_out()
    order = np.lexsort(
        (pd.factorize(votes["annotator"], sort=True)[0], positions(votes["item"], items["item"]))
    )
    return Dataset(
        items=items,
        votes=votes[["item", "annotator", "label"]].iloc[order].reset_index(drop=True),
        classes=classes,
        positive=positive,
        ordered=ordered,
        has_splits=has_splits,
        groups=find_groups(votes, options),
        notes=(*describe_files(files), *describe_left_out(left_out), *ledger.notes),
        left_out=left_out,
        files=files,
        label_map=options.label_map or {},
        stated_gold=stated if given.empty else given,
    )


def _with_labels(rows: pd.DataFrame, options: ReadOptions, ledger: Ledger) -> pd.DataFrame:
    """One spelling for each label, in the votes and in gold."""
    answers = rows["label"].where(rows["skip"] == "", "")
    if options.choice is None:
        _check_class_count(answers, "label", ledger, slack=10)
    single = single_labels(answers, options.choice, lambda at: ledger.place(rows.loc[at]))
    answers = answers.map(single)
    golds = rows["gold"].map(single_golds(rows, options, ledger))
    spelling = labels.common_spellings(answers, golds)
    return rows.assign(label=answers.map(spelling), gold=golds.map(spelling))


def _check_class_count(values: pd.Series, role: str, ledger: Ledger, slack: int = 1) -> None:
    """`slack` leaves room for spellings and label maps that have yet to be applied."""
    distinct = values[values != ""].unique()
    if len(distinct) > limits.CLASSES * slack:
        column = next((p.columns[role] for p in ledger.parts if role in p.columns), role)
        raise AnnoBERTError(
            f"{ledger.parts[0].source.name}: {quoted(column)} does not look like classes. It has "
            f"{len(distinct):,} different values, such as {listed(distinct[:3])}, and the limit is "
            f"{limits.CLASSES}. Name another column with {option(role)}, or round the values."
        )


def _countable(votes: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    votes = ledger.keep(votes, votes["skip"] == "", votes["skip"])
    votes = ledger.keep(votes, votes["label"] != "", "no label")
    votes = ledger.keep(votes, votes["annotator"] != "", "no annotator")
    distinct = votes["label"].unique()
    placeholders = [label for label in distinct if label.casefold() in labels.PLACEHOLDERS]
    others = [label for label in distinct if label not in placeholders]
    if others and all(labels.number(label) is not None for label in others):
        reason = "'" + votes["label"] + "' marks an empty cell"
        return ledger.keep(votes, ~votes["label"].isin(placeholders), reason)
    for label in placeholders:
        ledger.note(
            f"{label!r} is read as a class. If it is no vote, use "
            f"{option('label_map', f'{label}=')}."
        )
    return votes


def _collapse_repeats(votes: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Of one person's votes on one item, keep the latest, or without times the last."""
    pair = ["item", "annotator"]
    repeated = votes[votes.duplicated(pair, keep=False)]
    if repeated.empty:
        return votes
    is_timed = repeated["time"].ne("").any()
    if is_timed:
        repeated = repeated.sort_values("time", key=_as_times, kind="stable", na_position="first")
    earlier = repeated[repeated.duplicated(pair, keep="last")]
    final = repeated.groupby(pair)["label"].transform("last")
    differs = earlier["label"] != final[earlier.index]
    ledger.note(
        f"Collapsed {counted(len(earlier), 'repeat')} of an annotator's vote on one item, keeping "
        f"the {'latest' if is_timed else 'last'}; {differs.sum():,} had another label."
    )
    reason = differs.map({True: "repeat with another label", False: "repeat"})
    is_kept = pd.Series(~votes.index.isin(earlier.index), votes.index)
    return ledger.keep(votes, is_kept, reason.reindex(votes.index))


def _as_times(times: pd.Series) -> pd.Series:
    seconds = pd.to_numeric(times, errors="coerce")
    if seconds.notna().any():
        return seconds
    return pd.to_datetime(times, errors="coerce", format="mixed", utc=True)


def _given_gold(
    stated: pd.Series, votes: pd.DataFrame, options: ReadOptions, ledger: Ledger
) -> pd.Series:
    given = gold.usable_gold(stated, votes, options.label_map or {})
    if given is not None:
        return given
    column = next(part.columns["gold"] for part in ledger.parts if "gold" in part.columns)
    problem = (
        f"{quoted(column)} is on another scale ({listed(sorted(stated.unique()))}) than the votes "
        f"({listed(labels.order_classes(votes['label'].unique(), None)[0])})"
    )
    if options.gold is not None:
        raise AnnoBERTError(
            f"{problem}. Bring the votes onto that scale with {option('label_map')}."
        )
    ledger.note(
        f"{problem} and was not used: gold is the majority. Join them with {option('label_map')}."
    )
    return stated.iloc[:0]


def _mapped(votes: pd.DataFrame, options: ReadOptions, ledger: Ledger) -> pd.DataFrame:
    if options.label_map and not votes.empty:
        distinct = votes["label"].unique()
        if unused := labels.unused_rules(distinct, options.label_map):
            ledger.note(f"No label matches {listed(unused)} in the label map.")
        votes = votes.assign(label=gold.mapped(votes["label"], options.label_map))
        votes = ledger.keep(votes, votes["label"].notna(), "dropped by the label map")
        if votes.empty:
            raise AnnoBERTError(f"The label map drops every label: {listed(distinct)}.")
    _check_class_count(votes["label"], "label", ledger)
    return votes


def _items(
    rows: pd.DataFrame, votes: pd.DataFrame, given: pd.Series, ledger: Ledger
) -> pd.DataFrame:
    _check_class_count(given, "gold", ledger)
    items = rows.loc[rows["text"] != "", ["item", "text"]].drop_duplicates("item")
    items = items.reset_index(drop=True)
    items["gold"] = gold.agreed_labels(items["item"], given, votes)
    items["split"] = _splits(rows, items, ledger)
    items["tied"] = items["gold"].isna()
    if rows["context"].ne("").any():
        items["context"] = _first_filled(rows, "context", items)
    for column in rows.columns[rows.columns.str.startswith(DETAIL)]:
        name = column.removeprefix(DETAIL)
        # A column that varies within an item describes the vote.
        pairs = rows.loc[rows[column] != "", ["item", column]].drop_duplicates()
        if name not in items and name != "context" and len(pairs) and pairs["item"].is_unique:
            items[name] = _first_filled(pairs, column, items)
    return items


def _first_filled(rows: pd.DataFrame, column: str, items: pd.DataFrame) -> pd.Series:
    filled = rows.loc[rows[column] != "", ["item", column]].drop_duplicates("item")
    return items["item"].map(filled.set_index("item")[column]).fillna("").astype(str)


def _splits(rows: pd.DataFrame, items: pd.DataFrame, ledger: Ledger) -> pd.Series:
    given = rows.loc[rows["split"] != "", ["item", "split", "part", "row"]]
    if given.empty:
        ledger.note(f"The data has no splits: a hash of the text puts {TEST_PERCENT}% in test.")
        return pd.Series(hashed_splits(items["text"].tolist()), dtype=str)
    splits = given["split"].str.lower().map(SPLIT_NAMES)
    if splits.isna().any():
        first = given[splits.isna()].iloc[0]
        raise AnnoBERTError(
            f"{ledger.place(first)} has the split {quoted(first['split'])}. Use train, dev or test."
        )
    given = given.assign(split=splits).drop_duplicates(["item", "split"])
    ledger.refuse_conflict(
        given, "split", "An item belongs to one split. Without an id column, the text is the item."
    )
    splits = items["item"].map(given.set_index("item")["split"])
    if blanks := splits.isna().sum():
        ledger.note(f"{counted(blanks, 'item')} with no split went to train, or to a copy's split.")
        twins = splits.groupby(fingerprints(items["text"].tolist())).transform("first")
        splits = splits.fillna(twins).fillna("train")
    return splits


def _summary(
    items: pd.DataFrame,
    votes: pd.DataFrame,
    classes: tuple[str, ...],
    positive: str | None,
    ordered: bool,
) -> str:
    ties = f" ({items['tied'].sum():,} tied, with no gold)" if items["tied"].any() else ""
    kind = "Ordered classes" if ordered else "Classes"
    return (
        f"{counted(len(items), 'item')}{ties}, {counted(len(votes), 'vote')}, "
        f"{counted(votes['annotator'].nunique(), 'annotator')}. {kind}: {listed(classes, 12)}"
        + (f"; {quoted(positive)} is positive." if positive else ".")
    )
