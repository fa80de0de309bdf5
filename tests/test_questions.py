"""Several questions about each text, and votes with no ids: from the file to the answers."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import FIXTURES, TEXTS, advice, read_as_advised, shares

import annobert
from annobert import AnnoBERTError
from annobert.demo import two_question_votes
from annobert.io.tidy import tidy_table

TABLES = FIXTURES / "untidy" / "tables"
YES = {"insult": lambda n, who: (n + (who == "2")) % 3 == 0, "threat": lambda n, who: n % 4 == 0}
LONG = pd.DataFrame(
    [
        (f"t{n}", who, name, ["no", "yes"][says(n, who)])
        for n in range(12)
        for who in "12"
        for name, says in YES.items()
    ],
    columns=["text", "annotator", "question", "label"],
)
COLUMNS = LONG.pivot(index=["text", "annotator"], columns="question", values="label").reset_index()
TICKS = [[name for name in YES if row[name] == "yes"] for _, row in COLUMNS.iterrows()]


def cast(data):
    table = data.votes.merge(data.items[["item", "text"]])
    return sorted(table[list(LONG)].itertuples(index=False, name=None))


def by_rater(pattern):
    table = LONG.assign(
        name=[
            pattern.format(q=q, r=r)
            for q, r in zip(LONG["question"], LONG["annotator"], strict=True)
        ]
    )
    return table.pivot(index="text", columns="name", values="label").reset_index()


@pytest.mark.parametrize(
    "table", [LONG, COLUMNS, by_rater("{q}_{r}"), by_rater("{r} {q}")], ids=range(4)
)
def test_each_layout_reads_with_no_options_and_label_picks_one(table):
    data = annobert.read(table)
    assert cast(data) == sorted(LONG.itertuples(index=False, name=None))
    assert cast(annobert.read(tidy_table(data))) == cast(data)
    for options in ({"label": "threat"}, {"questions": ["Threat"]}):
        pd.testing.assert_frame_equal(annobert.read(table, **options).votes, data["threat"].votes)


def test_ticked_choices_and_a_tools_questions(tmp_path):
    def export(results):
        tasks = [
            {
                "id": row.text,
                "data": {"text": row.text},
                "annotations": [{"completed_by": row.annotator, "result": own}],
            }
            for row, own in zip(COLUMNS.itertuples(), results, strict=True)
        ]
        (tmp_path / "export.json").write_text(json.dumps(tasks))
        return tmp_path / "export.json"

    def result(name, choices):
        return {"from_name": name, "value": {"choices": choices}}

    expected = cast(annobert.read(LONG))
    assert cast(read_as_advised(export([result("harms", own)] for own in TICKS))) == expected
    assert annobert.read(tmp_path, questions="threat").questions == ["threat"]
    each = ([result(name, [row[name]]) for name in YES] for _, row in COLUMNS.iterrows())
    assert cast(read_as_advised(export(each))) == expected
    assert annobert.read(tmp_path, label="insult").files[0].unused_columns == ("threat",)


def test_one_hot_columns_and_a_dialogues_turns():
    severity = pd.get_dummies(pd.Series([-1, 0, 1] * 4), prefix="abuse", prefix_sep=".", dtype=int)
    turns = {
        "agent": "How can I help you today?",
        "user": [f"I want thing number {n} now" for n in range(12)],
    }
    table = severity.assign(
        annotator_id="a", **turns, **{"type.racist": [1] + [0] * 11, "type.sexist": 0}
    )
    data = annobert.read(table)
    assert data.questions == ["abuse", "type.racist", "type.sexist"] and data["abuse"].ordered
    assert data["type.sexist"].classes == ("0", "1") and set(data.items["context"]) == {
        turns["agent"]
    }
    assert annobert.read(table, questions="type").questions == data.questions[1:]


def test_lewidis_double_labels_and_its_annotators_file(tmp_path):
    record = {
        "text": "t",
        "annotators": "A,B",
        "annotations": {"A": "neutral", "B": "entailment,neutral"},
    }
    (tmp_path / "x_dev.json").write_text(
        json.dumps({"1": record | {"soft_label": {"neutral": {"1": 1}}}})
    )
    (tmp_path / "x_annotators_meta.json").write_text(
        '{"A": {"Gender": "F", "Age": "22",}, "B": {"Gender": "M,}", "Age": "61",},}'
    )
    data = annobert.read(tmp_path)
    assert list(data["entailment"].votes["label"]) == ["no", "yes"]
    assert data.attributes.to_dict("list") == {
        "gender": ["F", "M,}"],
        "age": ["under 30", "60 or over"],
    }


def test_each_question_has_its_own_classes_and_may_lack_votes():
    table = COLUMNS.assign(
        severity=["low", "mid", "high", ""] * 6, insult=["ok", "bad", "awful"] * 8
    )
    data = annobert.read(
        table,
        questions="all",
        order={"severity": ["low", "mid", "high"]},
        label_map={"insult": {"awful": "bad"}},
        positive="insult:ok",
    )
    assert (data["severity"].classes, len(data["severity"].votes)) == (("low", "mid", "high"), 18)
    assert (data["insult"].classes, data["insult"].positive) == (("bad", "ok"), "ok")
    assert data["threat"].positive == "yes" and data.left_out.empty


def test_categories_counts_and_a_hierarchy_are_never_annotators():
    categories = annobert.read(TABLES / "categories.csv")
    assert [categories[q].items["gold"].eq("1").sum() for q in ("toxic", "insult")] == [40, 30]
    assert (
        categories.annotators
        == annobert.read(TABLES / "categories.csv", gold="toxic").annotators
        == []
    )
    for options in ({}, {"counts": "hate_speech,offensive_language,neither"}):
        counted = annobert.read(TABLES / "counts.csv", **options)
        assert sorted(counted.votes["label"].value_counts()) == [19, 127, 274]
    hierarchy = annobert.read(TABLES / "hierarchy.csv")
    assert (
        len(hierarchy.questions) == 3
        and hierarchy["label_rude"].items["gold"].eq("rude").sum() == 40
    )


def test_columns_that_could_be_either_are_asked_about_with_both_readings():
    random = np.random.default_rng(0)
    unrelated = pd.DataFrame(
        random.integers(2, size=(60, 3)), columns=["wetter", "reisen", "kochen"]
    )
    table = unrelated.assign(text=[f"t{n}" for n in range(60)])
    with pytest.raises(AnnoBERTError) as asked:
        annobert.read(table)
    questions, people = (annobert.read(table, **options) for options in advice(asked.value))
    assert questions.questions == list(unrelated) and people.annotators == sorted(unrelated)
    agreeing = table.assign(reisen=table["wetter"], kochen=table["wetter"])
    assert len(annobert.read(agreeing).annotators) == 3
    assert len(annobert.read(table.set_axis(["Ann", "Bob", "Cy", "text"], axis=1)).annotators) == 3


def test_votes_with_no_ids_train_and_keep_their_shares(train):
    rows = [
        (f"{word} {n}", *counts)
        for n in range(40)
        for word, counts in (("idiot", (3, 1)), ("thanks", (0, 4)))
    ]
    data = annobert.read(pd.DataFrame(rows, columns=["text", "n_rude", "n_fine"]))
    assert shares(train(data, epochs=6), ["idiot 77"])[0, 1] == pytest.approx(0.75, abs=0.1)
    for needs_ids in (annobert.audit, annobert.consensus, annobert.differences):
        with pytest.raises(AnnoBERTError, match="no ids"):
            needs_ids(data)
    labelled = annobert.read(pd.DataFrame({"text": ["t", "t", "t", "u"], "label": list("xxyy")}))
    assert len(labelled.votes) == 4 and list(labelled.items["gold"]) == ["x", "y"]


def test_one_pass_gives_each_questions_own_table(two_questions):
    model = annobert.load(two_questions)
    whole = model.predict(TEXTS, "minds_sarcasm")
    assert model.questions == ["rudeness", "sarcasm"]
    for name in model.questions:
        own = model[name].predict(TEXTS, "minds_sarcasm")
        pd.testing.assert_frame_equal(whole.filter(like=f"{name}_"), own.add_prefix(f"{name}_"))
    result = annobert.evaluate(model, two_question_votes(), baselines=False)
    assert all(own["average_precision"] > 0.6 for own in result["questions"].values())
    with pytest.raises(AnnoBERTError, match=r"model\['rudeness'\]"):
        model.classes  # noqa: B018


def test_a_recall_can_be_asked_for_by_question_and_for_one_class_of_several(train):
    table = two_question_votes().assign(topic=lambda own: own["kind"]).drop(columns="kind")
    model = train(annobert.read(table, questions="all"), recall="sarcasm=1,topic:swearing=1")
    for question, label in (("sarcasm", 1), ("topic", 3)):
        held_out = np.array(model[question]._predictor.question.validation_table)
        assert held_out[label, label] == held_out[label].sum() > 0


def test_the_baselines_say_how_to_choose_a_question(train):
    with pytest.raises(AnnoBERTError, match=r"data\['rudeness'\]"):
        train(two_question_votes(), model="tfidf")


def test_every_command_takes_several_questions(cli, two_questions, tmp_path):
    two_question_votes().to_csv(file := tmp_path / "votes.csv", index=False)
    for arguments in (
        ["check"],
        ["audit"],
        ["evaluate", two_questions],
        ["calibrate", two_questions],
    ):
        assert "== sarcasm ==" in cli(*arguments, file).out
    assert "p_ for 'yes'" in cli("why", two_questions, "Oh, great.", "--question", "sarcasm").out
    cli("report", file, "--model", two_questions, "--out", tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text("utf-8").count("<h2>The model</h2>") == 2
    (tmp_path / "new.txt").write_text("Oh, how very clever.\nDamn this.")
    assert (
        "question,reason" in cli("review", two_questions, tmp_path / "new.txt", "--budget", 1).out
    )

    newcomer = (
        two_question_votes().drop_duplicates("text")[::6].assign(annotator="new", sarcasm="yes")
    )
    newcomer.to_csv(file, index=False)
    cli("adapt", two_questions, file, "--questions", "all", "--out", tmp_path / "adapted")
    cli("export", tmp_path / "adapted", "--out", tmp_path / "exported")
    exported = annobert.load(tmp_path / "exported")["sarcasm"]
    assert (shares(exported, TEXTS, "new")[:, 1] > shares(exported)[:, 1]).all()
