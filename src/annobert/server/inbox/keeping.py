"""Which scored posts are kept, and writing them down."""

import hashlib
import json
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple
from urllib.parse import urlsplit

from annobert.server.inbox.erasure import id_hash
from annobert.server.inbox.flags import DISTRESS, Score, urgency

FLAGGED, UNFLAGGED, UNREAD, UNSTORED = "flagged", "unflagged", "unread", "unstored"
FIRST_QUEUE = {FLAGGED: "main", UNFLAGGED: "main", DISTRESS: "care", UNREAD: "unread"}
# Each unflagged post stands for many, so these come sooner in the random order.
_LATEST_DRAW = {FLAGGED: 1.0, UNFLAGGED: 0.25}


@dataclass(frozen=True, kw_only=True)
class InboxSettings:
    path: Path
    flag_at: Mapping[str, float | None] = field(default_factory=dict)
    sample_share: float = 0.02
    second_opinions: float = 0.1
    keep_days: float = 30


class Scored(NamedTuple):
    text: str
    time: float
    # It is empty for a text that got no answer.
    scores: Sequence[Score]
    caution: str | None = None
    context: str = ""
    is_context_read: bool = False
    id: str | None = None
    link: str | None = None

    @property
    def kind(self) -> str:
        if any(one.is_over and one.role == DISTRESS for one in self.scores):
            return DISTRESS
        if any(one.flags for one in self.scores):
            return FLAGGED
        return UNREAD if self.caution else UNFLAGGED


def week_of(time: float) -> str:
    day = datetime.fromtimestamp(time, UTC).date()
    return (day - timedelta(days=day.weekday())).isoformat()


def count_traffic(inbox: Connection, counts: Mapping[tuple[str, str], int]) -> None:
    """`counts` is by week and kind."""
    inbox.executemany(
        """INSERT INTO traffic VALUES (?, ?, ?)
        ON CONFLICT (week, kind) DO UPDATE SET posts = posts + excluded.posts""",
        [(*key, count) for key, count in counts.items()],
    )


def keep(
    inbox: Connection, posts: Sequence[Scored], settings: InboxSettings, luck: random.Random
) -> int:
    """Count all the posts, store those that are to be kept, and give how many those are."""
    traffic: Counter[tuple[str, str]] = Counter()
    kept = 0
    for post in posts:
        week, kind = week_of(post.time), post.kind
        traffic[week, kind] += 1
        chance = settings.sample_share if kind == UNFLAGGED else 1
        if luck.random() >= chance or _was_erased(inbox, post):
            continue
        kept += 1
        # Without an id, a text that comes again in another week is taken for another post.
        same = json.dumps([post.id or week, kind, post.text, post.context, post.link])
        number, copies = inbox.execute(
            """INSERT INTO posts (
                time, week, kind, chance, fingerprint, scores, caution,
                priority, draw, opinions, queue
            ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (fingerprint) DO UPDATE SET copies = copies + 1 RETURNING number, copies""",
            [
                post.time,
                week,
                kind,
                chance,
                hashlib.sha256(same.encode()).digest()[:16],
                json.dumps([(one[0], round(one[1], 5), *one[2:]) for one in post.scores]),
                post.caution,
                urgency(post.scores),
                luck.random() * _LATEST_DRAW[kind] if kind in _LATEST_DRAW else None,
                1 + (kind in _LATEST_DRAW and luck.random() < settings.second_opinions),
                FIRST_QUEUE[kind],
            ],
        ).fetchone()
        if copies == 1:
            add_text(inbox, number, post)
    count_traffic(inbox, traffic)
    return kept


def add_text(inbox: Connection, number: int, post: Scored) -> None:
    inbox.execute(
        "INSERT INTO texts VALUES (?, ?, ?, ?, ?, ?)",
        [number, post.text.strip(), post.context, post.is_context_read, post.id, _safe(post.link)],
    )


def _was_erased(inbox: Connection, post: Scored) -> bool:
    since = "SELECT 1 FROM erasures WHERE id_hash = ? AND time >= ?"
    return bool(post.id and inbox.execute(since, [id_hash(post.id), post.time]).fetchone())


def _safe(link: str | None) -> str | None:
    """Any other kind of link could run a script when a moderator follows it."""
    try:
        address = urlsplit(link or "")
    except ValueError:
        return None
    return link if address.scheme in ("http", "https") and address.hostname else None
