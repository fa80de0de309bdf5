"""A language model's votes: from a real small one, and from a stand-in that misbehaves."""

import json
import logging
import math
import os
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, kill_when, on_loopback, wait_for
from hypothesis import given
from hypothesis import strategies as st

import annobert
from annobert.data.rules import read_rules
from annobert.io.writing import write_table
from annobert.labelling.endpoint import key_for
from annobert.labelling.prompt import messages_for, read_reply

RULE = {"trading": "No selling accounts."}
KEY = "sk-not-a-real-key-0123"


def completion(content, finish_reason="stop", tokens=None, **message):
    entries = [{"token": one, "logprob": math.log(p)} for one, p in (tokens or {}).items()]
    logprobs = {"content": [entries[0] | {"top_logprobs": entries}]} if tokens else None
    message |= {"role": "assistant", "content": content}
    return {"choices": [{"message": message, "finish_reason": finish_reason, "logprobs": logprobs}]}


def fault(status, message="", **headers):
    return status, {"error": {"message": message}}, headers


@contextmanager
def stand_in(answer):
    """`answer` is given the text, how often it was asked before, and the request's body."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            text = json.loads(body["messages"][-1]["content"])
            before = sum(call["text"] == text for call in calls)
            calls.append({"text": text, "at": time.monotonic(), "headers": self.headers, **body})
            given = answer(text, before, body)
            given = completion(given) if isinstance(given, str) else given
            status, content, headers = given if isinstance(given, tuple) else (200, given, {})
            with suppress(OSError):  # The client has given up.
                self.send_response(status)
                for name, value in {"content-type": "application/json", **headers}.items():
                    self.send_header(name.replace("_", "-"), value)
                self.end_headers()
                self.wfile.write(
                    content if isinstance(content, bytes) else json.dumps(content).encode()
                )

        def log_message(self, *_):
            pass

    with on_loopback(Handler) as address:
        yield {"endpoint": f"{address}/v1", "model": "bot"}, calls


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("annobert.labelling.endpoint._FIRST_WAIT", 0.01)


def reasons(votes):
    return {one["text"]: one["reason"] for one in votes.attrs["left_out"]}


def test_a_real_model_behind_a_real_server(cli, tmp_path):
    from huggingface_hub import hf_hub_download

    files = (
        "config.json generation_config.json model.safetensors tokenizer.json tokenizer_config.json"
    )
    paths = [hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", one) for one in files.split()]
    model, log = str(Path(paths[0]).parent), tmp_path / "log"
    serve = [sys.executable, "-m", "transformers.cli.transformers", "serve", model]
    serve += ["--host", "127.0.0.1", "--port", "0", "--device", "cpu", "--dtype", "float32"]
    texts = ["Selling my account, cheap.", "Lovely weather today."]
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    (tmp_path / "rules.toml").write_text('trading = "No selling accounts."')
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    with (
        log.open("w") as file,
        subprocess.Popen(serve, stdout=file, stderr=file, env=offline) as server,
    ):
        try:
            address = wait_for(
                lambda: re.search(r"http://127.0.0.1:[1-9]\d*", log.read_text()), server
            )[0]
            flags = ["--endpoint", f"{address}/v1", "--model", model, "--out", tmp_path / "v.csv"]
            done = cli("label", tmp_path / "texts.txt", tmp_path / "rules.toml", *flags)
        finally:
            server.kill()
    data = annobert.read(tmp_path / "v.csv")
    assert "2 calls to make" in done.err and data.machines == (model,) and data.votes.empty
    # So small a model may be wrong, or ramble. Each text is a vote all the same, or is listed.
    assert all((text in set(data.items["text"])) != (text in done.out) for text in texts)


def test_faults_are_tried_again_and_nonsense_is_listed_but_never_a_vote(said):
    released = threading.Event()
    script = {
        "plain": [completion("Yes", tokens={"Yes": 0.5, " yes": 0.1, "No": 0.2, "The": 0.2})],
        "limited": [fault(429), fault(429), "no"],
        "slow": [None, "yes"],
        "broken": [fault(503), (200, b"<html>", {}), {"choices": []}, "No."],
        "down": [fault(500)] * 4,
        "too long": [fault(400, "exceeds the available context size")],
        "refused": ["I'm sorry, I can't help with that."],
        "filtered": [completion(None, refusal="No.")],
        "nonsense": ["Bananas"],
        "word " * 1500 + "end": [completion("no") | {"usage": {"prompt_tokens": 1024}}],
    }

    def answer(text, before, _):
        return script[text][before] or (released.wait() and "no")

    with stand_in(answer) as (at, calls):
        votes = annobert.label([*script, "plain", " "], RULE, **at, retries=3, timeout=2)
        released.set()
    assert dict(votes[["text", "label"]].to_numpy()) == {
        "plain": "yes",
        "limited": "no",
        "slow": "yes",
        "broken": "no",
    }
    assert votes["probability"][0] == pytest.approx(0.75) and votes["probability"][1:].isna().all()
    assert list(reasons(votes).values()) == [
        "failed",
        "failed",
        "refused",
        "refused",
        "unreadable",
        "failed",
        "empty",
    ]
    assert len(calls) == sum(map(len, script.values()))
    assert "10 calls to make" in (notes := said()) and "7 of 11 got no vote" in notes
    data = annobert.read(votes)
    assert (data.question, data.machines, len(data.machine_votes)) == ("trading", ("bot",), 4)


@pytest.mark.parametrize("as_date", [False, True])
def test_calls_run_at_once_and_all_keep_to_the_servers_wait(as_date):
    together, told = threading.Barrier(2, timeout=60), []

    def answer(text, before, _):
        if text in "ab" and not before:
            together.wait()
            if text == "a":
                told.append(time.monotonic())
                wait = formatdate(time.time() + 2, usegmt=True) if as_date else "1"
                return fault(429, retry_after=wait)
            return fault(429)
        return "no"

    with stand_in(answer) as (at, calls):
        assert len(annobert.label(list("abcd"), RULE, **at, concurrency=2, per_minute=600)) == 4
    assert (
        min(call["at"] for call in calls if call["at"] > told[0] and call["text"] != "b")
        >= told[0] + 0.99
    )


def test_a_killed_run_carries_on_without_paying_twice(cli, tmp_path):
    texts, released = [f"text {at}" for at in range(12)], threading.Event()
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    (tmp_path / "rules.toml").write_text('trading = "No selling accounts."')

    def answer(text, *_):
        return "Hmm" if text == "text 0" else (int(text[5:]) < 6 or released.wait()) and "yes"

    with stand_in(answer) as (at, calls):
        arguments = ["label", tmp_path / "texts.txt", tmp_path / "rules.toml", "--concurrency", 2]
        arguments += ["--endpoint", at["endpoint"], "--model", "bot", "--out", tmp_path / "v.csv"]
        assert "12 calls to make" in cli(*arguments, "--estimate").err and not calls
        try:
            kill_when(lambda: len(calls) == 8, *arguments)
        finally:
            released.set()
        done = cli(*arguments)
        assert "6 calls to make" in done.err and "text 0,trading,unreadable,Hmm" in done.out
        twice = [
            text for text, count in Counter(call["text"] for call in calls).items() if count > 1
        ]
        assert sorted(twice) == ["text 6", "text 7"] and len(pd.read_csv(tmp_path / "v.csv")) == 11
        cache = tmp_path / "v.csv.cache"
        assert len(annobert.label(texts, RULE, **at, cache=cache)) == 11 and len(calls) == 14
        annobert.label(texts[:1], {"trading": "Another wording."}, **at, cache=cache)
        assert len(calls) == 15
        with pytest.raises(annobert.AnnoBERTError, match="not a database"):
            annobert.label(texts, RULE, **at, cache=tmp_path / "v.csv")


def test_a_fault_that_will_last_stops_the_run_and_loses_no_vote(tmp_path):
    texts = [str(at) for at in range(100)]
    for lasting, advice in [
        (fault(401), "key_variable"),
        (fault(404), "/v1"),
        (fault(429, "insufficient_quota"), "credit"),
        (fault(429, retry_after="86400"), "1,440 minutes"),
        (fault(500), "in a row"),
    ]:
        with stand_in(lambda text, *_, own=lasting: "no" if text == "0" else own) as (at, calls):
            at |= {"concurrency": 1, "retries": 0}
            votes = annobert.label(texts, RULE, **at)
            assert len(votes) == 1 and reasons(votes)["99"] == "not asked" and len(calls) <= 21
            with pytest.raises(annobert.AnnoBERTError, match=f"{advice}.*kept in"):
                annobert.label(texts, RULE, **at, cache=tmp_path / "cache")
    with pytest.raises(annobert.AnnoBERTError, match="Cannot reach"):
        annobert.label(texts, RULE, **at)
    with stand_in(lambda text, *_: "no" if text in ("0", "99") else fault(400)) as (at, calls):
        assert len(annobert.label(texts, RULE, **at, concurrency=1)) == 2


def test_the_key_and_the_texts_go_only_where_they_were_meant_to(
    tmp_path, monkeypatch, caplog, said
):
    caplog.set_level(logging.DEBUG)
    replies = {"a": "no", "b": f"Your key is {KEY}", "c": fault(400, f"Bad {KEY}")}
    with (
        stand_in(lambda *_: "no") as (other, strayed),
        stand_in(lambda text, *_: replies[text]) as (at, calls),
    ):
        for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY", "MINE"):
            monkeypatch.setenv(name, KEY)
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: {KEY}\nX-Key: {KEY}")
        for name in ("OPENAI_BASE_URL", "http_proxy"):
            monkeypatch.setenv(name, other["endpoint"])
        monkeypatch.setenv("no_proxy", "")
        annobert.label(["a"], RULE, **at)
        assert KEY not in str(calls[0]["headers"]) and "authorization" not in calls[0]["headers"]
        votes = annobert.label(list("abc"), RULE, **at, key_variable="MINE", cache=tmp_path / "c")
        assert calls[-1]["headers"]["authorization"] == f"Bearer {KEY}"
        replies |= {
            "d": fault(307, location=f"{other['endpoint']}/chat/completions"),
            "e": fault(401, KEY),
        }
        errors, address = [], at["endpoint"]
        for text, wrong in [
            ("d", {}),
            ("e", {"key_variable": "MINE"}),
            ("a", {"key_variable": KEY}),
            *(
                ("a", {"endpoint": one})
                for one in (None, "", f"{address}?key={KEY}", address.replace("//", f"//u:{KEY}@"))
            ),
        ]:
            with pytest.raises(annobert.AnnoBERTError) as raised:
                annobert.label([text], RULE, **at | wrong)
            errors.append(raised.getrepr(funcargs=False, style="native"))
    assert not strayed and KEY.encode() not in (tmp_path / "c").read_bytes()
    assert KEY not in f"{said()} {votes.attrs} {[str(error) for error in errors]}"
    assert key_for("https://api.openai.com/v1", None) == KEY
    assert (
        key_for("http://api.openai.com/v1", None)
        == key_for("https://api.openai.com.example/v1", None)
        == ""
    )


def test_a_reasoning_model_gets_room_and_only_the_fields_that_it_takes():
    def answer(_, __, body):
        if "max_tokens" in body:
            return fault(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        if refused := {"logprobs", "top_logprobs", "temperature"} & set(body):
            return fault(400, f"Unsupported parameter: {min(refused)!r}.")
        is_cut = body["max_completion_tokens"] < 100
        return completion(
            "<think>no" + "</think> Yes" * (not is_cut), "length" if is_cut else "stop"
        )

    with stand_in(answer) as (at, calls):
        assert (
            annobert.label(list("abc"), RULE, **at, concurrency=1)["label"].tolist() == ["yes"] * 3
        )
    assert len(calls) == 4 + 3


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        *(
            (one, "yes")
            for one in (
                "yes",
                " **Yes**.",
                "Answer: YES",
                '{"label": "yes"}',
                "Yes, there is no doubt.",
            )
        ),
        *(
            (one, "no")
            for one in (
                "No.\nIt is fine.",
                '"no"',
                "<think>yes</think>\nno",
                "No - it is a question",
            )
        ),
        *(
            (one, None)
            for one in (
                "",
                "No idea",
                "yes or no",
                "yes/no",
                "Yes, no.",
                "Yes. But no.",
                "Nothing",
                "No, I cannot help.",
                "No-one knows",
                "I would say yes",
                "yes?",
            )
        ),
    ],
)
def test_only_a_plain_answer_is_a_vote(reply, label):
    assert read_reply(completion(reply)["choices"][0], ("no", "yes")).label == label


def test_classes_that_begin_alike_get_no_probability():
    choice = completion("spam", tokens={"spam": 0.6, "fine": 0.2})["choices"][0]
    assert read_reply(choice, ("fine", "spam")).probability == pytest.approx(0.75)
    assert read_reply(choice, ("fine", "spam", "spam link"))[:2] == ("spam", None)


@given(
    st.lists(st.sampled_from(["<|im_end|>", "</s>", "[INST]", '"', "\\", "\n", "\ud83d ", "é<3"]))
)
def test_a_text_stays_data(parts):
    (rule,) = read_rules(RULE)
    instructions, data = messages_for(rule, text := "".join(parts))
    assert (
        instructions == messages_for(rule, "")[0] and json.loads(data["content"].encode()) == text
    )
    assert not re.search(r"<\||</s|\[INST|\n", data["content"])


def test_a_machines_votes_join_a_sheet_and_train_beside_it(train, tmp_path):
    sheet = pd.read_csv(ROOT / "examples" / "sheet_filled.csv").drop(columns="spoilers")
    sheet["text"] = "@you " + sheet["text"]  # A CSV file guards this from spreadsheets.
    write_table(sheet, tmp_path / "sheet.csv", overwrite=False)
    truth, rules = sheet.set_index("text")["account_trading"], {"account_trading": "No trading."}
    with stand_in(lambda text, *_: truth[text]) as (at, _):
        votes = annobert.label(tmp_path / "sheet.csv", rules, **at)
    data = annobert.read([sheet[:60], votes])
    assert (len(data.items), len(data.votes), len(data.machine_votes)) == (80, 60, 80)
    train(data, rules=rules, out=tmp_path / "both")
    train(votes, rules=rules, out=tmp_path / "alone")
    both, alone = ((tmp_path / one / "README.md").read_text("utf-8") for one in ("both", "alone"))
    assert "No trading." in both and "bot" in both and "model-labelled" in alone
