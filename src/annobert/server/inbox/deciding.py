"""Storing and undoing decisions. A post's queue and outcome follow from those that stand."""

import json
import uuid
from collections.abc import Mapping, Sequence
from sqlite3 import Connection, Row
from typing import Any, Literal, NamedTuple

from annobert.core.manifest import Question
from annobert.errors import unknown
from annobert.io.detection.part import IS_POSITIVE
from annobert.server.decisions import Record, Vote, decision_vote, question_vote
from annobert.server.inbox.flags import distress_question, reasons_of
from annobert.server.inbox.keeping import FIRST_QUEUE, Scored, add_text, week_of
from annobert.server.inbox.queues import Queue, hold, scores_of
from annobert.server.keys import Moderator
from annobert.server.refusals import Refusal
from annobert.server.service import Served

# "refer" moves a post to the care queue, where "support" settles it and "release" moves it out.
Action = Literal["keep", "remove", "skip", "refer", "support", "release"]
_VERDICTS, _OF_CARE = ("keep", "remove"), ("support", "release")
# The ids of decisions that came through /feedback are kept apart from those of the queues.
_SENT = "sent:"


class Choice(NamedTuple):
    id: str
    post: int
    # The queue that the moderator saw it in.
    queue: Queue
    action: Action
    reasons: Sequence[str] = ()


def decide(
    inbox: Connection, served: Served, moderator: Moderator, choice: Choice, now: float
) -> bool:
    """Whether it is new. A request that comes again changes nothing."""
    same = "SELECT post, moderator, action FROM decisions WHERE id = ?"
    if earlier := inbox.execute(same, [choice.id]).fetchone():
        if tuple(earlier) != (choice.post, moderator.name, choice.action):
            raise Refusal(409, "Another decision has this id.")
        return False
    post = inbox.execute(
        "SELECT * FROM posts JOIN texts ON post = number WHERE number = ? AND text IS NOT NULL",
        [choice.post],
    ).fetchone()
    if post is None:
        raise Refusal(409, "That post has been erased or has expired, so nothing was stored.")
    _check_still_open(post, _standing(inbox, choice.post), moderator, choice)
    is_ruling = choice.queue == "disputed" and choice.action in _VERDICTS
    own = (choice.id, choice.post, moderator.name, choice.action, is_ruling, now)
    _insert(inbox, own, _votes(served, post, choice))
    _settle(inbox, choice.post, now)
    hold(inbox, moderator.name, None, now)
    return True


def _check_still_open(
    post: Row, standing: Sequence[Row], moderator: Moderator, choice: Choice
) -> None:
    """A late verdict, as after a hold has run out, is still a vote. Other late choices are not."""
    if choice.action == "skip":
        return
    if (choice.action in _OF_CARE) != (choice.queue == "care"):
        raise Refusal(400, f"A post of the {choice.queue} queue does not take {choice.action}.")
    if choice.queue in ("care", "disputed"):
        if post["queue"] != choice.queue:
            raise Refusal(409, "That post was dealt with meanwhile, so nothing was stored.")
    elif post["queue"] == "care" or post["outcome"] == "support":
        raise Refusal(409, "That post went to the care queue meanwhile, so nothing was stored.")
    elif any(one["moderator"] == moderator.name for one in standing if one["action"] in _VERDICTS):
        raise Refusal(409, "You had already decided on that post, and that decision stands.")


def _votes(served: Served, post: Row, choice: Choice) -> dict[Vote, bool]:
    """Each vote, and whether the model said otherwise."""
    predictor, scores = served.predictor, {one.question: one for one in scores_of(post)}

    def differs(name: str | None, says_yes: bool) -> bool:
        return name in scores and scores[name].is_over != says_yes

    def vote(question: Question, says_yes: bool) -> dict[Vote, bool]:
        label = next(one for one in question.classes if (one == question.positive) == says_yes)
        return {question_vote(predictor, question, label): differs(question.name, says_yes)}

    if choice.action not in _VERDICTS:
        distress = distress_question(served) if choice.action in _OF_CARE else None
        return vote(distress, choice.action == "support") if distress else {}
    reasons, is_removed = {one.name: one for one in reasons_of(served)}, choice.action == "remove"
    if strange := set(choice.reasons) - set(reasons):
        raise unknown("reason", strange.pop(), reasons)
    decided_by = predictor.manifest.decision_question
    judge = decided_by if decided_by in scores else next(iter(scores), None)
    votes = {decision_vote(predictor, is_removed): differs(judge, is_removed)}
    for name, question in reasons.items():
        # Keeping a post denies its flags, and says that it breaks none of the team's own rules.
        # Removing it says nothing of the reasons that were not given.
        is_denied = not is_removed and (question.wording or (name in scores and scores[name].flags))
        if name in choice.reasons or is_denied:
            votes |= vote(question, name in choice.reasons)
    return votes


def _insert(inbox: Connection, decision: tuple[object, ...], votes: Mapping[Vote, bool]) -> None:
    number = inbox.execute(
        "INSERT INTO decisions (id, post, moderator, action, is_ruling, time) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        decision,
    ).lastrowid
    inbox.executemany(
        "INSERT INTO answers VALUES (?, ?, ?, ?, ?)",
        [(number, *vote, overrules) for vote, overrules in votes.items()],
    )


def undo(inbox: Connection, moderator: Moderator, decision_id: str, now: float) -> None:
    """Its post is the next that they are given."""
    own = "SELECT * FROM decisions WHERE id = ? AND moderator = ? AND action != 'correct'"
    if (found := inbox.execute(own, [decision_id, moderator.name]).fetchone()) is None:
        raise Refusal(404, "You have no such decision. Its post may have expired.")
    if not found["is_undone"]:
        _take_back(inbox, found)
        _settle(inbox, found["post"], now)
        hold(inbox, moderator.name, found["post"], now)


def _take_back(inbox: Connection, decision: Row) -> None:
    inbox.execute("UPDATE decisions SET is_undone = 1 WHERE number = ?", [decision["number"]])
    inbox.execute("UPDATE posts SET is_past_keeping = 0 WHERE number = ?", [decision["post"]])


def _standing(inbox: Connection, post: int) -> list[Row]:
    return inbox.execute(
        """SELECT *, (
            SELECT json_group_array(question) FROM answers
            WHERE decision = number AND question != '' AND is_positive
        ) AS reasons
        FROM decisions WHERE post = ? AND NOT is_undone AND action != 'skip' ORDER BY number""",
        [post],
    ).fetchall()


def verdicts_on(inbox: Connection, post: int) -> list[dict[str, Any]]:
    return [
        {"name": one["moderator"], "action": one["action"], "reasons": json.loads(one["reasons"])}
        for one in _standing(inbox, post)
        if one["action"] in _VERDICTS
    ]


def _state(post: Row, standing: Sequence[Row]) -> tuple[str | None, Row | None]:
    """The post's queue, and the decision that is its outcome.

    The first verdict takes effect at once, and stands until a lead rules otherwise.
    """
    verdicts = [one for one in standing if one["action"] in _VERDICTS]
    rulings = [one for one in verdicts if one["is_ruling"]]
    moves = [one for one in standing if one["action"] not in _VERDICTS]
    deciding = rulings[-1] if rulings else next(iter(verdicts), None)
    if moves and moves[-1]["action"] != "release":
        return ("care", deciding) if moves[-1]["action"] == "refer" else (None, moves[-1])
    if not verdicts:
        return "main" if moves else FIRST_QUEUE[post["kind"]], None
    if rulings:
        return None, deciding
    if len({one["action"] for one in verdicts}) > 1:
        return "disputed", deciding
    return "second" if len(verdicts) < post["opinions"] else None, deciding


def _settle(inbox: Connection, number: int, now: float) -> None:
    query = "SELECT * FROM posts JOIN texts ON post = number WHERE number = ?"
    post = inbox.execute(query, [number]).fetchone()
    queue, deciding = _state(post, _standing(inbox, number))
    outcome = deciding and deciding["action"]
    first_by = deciding["moderator"] if deciding and queue == "second" else ""
    inbox.execute(
        "UPDATE posts SET queue = ?, first_by = ?, outcome = ? WHERE number = ?",
        [queue if post["text"] else None, first_by, outcome, number],
    )
    if outcome != post["outcome"]:
        inbox.execute(
            "INSERT INTO outcomes (post, outcome, reasons, time) VALUES (?, ?, ?, ?)",
            [number, outcome, deciding["reasons"] if deciding else "[]", now],
        )


def store_sent(inbox: Connection, records: Sequence[Record], now: float) -> int:
    """Store what /feedback and suggestscore were sent. It is read as a feedback file's is."""
    stored = 0
    for one in records:
        own_id = _SENT + one.get("id", uuid.uuid4().hex)
        if inbox.execute("SELECT 1 FROM decisions WHERE id = ?", [own_id]).fetchone():
            continue
        (post,) = inbox.execute(
            "INSERT INTO posts (time, week, kind) VALUES (?, ?, 'sent') RETURNING number",
            [now, week_of(now)],
        ).fetchone()
        add_text(inbox, post, Scored(one["text"], now, [], None, one["context"], True))
        vote = Vote(one["question"], one["label"], one[IS_POSITIVE])
        _insert(inbox, (own_id, post, one["annotator"], "correct", True, now), {vote: True})
        stored += 1
    return stored


def undo_sent(inbox: Connection, decision_id: str) -> None:
    query = "SELECT * FROM decisions WHERE id = ? AND action = 'correct'"
    if found := inbox.execute(query, [_SENT + decision_id]).fetchone():
        _take_back(inbox, found)


def outcomes_after(inbox: Connection, after: int, most: int) -> list[dict[str, Any]]:
    """A bot is told nothing but what it needs to act: no text, and nobody's name.

    A verdict on a post that has since been edited is not told, or it would pass for the edit's.
    """
    rows = inbox.execute(
        """WITH new AS (
            SELECT * FROM outcomes JOIN texts USING (post)
            WHERE number > ? AND (id NOT NULL OR link NOT NULL)
        ), latest AS (
            SELECT max(post) FROM texts
            WHERE post >= (SELECT min(post) FROM new) AND id IN (SELECT id FROM new)
            GROUP BY id, link
        )
        SELECT number, id, link, coalesce(outcome, 'undecided') AS decision, reasons,
        strftime('%Y-%m-%dT%H:%M:%SZ', time, 'unixepoch') AS time
        FROM new WHERE id IS NULL OR outcome IS 'support' OR post IN latest
        ORDER BY number LIMIT ?""",
        [after, most],
    )
    return [dict(row) | {"reasons": json.loads(row["reasons"])} for row in rows]
