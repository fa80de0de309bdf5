"""A moderation team's months: serve, correct, retrain, compare, and swap the model under load."""

import json
import shlex
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from itertools import count

import numpy as np
import pandas as pd
import pytest
import requests
from helpers import ROOT, code_blocks, serving, shares, votes, wait_for
from scipy.special import expit

import annobert
from annobert.core.model import predictor_of
from annobert.demo import sample_votes
from annobert.server.decisions import decision_vote, record
from annobert.stats.comparison import Answered, paired_scores

ANALYZE = "/v1alpha1/comments:analyze"
SUGGEST = "/v1alpha1/comments:suggestscore"
ATTRIBUTES = ["TOXICITY", "SEVERE_TOXICITY", "IDENTITY_ATTACK", "INSULT", "PROFANITY", "THREAT"]
ATTRIBUTES += ["SEXUALLY_EXPLICIT", "FLIRTATION"]


def analyze(address, text, names=("TOXICITY",)):
    body = {"comment": {"text": text}, "requestedAttributes": dict.fromkeys(names)}
    reply = requests.post(address + ANALYZE, json=body, timeout=120)
    reply.raise_for_status()
    return {
        name: one["summaryScore"]["value"] for name, one in reply.json()["attributeScores"].items()
    }


def version(address):
    return requests.get(f"{address}/model").json()["version"]


def every_answer(address, text):
    """All of Perspective's attributes, once OpenAI's categories are seen to answer too."""
    reply = requests.post(f"{address}/v1/moderations", json={"input": text}, timeout=120).json()
    assert not {"harassment", "hate", "violence", "sexual", "self-harm"} & set(
        reply["unscored_categories"]
    )
    return analyze(address, text, ATTRIBUTES)


def label(address, text, question):
    body = {"texts": [text], "question": question}
    return requests.post(f"{address}/predict", json=body).json()["predictions"][0]["label"]


def test_three_months_as_the_manual_tells_them(cli, tmp_path, monkeypatch):
    # Four folds of six epochs would take minutes, and nothing here needs the last of the accuracy.
    monkeypatch.setattr("annobert.networks.epochs._EPOCHS", (2, 2))
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    lines = "".join(code for _, code in code_blocks("docs/month.md", "sh")).replace("\\\n", "")
    export, serve, *steps = map(shlex.split, lines.splitlines())
    threat, sent, done = "I will find you and kill you.", [], threading.Event()

    def check_that_nothing_is_lost(address):
        for one in sent:
            wanted = {"keep": "approve"}.get(one["label"], one["label"])
            assert label(address, one["text"], one.get("question", "action")) == wanted
        assert label(address, threat, "action") == "remove"
        assert requests.get(f"{address}/model").json()["served_as"]["TOXICITY"] == "action"
        now = every_answer(address, threat)
        assert all(abs(now[name] - first[name]) < 0.1 for name in set(now) - {"TOXICITY", "INSULT"})

    def keep_asking():
        return [every_answer(address, threat) for _ in iter(lambda: done.wait(0.5), True)]

    with chdir(tmp_path):
        cli(*export[1:])
        with (
            serving(serve[2], tmp_path / "log", *serve[3:]) as (address, _),
            ThreadPoolExecutor(1) as pool,
        ):
            first, client, swaps = every_answer(address, threat), pool.submit(keep_asking), 0
            try:
                for program, *arguments in steps:
                    if program == "curl":
                        own = [one.replace("http://127.0.0.1:8000", address) for one in arguments]
                        subprocess.check_call([program, *own])
                        sent.append(json.loads(arguments[-1]))
                        continue
                    cli(*arguments, *["--folds=2"] * (arguments[0] == "train"))
                    if arguments[0] == "export":
                        swaps += 1
                        wait_for(lambda swaps=swaps: version(address) == 1 + swaps, seconds=60)
                        check_that_nothing_is_lost(address)
            finally:
                done.set()
            assert swaps == 2 and client.result()
        with serving(serve[2], tmp_path / "log", *serve[3:]) as (address, _):
            check_that_nothing_is_lost(address)


def test_a_bad_model_leaves_the_old_one_in_place(export_folder, tmp_path):
    live, log = shutil.copytree(export_folder, tmp_path / "live"), tmp_path / "log"
    with serving(live, log, "--attribute=TOXICITY=rude") as (address, process):
        before = analyze(address, "You idiot.")
        (live / "jurors.safetensors").write_bytes(b"damaged")
        process.send_signal(signal.SIGHUP)
        wait_for(lambda: "old one stays" in log.read_text())
        assert analyze(address, "You idiot.") == before and version(address) == 1
        shutil.copy(export_folder / "jurors.safetensors", live)
        process.send_signal(signal.SIGHUP)
        wait_for(lambda: version(address) == 2)


def test_a_kill_during_feedback_loses_nothing_that_was_acknowledged(export_folder, tmp_path):
    file, acknowledged, numbers = tmp_path / "feedback.jsonl", [], count()
    flags = [f"--feedback={file}", "--attribute=TOXICITY=rude"]

    def keep_sending(address):
        with pytest.raises(requests.RequestException):
            for number in numbers:
                decision = {"text": f"text {number} " * 500, "label": bool(number % 2)}
                requests.post(f"{address}/feedback", json=decision).raise_for_status()
                acknowledged.append(decision["text"].strip())

    with (
        serving(export_folder, tmp_path / "log", *flags) as (address, process),
        ThreadPoolExecutor(4) as pool,
    ):
        senders = [pool.submit(keep_sending, address) for _ in range(4)]
        wait_for(lambda: len(acknowledged) > 40)
        process.kill()
    assert [one.result() for one in senders] and set(acknowledged) <= set(
        annobert.read(file).items["text"]
    )

    with file.open("a") as torn:  # As a power cut could leave it.
        torn.write('{"annobert_feedback": 1, "text": "half')
    coral = {
        "comment": {"text": "from Coral"},
        "attributeScores": {"DELETED": {"summaryScore": {"value": 1}}},
        "context": {"entries": [{"text": "{}"}]},
        "communityId": "Coral:x",
    }
    with serving(export_folder, tmp_path / "log", *flags) as (address, _):
        assert requests.post(address + SUGGEST, json=coral).ok
        assert (
            requests.post(
                address + SUGGEST, json=coral, headers={"Origin": "https://other.example"}
            ).status_code
            == 403
        )
    data = annobert.read(file)
    assert (
        data.votes.query("annotator == 'Coral:x'")["label"].tolist() == ["rude"]
        and "context" not in data.items
    )


def test_feedback_never_goes_into_another_file(cli, export_folder, tmp_path):
    (tmp_path / "votes.jsonl").write_text('{"text": "mine"}')
    assert (
        "not a file of feedback"
        in cli(
            "serve", export_folder, "--port=0", "--feedback", tmp_path / "votes.jsonl", status=2
        ).err
    )
    assert (tmp_path / "votes.jsonl").read_text() == '{"text": "mine"}'


def test_settings_come_from_flags_then_the_environment_then_a_file(
    cli, export_folder, tmp_path, monkeypatch
):
    (tmp_path / "s.toml").write_text(
        f'model = "{export_folder.as_posix()}"\nport = 0\nattribute = "A=from_file"'
    )
    arguments = ["serve", "--config", tmp_path / "s.toml"]
    assert "'from_file'" in cli(*arguments, status=2).err
    monkeypatch.setenv("ANNOBERT_ATTRIBUTE", "A=from_environment")
    assert "'from_environment'" in cli(*arguments, status=2).err
    assert "'from_flag'" in cli(*arguments, "--attribute=A=from_flag", status=2).err


def test_a_worse_model_fails_the_job_and_the_changed_texts_are_listed(
    cli, saved, sample_file, tmp_path
):
    swapped = sample_votes().replace({"label": {"rude": "fine", "fine": "rude"}})
    annobert.train(swapped, model="tfidf", out=tmp_path / "bad", positive="rude")
    good = saved("tfidf")[0]
    printed = cli(
        "evaluate", tmp_path / "bad", sample_file, "--against", good, "--fail-if-worse", status=1
    ).out
    assert ": worse." in printed and "changed sides" in printed
    result = annobert.evaluate(
        annobert.load(good), sample_file, "all", against=tmp_path / "bad", baselines=False
    )["against"]
    test = annobert.read(sample_file).items.query("split == 'test'")
    assert result["verdict"] == "better" and result["items"] == len(test)
    assert {one["text"] for one in result["changed"]} <= set(test["text"])
    cli("evaluate", good, sample_file, "--against", good, "--fail-if-worse")


def test_equally_good_models_are_seldom_called_worse():
    random, verdicts = np.random.default_rng(0), []
    for _ in range(40):
        gold = (random.random(150) < 0.25).astype(int)
        scores = expit(random.normal(2 * gold - 1.5) + random.normal(0, 0.5, (2, 150)))
        models = [Answered(np.column_stack([1 - p, p]), (p > 0.5).astype(int)) for p in scores]
        verdicts.append(paired_scores(gold, *models, positive=1)[0])
    assert verdicts.count("worse") <= 2


def test_calibrating_an_export_moves_only_its_threshold(cli, export_folder, tmp_path):
    fresh = sample_votes().assign(text=lambda table: table["text"] + " Well.")
    fresh.to_csv(tmp_path / "new.csv", index=False)
    printed = cli(
        "calibrate",
        export_folder,
        tmp_path / "new.csv",
        "--flag-share",
        0.1,
        "--out",
        tmp_path / "m",
    ).out
    before, after = annobert.load(export_folder), annobert.load(tmp_path / "m")
    assert "chosen" in printed and (shares(before) == shares(after)).all()
    assert 0.09 < after.predict(fresh["text"].unique())["label"].eq("rude").mean() <= 0.1
    caught = annobert.evaluate(
        annobert.calibrate(before, fresh, recall=0.95), fresh, baselines=False
    )
    assert caught["sensitivity"] >= 0.95


def test_moderators_who_never_overlap_are_compared_through_a_model(ready):
    texts = (
        sample_votes()
        .drop_duplicates("text")
        .query("kind != 'sarcastic'")
        .sample(frac=1, random_state=0)
    )
    who, random = (
        np.resize(["ana", "ben", "cem", "strict", "coin"], 3 * len(texts)),
        np.random.default_rng(0),
    )
    texts = pd.concat(texts.assign(text=texts["text"] + "!" * at) for at in range(3))
    removed = texts["kind"].eq("insulting") | (texts["kind"].eq("swearing") & (who == "strict"))
    removed = np.where(who == "coin", random.random(len(who)) < 0.5, removed)
    log = votes(*zip(texts["text"], who, np.where(removed, "remove", "keep"), strict=True))
    assert set(annobert.audit(log)["flag"]) == {"cannot tell"}
    table = annobert.audit(log, model=ready)
    assert (
        table.loc["coin", "flag"] == "careless" and table.loc["strict", "flag"] == "different view"
    )
    assert table.loc["strict", "leniency"] < -0.1 and "careless" not in set(
        table.loc[["ana", "ben", "cem"], "flag"]
    )


@pytest.mark.parametrize("logged_by", ["ana", None])
def test_corrections_change_everyones_answer_and_not_one_persons(logged_by, train, jury, tmp_path):
    comments = sample_votes().drop_duplicates("text")
    is_alarm = (comments["kind"] == "swearing") & (np.arange(len(comments)) % 4 == 0)
    log = comments.loc[~is_alarm, ["text"]].assign(
        label=np.where(comments.loc[~is_alarm, "kind"] == "plain", "fine", "rude")
    )
    log = log.assign(annotator=logged_by) if logged_by else log
    alarms, vote = comments["text"][is_alarm], decision_vote(predictor_of(jury), is_removed=False)
    lines = (json.dumps(record(vote, text, "", "lead")) for text in alarms)
    (tmp_path / "feedback.jsonl").write_text("\n".join(lines) + "\n")
    model = train([log, tmp_path / "feedback.jsonl"], epochs=4)
    assert "lead" not in model.annotators
    assert model.predict(alarms)["label"].eq("fine").mean() >= 0.8


def test_corrections_alone_stand_through_an_export_and_a_later_month(jury, tmp_path, said):
    texts = sample_votes().drop_duplicates("text").query("kind == 'insulting'")["text"][:2]
    assert set(jury.predict(texts)["label"]) == {"rude"}
    model, vote = jury, decision_vote(predictor_of(jury), is_removed=False)
    for month, text in enumerate(texts):
        (file := tmp_path / f"{month}.jsonl").write_text(json.dumps(record(vote, text, "", "lead")))
        model = annobert.export(annobert.train(file, start=model), tmp_path / f"export{month}")
    assert set(model.predict(texts)["label"]) == {"fine"}
    assert "by 1 correction" in (notes := said()) and "as they were" not in notes
