"""The two promises: released programs keep working, and stored models keep their answers."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import FIXTURES, MODELS, shares
from surface import describe_surface

import annobert

# Never remake these. A new format gets new folders beside them.
FORMAT_1 = FIXTURES / "format_1"
pytestmark = pytest.mark.filterwarnings("ignore:This .* alike")


def losses(released, today, place=""):
    """What a release had, and today's surface lacks or has changed."""
    if isinstance(released, dict):
        if not isinstance(today, dict):
            return [place]
        return [
            lost
            for name, value in released.items()
            for lost in losses(value, today.get(name, ...), f"{place}/{name}")
        ]
    if isinstance(released, list):  # Columns may be added after these.
        return [] if today is not ... and today[: len(released)] == released else [place]
    is_kept = today is not ... if released is True else today == released
    return [] if is_kept else [place]


@pytest.mark.parametrize("release", sorted(FIXTURES.glob("surfaces/*.json")), ids=lambda p: p.stem)
def test_the_surface_of_a_release_is_still_there(release):
    released, today = json.loads(release.read_text()), describe_surface()
    assert losses(released, today) == []
    for name, parameters in released["parameters"].items():
        added = (one for key, one in today["parameters"][name].items() if key not in parameters)
        assert all(one["default"] != "required" for one in added), name
    for name, flags in released["commands"].items():
        added = (one for key, one in today["commands"][name].items() if key not in flags)
        assert not any(one["required"] for one in added), name


def test_a_loss_is_noticed():
    released = {"a": {"gone": True, "moved": 1, "columns": ["x", "y"], "kept": True}}
    today = {"a": {"moved": 2, "columns": ["y", "x"], "kept": {}, "new": True}}
    assert losses(released, today) == ["/a/gone", "/a/moved", "/a/columns"]


def load_stored(folder):
    return annobert.load(folder, device="cpu", mixed_precision="off")


@pytest.mark.parametrize("kind", [*MODELS, "export"])
def test_a_model_saved_in_format_1_still_answers_the_same(kind):
    expected = json.loads((FORMAT_1 / "expected.json").read_text())
    model = load_stored(FORMAT_1 / kind)
    for group, answers in zip((None, "touchy"), expected[kind], strict=True):
        # A blank text gets no answer.
        answers = np.where([[bool(text)] for text in expected["texts"]], answers, np.nan)
        np.testing.assert_allclose(
            shares(model, expected["texts"], group=group), answers, atol=1e-5
        )


@pytest.mark.parametrize("kind", [*MODELS, "export", "export_int8", "adapted"])
def test_format_1_cuts_and_cleans_texts_as_it_did_even_once_saved_again(kind, tmp_path):
    expected = json.loads((FORMAT_1 / "expected_long.json").read_text())
    stored = load_stored(FORMAT_1 / kind)
    stored.save(tmp_path / "again")
    # int8 sums round differently on different CPUs.
    tolerance = 2e-3 if kind == "export_int8" else 1e-5
    for model in (stored, load_stored(tmp_path / "again")):
        for who, answers in expected["answers"][kind].items():
            table = model.predict(expected["texts"], None if who == "everyone" else who)
            pd.testing.assert_frame_equal(table, pd.DataFrame(answers), atol=tolerance)


@pytest.mark.filterwarnings("ignore:.*(script|windows|French)")
@pytest.mark.parametrize(
    "marker",
    sorted(FIXTURES.glob("format_[23]/*/annobert.json")),
    ids=lambda marker: "/".join(marker.parts[-3:-1]),
)
def test_later_formats_still_answer_the_same(marker):
    expected = json.loads((marker.parents[1] / "expected.json").read_text())
    model, name = load_stored(marker.parent), marker.parent.name
    for case in expected["answers"][name]:
        table = model.predict(expected["texts"], **case["options"])
        tolerance = 2e-3 if name.startswith("export") else 1e-4
        pd.testing.assert_frame_equal(table, pd.DataFrame(case["table"]), atol=tolerance)


def test_a_feedback_file_of_format_1_is_read_whole():
    file = FIXTURES / "feedback_1" / "feedback.jsonl"
    stored = [json.loads(line) for line in file.read_text().splitlines()]
    data = annobert.read(file)
    votes = data.votes.merge(data.items[["item", "text"]])
    assert sorted(zip(votes["text"], votes["annotator"], strict=True)) == sorted(
        (one["text"], one["annotator"]) for one in stored
    )
    assert data["insult"].votes["label"].tolist() == ["yes"]
