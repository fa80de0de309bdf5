"""One question's rows as its votes, its gold and its classes."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from annobert import limits
from annobert.data import gold, labels
from annobert.data.per_question import order_for, positive_for, rules_for
from annobert.errors import AnnoBERTError, listed, option, quoted
from annobert.io.assembly.choices import respelt, single_labels
from annobert.io.assembly.ledger import Ledger
from annobert.io.assembly.repeats import collapse_repeats
from annobert.io.read_options import ReadOptions

_MANY_BLANKS = 0.25
# What a sheet says in its gold column when there is none.
_UNDECIDED = labels.PLACEHOLDERS | {"tie", "tied", "?", "no majority"}


class Tally(NamedTuple):
    votes: pd.DataFrame
    machine_votes: pd.DataFrame
    # The data's own gold by item: as it was typed, and as it is used.
    stated: pd.Series
    given: pd.Series
    classes: tuple[str, ...]
    ordered: bool
    positive: str | None
    label_map: dict[str, str]


def tally_question(
    rows: pd.DataFrame, name: str, questions: Sequence[str], options: ReadOptions, ledger: Ledger
) -> Tally:
    label_map = rules_for(options.label_map, name, questions)
    if (rule := labels.blank_rule(label_map, rows["label"].unique())) is not None:
        label_map = {labels.BLANK if one == rule else one: to for one, to in label_map.items()}
        is_blank = rows["is_vote"] & (rows["label"] == "")
        rows = rows.assign(label=rows["label"].mask(is_blank, labels.BLANK))
    if len(questions) > 1:  # Any vote may be missing.
        rows = rows[(rows["label"] != "") | (rows["gold"] != "")]
    rows = _with_labels(rows, options, ledger)
    votes = collapse_repeats(_countable(rows[rows["is_vote"]], ledger), options, ledger)
    golds = rows[rows["gold"] != ""].drop_duplicates(["item", "gold"])
    ledger.refuse_conflict(golds, "gold", f"Correct one, or name a column with {option('gold')}.")
    stated = golds.set_index("item")["gold"].astype(str)
    is_machines = votes["annotator"].isin(options.machines or ())
    if (given := gold.usable_gold(stated, votes[~is_machines], label_map)) is None:
        _other_scale(stated, votes["label"][~is_machines], options, ledger)
        given = stated.iloc[:0]
    votes = _mapped(votes, label_map, ledger, is_only=len(questions) == 1)
    _check_class_count(given, "gold", ledger)

    frequency = (given if votes.empty else votes["label"]).value_counts()
    found = {*frequency.index, *given.unique()}
    # A column of noughts is still a yes/no question.
    if len(found) == 1 and (len(questions) > 1 or ledger.joining_parts):
        (only,) = found
        found |= {one for one in labels.both_answers(only) if one != labels.label_key(only)}
    classes, ordered = labels.order_classes(found, order_for(options.order, found, name, questions))
    named = positive_for(options.positive, classes, name, questions)
    is_machines = votes["annotator"].isin(options.machines or ())
    people, machines = votes[~is_machines], votes[is_machines]
    if len(people):  # Which class is the rarer is for the people to say.
        frequency = people["label"].value_counts()
    positive = labels.choose_positive(classes, frequency.to_dict(), named)
    return Tally(people, machines, stated, given, classes, ordered, positive, label_map)


def _with_labels(rows: pd.DataFrame, options: ReadOptions, ledger: Ledger) -> pd.DataFrame:
    """One spelling for each label, in the votes and in gold."""
    answers = rows["label"].where(rows["skip"] == "", "")
    if options.choice is None:
        _check_class_count(answers, "label", ledger, slack=10)
    answers = single_labels(answers, rows, options.choice, ledger, is_gold=False)
    undecided = _UNDECIDED - set(map(labels.label_key, rows["label"].unique()))
    golds = rows["gold"].mask(rows["gold"].str.casefold().isin(list(undecided)), "")
    golds = single_labels(golds, rows, options.choice, ledger, is_gold=True)
    spelling = labels.common_spellings(*(own for own in (answers, golds) if any(own.unique())))
    if not options.label_map and (same := labels.one_yes_and_no(respelt(answers, spelling))):
        ledger.note(f"Read {', '.join(f'{quoted(a)} as {quoted(b)}' for a, b in same.items())}.")
        spelling = {typed: same.get(label, label) for typed, label in spelling.items()}
    return rows.assign(label=respelt(answers, spelling), gold=respelt(golds, spelling))


def _check_class_count(values: pd.Series, role: str, ledger: Ledger, slack: int = 1) -> None:
    """`slack` leaves room for spellings and label maps that have yet to be applied."""
    distinct = list(filter(None, values.unique().tolist()))
    if len(distinct) > limits.CLASSES * slack:
        column = next((p.columns[role] for p in ledger.parts if role in p.columns), role)
        raise AnnoBERTError(
            f"{ledger.parts[0].source.name}: {quoted(column)} does not look like classes. It has "
            f"{len(distinct):,} different values, such as {listed(distinct[:3])}, and the limit is "
            f"{limits.CLASSES}. Name another column with {option(role)}, or round the values."
        )


def _countable(votes: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    votes = ledger.keep(votes, votes["skip"] == "", votes["skip"])
    if (votes["label"] == "").mean() > _MANY_BLANKS:
        rule = option("label_map", f"{labels.BLANK}=fine")
        ledger.note(f"Many rows have no label. If a blank has a meaning, give it a class: {rule}.")
    votes = ledger.keep(votes, votes["label"] != "", "no label")
    votes = ledger.keep(votes, votes["annotator"] != "", "no annotator")
    distinct = votes["label"].unique()
    placeholders = [label for label in distinct if label.casefold() in labels.PLACEHOLDERS]
    others = [label for label in distinct if label not in placeholders]
    is_scale = others and all(labels.number(label) is not None for label in others)
    for label in placeholders:
        if is_scale or label[0] == "#":
            votes = ledger.keep(votes, votes["label"] != label, f"'{label}' marks an empty cell")
        else:
            rule = option("label_map", f"{label}=")
            ledger.note(f"{label!r} is read as a class. If it is no vote, use {rule}.")
    return votes


def _other_scale(stated: pd.Series, votes: pd.Series, options: ReadOptions, ledger: Ledger) -> None:
    column = next((part.columns["gold"] for part in ledger.parts if "gold" in part.columns), "gold")
    problem = (
        f"{quoted(column)} is on another scale ({listed(sorted(stated.unique()))}) than the votes "
        f"({listed(labels.order_classes(votes.unique(), None)[0])})"
    )
    advice = f"Join them with {option('label_map')}."
    if options.gold is not None:
        raise AnnoBERTError(f"{problem}. {advice}")
    ledger.note(f"{problem} and was not used: gold is the majority. {advice}")


def _mapped(
    votes: pd.DataFrame, label_map: dict[str, str], ledger: Ledger, *, is_only: bool
) -> pd.DataFrame:
    if label_map and not votes.empty:
        distinct = votes["label"].unique()
        if is_only and (unused := labels.unused_rules(distinct, label_map)):
            ledger.note(f"No label matches {listed(unused)} in the label map.")
        votes = votes.assign(label=gold.mapped(votes["label"], label_map))
        votes = ledger.keep(votes, votes["label"].notna(), "dropped by the label map")
        if votes.empty:
            raise AnnoBERTError(f"The label map drops every label: {listed(distinct)}.")
    _check_class_count(votes["label"], "label", ledger)
    return votes
