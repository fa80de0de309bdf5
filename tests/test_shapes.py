"""Votes in lists, slots, tallies, surveys and nested JSON."""

import json
import random

import pandas as pd
import pytest
from helpers import write_rows
from reading import PEOPLE, SAID, TEXTS, cast, judgements, read_or_follow, ways

import annobert
from annobert import AnnoBERTError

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


def test_an_entry_with_its_own_text_and_padded_list_of_votes():
    replies = [
        {"text": t, "votes": [*own, None, None]} for t, own in zip(TEXTS, SAID, strict=False)
    ]
    records = [{"thread": at, "replies": replies[at : at + 3]} for at in range(0, 12, 3)]
    data = annobert.read(pd.DataFrame(records))
    assert cast(data) == sorted((text, "", label) for text, _, label in WIDE)


@pytest.mark.parametrize("is_by_slot", [True, False])
def test_ids_that_are_only_unique_within_a_slot(is_by_slot):
    chance, rows, expected = random.Random(0), [], []
    for text, said in zip(TEXTS, judgements(chance, ["0", "1"]), strict=True):
        ids = (chance.choices if is_by_slot else chance.sample)("ABCDEFGHI", k=3)
        rows.append({"text": text})
        for slot, who, label in zip(("G1", "G2", "G3"), ids, said, strict=True):
            rows[-1] |= {f"rude_{slot}": label, f"rater_{slot}": who}
            expected.append((text, f"{slot}:{who}" if is_by_slot else who, label))
    assert cast(annobert.read(pd.DataFrame(rows))) == sorted(expected)


@pytest.mark.parametrize("asked", [["insult", "threat", "spam"], ["injure", "menace", "pub"]])
def test_small_numbers_under_several_questions_may_count_yes_votes(asked):
    chance = random.Random(0)
    cells = {n: [own.count("1") for own in judgements(chance, ["0", "1"], 0.15)] for n in asked}
    table = pd.DataFrame({"text": TEXTS} | cells)
    with pytest.raises(AnnoBERTError) as error:
        annobert.read(table)
    (way,) = (way for way in ways(error.value) if "out_of" in way)
    data = annobert.read(table, **way)
    assert len(data.votes) == 9 * len(TEXTS)
    assert all(data[n].votes["label"].eq("yes").sum() == sum(cells[n]) for n in asked)


def test_gold_that_names_none_of_the_ticked_choices_adds_no_questions():
    table = pd.DataFrame({"text": TEXTS[:6], "label": ["a|b", "b"] * 3, "gold": ["x", "y"] * 3})
    data = annobert.read(table.assign(annotator="w"), questions="all")
    assert data.questions == ["a", "b"] and data["a"].stated_gold.empty
    assert any("gold names none" in note for note in data.notes)


@pytest.mark.parametrize("size", [1, 3])
def test_entries_whose_votes_are_objects_with_ids(size):
    replies = [
        {"sentence": t, "responses": [{"worker_id": n, "response": v} for n, v in enumerate(own)]}
        for t, own in zip(TEXTS, SAID, strict=False)
    ]
    records = [{"page": at, "parts": replies[at : at + size]} for at in range(0, 12, size)]
    assert cast(annobert.read(pd.DataFrame(records))) == [(t, who[-1], v) for t, who, v in WIDE]


def test_lists_inside_other_entries_multiply_no_votes():
    links = [{"tags": ["bus", "tea"]}, {"tags": ["map"]}]
    for votes in (lambda own: {"labels": own}, lambda own: {"label": own[0]}):
        rows = [{"text": t} | votes(own) for t, own in zip(TEXTS, SAID, strict=False)]
        linked = pd.DataFrame([row | {"links": links} for row in rows])
        assert cast(annobert.read(linked)) == cast(annobert.read(pd.DataFrame(rows)))


@pytest.mark.parametrize("measure", [[], [0.125]])
def test_files_with_no_headers_join_from_their_first_rows(measure, tmp_path):
    texts = [(n, *measure, TEXTS[n]) for n in range(12)]
    votes = [(n, json.dumps(own)) for n, own in enumerate(SAID)]
    paths = [write_rows(tmp_path / f"{n}.csv", rows) for n, rows in enumerate((texts, votes))]
    assert cast(annobert.read(paths)) == sorted((text, "", label) for text, _, label in WIDE)


def test_people_who_answer_a_survey_once_for_each_block(tmp_path):
    codes = ["ResponseId", "pid", "block", *(f"Q{n}" for n in range(12))]
    wording = ["Response ID", "Your code", "Which set?", *(f"Is it rude? {t}" for t in TEXTS[:12])]
    rows = [
        [f"R_{at}{block}", f"rater_{at}", block]
        + [own[at] if n // 4 == block else "" for n, own in enumerate(SAID)]
        for at in range(3)
        for block in range(3)
    ]
    path = write_rows(tmp_path / "survey.csv", [codes, wording, *rows])
    data, was_asked = read_or_follow(path)
    assert was_asked and cast(data) == cast(annobert.read(path, annotator="pid")) == WIDE
    with pytest.raises(AnnoBERTError, match="no column 'nobody'"):
        annobert.read(path, annotator="nobody")


def by_slot(title, people, asked=("insult", "threat")):
    chance = random.Random(0)
    said = {q: judgements(chance, ["0", "1"], people=len(people)) for q in asked}
    cells = {
        title.format(question=q, who=who): [own[at] for own in said[q]]
        for q in said
        for at, who in enumerate(people)
    }
    return pd.DataFrame({"text": TEXTS} | cells)


def test_a_rater_with_no_number_beside_numbered_ones_is_asked_about():
    people = ["writer", "reader1", "reader2"]
    table = by_slot("{who}_{question}", people, ["joie", "peur", "honte", "ennui"])
    with pytest.raises(AnnoBERTError) as error:
        annobert.read(table)
    everyone, some = (annobert.read(table, **way) for way in ways(error.value))
    assert sorted(everyone.annotators) == sorted(people)
    assert [len(everyone.votes), len(some.votes)] == [12 * len(TEXTS), 8 * len(TEXTS)]
    assert len(annobert.read(by_slot("{question}_{who}", ["1", "2", "gold"])).annotators) == 2


def test_remarks_in_set_phrases_do_not_hide_the_way_to_read_every_question():
    chance, phrases = random.Random(0), ["", "fine", "fine", "fine, I think", "odd"]
    remarks = {f"obs_{n}": chance.choices(phrases, k=len(TEXTS)) for n in "123"}
    table = by_slot("{question}_{who}", "123").assign(**remarks)
    with pytest.raises(AnnoBERTError) as error:
        annobert.read(table)
    (way,) = (way for way in ways(error.value) if way == {"questions": ["insult", "threat"]})
    assert len(annobert.read(table, **way).votes) == 6 * len(TEXTS)
