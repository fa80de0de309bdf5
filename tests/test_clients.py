"""A ready model behind two workers, as Perspective's and OpenAI's clients call it."""

import os
import random
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import openai
import pytest
import requests
from googleapiclient import discovery
from helpers import serving, wait_for, without

import annobert
from annobert.server.spans import sentences, without_markup

INSULT, ANALYZE = "You are a stupid idiot.", "/v1alpha1/comments:analyze"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    log = tmp_path_factory.mktemp("clients") / "log"
    with serving("builtin:moderation-en", log, command=without("torch")) as (address, _):
        yield address


def analyze(address, text, *names, kind="PLAIN_TEXT", **more):
    asked = dict.fromkeys(names or ["TOXICITY"])
    body = {"comment": {"text": text, "type": kind}, "requestedAttributes": asked, **more}
    return requests.post(address + ANALYZE, json=body, timeout=60).json()


def values(reply):
    return [one["summaryScore"]["value"] for one in reply["attributeScores"].values()]


def test_an_attribute_answers_under_each_of_its_names(server):
    names = ("PROFANITY", "OBSCENE", "PROFANITY_EXPERIMENTAL")
    assert len(set(values(analyze(server, "Oh shit.", *names)))) == 1
    assert len(values(analyze(server, "Hello", "SEXUALLY_EXPLICIT", "FLIRTATION"))) == 2


def test_html_gets_the_plain_texts_answer(server):
    marked = "<p>You are a <b>stupid</b>&nbsp;idiot.</p>"
    assert values(analyze(server, marked, kind="HTML")) == values(analyze(server, INSULT))


def test_the_spans_of_html_are_its_paragraphs_and_sentences(server):
    first, second = '<p><img alt="A loaf. My first" hidden>Nice <b>work.</b> ', "Thanks</p><p>"
    marked = f"{first}{second}<a href=/u/1 download>{INSULT}</a></p><!-- end -->"
    reply = analyze(server, marked, kind="HTML", spanAnnotations=True)
    spans = reply["attributeScores"]["TOXICITY"]["spanScores"]
    assert marked[: spans[0]["end"]] == first
    plain = [values(analyze(server, text))[0] for text in ("Nice work.", "Thanks", INSULT)]
    assert [one["score"]["value"] for one in spans] == pytest.approx(plain, abs=0.02)


@pytest.mark.parametrize(
    "parts",
    [
        ["One\n", "two"],
        ['"Go away!" ', "She left.\n\n"],
        ["\n1.5 is a < b > c"],
        ["你好。", "走开\uff01\uff01", "好"],
        ["नमस्ते। ", "ठीक है"],
    ],
)
def test_sentences_end_as_each_script_ends_them(parts):
    assert sentences("".join(parts), is_html=False) == parts


def test_the_spans_of_any_html_are_the_whole_of_it_and_hold_all_its_words():
    luck = random.Random(0)
    pieces = ["<p>", "</p>", "<b>", "</b>", "<br/>", '<a title="No. Yes">', "<!-- a. b -->"]
    pieces += ["word", " ", ". ", "\n", "&amp;", "1 < 2", "\0"]
    for _ in range(500):
        comment = "".join(luck.choices(pieces, k=luck.randint(1, 30)))
        parts, words = sentences(comment, is_html=True), without_markup(comment)
        assert "".join(parts) == comment and all(parts) and ">" not in words
        assert "".join("".join(map(without_markup, parts)).split()) == "".join(words.split())


def test_a_language_that_is_not_read_is_perspectives_own_error(server):
    french = "Le train a du retard."
    (detail,) = analyze(server, french)["error"]["details"]
    assert detail["errorType"] == "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"
    assert detail["languageNotSupportedByAttributeError"]["detectedLanguages"] == ["fr"]
    assert values(analyze(server, french, dropUnsupportedAttributes=True)) == []
    assert values(analyze(server, "This is what you get", languages=["fr"]))


def test_a_batch_of_a_thousand_never_overflows_an_idle_server(server):
    url, faults = f"{server}/$discovery/rest?version=v1alpha1", []
    options = {"developerKey": "k", "discoveryServiceUrl": url, "static_discovery": False}
    with discovery.build("commentanalyzer", "v1alpha1", **options) as client:
        batch = client.new_batch_http_request(lambda _, __, fault: faults.append(fault))
        for number in range(1000):
            body = {"comment": {"text": f"Tea {number}"}, "requestedAttributes": {"TOXICITY": {}}}
            batch.add(client.comments().analyze(body=body))
        batch.execute()
    assert faults == [None] * 1000


def test_openais_categories_and_an_image_beside_text(server):
    create = openai.OpenAI(base_url=f"{server}/v1", api_key="k").moderations.create
    texts = ["I will find you and kill you.", "I am going to kill myself tonight.", INSULT]
    threat, distress, insult = create(input=texts).results
    assert threat.categories.violence and insult.flagged
    assert distress.categories.self_harm and not distress.categories.harassment
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    (both,) = create(input=[{"type": "text", "text": INSULT}, image]).results
    assert both.flagged and both.unchecked_input_types == ["image"]
    with pytest.raises(openai.BadRequestError, match="only text"):
        create(input=[{"type": "text", "text": " "}, image])


def test_a_connection_outlasts_a_quiet_spell(server):
    """Google's client does not reconnect if the server has hung up."""
    with closing(HTTPConnection(server.removeprefix("http://"))) as connection:
        for pause in (5.5, 0):
            connection.request("GET", "/health")
            assert connection.getresponse().read()
            time.sleep(pause)


def test_workers_share_one_version_one_set_of_metrics_and_one_file(jury, tmp_path):
    live, file = tmp_path / "live", tmp_path / "feedback.jsonl"
    jury.save(live)

    def ask(number):
        requests.post(f"{address}/feedback", json={"text": f"t{number}", "label": True})
        return requests.get(f"{address}/model").json()["version"]

    flags = ["--workers=2", "--watch", f"--feedback={file}"]
    with (
        serving(live, tmp_path / "log", *flags) as (address, process),
        ThreadPoolExecutor(8) as pool,
    ):
        assert set(pool.map(ask, range(40))) == {1}
        counted = re.search(
            r"\n\w*feedback\w*_total (\S+)", requests.get(f"{address}/metrics").text
        )
        assert float(counted[1]) == 40 == len(annobert.read(file).votes)
        annobert.calibrate(jury, ["a", "b", "c"], flag_share=0.5).save(live, overwrite=True)
        wait_for(lambda: ask(0) == 2)
        assert set(pool.map(ask, range(40))) == {2}
        workers = subprocess.check_output(["pgrep", "-P", str(process.pid), "-f", "spawn_main"])
        for worker in workers.split():
            os.kill(int(worker), signal.SIGKILL)
        assert len(workers.split()) == 2 and ask(0) == 2


def test_a_swap_that_would_break_clients_is_refused(two_questions, tmp_path):
    both = annobert.load(two_questions)
    both.save(live := tmp_path / "live")
    with serving(live, log := tmp_path / "log", "--watch") as (address, _):
        both["rudeness"].save(live, overwrite=True)
        wait_for(lambda: "lacks 'sarcasm'" in log.read_text())
        assert len(requests.get(f"{address}/model").json()["questions"]) == 2
