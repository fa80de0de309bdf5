"""A real server on loopback, called as its users' programs call it."""

import gzip
import json
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import openai
import pytest
import requests
from googleapiclient import discovery
from googleapiclient.errors import HttpError
from helpers import serving, wait_for, without

import annobert
from annobert import limits
from annobert.demo import sample_votes

KEY = "a-secret-key"
BEARER = {"Authorization": f"Bearer {KEY}"}
RUDE = "You are a clueless idiot."
KIND = sample_votes()["text"][0]
ANALYZE = "/v1alpha1/comments:analyze"
FLAGS = ["--attribute=TOXICITY=rude", "--attribute=INSULT=rude@touchy", "--category=hate=rude"]
FLAGS += ["--allow-origin=https://forum.example"]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("server") / "log"


@pytest.fixture(scope="module")
def address(export_folder, log):
    command = without("torch", "transformers")
    with serving(export_folder, log, *FLAGS, key=KEY, command=command) as (address, _):
        yield address


@pytest.fixture(scope="module")
def expected(export_folder):
    model = annobert.load(export_folder)
    return lambda text, **who: pytest.approx(model.predict(text, **who)["p_rude"][0], abs=1e-5)


@pytest.fixture
def perspective(address):
    with discovery.build(
        "commentanalyzer",
        "v1alpha1",
        developerKey=KEY,
        discoveryServiceUrl=f"{address}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
    ) as client:
        yield lambda **body: client.comments().analyze(body=body).execute()


def post(address, path="/predict", **body):
    return requests.post(address + path, json=body, headers=BEARER, timeout=120)


def metric(address, name):
    lines = requests.get(f"{address}/metrics", headers=BEARER).text.splitlines()
    return next(float(line.split()[-1]) for line in lines if line.startswith(name))


def test_googles_client(perspective, expected):
    asked = {"TOXICITY": {}, "INSULT": {}}
    reply = perspective(comment={"text": RUDE}, requestedAttributes=asked, clientToken="mine")
    scores = {name: one["summaryScore"] for name, one in reply["attributeScores"].items()}
    assert scores["TOXICITY"] == {"value": expected(RUDE), "type": "PROBABILITY"}
    assert scores["INSULT"]["value"] == expected(RUDE, group="touchy")
    assert reply["clientToken"] == "mine"
    high = {"TOXICITY": {"scoreThreshold": 1}}
    reply = perspective(comment={"text": RUDE}, requested_attributes=high, languages=["en"])
    assert reply == {"attributeScores": {}, "languages": ["en"], "detectedLanguages": ["en"]}


def test_spans_are_sentences_in_utf16(perspective, expected):
    body = {"comment": {"text": f"Hi 😀. {RUDE}"}, "requestedAttributes": {"TOXICITY": {}}}
    spans = perspective(**body, spanAnnotations=True)["attributeScores"]["TOXICITY"]["spanScores"]
    assert [(span["begin"], span["end"]) for span in spans] == [(0, 7), (7, 7 + len(RUDE))]
    assert spans[1]["score"]["value"] == expected(RUDE)


@pytest.mark.parametrize(
    ("text", "attributes", "kind"),
    [
        (" ", {"TOXICITY": {}}, "COMMENT_EMPTY"),
        ("é" * 10_241, {"TOXICITY": {}}, "COMMENT_TOO_LONG"),
        ("hi", {}, "NO_REQUESTED_ATTRIBUTES"),
        ("hi", {"THREAT": {}}, "INVALID_REQUEST"),
        (5, {"TOXICITY": {}}, "INVALID_REQUEST"),
    ],
    ids=range(5),
)
def test_perspectives_errors(perspective, text, attributes, kind):
    with pytest.raises(HttpError) as refused:
        perspective(comment={"text": text}, requestedAttributes=attributes)
    assert (refused.value.status_code, refused.value.error_details[0]["errorType"]) == (400, kind)


def test_openais_client(address, expected):
    create = openai.OpenAI(base_url=f"{address}/v1", api_key=KEY).moderations.create
    rude, kind = create(input=[RUDE, KIND], model="omni-moderation-latest").results
    assert (rude.flagged, rude.categories.hate, kind.flagged) == (True, True, False)
    assert rude.category_scores.hate == expected(RUDE) and rude.category_scores.violence == 0
    for same in (RUDE, [{"type": "text", "text": RUDE}]):
        assert create(input=same).results[0].category_scores.hate == expected(RUDE)
    with pytest.raises(openai.BadRequestError, match="only text"):
        create(input=[{"type": "image_url", "image_url": {"url": "data:,"}}])
    with pytest.raises(openai.AuthenticationError):
        openai.OpenAI(base_url=f"{address}/v1", api_key="wrong").moderations.create(input="hi")


def test_concurrent_requests_are_batched_and_each_gets_its_own_answer(address, expected):
    people = [{}, {"annotators": ["minds_sarcasm"]}, {"group": "easy"}]
    asked = [(f"{RUDE} {n} " * (1 + n // 4), people[n % 3]) for n in range(48)]
    # The long request takes a batch for each of its 16 slices.
    before = metric(address, "annobert_batch_texts_count") + 16
    with ThreadPoolExecutor(24) as pool:
        slow = pool.submit(post, address, texts=[f"{n} long " * 60 for n in range(256)])
        replies = list(pool.map(lambda one: post(address, texts=[one[0]], **one[1]), asked))
    assert len(slow.result().json()["predictions"]) == 256
    assert metric(address, "annobert_batch_texts_count") - before < len(asked)
    for (text, who), reply in zip(asked, replies, strict=True):
        assert reply.json()["predictions"][0]["probabilities"]["rude"] == expected(text, **who)


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ('{"texts": ["a"], "annotators": ["minds"]}', 400, "nearest known"),
        ('{"texts": ["a"], "group": "\\ud83d"}', 400, "group"),
        ('{"texts": ["a"], "threshold": NaN}', 400, "threshold"),
        ('{"texts": ["a"], "annotators": {"easygoing_1": -1}}', 400, "weight"),
        ('{"texts": ["a"], "annotators": {"easygoing_1": NaN}}', 400, "weight"),
        ('{"text": "a"}', 400, "texts"),
        ("[" * 10**5, 400, "body"),
        (json.dumps({"texts": ["a"] * 1001}), 400, "1,000"),
        (json.dumps({"texts": ["a" * 100_001]}), 400, "100,000"),
        (" " * (limits.REQUEST_BYTES + 1), 413, "bytes"),
        (iter([b" " * 2**20] * 3), 413, "bytes"),
    ],
    ids=range(11),
)
def test_a_bad_request_is_told_why(address, body, status, message):
    reply = requests.post(f"{address}/predict", data=body, headers=BEARER)
    assert reply.status_code == status and message in reply.json()["error"]["message"]


def test_the_key_guards_the_model_and_neither_it_nor_a_text_is_logged(address, log):
    for path in ("/predict", ANALYZE, "/v1/moderations", "/model", "/metrics"):
        assert requests.post(f"{address}{path}?key=é", json={}).status_code == 401
    assert requests.get(f"{address}/health").json() == {"status": "ok"}
    body = json.dumps(
        {"comment": {"text": RUDE + "\ud83d"}, "requestedAttributes": {"TOXICITY": {}}}
    )
    assert requests.post(f"{address}{ANALYZE}?key={KEY}", data=body).ok
    assert log.read_text().splitlines()[-1] == f"Serving on {address}"
    assert "not scored, and are always false: harassment," in log.read_text()


def test_perspectives_quick_start_has_bare_keys_and_may_be_gzipped(address, expected):
    body = b'{comment: {text: "The tea was lovely"}, requestedAttributes: {TOXICITY:{}} }'
    url, packed = f"{address}{ANALYZE}?key={KEY}", {"Content-Encoding": "gzip"}
    for reply in (
        requests.post(url, body),
        requests.post(url, gzip.compress(body), headers=packed),
    ):
        score = reply.json()["attributeScores"]["TOXICITY"]["summaryScore"]["value"]
        assert score == expected("The tea was lovely")
    bomb = gzip.compress(b" " * 20 * limits.REQUEST_BYTES)
    assert [requests.post(url, one, headers=packed).status_code for one in (bomb, body)] == [
        413,
        400,
    ]


def test_googles_batches(address, expected):
    url, replies = f"{address}/$discovery/rest?version=v1alpha1", {}
    for key in (KEY, "wrong"):
        with discovery.build(
            "commentanalyzer",
            "v1alpha1",
            developerKey=key,
            discoveryServiceUrl=url,
            static_discovery=False,
        ) as client:
            batch = client.new_batch_http_request(
                lambda name, *reply: replies.update({name: reply})
            )
            for at, text in enumerate((RUDE, KIND)):
                body = {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}}
                batch.add(client.comments().analyze(body=body), request_id=f"{key}{at}")
            batch.execute()
    scores = [
        replies[f"{KEY}{at}"][0]["attributeScores"]["TOXICITY"]["summaryScore"]["value"]
        for at in (0, 1)
    ]
    assert scores == [expected(RUDE), expected(KIND)] and replies["wrong0"][1].status_code == 401


def test_a_preflight_is_allowed_for_the_listed_origins_and_health_takes_head(address):
    def allowed(origin):
        asking = {
            "Origin": origin,
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization",
        }
        return requests.options(address + ANALYZE, headers=asking).headers.get(
            "Access-Control-Allow-Origin"
        )

    assert [allowed(f"https://{name}.example") for name in ("forum", "other")] == [
        "https://forum.example",
        None,
    ]
    assert requests.head(f"{address}/health").status_code == 200


def test_a_typed_client_gets_all_13_categories(address):
    reply = post(address, "/v1/moderations", input=RUDE).json()
    openai.types.ModerationCreateResponse.model_validate(reply)
    assert len(reply["results"][0]["categories"]) == 13 == len(reply["unscored_categories"]) + 1


def test_a_blank_text_gets_an_empty_answer_and_a_foreign_one_a_caution(address):
    rows = post(address, texts=[" ", RUDE, "Сегодня хорошая погода"]).json()["predictions"]
    assert rows[0] == {"label": None, "probabilities": {}} and "caution" not in rows[1]
    assert rows[2]["label"] is None and "Russian" in rows[2]["caution"]


def test_without_the_flag_it_stores_nothing(address):
    assert post(address, "/feedback", text="a", label="rude").status_code == 404


LONGEST = [f"{n} " + "long words here " * 480 for n in range(256)]


def test_small_requests_are_answered_beside_the_longest_and_a_leavers_texts_are_dropped(address):
    body, place = json.dumps({"texts": LONGEST}).encode(), urlsplit(address)
    head = f"POST /predict?key={KEY} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n"
    scored = metric(address, "annobert_batch_texts_sum")
    with socket.create_connection((place.hostname, place.port)) as connection:
        connection.sendall(head.encode() + body)
        wait_for(lambda: metric(address, "annobert_waiting_texts"))
        assert post(address, texts=LONGEST).status_code == 429
        assert all(post(address, texts=[RUDE]).ok for _ in range(3))
        assert metric(address, "annobert_waiting_texts") > 512
    wait_for(lambda: not metric(address, "annobert_waiting_texts"))
    assert metric(address, "annobert_batch_texts_sum") - scored < 200


def test_a_question_answers_to_an_attribute_or_a_category(two_questions, tmp_path):
    flags = ["--attribute=SARCASM=sarcasm", "--category=harassment=rudeness:rude"]
    expected = annobert.load(two_questions).predict(RUDE).iloc[0]
    with serving(two_questions, tmp_path / "log", *flags) as (address, _):
        both = post(address, texts=[RUDE]).json()["predictions"][0]["questions"]
        asked = post(
            address, ANALYZE, comment={"text": RUDE}, requestedAttributes={"SARCASM": {}}
        ).json()
        moderated = post(address, "/v1/moderations", input=RUDE).json()["results"][0]
    assert both["sarcasm"]["probabilities"]["yes"] == pytest.approx(
        expected["sarcasm_p_yes"], abs=1e-5
    )
    assert (
        asked["attributeScores"]["SARCASM"]["summaryScore"]["value"]
        == both["sarcasm"]["probabilities"]["yes"]
    )
    assert moderated["category_scores"]["harassment"] == both["rudeness"]["probabilities"]["rude"]


def test_schemathesis_finds_no_server_error(address, tmp_path):
    arguments = f"run {address}/openapi.json --checks not_a_server_error --max-examples 15 --seed 1"
    program = "from schemathesis.cli import schemathesis; schemathesis()"
    header = ["--header", f"Authorization: Bearer {KEY}"]
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments.split(), *header],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_full_queue_answers_429_and_sigterm_finishes_the_rest(jury_folder, tmp_path):
    texts = [f"{n} long " * 70 for n in range(256)]
    with (
        serving(jury_folder, tmp_path / "log", "--queue=1") as (address, process),
        ThreadPoolExecutor(12) as pool,
    ):
        replies = list(pool.map(lambda _: post(address, texts=texts), range(12)))
        assert {reply.status_code for reply in replies} == {200, 429}
        assert all(reply.ok or reply.headers["Retry-After"] == "1" for reply in replies)

        body, place = json.dumps({"texts": texts}).encode(), urlsplit(address)
        batches = metric(address, "annobert_batch_texts_count")
        with socket.create_connection((place.hostname, place.port)) as connection:
            head = (
                f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
            )
            connection.sendall(head.encode() + body[:-1])
            # Once a later request is answered, the server has begun on this one.
            assert metric(address, "annobert_batch_texts_count") == batches
            process.send_signal(signal.SIGTERM)
            connection.sendall(body[-1:])
            assert connection.makefile("rb").read().count(b'"label"') == 256
        assert process.wait(60) in (0, 128 + signal.SIGTERM)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--host=0.0.0.0", "--allow-no-key"),
        ("--attribute=TOXICITY", "NAME=CLASS"),
        ("--attribute=TOXICITY=mean", "Unknown class"),
        ("--attribute=TOXICITY=rude@nobody", "Unknown group"),
        ("--category=rudeness=rude", "Unknown OpenAI category"),
    ],
)
def test_it_refuses_to_start_wrongly(cli, export_folder, monkeypatch, flag, message):
    monkeypatch.delenv("ANNOBERT_API_KEY", raising=False)
    assert message in cli("serve", export_folder, "--port=0", flag, status=2).err
