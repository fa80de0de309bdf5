"""From the rows that formats give to a Dataset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from annobert.data import gold
from annobert.data.dataset import ANONYMOUS, Dataset, positions, with_questions
from annobert.data.labels import is_moderation
from annobert.errors import AnnoBERTError, counted, listed, quoted
from annobert.io.assembly import joining, times
from annobert.io.assembly.attributes import attribute_table, find_attributes, find_groups
from annobert.io.assembly.items import item_table
from annobert.io.assembly.ledger import Ledger, describe_files, describe_left_out
from annobert.io.assembly.questions import split_questions
from annobert.io.assembly.repeats import latest_votes
from annobert.io.assembly.voters import find_machines, name_voters
from annobert.io.assembly.votes import Tally, tally_question
from annobert.io.detection.part import OVERRULES, UNNAMED, Part
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source


def assemble(parts: list[Part], people: list[Source], options: ReadOptions) -> Dataset:
    """`people` are files with a row for each annotator."""
    ledger = Ledger(parts)
    name_voters(parts, options)
    rows = joining.identify_items(joining.stack(parts), ledger)
    rows, options = find_machines(times.with_times(rows, options.date_order), options)
    tallies = _tallies(split_questions(rows, options, ledger), options, ledger)
    votes = pd.concat(own for one in tallies.values() for own in (one.votes, one.machine_votes))

    labelled = {*votes["item"].unique()}.union(*(one.given.index for one in tallies.values()))
    is_labelled = rows["item"].isin(labelled)
    texts = ledger.keep(rows[~rows["is_vote"]], is_labelled[~rows["is_vote"]], "no votes or gold")
    rows = rows if is_labelled.all() else rows[is_labelled]
    items = item_table(rows, options, ledger)
    named = votes[~votes["annotator"].isin([UNNAMED, *(options.machines or ())])]
    attributes, used = find_attributes(rows, people, options, ledger)
    whole = Dataset(
        items=items,
        votes=pd.DataFrame(),
        classes=(),
        positive=None,
        ordered=False,
        has_splits=bool(options.test_weeks or rows["split"].ne("").any()),
        groups=find_groups(named, options),
        attributes=attribute_table(attributes, sorted(named["annotator"].unique()), ledger),
        machines=options.machines or (),
        left_out=ledger.left_out(),
        files=ledger.files(pd.concat([votes, texts], join="inner"), used),
    )
    questions = [_question(whole, name, one, options, ledger) for name, one in tallies.items()]
    notes = (*describe_files(whole.files), *describe_left_out(whole.left_out, ledger.kept_repeat))
    titles = [f"{quoted(one.question)}: " if questions[1:] else "" for one in questions]
    summaries = [title + summary(one) for title, one in zip(titles, questions, strict=True)]
    notes += (*ledger.notes, *summaries, sample_vote(questions))
    return with_questions(replace(whole, notes=notes), [replace(q, notes=notes) for q in questions])


def _tallies(
    questions: dict[str, pd.DataFrame], options: ReadOptions, ledger: Ledger
) -> dict[str, Tally]:
    tallies = {}
    for name, rows in questions.items():
        with ledger.about(name if len(questions) > 1 else ""):
            tallies[name] = tally_question(rows, name, list(questions), options, ledger)
    files = listed(part.source.name for part in ledger.parts)
    has_votes = any(part.has_votes for part in ledger.parts)
    if has_votes and all(one.votes.empty and one.machine_votes.empty for one in tallies.values()):
        why = " ".join(describe_left_out(ledger.left_out()))
        raise AnnoBERTError(f"No votes are left in {files}. {why}")
    if empty := [name for name, one in tallies.items() if not one.classes]:
        if len(empty) == len(tallies):
            raise AnnoBERTError(f"{ledger.parts[0].source.name} has no text with a label.")
        ledger.note(f"Nobody answered {listed(empty)}.")
    return {name: one for name, one in tallies.items() if one.classes}


def _question(
    whole: Dataset, name: str, tally: Tally, options: ReadOptions, ledger: Ledger
) -> Dataset:
    votes, given, latest = tally.votes, tally.given, latest_votes(tally.votes)
    corrected = votes.loc[ledger.are_corrections(votes), "item"].unique()
    overturned = latest if options.gold_from == "latest" else latest[latest.index.isin(corrected)]
    if overturned.isna().any():
        row = votes[votes["item"] == overturned.isna().idxmax()].iloc[0]
        raise times.unclear_dates(ledger.place(row), row["time"], "which vote is the latest")
    if len(overturned):
        others = given.drop(overturned.index, errors="ignore")
        given = pd.concat([overturned, others]).rename("gold")

    ids = whole.items["item"]
    is_peoples = ids.isin(votes["item"].unique()) | ids.isin(given.index)
    is_its = is_peoples | ids.isin(tally.machine_votes["item"].unique())
    items = whole.items[is_its].reset_index(drop=True)
    items.insert(2, "gold", gold.agreed_labels(items["item"], given, votes))
    items.insert(4, "tied", items["gold"].isna() & is_peoples[is_its].to_numpy())
    against = votes[votes[OVERRULES] == "true"]
    upheld = against[against["label"].eq(against["item"].map(items.set_index("item")["gold"]))]
    who = votes["annotator"].mask(votes["annotator"] == UNNAMED, ANONYMOUS)
    votes = votes[["item", "annotator", "label"]].assign(annotator=who)
    by_name = pd.factorize(votes["annotator"], sort=True)[0]
    order = np.lexsort((by_name, positions(votes["item"], items["item"])))
    is_moderated = len(tally.classes) == 2 and any(map(is_moderation, tally.classes))
    return replace(
        whole,
        question=name,
        items=items,
        votes=votes.iloc[order].reset_index(drop=True),
        classes=tally.classes,
        positive=tally.positive,
        ordered=tally.ordered,
        label_map=tally.label_map,
        stated_gold=tally.stated if given.empty else given,
        latest_votes=latest,
        overturned=frozenset(overturned.index),
        corrected=frozenset(corrected),
        overruled=frozenset([*corrected, *upheld["item"]]),
        is_decision=name == ledger.decision if ledger.decision else is_moderated,
        machine_votes=tally.machine_votes[["item", "annotator", "label"]].reset_index(drop=True),
    )


def sample_vote(questions: Sequence[Dataset]) -> str:
    """One vote in words, by which a user can see at a glance whether a reading is right."""
    data = next((one for one in questions if len(one.votes)), questions[0])
    votes = data.votes if len(data.votes) else data.machine_votes
    gold = data.items.rename(columns={"gold": "label"}).assign(annotator=None)
    vote = (votes if len(votes) else gold).iloc[0]
    text = data.items.loc[data.items["item"] == vote["item"], "text"].iloc[0]
    who = quoted(vote["annotator"]) if vote["annotator"] else "someone" if len(votes) else "gold"
    asked = f" on {quoted(data.question)}" if questions[1:] else ""
    return f"For example, {who} said {quoted(vote['label'])}{asked} of {quoted(text)}."


def summary(data: Dataset) -> str:
    tied = 0 if data.by_question else data.items["tied"].sum()
    ties = f" ({tied:,} tied, with no gold)" if tied else ""
    is_anonymous = len(data.votes) and not data.annotators
    people = " with no ids" if is_anonymous else f", {counted(len(data.annotators), 'annotator')}"
    if by_machines := len(data.machine_votes):
        people += f"; {counted(by_machines, 'vote')} by the machine {listed(data.machines)}"
    kind = "Questions" if data.by_question else "Ordered classes" if data.ordered else "Classes"
    positive = f"; {quoted(data.positive)} is positive" if data.positive else ""
    return (
        f"{counted(len(data.items), 'item')}{ties}, {counted(len(data.votes), 'vote')}{people}. "
        f"{kind}: {listed(data.classes or data.questions, 12)}{positive}."
    )
