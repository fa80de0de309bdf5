"""One set of votes, written in every layout, gives the same votes back or a refusal."""

import json
import random
from contextlib import suppress

import pandas as pd
import pytest
from helpers import triples

import annobert
from annobert import AnnoBERTError
from annobert.io import trying

WHEN = "2026-01-01T10:00:00Z"


def long(item, text, who, label):
    return {"text": text, "annotator": who, "label": label}


def labelstudio(item, text, who, label):
    result = [{"from_name": "tone", "value": {"choices": [label]}}]
    return {
        "id": item,
        "data": {"text": text},
        "annotations": [{"completed_by": who, "result": result}],
    }


def labelstudio_csv(item, text, who, label):
    return {
        "id": item,
        "annotator": who,
        "annotation_id": f"{item}{who}",
        "updated_at": WHEN,
        "text": text,
        "tone": label,
    }


def prodigy(item, text, who, label):
    return {
        "text": text,
        "_input_hash": item,
        "accept": [label],
        "answer": "accept",
        "_annotator_id": who,
    }


def doccano(item, text, who, label):
    return {"doc_id": item, "text": text, "labels": [label], "username": who}


def argilla(item, text, who, label):
    return {
        "id": item,
        "fields": {"text": text},
        "responses": {"tone": [{"user_id": who, "value": label}]},
    }


def potato(item, text, who, label):
    return {
        "id": item,
        "user_id": who,
        "displayed_text": text,
        "label_annotations": {"tone": {label: "true"}},
    }


def mturk(item, text, who, label):
    return {"HITId": item, "WorkerId": who, "Input.text": text, "Answer.tone": label}


def toloka(item, text, who, label):
    return {
        "ASSIGNMENT:task_id": item,
        "ASSIGNMENT:worker_id": who,
        "INPUT:text": text,
        "OUTPUT:tone": label,
    }


def appen(item, text, who, label):
    return {"_unit_id": item, "_worker_id": who, "text": text, "tone": label}


def lewidi(item, text, who, label):
    return {"id": item, "text": text, "annotators": who, "annotations": label}


def wide(item, text, who, label):
    return {"text": text, "ann": "", "bob": "", "cy": "", who: label}


LAYOUTS = {
    ".csv": [long, wide, labelstudio_csv, mturk, toloka, appen],
    ".xlsx": [long, wide],
    ".parquet": [long],
    ".jsonl": [long, labelstudio, prodigy, doccano, argilla, potato, lewidi],
}
CASES = [(layout, suffix) for suffix, layouts in LAYOUTS.items() for layout in layouts]
PAIRS = [(item, who) for item in range(6) for who in ("ann", "bob", "cy")]
# Votes and files, from the fewest votes to a full table, and down to one vote in a file.
SIZES = [(2, 1), (3, 3), (7, 2), (10, 1), (14, 3), (18, 2)]


def write(path, records):
    if path.suffix == ".jsonl":
        path.write_text("\n".join(map(json.dumps, records)))
    else:
        writers = {".csv": "to_csv", ".xlsx": "to_excel", ".parquet": "to_parquet"}
        getattr(pd.DataFrame(records), writers[path.suffix])(path, index=False)


@pytest.mark.parametrize(("layout", "suffix"), CASES, ids=lambda one: getattr(one, "__name__", one))
def test_the_same_votes_or_a_refusal(layout, suffix, tmp_path_factory, monkeypatch):
    # Most of a refusal's time goes on trying its advice, which test_judging.py follows.
    monkeypatch.setattr(trying, "_question", lambda doubt, *_: doubt)
    chance, was_read = random.Random(layout.__name__ + suffix), False
    for votes, files in SIZES:
        rows = [
            (item, f'text, "number" {item} of these', who, chance.choice(["rude", "fine", "spam"]))
            for item, who in chance.sample(PAIRS, votes)
        ]
        folder = tmp_path_factory.mktemp("layout")
        for at in range(files):
            write(folder / f"part{at}{suffix}", [layout(*row) for row in rows[at::files]])
        with suppress(AnnoBERTError):
            assert triples(annobert.read(folder)) == sorted(row[1:] for row in rows)
            was_read = True
    assert was_read
