"""A moderation team's month: serve, correct, retrain, compare, and swap the model under load."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir
from itertools import count

import numpy as np
import pandas as pd
import pytest
import requests
from helpers import ROOT, code_blocks, serving, shares, votes, wait_for
from scipy.special import expit

import annobert
from annobert.demo import sample_votes
from annobert.inference.model import predictor_of
from annobert.server.decisions import record
from annobert.stats.comparison import Answered, paired_scores

ANALYZE = "/v1alpha1/comments:analyze"
SUGGEST = "/v1alpha1/comments:suggestscore"
SIX = ["TOXICITY", "SEVERE_TOXICITY", "IDENTITY_ATTACK", "INSULT", "PROFANITY", "THREAT"]


def analyze(address, text, names=("TOXICITY",)):
    body = {"comment": {"text": text}, "requestedAttributes": dict.fromkeys(names)}
    reply = requests.post(address + ANALYZE, json=body, timeout=120)
    reply.raise_for_status()
    return {
        name: one["summaryScore"]["value"] for name, one in reply.json()["attributeScores"].items()
    }


def version(address):
    return requests.get(f"{address}/model").json()["version"]


def test_the_month_as_the_manual_tells_it(cli, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    lines = "".join(code for _, code in code_blocks("docs/month.md", "sh")).replace("\\\n", "")
    *steps, swap = map(shlex.split, lines.splitlines())
    alarm, printed, done = "That boss fight was a bitch to beat.", "", threading.Event()
    with chdir(tmp_path), ExitStack() as stack:
        for program, command, *arguments in steps:
            if command == "serve":
                address, _ = stack.enter_context(
                    serving(arguments[0], tmp_path / "log", *arguments[1:])
                )
                before = analyze(address, alarm, SIX)
            elif program == "curl":
                arguments = [one.replace("http://127.0.0.1:8000", address) for one in arguments]
                subprocess.check_call([program, command, *arguments])
            else:
                printed += cli(command, *arguments).out

        def keep_asking():
            return [analyze(address, alarm)["TOXICITY"] for _ in iter(done.is_set, True)]

        clients = [stack.enter_context(ThreadPoolExecutor(1)).submit(keep_asking) for _ in range(2)]
        try:
            cli(*swap[1:])
            wait_for(lambda: version(address) == 2)
            after = analyze(address, alarm)["TOXICITY"]
        finally:
            done.set()
        answers = [score for client in clients for score in client.result()]
        live = annobert.load("live")
    assert list(before) == SIX and before["TOXICITY"] > 0.5 and after < live.threshold
    assert answers and all(
        min(abs(one - before["TOXICITY"]), abs(one - after)) < 1e-4 for one in answers
    )
    assert "Against the other model" in printed and "precision at least" in printed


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


@pytest.mark.skipif(sys.platform != "linux", reason="the image is Linux")
def test_the_dockerfiles_steps_give_a_server_with_no_pytorch(export_folder, tmp_path):
    """There may be no container engine, so each step runs here, under a folder that stands for
    /.
    """
    steps = re.findall(
        r"^([A-Z]+) (.*)", (ROOT / "Dockerfile").read_text().replace("\\\n", ""), re.MULTILINE
    )
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    assert dict(steps)["USER"].split(":")[0] not in ("0", "root")
    for kind, words in steps:
        words = re.sub(r"/(app|model)\b", rf"{tmp_path}/\1", words)
        if kind == "COPY":
            *sources, target = words.split()
            for source in (export_folder if one == "$MODEL" else ROOT / one for one in sources):
                os.makedirs(target, exist_ok=True)  # noqa: PTH103
                subprocess.check_call(["cp", "-r", f"{source}{'/.' * source.is_dir()}", target])
        elif kind == "RUN":
            subprocess.check_call(
                words.replace("python ", f"{sys.executable} ", 1), shell=True, env=environment
            )
        elif kind == "ENV":
            environment |= dict(pair.split("=") for pair in words.split())
        elif kind == "ENTRYPOINT":
            command = json.loads(words)[:1]
    assert not list(tmp_path.glob("app/venv/lib/*/site-packages/torch"))
    with serving(environment["ANNOBERT_MODEL"], tmp_path / "log", key="k", command=command) as (
        address,
        _,
    ):
        reply = requests.post(f"{address}/predict?key=k", json={"texts": ["You clueless idiot."]})
    assert reply.json()["predictions"][0]["label"] == "rude"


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
    for _ in range(100):
        gold = (random.random(150) < 0.25).astype(int)
        scores = expit(random.normal(2 * gold - 1.5) + random.normal(0, 0.5, (2, 150)))
        models = [Answered(np.column_stack([1 - p, p]), (p > 0.5).astype(int)) for p in scores]
        verdicts.append(paired_scores(gold, *models, positive=1)[0])
    assert verdicts.count("worse") <= 5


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
    alarms, question = comments["text"][is_alarm], predictor_of(jury).question
    lines = (json.dumps(record(question, "fine", text, "", "lead")) for text in alarms)
    (tmp_path / "feedback.jsonl").write_text("\n".join(lines) + "\n")
    model = train([log, tmp_path / "feedback.jsonl"], epochs=4)
    assert "lead" not in model.annotators
    assert model.predict(alarms)["label"].eq("fine").mean() >= 0.8
