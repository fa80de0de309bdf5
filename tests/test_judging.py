"""A reading whose result makes no sense is a question, and only sound ways are offered."""

import json
import random
import re
from contextlib import suppress

import pandas as pd
import pytest
from reading import TEXTS, cast, judgements, read_or_follow, ways

import annobert
from annobert import AnnoBERTError
from annobert.io import trying
from annobert.io.doubt import Doubt


def test_a_control_text_in_every_batch_loses_no_votes_unasked():
    said = judgements(random.Random(0), ["fine", "rude"])
    rows = [(f"{text} {n}", *own) for n in range(9) for text, own in zip(TEXTS, said, strict=True)]
    rows += [("Everybody is shown this one", *own) for own in said[:12]]
    table = pd.DataFrame(rows, columns=["text", "worker_0", "worker_1", "worker_2"])
    data, was_asked = read_or_follow(table)
    assert was_asked and len(data.votes) == 3 * len(rows)


def test_lists_that_cannot_be_read_are_not_passed_over_for_another_column():
    chance = random.Random(0)
    sliders = [[chance.random() for _ in range(30)] for _ in TEXTS]
    table = pd.DataFrame({"text": TEXTS, "topic": ["bus", "tea"] * 24, "ratings": sliders})
    with pytest.raises(AnnoBERTError, match="lists in 'ratings' are not used"):
        annobert.read(table)


def test_advice_on_a_large_file_is_tried_on_whole_items():
    rows = [
        (f"{TEXTS[n % 48]} {n}", who, str((n + (n % 5 == who)) % 2))
        for who in range(3)
        for n in range(35_000)
    ]
    with pytest.raises(AnnoBERTError, match="on a sample") as asked:
        annobert.read(pd.DataFrame(rows, columns=["text", "initials", "label"]))
    items, cast_votes = re.search(r"([\d,]+) items, ([\d,]+) votes", str(asked.value)).groups()
    assert ways(asked.value)[0] == {"annotator": "initials"}
    assert int(cast_votes.replace(",", "")) == 3 * int(items.replace(",", "")) < 60_000


def test_a_column_with_classes_of_its_own_is_not_offered_as_a_rater():
    chance, raters = random.Random(0), ["Rude (Expert 1)", "Rude (Expert 2)"]
    table = pd.DataFrame(judgements(chance, ["no", "yes"], people=2), columns=raters)
    table = table.assign(text=TEXTS, **{"Level (Expert 2)": chance.choices("23456", k=48)})
    with pytest.raises(AnnoBERTError) as asked:
        annobert.read(table)
    offered = [way["annotator_columns"] for way in ways(asked.value) if "annotator_columns" in way]
    assert offered == [raters]


def test_facts_that_each_voters_row_repeats_are_not_the_votes():
    said = judgements(random.Random(0), ["fine", "rude"])
    rows = [
        {"text": text, "label_1": n % 2, "label_2": n % 2, "judged": one}
        for n, (text, own) in enumerate(zip(TEXTS, said, strict=True))
        for one in own
    ]
    data, was_asked = read_or_follow(pd.DataFrame(rows))
    assert was_asked and cast(data) == sorted((row["text"], "", row["judged"]) for row in rows)


def test_votes_on_different_pairs_are_not_pooled_unasked():
    said = judgements(random.Random(0), ["fine", "rude"])
    rows = [
        (f"Reply {n % 16}, in a few words", TEXTS[n], one) for n in range(48) for one in said[n]
    ]
    table = pd.DataFrame(rows, columns=["text", "opening", "label"])
    with pytest.raises(AnnoBERTError, match="pooled") as asked:
        annobert.read(table, label="label")
    assert [len(annobert.read(table, **way).items) for way in ways(asked.value)] == [48, 16]
    reasons = [f"I thought so for reason {n}" for n in range(len(rows))]
    assert len(annobert.read(table.assign(opening=reasons)).items) == 16


MISLEADING = "label annotator text id rating worker_id comment notes toxic question user answer"
MEANINGLESS = "x1 x2 x3 q7 zork blip v_a Kk mno field_9 col w"


def made_up_table(seed):
    """A table in one of the layouts, with its columns renamed at random, and the votes in it."""
    chance = random.Random(seed)
    layout = ["long", "questions", "wide", "flags", "lists", "slots", "counts", "no ids"][seed % 8]
    labels = chance.choice([["0", "1"], ["fine", "rude", "spam"], [*"12345"]])
    labels = ["0", "1"] if layout == "flags" else labels
    pool = chance.choice([MISLEADING, MEANINGLESS, f"{MISLEADING} {MEANINGLESS}"]).split()
    # Beside raters' or categories' columns, `label` and its like can only mean their verdict.
    if layout in ("wide", "flags", "counts"):
        pool = [name for name in pool if name not in ("label", "rating", "answer")]
    text, a, b, c = chance.sample(pool, 4)
    crowd = chance.choice([[f"w{n}" for n in range(7)], [*"6789"], ["Ravi", "Zoe", "Uma", "Kofi"]])
    rows, expected = [], []
    others = judgements(chance, labels, 0.15), judgements(chance, labels, 0.6)
    for one, said, second, third in zip(TEXTS, judgements(chance, labels), *others, strict=True):
        people = chance.sample(crowd, 3)
        own = list(zip(people, said, second, strict=True))
        if layout in ("long", "no ids"):
            rows += [
                {text: one, b: v} | ({a: who} if layout == "long" else {}) for who, v, _ in own
            ]
        elif layout == "questions":
            rows += [{text: one, a: who, b: v, c: w} for who, v, w in own]
            expected += [(one, who, *pair) for who, v, w in own for pair in ((v, b), (w, c))]
        elif layout == "wide":
            rows.append({text: one} | dict(zip(people := (a, b, c), said, strict=True)))
        elif layout == "flags":
            rows.append({text: one} | (flags := {a: said[0], b: second[0], c: third[0]}))
            expected += [(one, "", value, name) for name, value in flags.items()]
        elif layout == "lists":
            rows.append({text: one, a: json.dumps(people), b: json.dumps(said)})
        elif layout == "slots":
            slots = {
                f"{n}_{at}": v
                for at, two in enumerate(own)
                for n, v in zip((a, b), two, strict=False)
            }
            rows.append({text: one} | slots)
        else:
            said = [(a, b, c)[labels.index(value) % 3] for value in said[:2]] + [
                chance.choice((a, b, c))
            ]
            rows.append({text: one} | {name: said.count(name) for name in (a, b, c)})
        if layout not in ("questions", "flags"):
            people = [""] * 3 if layout in ("counts", "no ids") else people
            expected += [(one, *pair) for pair in zip(people, said, strict=True)]
    table = pd.DataFrame(rows)
    return table[chance.sample(list(table), len(table.columns))], sorted(expected)


@pytest.mark.parametrize("seed", range(16))
def test_any_names_give_the_right_votes_or_a_question_with_the_right_advice(seed):
    table, expected = made_up_table(seed)
    try:
        data = annobert.read(table)
    except AnnoBERTError as error:
        assert any(cast(annobert.read(table, **way)) == expected for way in ways(error)), error
    else:
        assert cast(data) == expected


@pytest.mark.parametrize("seed", range(16, 32))
def test_no_names_give_other_votes(seed, monkeypatch):
    """Trying the ways takes most of the time, and here they are left untried."""
    monkeypatch.setattr(trying, "_question", lambda doubt, *_: doubt)
    table, expected = made_up_table(seed)
    with suppress(Doubt):
        assert cast(annobert.read(table)) == expected
