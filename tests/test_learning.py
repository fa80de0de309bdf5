"""Learning a community's standard without forgetting, and the gate that checks it."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import FIXTURES, ROOT, TEXTS, shares

import annobert
from annobert import AnnoBERTError
from annobert.core.model import predictor_of
from annobert.core.served_names import served_names
from annobert.demo import sample_votes
from annobert.ready.cases import plain_cases

LOG = ROOT / "examples" / "log.csv"
SINGING = "Your singing is awful and you should be ashamed."
THREATS = plain_cases("gate", ["en"]).query("kind == 'threat'")["text"]


def gold(data, text):
    return data.items.set_index("text").loc[text, "gold"]


@pytest.mark.parametrize("name", ["before_and_after_swap", "two_questions"])
def test_a_decision_joins_the_log_whichever_model_was_served(name):
    data = annobert.read([LOG, FIXTURES / "loop" / f"{name}.jsonl"])
    assert data.questions == ["action", "insult"][: 1 + (name == "two_questions")]
    assert gold(data["action"], SINGING) == "approve"
    if name == "two_questions":
        assert data["insult"].votes["label"].tolist() == ["yes"]


def test_not_severe_approves_nothing():
    data = annobert.read([LOG, FIXTURES / "loop" / "not_severe.jsonl"])
    assert len(data["action"].votes) == len(annobert.read(LOG).votes)
    assert data["severe_toxicity"].votes["label"].tolist() == ["no"]


@pytest.fixture(scope="module")
def gaming():
    """A forum's decisions, which hold no threat and approve of talk of killing."""
    acts = ("kill", "murder", "destroy", "shoot", "hunt down")
    targets = ("the healer", "their tank", "the boss", "that sniper")
    talk = [f"I will {act} {target} first" for act in acts for target in targets]
    log = pd.read_csv(LOG)[["comment", "moderator", "action"]]
    return pd.concat(
        [log, pd.DataFrame({"comment": talk, "moderator": "ana", "action": "approve"})]
    )


@pytest.fixture(scope="module")
def learnt(ready, gaming):
    return annobert.train(gaming, start=ready, folds=2, epochs=2, serve_as={"TOXICITY": "decision"})


def test_a_named_start_keeps_its_questions_exactly_and_its_threats(ready, learnt, tmp_path):
    learnt.save(tmp_path / "m")
    model = annobert.load(tmp_path / "m")
    assert set(model.questions) == {"action", *ready.questions}
    for name in ready.questions:
        np.testing.assert_allclose(shares(model[name]), shares(ready[name]), atol=1e-4)
    assert served_names(predictor_of(model).manifest)["TOXICITY"].question == "action"
    before = ready["toxicity"].predict(THREATS)["label"].eq("yes")
    assert model["action"].predict(THREATS)["label"].eq("remove")[before].mean() >= 0.95
    new = ["I will kill their healer first", "I will stab the tank first", "I'll shoot the boss"]
    assert set(model["action"].predict(new)["label"]) == {"approve"}


def test_the_gate_passes_that_model_and_fails_one_that_forgot(ready, learnt, gaming, monkeypatch):
    assert annobert.evaluate(learnt, gaming, against=ready)["against"]["verdict"] != "worse"
    monkeypatch.setattr("annobert.models.jury.fit.runs.rehearsal", lambda _: [])
    forgetful = annobert.train(gaming, folds=1, epochs=4, learning_rate=3e-4)
    against = annobert.evaluate(forgetful, gaming, against=ready, baselines=False)["against"]
    assert against["verdict"] == "worse"
    assert "threat" in against["lost"]["questions"] and "THREAT" in against["lost"]["names"]
    assert "threat" in {one["kind"] for one in against["plain_cases"]}


def test_a_teams_own_cases_must_hold_at_its_bots_threshold(cli, jury_folder, sample_file, tmp_path):
    cases = sample_votes().drop_duplicates("kind").query("kind in ('plain', 'insulting')")
    cases = cases[["text"]].assign(label=np.where(cases["kind"] == "plain", "fine", "rude"))
    cases.to_csv(tmp_path / "cases.csv", index=False)
    arguments = ["evaluate", jury_folder, sample_file, "--against", jury_folder, "--fail-if-worse"]
    arguments += ["--must-hold", tmp_path / "cases.csv", "--json"]
    result = json.loads(cli(*arguments).out)
    assert result["items"] == result["against"]["items"]
    result = json.loads(cli(*arguments, "--threshold", 0.9999, status=1).out)
    assert [one["wanted"] for one in result["must_hold"]["failed"]] == ["rude"]


def test_adapting_to_a_rule_that_it_cannot_learn_says_so(ready, said):
    texts = sample_votes()["text"].unique()[::4]
    for seed in range(6):
        labels = np.random.default_rng(seed).choice(["keep", "remove"], len(texts))
        annobert.adapt(ready, pd.DataFrame({"text": texts, "label": labels}))
    assert said().count("Nothing was clearly learnt") >= 5


def test_a_seldom_given_reason_does_not_stop_adapting_or_calibrating(ready, said):
    texts = sample_votes().drop_duplicates("text")[::3]
    action = np.where(texts["kind"] == "insulting", "remove", "keep")
    threat = ["yes"] + [None] * (len(texts) - 1)
    table = texts[["text"]].assign(action=action, threat=threat)
    first, second = (annobert.read(table[::k], questions=["action", "threat"]) for k in (2, 1))
    model = annobert.adapt(ready, first, keep_questions=True)
    assert "'threat' cannot be tested" in said()
    calibrated = annobert.calibrate(model, second, recall=0.5)
    assert calibrated["action"].threshold > model["action"].threshold
    assert calibrated["threat"].threshold == ready["threat"].threshold
    with pytest.raises(annobert.AnnoBERTError):
        annobert.calibrate(model, second, recall={"action": 0.5, "threat": 0.5})


def test_a_question_that_cannot_be_tested_is_not_saved(train, said):
    table = sample_votes().drop_duplicates("text")[["text", "label"]]
    table = table.assign(spam=["yes"] + ["no"] * (len(table) - 1))
    model = train(annobert.read(table, questions=["label", "spam"]))
    assert model.questions == ["label"] and "'spam'" in said()


def test_matching_puts_every_score_on_the_logs_scale(jury, tmp_path):
    texts = pd.Series([f"{text} {n}" for n in range(4) for text in sample_votes()["text"].unique()])
    ours, noise = shares(jury, texts)[:, 1], np.random.default_rng(0).normal(0, 0.02, len(texts))
    log = pd.DataFrame({"text": texts, "TOXICITY": np.clip(ours**3 + noise, 0, 1)})
    annobert.calibrate(jury, log[::2], match=True).save(tmp_path / "m")
    model = annobert.load(tmp_path / "m")
    matched, theirs = model.predict(texts[1::2]), log["TOXICITY"][1::2]
    for cut in (0.2, 0.5):
        assert (matched["p_rude"] >= cut).mean() == pytest.approx((theirs >= cut).mean(), abs=0.04)
    assert matched["label"].equals(jury.predict(texts[1::2])["label"])
    annobert.export(model, tmp_path / "e")
    np.testing.assert_allclose(shares(annobert.load(tmp_path / "e")), shares(model), atol=1e-3)
    with pytest.raises(AnnoBERTError, match="needs 50"):
        annobert.calibrate(jury, log[:20], match=True)


def test_a_flag_share_needs_no_labels(jury):
    texts = [*sample_votes()["text"].unique(), *TEXTS]
    labels = annobert.calibrate(jury, texts, flag_share=0.1).predict(texts)["label"]
    assert 0.09 < labels.eq("rude").mean() <= 0.1
