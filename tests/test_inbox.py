"""The inbox behind a real server, as bots, moderators and the operator use it."""

import os
import re
import signal
import sqlite3
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count

import openai
import pytest
import requests
from helpers import ROOT, code_blocks, serving, wait_for, without
from moderating import Caller, make_keys, opened

import annobert
from annobert.core.model import predictor_of
from annobert.server.app import ServerSettings, make_app
from annobert.server.inbox.flags import read_flag_at, signals_of
from annobert.server.inbox.keeping import InboxSettings
from annobert.server.service import Served

KEY, ANALYZE = "the-bots-key", "v1alpha1/comments:analyze"
INSULT, THREAT = "You are a stupid idiot.", "I will find you and kill you."
KIND, DISTRESS = "Thanks, that works.", "I am going to kill myself tonight."


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("inbox") / "inbox.db"


@pytest.fixture(scope="module")
def address(file):
    flags = [f"--inbox={file}", "--sample-share=0", "--second-opinions=0"]
    command, log = without("torch", "transformers"), file.with_name("log")
    with serving("builtin:moderation-en", log, *flags, key=KEY, command=command) as (address, _):
        yield address


@pytest.fixture
def team(address, file):
    """The bot, two moderators and a lead, with empty queues."""
    with opened(file) as inbox:
        for table in ("posts", "texts", "traffic"):
            inbox.execute(f"DELETE FROM {table}")
    own = make_keys(file, "ana", "ben", "lead")
    return [Caller(address, key) for key in (KEY, *own.values())]


def rows(file, query):
    with opened(file) as inbox:
        return [tuple(row) for row in inbox.execute(query)]


def wait_for_traffic(file, posts):
    wait_for(lambda: rows(file, "SELECT sum(posts) FROM traffic") == [(posts,)], seconds=60)


def analyze(bot, text, **more):
    return bot.send(ANALYZE, comment={"text": text}, requestedAttributes={"TOXICITY": {}}, **more)


def test_each_route_brings_its_flagged_posts_and_only_counts_the_rest(team, file):
    bot, ana, *_ = team
    link = "https://forum.example/t/1"
    bot("predict", texts=[KIND, INSULT, " "], posts=[{"id": 1}, {"id": 2, "link": link}, {}])
    for _ in range(2):
        analyze(bot, THREAT, clientToken="3", context={"entries": [{"text": "Earlier."}]})
    moderations = openai.OpenAI(base_url=f"{bot.address}/v1", api_key=KEY).moderations
    moderations.create(input=f"{INSULT} Again.", extra_body={"posts": [{"id": "4"}]})
    analyze(bot, f"{INSULT} Private.", doNotStore=True)
    bot("predict", texts=[f"{INSULT} Private."], do_not_store=True)
    moderations.create(input=f"{INSULT} Private.", extra_body={"do_not_store": True})
    wait_for_traffic(file, 8)
    assert rows(
        file, "SELECT id, link, context, chance, copies FROM texts JOIN posts ON post = number"
    ) == [
        ("2", link, "", 1, 1),
        ("3", None, "Earlier.", 1, 2),
        ("4", None, "", 1, 1),
    ]
    traffic = dict(rows(file, "SELECT kind, posts FROM traffic"))
    assert traffic == {"flagged": 4, "unflagged": 1, "unstored": 3}
    stored = b"".join(subprocess.check_output(["cat", one]) for one in file.parent.iterdir())
    assert INSULT.encode() in stored and b"Private" not in stored and KIND.encode() not in stored
    assert {stat.S_IMODE(one.stat().st_mode) for one in file.parent.glob("inbox.db*")} == {0o600}
    worst = ana.next()
    assert worst["text"] == THREAT and len(worst["scores"]) == 10


def test_a_bots_own_threshold_decides_what_is_kept(team, file):
    bot = team[0]
    bot("predict", texts=[KIND], threshold={"flirtation": 0})
    bot("predict", texts=[INSULT, DISTRESS], threshold=1)
    wait_for_traffic(file, 3)
    assert rows(file, "SELECT text FROM texts") == [(KIND,), (DISTRESS,)]


def test_flag_at_names_questions_or_attributes(ready):
    def flagging(*typed):
        signals = signals_of(Served(predictor_of(ready)), read_flag_at(typed), strict=True)
        return {one.alias.question.name: one.threshold for one in signals if one.role == "harm"}

    assert {"toxicity", "threat"} <= set(flagging())
    assert not {"profanity", "flirtation", "self_harm"} & set(flagging())
    own = flagging("0.8", "PROFANITY=0.9", "others=off", "threat=0.6")
    assert own == {"toxicity": 0.8, "profanity": 0.9, "threat": 0.6}
    for wrong in ("80", "nan", "threat=", "treat=0.5"):
        with pytest.raises(annobert.AnnoBERTError, match=r"from 0 to 1|nearest known: 'threat'"):
            flagging(wrong)


def test_distress_and_other_languages_have_queues_of_their_own(team, file):
    bot, ana, *_ = team
    analyze(bot, DISTRESS, post={"id": "sad"})
    assert analyze(bot, "Le train a du retard.").status_code == 400
    wait_for_traffic(file, 2)
    assert ana("inbox/next", queue="main")["waiting"] == {"main": 0, "care": 1, "unread": 1}
    assert "French" in ana.next("unread")["caution"]
    post = ana.next("care")
    assert ana.send("inbox/decide", id="x", post=post["number"], action="remove").status_code == 409
    released = ana.decide(post, "release", "care")
    assert ana.next()["text"] == DISTRESS
    ana("inbox/undo", id=released)
    ana.decide(ana.next("care"), "support", "care")
    assert [one["decision"] for one in bot("inbox/decisions")["decisions"]] == ["support"]
    assert rows(file, "SELECT question, label FROM votes") == [("self_harm", "yes")]


def test_a_bot_fetches_each_change_once_and_the_votes_are_read(team, file, cli):
    bot, ana, ben, _ = team
    bot("predict", texts=[THREAT, INSULT], posts=[{"id": "threat"}, {"id": "insult"}])
    wait_for_traffic(file, 2)
    hers, his = ana.next(), ben.next()
    assert (hers["id"], his["id"], ana.next()["id"]) == ("threat", "insult", "threat")
    for _ in range(2):
        ana.decide(hers, "remove", id="again", reasons=["threat"])
    first = bot("inbox/decisions")
    assert [(one["id"], one["decision"], one["reasons"]) for one in first["decisions"]] == [
        ("threat", "remove", ["threat"])
    ]
    mistake = ben.decide(his, "remove")
    assert ana.send("inbox/undo", id=mistake).status_code == 404
    ben("inbox/undo", id=mistake)
    ben.decide(ben.next(), "keep")
    later = bot(f"inbox/decisions?after={first['last']}")
    assert [one["decision"] for one in later["decisions"]] == ["remove", "undecided", "keep"]
    assert bot(f"inbox/decisions?after={later['last']}") == {"decisions": [], "last": later["last"]}

    data = annobert.read(file)
    assert set(data.questions) >= {"decision", "threat", "insult"} and data["decision"].is_decision
    assert data["threat"].votes[["annotator", "label"]].to_numpy().tolist() == [["ana", "yes"]]
    assert data["insult"].votes[["annotator", "label"]].to_numpy().tolist() == [["ben", "no"]]
    texts = data.items.set_index("item")["text"]
    assert texts[list(data["decision"].overruled)].tolist() == [INSULT]
    assert "ben" in cli("audit", file).out


def test_feedback_goes_to_the_inbox_once_and_under_its_keys_name(team, file):
    bot, ana, *_ = team
    for _ in range(2):
        ana("feedback", text=INSULT, label="keep", annotator="ben", id="1")
    bot("feedback", text=THREAT, label="keep", id="2")
    bot("feedback/undo", id="2")
    assert rows(file, "SELECT text, moderator, label, overrules FROM votes") == [
        (INSULT, "ana", "keep", "true")
    ]


def test_an_html_post_and_its_correction_are_one_text_and_are_erased_together(team, file):
    bot, comment = team[0], {"text": f"<p>{INSULT}</p><p>Bye &amp; thanks</p>", "type": "HTML"}
    bot(ANALYZE, comment=comment, requestedAttributes={"TOXICITY": {}}, clientToken="html")
    wait_for_traffic(file, 1)
    scores = {"TOXICITY": {"summaryScore": {"value": 1}}}
    bot("v1alpha1/comments:suggestscore", comment=comment, attributeScores=scores)
    assert rows(file, "SELECT text FROM texts") == [(f"{INSULT}\nBye & thanks",)] * 2
    bot("feedback", text=KIND, label="keep")
    assert bot("inbox/erase", id="html") == {"erased": 2}
    assert rows(file, "SELECT text FROM texts WHERE text NOT NULL") == [(KIND,)]


def test_a_replaced_key_keeps_its_role_unless_one_is_given(cli, tmp_path):
    file, roles = tmp_path / "i.db", []
    for flags in (["--lead"], ["--replace"], ["--replace", "--no-lead"], ["--replace"]):
        said = cli("inbox", "key", file, "ana", *flags).err
        ((is_lead,),) = rows(file, "SELECT is_lead FROM moderators")
        assert ("the lead 'ana'" in said) == is_lead
        roles.append(is_lead)
    assert roles == [1, 1, 0, 0]


def test_scoring_goes_on_while_the_inbox_is_locked_and_nothing_is_lost(team, file):
    with opened(file):
        assert all(analyze(team[0], f"{INSULT} {number}").ok for number in range(3))
        wait_for(lambda: "scoring goes on" in file.with_name("log").read_text(), seconds=60)
        assert analyze(team[0], INSULT).ok
    wait_for_traffic(file, 4)
    assert len(rows(file, "SELECT * FROM texts")) == 4


def test_the_manuals_bot_and_commands(team, file, cli, capsys, monkeypatch):
    bot, ana, *_ = team
    monkeypatch.chdir(file.parent)
    monkeypatch.setenv("ANNOBERT_API_KEY", KEY)
    scoring, fetching = (
        code.replace("http://127.0.0.1:8000", bot.address)
        for _, code in code_blocks("docs/inbox.md", "python")
    )
    exec(scoring, names := {})
    wait_for_traffic(file, 1)
    ana.decide(ana.next(), "remove")
    exec(fetching, names)
    assert "post-17 remove" in capsys.readouterr().out
    for name in ("ana", "ben"):
        cli("inbox", "revoke", file, name)
    lines = (ROOT / "docs" / "inbox.md").read_text("utf-8").splitlines()
    for line in (one for one in lines if one.startswith("annobert inbox ")):
        cli(*line.partition("#")[0].split()[1:])
    assert rows(file, "SELECT text, id, link FROM texts") == [(None, None, None)]
    copy = file.with_name("copy.db")
    assert (
        stat.S_IMODE(copy.stat().st_mode) == 0o600
        and len(rows(copy, "SELECT * FROM decisions")) == 1
    )


def test_a_bot_erases_a_post_even_before_it_is_written(team, file):
    bot = team[0]
    analyze(bot, INSULT, post={"id": "gone"})
    bot("inbox/erase", id="gone")
    wait_for_traffic(file, 1)
    assert rows(file, "SELECT text FROM texts WHERE text NOT NULL") == []


def statuses(address, routes, key):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return {
        path: requests.request(method, address + path, headers=headers, json={}).status_code
        for method, path in routes
    }


def admitted(address, routes, key=None):
    return {
        path for path, status in statuses(address, routes, key).items() if status not in (401, 403)
    }


OPEN = {"/", "/docs", "/inbox", "/overview", "/static/{name}", "/health", "/openapi.json"}
OPEN |= {"/$discovery/rest", "/batch", "/batch/commentanalyzer/v1alpha1"}
SHARED = {"/model", "/explain", "/feedback", "/feedback/undo"}
SCORING = {
    "/predict",
    f"/{ANALYZE}",
    "/v1alpha1/comments:suggestscore",
    "/v1/moderations",
    "/metrics",
}
OF_MODERATORS = {"/inbox/next", "/inbox/decide", "/inbox/undo", "/inbox/overview"}
OF_BOTS = {"/inbox/decisions", "/inbox/erase"}


@pytest.fixture(scope="module")
def routes(ready, tmp_path_factory):
    settings = ServerSettings(inbox=InboxSettings(path=tmp_path_factory.mktemp("routes") / "i.db"))
    app = make_app(lambda: ready, settings)
    return [(method, one.path) for one in app.state.routes for method in one.methods]


def test_every_route_with_no_key_the_bots_a_revoked_one_and_each_role(address, file, routes, cli):
    assert {path for _, path in routes} == OPEN | SHARED | SCORING | OF_MODERATORS | OF_BOTS
    own = make_keys(file, "ana", "lead")
    assert admitted(address, routes) == OPEN
    assert admitted(address, routes, KEY) == OPEN | SHARED | SCORING | OF_BOTS
    assert admitted(address, routes, own["ana"]) == OPEN | SHARED | OF_MODERATORS
    assert admitted(address, routes, own["lead"]) == OPEN | SHARED | OF_MODERATORS | OF_BOTS
    assert Caller(address, own["ana"]).send("inbox/next", queue="disputed").status_code == 403
    assert requests.get(f"{address}/inbox/overview?key={own['ana']}").status_code == 401
    assert own["ana"].encode() not in subprocess.check_output(["cat", *file.parent.iterdir()])
    cli("inbox", "revoke", file, "ana")
    assert admitted(address, routes, own["ana"]) == OPEN


def test_a_kill_with_two_workers_loses_no_decision_and_stores_none_twice(
    export_folder, tmp_path, routes
):
    file, numbers, acknowledged, unanswered = tmp_path / "i.db", count(), [], []
    own = make_keys(file, "ana", "ben", "cem", "dee")
    flags = [f"--inbox={file}", "--workers=2", "--sample-share=1", "--second-opinions=0"]

    def score(bot):
        with suppress(requests.RequestException):
            while True:
                bot("predict", texts=[f"You idiot {next(numbers)}" for _ in range(8)])

    def work(moderator):
        with suppress(requests.RequestException):
            while True:
                if post := moderator.next():
                    own_id = str(next(numbers))
                    unanswered.append(sent := (moderator, post, own_id))
                    acknowledged.append(moderator.decide(post, "remove", id=own_id))
                    unanswered.remove(sent)

    with (
        ThreadPoolExecutor(5) as pool,
        serving(export_folder, tmp_path / "log", *flags) as (address, process),
    ):
        # With no API key, anyone may score, and the inbox is still closed.
        assert admitted(address, routes) == OPEN | SHARED | SCORING
        jobs = [pool.submit(score, Caller(address, ""))]
        jobs += [pool.submit(work, Caller(address, key)) for key in own.values()]
        wait_for(lambda: len(acknowledged) > 60, seconds=120)
        workers = subprocess.check_output(["pgrep", "-P", str(process.pid), "-f", "spawn_main"])
        for pid in (process.pid, *map(int, workers.split())):
            os.kill(pid, signal.SIGKILL)
    assert [job.result() for job in jobs] and len(workers.split()) == 2
    assert set(acknowledged) <= {one for (one,) in rows(file, "SELECT id FROM decisions")}
    with serving(export_folder, tmp_path / "log", f"--inbox={file}") as (address, _):
        for moderator, post, own_id in unanswered * 2:
            moderator.address = address
            moderator.decide(post, "remove", id=own_id)
    sent = len(acknowledged) + len(unanswered)
    assert rows(file, "SELECT count(*), count(DISTINCT post) FROM decisions") == [(sent, sent)]
    assert (
        rows(file, "PRAGMA integrity_check") == [("ok",)] and len(annobert.read(file).votes) == sent
    )


def test_no_other_file_is_taken_for_an_inbox(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("Mine, and longer than a few bytes.")
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE mine (a)")
    make_keys(tmp_path / "newer.db", "ana")
    with opened(tmp_path / "newer.db") as inbox:
        inbox.execute("PRAGMA user_version = 2")
    for name, why in {
        "notes.txt": "not a database",
        "other.db": "not an inbox",
        "newer.db": "Upgrade",
    }.items():
        before = (tmp_path / name).read_bytes()
        assert why in cli("inbox", "key", tmp_path / name, "ben", status=2).err
        assert (tmp_path / name).read_bytes() == before
    assert "no inbox" in cli("inbox", "revoke", tmp_path / "typo.db", "ana", status=2).err
    cli("inbox", "key", tmp_path / "i.db", "ana")
    assert "--replace" in cli("inbox", "key", tmp_path / "i.db", "Ana", status=2).err


def test_the_demo_opens_a_full_inbox_without_pytorch(tmp_path):
    command = [
        *without("torch", "transformers"),
        "demo",
        "--inbox",
        "--port=0",
        "--out",
        tmp_path / "d",
    ]
    log = tmp_path / "log"
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as process:
        try:
            address = wait_for(lambda: re.search(r"(http://\S+)/inbox", log.read_text()), process)[
                1
            ]
            figures = Caller(address, re.search(r"moderator_\w+", log.read_text())[0])(
                "inbox/overview"
            )
        finally:
            process.terminate()
    assert all(figures["waiting"][queue] for queue in ("main", "care", "unread", "disputed"))
    assert all(one["low"] < one["share"] < one["high"] for one in figures["weeks"][:-1])
    assert len(figures["weeks"]) == 8 and len(figures["moderators"]) == 3
