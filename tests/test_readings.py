"""Tables of any layout and names give the right votes, or a question that leads to them."""

import json
import random
import re
import shlex

import pandas as pd
import pytest
from helpers import FIXTURES, advice, triples, votes, write_rows

import annobert
from annobert import AnnoBERTError

FOLDERS = sorted(path for path in (FIXTURES / "votes").iterdir() if path.is_dir())
TABLES = FIXTURES / "untidy" / "tables"
ASKED = {"label_named_annotator"}
REFUSED = {"unquoted_line_break": r"row 4.*line break"}


def inputs(folder):
    return sorted(path for path in folder.iterdir() if path.name != "expected.csv")


def cast(data):
    table = data.votes.merge(data.items[["item", "text"]])
    columns = ["text", "annotator", "label", *["question"] * ("question" in table)]
    return sorted(table[columns].itertuples(index=False, name=None))


def ways(error):
    """The options of each way that a question offers, as keywords."""
    lines = re.findall(r"^  (\w+=.*)$", str(error), re.MULTILINE)
    return [{name: value for one in advice(line) for name, value in one.items()} for line in lines]


def read_or_follow(source, **options):
    """The reading, by the first advice if it takes any, and whether it did."""
    try:
        return annobert.read(source, **options), False
    except AnnoBERTError as error:
        assert ways(error), error
        return annobert.read(source, **options | ways(error)[0]), True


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


WORDS = ["tea", "bus", "map", "shelf", "gate", "hall", "bench", "pen", "van", "cup", "jar", "bed"]
TEXTS = [f"The {a} by the {b} was late again" for a in WORDS for b in WORDS[:4]]


def judgements(chance, labels, rate=0.4, people=3):
    """For each text, what several people who mostly agree said."""
    truths = [chance.choice(labels[1:]) if chance.random() < rate else labels[0] for _ in TEXTS]
    slip = lambda truth: truth if chance.random() < 0.85 else chance.choice([truth, *labels])  # noqa: E731
    return [[slip(truth) for _ in range(people)] for truth in truths]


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


SAID = judgements(random.Random(1), ["fine", "rude"])[:12]
PEOPLE = ["u1", "u2", "u3"]
LISTS = {
    "python": lambda own: {"labels": str(own)},
    "commas": lambda own: {"said": ", ".join(own)},
    "slashes beside their verdict": lambda own: {"label": own[0], "said": "/".join(own)},
    "ids beside them": lambda own: {"worker_ids": "u1;u2;u3", "said": ";".join(own)},
    "an object of lists": lambda own: {"work": {"annotator_id": PEOPLE, "label": own}},
    "hashes": lambda own: {"said": "#".join(own)},
    "the people under each class": lambda own: {
        "votes": {
            c: [p for p, v in zip(PEOPLE, own, strict=True) if v == c] for c in ("fine", "rude")
        }
    },
    "pairs": lambda own: {"work": [[*pair] for pair in zip(PEOPLE, own, strict=True)]},
    "a list of objects": lambda own: {
        "work": [{"rater": who, "label": one} for who, one in zip(PEOPLE, own, strict=True)]
    },
}


@pytest.mark.parametrize("name", LISTS)
def test_lists_of_votes(name):
    records = [{"text": text} | LISTS[name](own) for text, own in zip(TEXTS, SAID, strict=False)]
    people = PEOPLE if "u1" in str(records) else [""] * 3
    expected = [
        (t, *one)
        for t, own in zip(TEXTS, SAID, strict=False)
        for one in zip(people, own, strict=True)
    ]
    data, was_asked = read_or_follow(pd.DataFrame(records))
    assert cast(data) == sorted(expected) and was_asked == (name == "pairs")


ROWS = [
    {"text": text} | {f"rater_{n}": one for n, one in enumerate(own)}
    for text, own in zip(TEXTS, SAID, strict=False)
]
WIDE = sorted((row["text"], who, row[who]) for row in ROWS for who in list(row)[1:])
DOCUMENTS = {
    "beside its notes": {"name": "Ours", "asked": [{"prompt": "Is it rude?"}], "cases": ROWS},
    "by split": {"train": ROWS[:9], "test": ROWS[9:]},
    "by topic": {"buses": ROWS[:9], "trains": ROWS[9:]},
    "by column": pd.DataFrame(ROWS).to_dict(),
    "in lists by column": pd.DataFrame(ROWS).to_dict("list"),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_records_in_one_json_object(name, tmp_path):
    (path := tmp_path / "votes.json").write_text(json.dumps(DOCUMENTS[name]))
    data = annobert.read(path)
    assert cast(data) == WIDE and data.has_splits == (name == "by split")


def test_one_record_is_not_taken_for_a_wrapper(tmp_path):
    work = [{"rater": "a", "label": "rude"}, {"rater": "b", "label": "fine"}]
    (path := tmp_path / "one.json").write_text(json.dumps({"text": TEXTS[0], "work": work}))
    assert cast(annobert.read(path)) == [(TEXTS[0], "a", "rude"), (TEXTS[0], "b", "fine")]
    path.write_text(json.dumps({"text": TEXTS[0], "label": "rude"}))
    assert cast(annobert.read(path)) == [(TEXTS[0], "", "rude")]


def test_an_id_that_pandas_made_a_decimal_is_the_same_id():
    rows = [(t, who, "fine") for t, who in zip(TEXTS, ["7", "7.0", "8", "9.0"] * 2, strict=False)]
    assert annobert.read(votes(*rows)).annotators == ["7", "8", "9.0"]
    sections = votes(*rows).assign(item=["1", "1.0", "1.1", "1.2", "2", "2.0", "2.1", "3"])
    assert len(annobert.read(sections).items) == 8


YES, VOTERS = [0, 1, 4, 0, 5, 2, 0, 3, 1, 0], [5, 5, 5, 3, 5, 4, 6, 5, 3, 4]
TALLIES = {
    "a count and a total": ({"n_rude": YES, "n_raters": VOTERS}, VOTERS),
    "a share and a total": (
        {"rude": [round(n / of, 2) for n, of in zip(YES, VOTERS, strict=True)], "workers": VOTERS},
        VOTERS,
    ),
    "a count and its majority": ({"crowd": [int(n > 2) for n in YES], "#rude": YES}, [5] * 10),
}


@pytest.mark.parametrize("name", TALLIES)
def test_how_many_said_yes(name):
    cells, totals = TALLIES[name]
    data, was_asked = read_or_follow(pd.DataFrame({"text": TEXTS[:10]} | cells))
    said = [["yes"] * n + ["no"] * (of - n) for n, of in zip(YES, totals, strict=True)]
    expected = [(text, "", one) for text, own in zip(TEXTS, said, strict=False) for one in own]
    assert was_asked and cast(data) == sorted(expected)


def test_several_tallies_are_questions_and_must_fit_their_total():
    table = pd.DataFrame({"text": TEXTS[:10], "rude": YES, "spam": [None, *YES[:0:-1]]})
    data = annobert.read(table, counts="rude,spam", out_of=5)
    assert [data[q].votes["label"].value_counts().tolist() for q in data.questions] == [
        [34, 16],
        [29, 16],
    ]
    for options, message in (({"counts": "rude"}, "row 5.*4 votes"), ({}, "needs the yes votes")):
        with pytest.raises(AnnoBERTError, match=message):
            annobert.read(table, out_of=4, **options)


def test_a_control_text_in_every_batch_loses_no_votes_unasked():
    said = judgements(random.Random(0), ["fine", "rude"])
    rows = [(f"{text} {n}", *own) for n in range(9) for text, own in zip(TEXTS, said, strict=True)]
    rows += [("Everybody is shown this one", *own) for own in said[:12]]
    table = pd.DataFrame(rows, columns=["text", "worker_0", "worker_1", "worker_2"])
    data, was_asked = read_or_follow(table)
    assert was_asked and len(data.votes) == 3 * len(rows)


def test_raters_names_in_merged_cells_above_the_questions(tmp_path):
    pairs = list(zip(TEXTS, SAID, judgements(random.Random(2), ["no", "yes"]), strict=False))
    rows = [(text, tone[0], spam[0], tone[1], spam[1]) for text, tone, spam in pairs]
    header = [("", "Ravi", "", "Zoe", ""), ("text", "tone", "spam", "tone", "spam")]
    data = annobert.read(write_rows(tmp_path / "sheet.csv", header + rows))
    assert cast(data["spam"]) == sorted(
        (text, who, one)
        for text, _, spam in pairs
        for who, one in zip(["Ravi", "Zoe"], spam, strict=False)
    )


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


def test_lists_that_cannot_be_read_are_not_passed_over_for_another_column():
    chance = random.Random(0)
    sliders = [[chance.random() for _ in range(30)] for _ in TEXTS]
    table = pd.DataFrame({"text": TEXTS, "topic": ["bus", "tea"] * 24, "ratings": sliders})
    with pytest.raises(AnnoBERTError, match="lists in 'ratings' are not used"):
        annobert.read(table)


@pytest.mark.parametrize("title", ["{}", "Is it rude? [{}]", '{n}. "{}"', "Rate this, please: {}"])
def test_a_form_with_the_texts_in_its_header(title, tmp_path):
    texts = [*TEXTS[:10], "Really? That - of all things - is late. Again!", "Oh, good"]
    header = [
        "Timestamp",
        "What is your age?",
        *(title.format(t, n=n) for n, t in enumerate(texts)),
    ]
    rows = [
        [f"2024/03/0{at + 1} 10:00:00", 20 + 20 * at, *(own[at] for own in SAID)] for at in range(3)
    ]
    data = annobert.read(write_rows(tmp_path / "form.csv", [header, *rows]))
    expected = [
        (t, f"row {at + 2}", own[at]) for t, own in zip(texts, SAID, strict=True) for at in range(3)
    ]
    assert cast(data) == sorted(expected) and data.attributes.shape == (3, 1)


def test_a_file_with_no_header_loses_no_row(tmp_path):
    rows = [(text, own[0]) for text, own in zip(TEXTS, SAID, strict=False)]
    data = annobert.read(write_rows(tmp_path / "v.tsv", rows, delimiter="\t"))
    assert cast(data) == sorted((text, "", label) for text, label in rows)
    scores = [[n % 3 - 1, 1, 1, n % 2] for n in range(12)]
    for written in (str, lambda own: "[" + " ".join(map(str, own)) + "]"):
        rows = [(n, TEXTS[n], written(own)) for n, own in enumerate(scores)]
        data = annobert.read(write_rows(tmp_path / "v.txt", rows, delimiter="\t"))
        assert cast(data) == sorted((TEXTS[n], "", str(v)) for n in range(12) for v in scores[n])


def test_votes_with_spaces_between_them():
    table = pd.DataFrame({"text": TEXTS[:10], "labels": ["0 0 1", "1 1 1"] * 5})
    assert annobert.read(table).votes["label"].value_counts().to_dict() == {"1": 20, "0": 10}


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


def outcome(seed):
    table, expected = made_up_table(seed)
    try:
        return "right" if cast(annobert.read(table)) == expected else "misread"
    except AnnoBERTError as error:
        followed = [cast(annobert.read(table, **way)) == expected for way in ways(error)]
    return "first advice" if followed[:1] == [True] else "advice" if any(followed) else "refused"


@pytest.mark.parametrize("seed", range(32))
def test_any_names_give_the_right_votes_or_a_question_with_the_right_advice(seed):
    assert outcome(seed) in ("right", "first advice", "advice")
