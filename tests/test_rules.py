"""Rules in words: the file, `find` and its sheet, and the manual's way from them to a server."""

import io
import shlex
import shutil
import subprocess
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
import requests
from helpers import ROOT, code_blocks, serving, without

import annobert
from annobert import ready as ready_models
from annobert.cli.rules import _what_to_write
from annobert.data.rules import read_rules, with_rules
from annobert.io.writing import write_table
from annobert.labelling import finding
from annobert.labelling.sheet import sheet_to_label

RULES = ROOT / "examples" / "rules.toml"
FILLED = pd.read_csv(ROOT / "examples" / "sheet_filled.csv", dtype=str, keep_default_na=False)


def test_the_manual_leads_from_rules_to_a_served_model(cli, ready, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (_, shown), *_ = code_blocks("docs/rules.md", "toml")
    assert shown == RULES.read_text("utf-8")
    lines = [line for _, code in code_blocks("docs/rules.md", "sh") for line in code.splitlines()]
    find, adapt, (_, serve, *arguments), curl = map(shlex.split, lines)
    with chdir(tmp_path):
        subprocess.run([*without("torch", "transformers"), *find[1:]], check=True)
        sheet = pd.read_csv("sheet.csv", keep_default_na=False)
        assert list(sheet) == list(FILLED) and sheet[["spoilers", "notes"]].eq("").all(axis=None)
        for name in ("spoilers", "account_trading"):
            first = sheet.loc[sheet["found_for"] == name, "text"][:10]
            assert first.isin(FILLED.loc[FILLED[name] == "yes", "text"]).sum() >= 5
        assert "no answers yet" in cli("check", "sheet.csv", status=2).err
        cli(*adapt[1:])
        assert serve == "serve" and "do not reveal" in (
            tmp_path / arguments[0] / "README.md"
        ).read_text("utf-8")
        with serving(arguments[0], tmp_path / "log", *arguments[1:]) as (address, _):
            said = subprocess.check_output(
                [one.replace("http://127.0.0.1:8000", address) for one in curl]
            )
            about = requests.get(f"{address}/model").text
        model = annobert.load(arguments[0])
    assert b"spoilers" in said and b"insult" in said and "swapping of game accounts" in about
    assert model.questions == [*ready.questions, "spoilers", "account_trading"]
    texts = ["In the end the prince turns out to be the murderer.", "Where is the blacksmith?"]
    answers = model.predict(texts)
    assert answers["spoilers_p_yes"][0] > 3 * answers["spoilers_p_yes"][1]
    assert answers["insult_p_yes"].tolist() == pytest.approx(
        ready.predict(texts)["insult_p_yes"], abs=1e-3
    )


def test_with_the_same_few_votes_each_question_follows_its_own_wording(ready):
    texts = ["Good morning", "See you later", "That is fine", "Maybe tomorrow"]
    labels = ["yes", "no"] * 2
    rules = {
        "cooking": "No recipes or talk of cooking.",
        "football": "No talk of football.",
    }
    votes = pd.DataFrame({"found_for": "", "text": texts, "cooking": labels, "football": labels})
    asked = ["Cook the pasta as the recipe says", "Our football team won the match"]
    answers = annobert.adapt(ready, votes, rules=rules).predict(asked)
    assert [answers[f"{name}_p_yes"].idxmax() for name in rules] == [0, 1]


def test_find_gives_a_row_for_each_text_however_the_corpus_is_cut(cli, tmp_path, monkeypatch):
    buried = "The weather was mild and we walked by the river. " * 30 + "Selling my game account."
    texts = pd.Series([*FILLED["text"][:9], "", buried, buried[:-24]], index=range(100, 112))
    scores = annobert.find(texts, RULES)
    assert list(scores) == ["spoilers", "account_trading"] and scores.index.equals(texts.index)
    assert scores.isna().any(axis=1).tolist() == texts.eq("").tolist()
    assert scores["account_trading"][110] > scores["account_trading"][111]
    assert annobert.find([], RULES).shape == (0, 2)
    monkeypatch.setattr(finding, "_TEXTS_AT_ONCE", 4)
    monkeypatch.setattr("annobert.io.text_file._ROWS", 5)
    texts.rename("text").to_csv(tmp_path / "texts.csv", index_label="id")
    printed = pd.read_csv(io.StringIO(cli("find", tmp_path / "texts.csv", RULES, "--scores").out))
    assert printed["id"].tolist() == list(texts.index)
    np.testing.assert_allclose(
        printed[["spoilers_score", "account_trading_score"]], scores, atol=1e-3
    )


def test_other_languages_in_the_texts_or_the_rules_call_for_the_multilingual_encoder():
    german = "Ich verkaufe mein Konto, weil ich nicht mehr genug Zeit für das Spiel habe."
    english, rules = FILLED["text"].tolist(), read_rules(RULES)
    assert finding._ready_model_for(english, rules) == ready_models.ENGLISH
    assert finding._ready_model_for([*english, *[german] * 9], rules) == ready_models.MANY_LANGUAGES
    assert (
        finding._ready_model_for(english, read_rules({"a": german})) == ready_models.MANY_LANGUAGES
    )


def test_a_sheet_has_each_text_once_and_any_first_part_is_mixed():
    texts = ["", "Copy", "copy ", *(f"text {at}" for at in range(40))]
    scores = np.column_stack([-np.arange(43.0), np.arange(43.0)])
    scores[0] = np.nan
    sheet = sheet_to_label(lambda: [texts[:9], texts[9:]], scores, "ab", top=4, random=4, seed=0)
    assert sheet["found_for"].tolist() == ["a", "b", "(random)"] * 4
    assert sheet["text"][:2].tolist() == ["Copy", "text 39"] and "copy " not in set(sheet["text"])
    assert [texts[row - 1] for row in sheet["row"]] == sheet["text"].tolist()
    assert len(sheet_to_label(lambda: [texts], scores, "ab", top=10**9, random=4, seed=0)) == 41


@pytest.mark.parametrize(
    "names", [["spam"], ["label"], ["rule_1", "rule_2"], ["split", "no_reason", "user"]]
)
@pytest.mark.parametrize("ending", [".csv", ".xlsx"])
def test_a_filled_sheet_reads_as_questions_whatever_the_rules_are_called(names, ending, tmp_path):
    texts = [f"=text number {at}" for at in range(12)]
    sheet = sheet_to_label(
        lambda: [texts], np.zeros((12, len(names))), names, top=12, random=0, seed=0
    )
    for at, name in enumerate(names):
        sheet[name] = [["Yes", "y"][row % 2] if row % 3 == at else "no" for row in range(10)] + [
            ""
        ] * 2
    write_table(
        sheet.assign(notes=["unsure", *[""] * 11]), tmp_path / f"s{ending}", overwrite=False
    )
    data = annobert.read(tmp_path / f"s{ending}")
    assert data.questions == names and data.items["text"].tolist() == texts[:10]
    assert [len(data[name].classes) for name in names] == [2] * len(names) and len(
        data.left_out
    ) == 2


def test_a_sheet_may_say_who_voted_and_ticks_alone_are_asked_about():
    people = pd.concat([FILLED.assign(Annotator=name) for name in ("ann", "bo")])
    assert annobert.read(people).annotators == ["ann", "bo"]
    ticked = FILLED.replace({"yes": "x", "no": ""})
    with pytest.raises(annobert.AnnoBERTError, match=r"x=yes,\(blank\)=no"):
        annobert.read(ticked)
    read = annobert.read(ticked, label_map="x=yes,(blank)=no")["spoilers"]
    assert read.items["gold"].tolist() == FILLED["spoilers"].tolist()


def test_a_slip_in_a_sheet_does_not_become_a_class():
    slipped = FILLED.assign(spoilers=["yse", *FILLED["spoilers"][1:]])
    with pytest.raises(annobert.AnnoBERTError, match="label_map='yse='"):
        with_rules(annobert.read(slipped), read_rules(RULES))
    mended = with_rules(annobert.read(slipped, label_map="yse="), read_rules(RULES))
    assert mended["spoilers"].classes == ("no", "yes")


def test_a_rules_second_class_is_positive_although_it_is_the_commoner():
    labels = ["plot"] * 7 + ["other"] * 3
    data = annobert.read(
        pd.DataFrame({"text": list("abcdefghij"), "annotator": "a", "label": labels})
    )
    rules = read_rules({"story": {"wording": "No plot.", "classes": ["Other", "Plot"]}})
    assert (data.positive, with_rules(data, rules).positive) == ("other", "Plot")


def test_the_sheets_advice_keeps_each_rules_classes_apart():
    rules = read_rules(
        {"spam": "No spam.", "drugs": {"wording": "No drugs.", "classes": ["ok", "sale"]}}
    )
    own, others = _what_to_write(rules).split(". ")
    assert own == "Under 'drugs', write ok or sale" and "yes" in others and "sale" not in others


def test_a_rule_spells_its_classes_however_the_sheet_does():
    typed = FILLED.assign(spoilers=FILLED["spoilers"].replace({"yes": "Yes", "no": "NO"}))
    own = with_rules(annobert.read(typed), read_rules(RULES))["spoilers"]
    assert (own.classes, own.positive) == (("no", "yes"), "yes")
    assert own.items["gold"].tolist() == own.votes["label"].tolist() == FILLED["spoilers"].tolist()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "1 to 200 rules"),
        ("spam: No spam.", "as TOML"),
        ('wording = "No spam."', "no name"),
        ('spam = " "', "wording"),
        ('[spam]\nwording = "No."\nexample = ["Buy"]', "example"),
        ('[spam]\nwording = "No."\nexamples = [""]', "examples"),
        ('[spam]\nwording = "No."\nclasses = ["ok", "OK"]', "same class"),
        ('spam = "No."\nSpam = "No."', "same name"),
        ('text = "No."', "Rename"),
    ],
)
def test_a_wrong_rules_file_is_refused_by_its_fault(content, said, tmp_path):
    (tmp_path / "rules.toml").write_text(content)
    with pytest.raises(annobert.AnnoBERTError, match=said):
        annobert.find(["a text"], tmp_path / "rules.toml")
