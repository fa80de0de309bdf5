"""One question's rows as its votes, its gold and its classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from annobert import limits
from annobert.data import gold, labels
from annobert.data.per_question import order_for, positive_for, rules_for
from annobert.errors import AnnoBERTError, listed, option, quoted
from annobert.io.assembly.choices import single_labels
from annobert.io.assembly.gold_column import single_golds, stated_gold
from annobert.io.assembly.ledger import Ledger
from annobert.io.assembly.repeats import collapse_repeats
from annobert.io.read_options import ReadOptions

_MANY_BLANKS = 0.25


@dataclass(frozen=True)
class Tally:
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
    stated = stated_gold(rows, ledger)
    is_machines = votes["annotator"].isin(options.machines or ())
    given = _given_gold(stated, votes[~is_machines], label_map, options, ledger)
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
    if not is_machines.all():  # Which class is the rarer is for the people to say.
        frequency = votes.loc[~is_machines, "label"].value_counts()
    positive = labels.choose_positive(classes, frequency.to_dict(), named)
    return Tally(
        votes[~is_machines],
        votes[is_machines],
        stated,
        given,
        classes,
        ordered,
        positive,
        label_map,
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
    if not options.label_map and (same := labels.one_yes_and_no(answers.map(spelling))):
        ledger.note(f"Read {', '.join(f'{quoted(a)} as {quoted(b)}' for a, b in same.items())}.")
        spelling = {typed: same.get(label, label) for typed, label in spelling.items()}
    return rows.assign(
        label=answers.map(spelling).astype(str), gold=golds.map(spelling).astype(str)
    )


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
    if (votes["label"] == "").mean() > _MANY_BLANKS:
        ledger.note(
            "Many rows have no label. If a blank has a meaning, give it a class, as in "
            f"{option('label_map', f'{labels.BLANK}=fine')}."
        )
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


def _given_gold(
    stated: pd.Series,
    votes: pd.DataFrame,
    label_map: dict[str, str],
    options: ReadOptions,
    ledger: Ledger,
) -> pd.Series:
    given = gold.usable_gold(stated, votes, label_map)
    if given is not None:
        return given
    column = next((part.columns["gold"] for part in ledger.parts if "gold" in part.columns), "gold")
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
