"""Annotation tools' exports."""

import json

import pandas as pd
import pytest
from helpers import FIXTURES, triples, write_rows

import annobert
from annobert import AnnoBERTError

EXPORTS = sorted(path for path in (FIXTURES / "exports").iterdir() if path.is_dir())


def inputs(folder):
    return [path for path in sorted(folder.iterdir()) if path.name != "expected.csv"]


def as_json(tmp_path, content, name="export.json"):
    (tmp_path / name).write_text(json.dumps(content))
    return tmp_path / name


def task(number, fields=None, **answers):
    """Each answer is a person's choices by question."""
    annotations = [
        {
            "completed_by": person,
            "result": [
                {"from_name": question, "type": "choices", "value": {"choices": choices}}
                for question, choices in questions.items()
            ],
        }
        for person, questions in answers.items()
    ]
    return {"id": number, "data": fields or {"text": f"t{number}"}, "annotations": annotations}


@pytest.mark.parametrize("folder", EXPORTS, ids=lambda path: path.name)
def test_a_fixture_gives_exactly_its_votes(folder):
    expected = pd.read_csv(folder / "expected.csv", dtype=str, keep_default_na=False)
    assert triples(annobert.read(inputs(folder))) == sorted(map(tuple, expected.to_numpy()))


@pytest.mark.parametrize("folder", EXPORTS, ids=lambda path: path.name)
def test_every_row_is_kept_or_has_a_reason(folder):
    data = annobert.read(inputs(folder))
    for file in data.files:
        left = data.left_out.loc[data.left_out["file"] == file.name, "row"].nunique()
        assert file.rows_kept + left >= file.rows


@pytest.mark.parametrize("folder", EXPORTS, ids=lambda path: path.name)
def test_the_tidy_table_reads_back_the_same(folder, cli, tmp_path):
    cli("check", *inputs(folder), "--out", tmp_path / "tidy.jsonl")
    assert triples(annobert.read(tmp_path / "tidy.jsonl")) == triples(annobert.read(inputs(folder)))


def test_a_task_listed_twice_counts_once(tmp_path):
    twice = task(1, a={"tone": ["rude"]}, b={"tone": ["fine"]})
    data = annobert.read(as_json(tmp_path, [twice, twice]))
    assert triples(data) == [("t1", "a", "rude"), ("t1", "b", "fine")]


def test_several_ticks_need_a_choice(tmp_path):
    path = as_json(tmp_path, [task(1, a={"tone": ["rude", "spam"]}, b={"tone": ["spam"]})])
    with pytest.raises(AnnoBERTError, match="choice="):
        annobert.read(path)
    data = annobert.read(path, choice="rude")
    assert list(data.votes["label"] == data.positive) == [True, False]


def test_several_questions_are_listed(tmp_path):
    both = [task(n, a={"tone": [tone], "topic": ["cats"]}) for n, tone in enumerate("xy")]
    with pytest.raises(AnnoBERTError, match=r"'tone'.*'topic'|'topic'.*'tone'"):
        annobert.read(as_json(tmp_path, both))
    assert annobert.read(as_json(tmp_path, both), label="tone").classes == ("x", "y")


def test_several_texts_are_listed(tmp_path):
    fields = {"english": "what a lovely day it is", "german": "was für ein schöner Tag"}
    path = as_json(tmp_path, [task(1, fields, a={"tone": ["fine"]})])
    with pytest.raises(AnnoBERTError, match="text="):
        annobert.read(path)
    assert triples(annobert.read(path, text="german")) == [(fields["german"], "a", "fine")]


def test_work_rejected_in_review_is_no_vote(tmp_path):
    reviewed = task(1, a={"tone": ["rude"]}, b={"tone": ["fine"]})
    reviewed["annotations"][0]["reviews"] = [{"accepted": False, "created_at": "2026-01-01"}]
    data = annobert.read(as_json(tmp_path, [reviewed]))
    assert triples(data) == [("t1", "b", "fine")]
    assert list(data.left_out["reason"]) == ["rejected"]


def test_doccano_without_names_says_so(tmp_path):
    path = as_json(tmp_path, {"id": 1, "text": "t", "label": ["rude"], "Comments": []}, "all.jsonl")
    with pytest.raises(AnnoBERTError, match="who voted"):
        annobert.read(path)


def test_the_wrong_format_is_refused_by_name(tmp_path):
    path = write_rows(tmp_path / "votes.csv", [("text", "annotator", "label"), ("t", "a", "x")])
    with pytest.raises(AnnoBERTError, match="labelstudio"):
        annobert.read(path, format="labelstudio")
    with pytest.raises(AnnoBERTError, match="Unknown format"):
        annobert.read(path, format="mechanical")


def test_lewidi_keeps_splits_groups_and_context(tmp_path):
    def record(text, labels, split):
        return {
            "text": json.dumps({"prev_agent": "Hello", "user": text}),
            "annotators": "Ann1,Ann2",
            "annotations": labels,
            "number of annotations": 2,
            "hard_label": labels[0],
            "soft_label": {},
            "split": split,
            "other_info": {"annotators group": "g1,g2"},
        }

    data = annobert.read(
        as_json(
            tmp_path, {"1": record("go away", "1,0", "train"), "2": record("hi", "0,0", "test")}
        )
    )
    assert data.groups == {"g1": ["Ann1"], "g2": ["Ann2"]}
    assert data.items[["text", "gold", "split", "context"]].to_numpy().tolist() == [
        ["go away", "1", "train", "Hello"],
        ["hi", "0", "test", "Hello"],
    ]


def test_questions_may_be_named_as_the_export_names_them():
    answers = {"Answer.tone": ["rude", "fine"], "Answer.spam.label": "no", "Answer.topic": "cats"}
    batch = pd.DataFrame({"HITId": [1, 2], "WorkerId": "w", "Input.text": ["t", "u"]} | answers)
    data = annobert.read(batch, questions=["Answer.tone", "Answer.spam.label"])
    assert data.questions == ["tone", "spam"]


def test_the_empty_file_of_a_member_who_labelled_nothing_is_passed_over(said, tmp_path):
    as_json(tmp_path, {"id": 1, "text": "t", "label": ["rude"], "Comments": []}, "ana.jsonl")
    (tmp_path / "ben.jsonl").touch()
    assert triples(annobert.read(tmp_path)) == [("t", "ana", "rude")] and "ben.jsonl" in said()
