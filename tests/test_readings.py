"""Which column is which: folders and tables that were misread, and others of their kinds."""

import json
import random
import re
import shlex

import pandas as pd
import pytest
from helpers import FIXTURES, triples, votes
from reading import PEOPLE, SAID, TEXTS, WORDS, cast, judgements, read_or_follow, ways

import annobert
from annobert import AnnoBERTError

FOLDERS = sorted(path for path in (FIXTURES / "votes").iterdir() if path.is_dir())
TABLES = FIXTURES / "untidy" / "tables"
ASKED = {"label_named_annotator"}
REFUSED = {"unquoted_line_break": r"row 4.*line break"}


def inputs(folder):
    return sorted(path for path in folder.iterdir() if path.name != "expected.csv")


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.name)
def test_a_folder_of_votes(folder, cli, tmp_path):
    if folder.name in REFUSED:
        with pytest.raises(AnnoBERTError, match=REFUSED[folder.name]):
            annobert.read(inputs(folder))
        return
    expected = pd.read_csv(folder / "expected.csv", dtype=str, keep_default_na=False)
    flags = []
    if folder.name in ASKED:
        flags = shlex.split(cli("check", *inputs(folder), status=2).err.splitlines()[1])
    said = cli("check", *inputs(folder), *flags, "--out", tmp_path / "tidy.csv").err
    assert cast(annobert.read(tmp_path / "tidy.csv")) == sorted(expected.itertuples(False, None))
    who, label, text = re.search(r"example, '?(.*?)'? said '(.*?)'.* of '(.*)'", said).groups()
    rows = expected.replace({"annotator": {"": "someone"}}).to_numpy()[:, :3].tolist()
    assert [text, who, label] in rows


def test_what_those_folders_hold_besides_votes():
    lists = annobert.read(inputs(FIXTURES / "votes" / "parallel_lists"))
    assert set(lists.items["split"]) == {"dev"} and lists.attributes["gender"]["Reader_2"] == "M"
    log = annobert.read(inputs(FIXTURES / "votes" / "modlog_approval_positive"))
    assert log.positive == "removecomment"
    unanimous = inputs(FIXTURES / "votes" / "unanimous_question_dropped")
    assert "pride" in annobert.read(unanimous, questions="all").questions


def test_options_say_which_columns_join_two_files():
    files = inputs(FIXTURES / "votes" / "join_key_named_comment")
    for item in ("comment,id", "comment"):
        assert triples(annobert.read(files, item=item)) == triples(annobert.read(files))
    texts = pd.DataFrame({"a": range(10), "b": range(9, -1, -1), "text": [*"klmnopqrst"]})
    with pytest.raises(AnnoBERTError) as asked:
        annobert.read([texts, files[1]])
    first = [annobert.read([texts, files[1]], **way) for way in ways(asked.value)]
    assert [one.items.set_index("item")["text"]["0"] for one in first] == ["k", "t"]


@pytest.mark.parametrize(("name", "total"), [("counts_one_short", 89), ("counts_units_row", 90)])
def test_counts_with_a_flaw(name, total):
    data = annobert.read(TABLES / f"{name}.csv")
    assert (len(data.votes), len(data.classes)) == (total, 3)


def test_cells_that_are_no_votes():
    unscored, was_asked = read_or_follow(TABLES / "jigsaw_minus1.csv")
    assert was_asked and len(unscored.votes) == 120 and unscored["toxic"].classes == ("0", "1")
    errors = annobert.read(TABLES / "jigsaw_error.csv")
    assert set(errors.votes["label"]) == {"0", "1"}
    assert "'#DIV/0!' marks an empty cell on insult" in set(errors.left_out["reason"])


def test_a_spreadsheets_day_numbers_are_dates():
    log = pd.read_csv(TABLES / "log_date_serial.csv")
    items = annobert.read(TABLES / "log_date_serial.csv", test_weeks=1).items
    recent = log["comment"][log["date"] > log["date"].max() - 7]
    assert set(items.query("split == 'test'")["text"]) == set(recent)


def test_raters_who_dissent_are_raters():
    assert len(annobert.read(TABLES / "wide_two_dissenters.csv").annotators) == 7


def test_a_repeated_row_is_counted_once_whatever_its_questions():
    result = annobert.check(TABLES / "two_questions_repeats.csv")
    for own in (result, *result["questions"].values()):
        assert [(left["reason"], left["count"]) for left in own["left_out"]] == [("repeat", 20)]


def test_sparse_categories_with_short_names_are_questions():
    chance = random.Random(0)
    cells = {n: [chance.choice(["", "", "0", "0", "1"]) for _ in TEXTS] for n in ("H", "V", "HR")}
    data, _ = read_or_follow(pd.DataFrame({"prompt": TEXTS} | cells))
    assert data.questions == ["H", "V", "HR"] and not data.annotators


def test_what_is_constant_for_each_person_is_an_attribute():
    jobs, said = ["nurse", "cook", "nurse"], judgements(random.Random(0), [*"12345"])
    rows = [
        (t, at, own[at], jobs[at]) for t, own in zip(TEXTS, said, strict=True) for at in range(3)
    ]
    table = pd.DataFrame(rows, columns=["text", "rater", "politeness", "occupation"])
    for options in ({}, {"questions": "all"}):
        data = annobert.read(table, **options)
        assert data.questions == ["politeness"] and list(data.attributes["occupation"]) == jobs


def test_names_in_brackets_and_a_scale_with_its_meanings():
    scale = ["1 (negative)", "2", "3", "4", "5 (positive)"]
    experts = [f"Expert {n}" for n in (1, 2, 3)]
    table = pd.DataFrame(judgements(random.Random(0), scale, 0.8), TEXTS).rename_axis("text")
    one = table.set_axis([f"Label ({name})" for name in experts], axis=1)
    data = annobert.read(one)
    assert data.annotators == list(one) and data.ordered and list(data.classes) == scale
    both = table.set_axis([f"Tone ({name})" for name in experts], axis=1).join(
        table[::-1].set_axis(TEXTS).set_axis([f"Insult ({name})" for name in experts], axis=1)
    )
    assert annobert.read(both.rename_axis("text")).annotators == experts


def test_an_id_that_pandas_made_a_decimal_is_the_same_id():
    rows = [(t, who, "fine") for t, who in zip(TEXTS, ["7", "7.0", "8", "9.0"] * 2, strict=False)]
    assert annobert.read(votes(*rows)).annotators == ["7", "8", "9.0"]
    sections = votes(*rows).assign(item=["1", "1.0", "1.1", "1.2", "2", "2.0", "2.1", "3"])
    assert len(annobert.read(sections).items) == 8


def test_a_users_short_turns_are_the_texts_of_a_dialogue():
    turns = [f"{word} {n}" if n % 4 else f"{word}{n}" for n, word in enumerate(WORDS * 12)]
    table = pd.DataFrame({"agent": TEXTS * 3, "user": turns, "label": ["fine", "rude"] * 72})
    items = annobert.read(table).items
    assert items["text"].tolist() == turns and items["context"].tolist() == TEXTS * 3


def test_raters_who_shared_out_the_texts_need_not_agree():
    rows = [
        {"text": f"{text} {at}", f"en_a{at}": str(int(n % every == 0))}
        for at, every in enumerate((2, 5, 40))
        for n, text in enumerate(TEXTS)
    ]
    assert annobert.read(pd.DataFrame(rows)).annotators == ["en_a0", "en_a1", "en_a2"]


def test_answers_that_one_file_cannot_give_are_not_its_gold():
    first = pd.DataFrame({"text": TEXTS, "toxic": ["0", "1"] * 24, "emotion": WORDS * 4})
    second = first.assign(text=first["text"] + "!", emotion=[f"mood{n}" for n in range(48)])
    assert annobert.read([first, second], questions="all")["emotion"].stated_gold.empty


def test_overall_is_a_question_where_each_person_answers_it():
    chance, scale = random.Random(0), [*"12345"]
    both = zip(TEXTS, judgements(chance, scale), judgements(chance, scale), strict=True)
    rows = [(t, *one) for t, a, b in both for one in zip(PEOPLE, a, b, strict=True)]
    table = pd.DataFrame(rows, columns=["text", "rater", "fluency", "overall"])
    assert annobert.read(table).questions == ["fluency", "overall"]


def test_machines_keep_their_role_through_check(cli, tmp_path):
    rows = [
        (t, *one)
        for t, own in zip(TEXTS, SAID, strict=False)
        for one in zip("abc", own, strict=True)
    ]
    table = votes(*rows, ("Only the machine read this", "c", "rude"))
    table.to_csv(tmp_path / "v.csv", index=False)
    printed = cli(
        "check", tmp_path / "v.csv", "--machines", "c", "--json", "--out", tmp_path / "t.csv"
    )
    result, people = json.loads(printed.out), annobert.check(table[table["annotator"] != "c"])
    assert result["machine_votes"] == {"c": 13}
    assert all(result[key] == people[key] for key in ("votes", "alpha", "kappa", "pairs"))
    again = annobert.read(tmp_path / "t.csv")
    assert (again.machines, len(again.machine_votes), again.annotators) == (("c",), 13, ["a", "b"])
    cli("check", tmp_path / "v.csv", "--machines", "a,b,c", "--out", tmp_path / "all.csv")
    assert len(annobert.read(tmp_path / "all.csv").machine_votes) == 37
