"""Giving each moderator their next post. No step of it grows with the number that are stored."""

import json
from collections.abc import Callable
from sqlite3 import Connection, Row
from typing import Any, Literal

from annobert.server.inbox.flags import Score
from annobert.server.keys import Moderator

Queue = Literal["main", "care", "unread", "disputed"]
_SECONDS_HELD = 10 * 60
_SECONDS_SKIPPED = 60 * 60

_SKIPPED = """SELECT post FROM decisions
    WHERE moderator = :name AND action = 'skip' AND is_undone = 0 AND time > :skipped_since"""
_IS_FREE = f"""number NOT IN ({_SKIPPED}) AND number NOT IN (
    SELECT holding FROM moderators WHERE held_until > :now AND holding NOT NULL AND name != :name
)"""
# To whoever gives it, a second opinion is a post of the main queue like any other.
_ITS_QUEUE = "CASE queue WHEN 'second' THEN 'main' ELSE queue END"


def _values(moderator: Moderator, now: float, **more: object) -> dict[str, object]:
    return {"name": moderator.name, "now": now, "skipped_since": now - _SECONDS_SKIPPED, **more}


def next_post(inbox: Connection, moderator: Moderator, queue: Queue, now: float) -> int | None:
    """The post is held for them, and they get the same one again until they decide on it."""
    values = _values(moderator, now, queue=queue)
    held = inbox.execute(
        f"""SELECT number FROM moderators JOIN posts ON number = holding
        WHERE name = :name AND held_until > :now AND {_ITS_QUEUE} = :queue AND first_by != :name
        AND number NOT IN ({_SKIPPED})""",
        values,
    ).fetchone()
    if held:
        return held["number"]
    ways = [_worst]
    if queue == "main":
        (turn,) = inbox.execute(
            "SELECT turns FROM moderators WHERE name = :name", values
        ).fetchone()
        ways = [_TURNS[turn % len(_TURNS)], _worst, _second]
    found = next(filter(None, (way(inbox, values) for way in ways)), None)
    if queue == "main" and not _worst(inbox, values):
        _reach(inbox, 1)
    if found and queue == "main":
        inbox.execute("UPDATE moderators SET turns = turns + 1 WHERE name = :name", values)
    number = found["number"] if found else None
    hold(inbox, moderator.name, number, now)
    return number


def hold(inbox: Connection, name: str, post: int | None, now: float) -> None:
    until = 0 if post is None else now + _SECONDS_HELD
    inbox.execute(
        "UPDATE moderators SET holding = ?, held_until = ? WHERE name = ?", [post, until, name]
    )


def _first(inbox: Connection, values: dict[str, object], where: str, order: str) -> Row | None:
    query = f"SELECT number, draw FROM posts WHERE {where} AND {_IS_FREE} ORDER BY {order} LIMIT 1"
    return inbox.execute(query, values).fetchone()


def _worst(inbox: Connection, values: dict[str, object]) -> Row | None:
    return _first(inbox, values, "queue = :queue AND first_by = ''", "priority DESC, number")


def _second(inbox: Connection, values: dict[str, object]) -> Row | None:
    """The index holds each moderator's posts together, so one's own are never gone through."""
    others = inbox.execute(
        """SELECT first_by FROM waiting WHERE queue = 'second' AND first_by != :name AND posts > 0
        ORDER BY posts DESC""",
        values,
    ).fetchall()
    where, order = "queue = 'second' AND first_by = :other", "priority DESC, number"
    found = (_first(inbox, values | {"other": other}, where, order) for (other,) in others)
    return next(filter(None, found), None)


def _random(inbox: Connection, values: dict[str, object]) -> Row | None:
    """The posts up to this one in the random order are a fair sample, however each was decided."""
    if found := _first(inbox, values, "queue = 'main' AND draw IS NOT NULL", "draw"):
        _reach(inbox, found["draw"])
    return found


def _reach(inbox: Connection, draw: float) -> None:
    inbox.execute("UPDATE posts SET is_reached = 1 WHERE is_reached = 0 AND draw <= ?", [draw])


_TURNS: tuple[Callable[[Connection, dict[str, object]], Row | None], ...] = (
    *(_worst, _worst, _worst, _random),
    *(_worst, _worst, _second, _random),
)


def bring_back_skipped(inbox: Connection, moderator: Moderator) -> None:
    inbox.execute(
        """UPDATE decisions SET is_undone = 1
        WHERE moderator = ? AND action = 'skip' AND is_undone = 0""",
        [moderator.name],
    )


def waiting_for(inbox: Connection, moderator: Moderator) -> dict[str, int]:
    counts = dict.fromkeys(["main", "care", "unread", *["disputed"] * moderator.is_lead], 0)
    rows = inbox.execute(
        f"SELECT {_ITS_QUEUE}, sum(posts) FROM waiting WHERE first_by != ? GROUP BY 1",
        [moderator.name],
    )
    return counts | {queue: count for queue, count in rows if queue in counts}


def skipped_by(inbox: Connection, moderator: Moderator, queue: Queue, now: float) -> int:
    query = f"SELECT count(*) FROM posts WHERE number IN ({_SKIPPED}) AND {_ITS_QUEUE} = :queue"
    return inbox.execute(query, _values(moderator, now, queue=queue)).fetchone()[0]


def scores_of(post: Row) -> list[Score]:
    return [Score(*one) for one in json.loads(post["scores"])]


def describe(inbox: Connection, number: int) -> dict[str, Any]:
    """It says nothing of earlier decisions, so that a second opinion is blind."""
    query = "SELECT * FROM posts JOIN texts ON post = number WHERE number = ?"
    post = inbox.execute(query, [number]).fetchone()
    shown = ("number", "time", "kind", "copies", "caution", "text", "context", "id", "link")
    return {name: post[name] for name in shown} | {
        "is_context_read": bool(post["is_context_read"]),
        "scores": [one._asdict() for one in scores_of(post)],
    }
