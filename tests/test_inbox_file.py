"""An inbox's file over weeks: its queues, its rates, erasure and expiry, and stored formats."""

import json
import random
import re
import shutil
import uuid
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from helpers import FIXTURES, triples
from moderating import keep, make_keys, opened, scored

import annobert
from annobert.core.model import predictor_of
from annobert.server import keys
from annobert.server.decisions import decision_vote, record
from annobert.server.inbox import deciding, erasure, overview, queues
from annobert.server.inbox.database import Database
from annobert.server.keys import Moderator
from annobert.server.refusals import Refusal
from annobert.server.service import Served

ANA, BEN, LEAD = Moderator("ana", False), Moderator("ben", False), Moderator("lead", True)
DAY = 86400


@pytest.fixture(scope="module")
def served(ready):
    return Served(predictor_of(ready))


@pytest.fixture
def database(tmp_path):
    make_keys(tmp_path / "i.db", "ana", "ben", "lead")
    with closing(Database(tmp_path / "i.db")) as own:
        own.connection.execute("PRAGMA synchronous = OFF")
        yield own


@pytest.fixture
def inbox(database):
    return database.connection


@pytest.fixture
def decide(inbox, served):
    """Decide on the next post, by an action or a function of its text. It gives the choice."""

    def on_the_next(who, action, queue="main", now=0, reasons=(), served=served):
        if (post := queues.next_post(inbox, who, queue, now)) is None:
            return None
        action = action(queues.describe(inbox, post)["text"]) if callable(action) else action
        choice = deciding.Choice(uuid.uuid4().hex, post, queue, action, reasons)
        deciding.decide(inbox, served, who, choice, now)
        return choice

    return on_the_next


def test_a_post_is_held_for_ten_minutes_and_a_late_verdict_is_still_a_vote(inbox, served, decide):
    keep(inbox, [scored("only")])
    held = queues.next_post(inbox, ANA, "main", 0)
    assert queues.next_post(inbox, BEN, "main", 599) is None
    assert decide(BEN, "keep", now=601).post == held
    deciding.decide(inbox, served, ANA, deciding.Choice("late", held, "main", "remove"), 700)
    assert queues.waiting_for(inbox, LEAD)["disputed"] == 1
    with pytest.raises(Refusal, match="already decided"):
        deciding.decide(inbox, served, ANA, deciding.Choice("twice", held, "main", "keep"), 701)


@pytest.mark.parametrize("values", [(0.9, 0.8), (0.8, 0.9)])
def test_a_bot_is_told_the_verdict_on_an_edit_whichever_is_decided_first(inbox, decide, values):
    verdicts = {"old": "keep", "edited": "remove", "another": "keep"}
    keep(
        inbox, [scored(text, value, id="7") for text, value in zip(verdicts, values, strict=False)]
    )
    keep(inbox, [scored("another", 0.6, id="7", link="https://example.org/another")])
    while decide(ANA, verdicts.get):
        pass
    told = [(one["link"], one["decision"]) for one in deciding.outcomes_after(inbox, 0, 9)]
    assert told == [(None, "remove"), ("https://example.org/another", "keep")]


def test_the_last_ruling_on_a_text_is_its_gold(database, inbox, decide):
    for at, (text, ruling) in enumerate([("same text", "keep"), ("same  text", "remove")]):
        keep(inbox, [scored(text, id=str(at))], second_opinions=1)
        assert decide(ANA, "keep", now=at) and decide(ANA, "keep", now=at) is None
        decide(BEN, "remove", now=at)
        decide(LEAD, ruling, "disputed", now=at)
    outcomes = [(one["id"], one["decision"]) for one in deciding.outcomes_after(inbox, 0, 9)]
    assert outcomes == [("0", "keep"), ("1", "keep"), ("1", "remove")]
    assert annobert.read(database.path).items["gold"].tolist() == ["remove"]


@pytest.mark.parametrize("options", [{}, {"test_weeks": 2}])
def test_a_correction_is_never_held_out_and_overturns_the_queues_votes(
    options, database, inbox, served, decide
):
    keep(inbox, [scored(f"post {n}") for n in range(40)])
    for day in range(40):
        decide(ANA, "remove", now=day * DAY)
    texts = ["post 39", *(f"correction {n}" for n in range(40))]
    vote = decision_vote(served.predictor, False)
    deciding.store_sent(inbox, [record(vote, text, "", "ben") for text in texts], 40 * DAY)
    data = annobert.read(database.path, **options)
    corrected = data.items.set_index("text").loc[texts]
    assert set(corrected["split"]) == {"train"} and set(corrected["gold"]) == {"keep"}
    assert set(corrected["item"]) <= data.overruled and data.items["split"].eq("test").any()


def test_weeks_cannot_be_held_out_of_corrections_alone(database, inbox, served):
    deciding.store_sent(inbox, [record(decision_vote(served.predictor, True), "a", "", "")], 0)
    with pytest.raises(annobert.AnnoBERTError, match="Every vote is a correction"):
        annobert.read(database.path, test_weeks=2)


def test_a_new_rule_is_a_reason_and_a_kept_post_is_a_vote_against_it(inbox, served, decide):
    manifest = served.predictor.manifest
    rule = manifest.questions[-1].model_copy(update={"name": "spam", "wording": "No adverts."})
    manifest = manifest.with_questions([*manifest.questions[:-1], rule])
    ours = Served(replace(served.predictor, manifest=manifest))
    keep(inbox, [scored("advert", 0.9), scored("fine", 0.8), scored("rude", 0.7)])
    decide(ANA, "remove", reasons=["spam"], served=ours)
    decide(ANA, "keep", served=ours)
    decide(ANA, "remove", served=ours)
    votes = inbox.execute("SELECT text, label FROM votes WHERE question = 'spam'")
    assert dict(map(tuple, votes)) == {"advert": "yes", "fine": "no"}


def test_any_run_of_actions_keeps_the_counts_right_and_undoes_to_the_start(inbox, decide):
    luck, done = random.Random(0), []
    keep(
        inbox,
        [scored(f"t{n}", luck.random(), id=str(n)) for n in range(40)],
        sample_share=1,
        second_opinions=0.5,
    )

    def state():
        return inbox.execute("SELECT queue, first_by, outcome FROM posts").fetchall()

    start, seen = state(), set()
    for _ in range(200):
        who, queue = luck.choice([(ANA, "main"), (BEN, "main"), (ANA, "care"), (LEAD, "disputed")])
        actions = {"care": ["support", "release"], "disputed": ["keep", "remove"]}
        action = luck.choice(actions.get(queue, ["keep", "remove"] * 2 + ["skip", "refer"]))
        if choice := decide(who, action, queue):
            done.append((who, choice.id))
            seen.add((queue, action))
        counted = "SELECT queue, first_by, count(*) FROM posts WHERE queue NOT NULL GROUP BY 1, 2"
        stored = "SELECT * FROM waiting WHERE posts != 0 ORDER BY 1, 2"
        assert list(map(tuple, inbox.execute(counted))) == list(map(tuple, inbox.execute(stored)))
    for who, own_id in reversed(done):
        deciding.undo(inbox, who, own_id, 0)
    assert (
        len(seen) == 8 and state() == start and not inbox.execute("SELECT * FROM votes").fetchall()
    )


def test_the_next_post_takes_no_more_steps_with_twenty_times_the_posts(inbox, decide):
    """This counts SQLite's instructions. benchmarks/inbox.py times it."""
    luck, steps = random.Random(0), []
    for posts in (200, 3800):
        keep(
            inbox,
            [scored(f"{posts} {n}", luck.random()) for n in range(posts)],
            luck,
            sample_share=1,
            second_opinions=1,
        )
        for _ in range(posts // 10):
            decide(ANA, "keep")
        ticks = []
        inbox.set_progress_handler(lambda ticks=ticks: ticks.append(1), 10)
        for who in (ANA, BEN) * 16:
            decide(who, "keep")
            queues.waiting_for(inbox, who)
            queues.skipped_by(inbox, who, "main", 0)
        inbox.set_progress_handler(None, 0)
        steps.append(len(ticks))
    assert steps[1] < 1.5 * steps[0]


def test_the_weekly_rate_is_right_although_moderators_reach_only_the_worst(database, inbox, decide):
    """Each week they get through a third of what is kept, and the rest expires."""
    luck, truths = random.Random(0), []
    for week in range(12):
        now, values = week * 7 * DAY, [luck.random() for _ in range(800)]
        actions = ["remove" if luck.random() < 0.03 + value**6 else "keep" for value in values]
        posts = [scored(f"{actions[at]} {at}", value, now) for at, value in enumerate(values)]
        for _ in range(keep(inbox, posts, luck, sample_share=0.1) // 3):
            decide(ANA, lambda text: text.split()[0], now=now)
        erasure.expire(database, now + 1)
        truths.append(actions.count("remove") / 800)
    weeks = overview.overview(inbox, ANA, now)["weeks"]
    assert [one["posts"] for one in weeks] == [800] * 12
    shares, lows, highs = np.array([[one[k] for k in ("share", "low", "high")] for one in weeks]).T
    assert abs(np.mean(shares - truths)) < 0.04
    assert ((lows <= truths) & (truths <= highs)).sum() >= 10 and np.mean(highs - lows) < 0.3
    # Taking every decided post for a fair one would have been far out.
    flagged = "SELECT avg(outcome = 'remove') FROM posts WHERE kind = 'flagged'"
    assert inbox.execute(flagged).fetchone()[0] / 2 > np.mean(truths) + 0.08


def test_the_overview_gives_the_audit_and_only_a_lead_sees_the_others(database, inbox, decide):
    keep(inbox, [scored(f"text {n}") for n in range(60)], second_opinions=1)
    for who, removed in ((ANA, 30), (BEN, 45)):
        while decide(who, lambda text, most=removed: ["keep", "remove"][int(text[5:]) < most]):
            pass
    seen, audit = overview.overview(inbox, LEAD, 0), annobert.audit(database.path)
    assert {one["name"]: (one["share"], one["flag"]) for one in seen["moderators"]} == {
        name: (0.75, audit.loc[name, "flag"]) for name in ("ana", "ben")
    }
    facts = [seen["flags"][0][name] for name in ("decided", "removed", "seen_twice", "differed")]
    assert facts == [60, 30, 60, 15] and seen["waiting"]["disputed"] == 15
    assert [one["name"] for one in overview.overview(inbox, BEN, 0)["moderators"]] == ["ben"]


def test_erasure_and_expiry_leave_no_trace_in_any_file(database, inbox, decide, tmp_path):
    luck, decided = random.Random(0), set()

    def post(n):
        text = f"<{n}> " * luck.choice([1, 5, 30, 200, 2000])
        marks = {"id": f"<{n}>", "link": f"https://forum.example/<{n}>", "context": f"<{n}>"}
        return scored(text, luck.uniform(0.5, 1), DAY * (n // 100), **marks)

    def remove(text):
        decided.add(int(text.split()[0][1:-1]))
        return "remove"

    def on_disk():
        content = b"".join(one.read_bytes() for one in tmp_path.iterdir())
        return set(map(int, re.findall(rb"<(\d{3,})>", content)))

    left = set()
    for day in range(1, 9):
        keep(inbox, map(post, new := range(100 * day, 100 * day + 100)))
        for _ in range(30):
            decide(ANA, remove)
        left |= set(new)
        for n in luck.sample(sorted(left), 8):
            assert erasure.erase(database, 0, post_id=f"<{n}>") == 1
            left.remove(n)
        erasure.expire(database, DAY * (day - 1))
        left = {n for n in left if n in decided or n // 100 >= day - 1}
    assert on_disk() == left
    assert len(annobert.read(database.path).items) == len(left & decided)


def test_erasure_says_so_if_a_reader_keeps_the_text_in_the_log(database, inbox):
    keep(inbox, [scored("secret")])
    with closing(Database(database.path)) as reader:
        reader.connection.execute("BEGIN").execute("SELECT * FROM texts").fetchall()
        with pytest.raises(annobert.AnnoBERTError, match="still has a copy"):
            erasure.erase(database, 0, text="secret")
    assert erasure.erase(database, 0, text="secret") == 0
    assert not any(b"secret" in one.read_bytes() for one in database.path.parent.iterdir())


def votes_of(data):
    return {name: [list(one) for one in triples(data[name])] for name in data.questions}


def test_an_inbox_of_format_1_opens_whole_and_can_be_worked_on(tmp_path, served):
    file = shutil.copy(FIXTURES / "inbox_1" / "inbox.db", tmp_path / "inbox.db")
    expected = json.loads((FIXTURES / "inbox_1" / "expected.json").read_text())
    assert votes_of(annobert.read(file)) == expected["votes"]
    with opened(file) as inbox:
        assert keys.holder(inbox, expected["key"]) == LEAD
        assert queues.waiting_for(inbox, LEAD) == expected["waiting"]
        assert deciding.outcomes_after(inbox, 0, 99) == expected["outcomes"]
        post = queues.next_post(inbox, LEAD, "disputed", expected["time"])
        assert queues.describe(inbox, post) == expected["disputed"]
        choice = deciding.Choice("new", post, "disputed", "remove")
        assert deciding.decide(inbox, served, LEAD, choice, expected["time"])
        assert keep(inbox, [scored("new")]) == 1


def test_a_feedback_file_of_format_2_is_read_whole():
    expected = json.loads((FIXTURES / "feedback_2" / "expected.json").read_text())
    assert votes_of(annobert.read(FIXTURES / "feedback_2" / "feedback.jsonl")) == expected
