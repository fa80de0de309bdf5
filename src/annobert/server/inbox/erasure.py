"""Removing posts' texts, on request or when their time is up."""

import hashlib
from sqlite3 import Connection

from annobert.errors import AnnoBERTError
from annobert.server.inbox.database import Database

_BLANK = "UPDATE texts SET text = NULL, context = NULL, id = NULL, link = NULL WHERE post = ?"
# Expiry goes in steps of this many posts, so that no decision waits long for it.
_POSTS_IN_A_STEP = 1000


def id_hash(post_id: str) -> bytes:
    return hashlib.sha256(post_id.encode()).digest()


def erase(
    database: Database,
    now: float,
    *,
    post_id: str | None = None,
    link: str | None = None,
    text: str | None = None,
    number: int | None = None,
) -> int:
    """Erase each post that matches any of these, and give their count.

    A correction holds a copy of the text with no id or link, and so is erased by its text.
    What was decided stays, with no text, id or link, so that the overview's rates do not move.
    """
    with database.writing() as inbox:
        found = inbox.execute(
            """WITH named AS (
                SELECT post, text FROM texts
                WHERE text IS NOT NULL AND (id = ? OR link = ? OR text = ? OR post = ?)
            )
            SELECT post FROM named UNION
            SELECT post FROM texts JOIN posts ON number = post
            WHERE kind = 'sent' AND text IN (SELECT text FROM named)""",
            [post_id, link, text and text.strip(), number],
        ).fetchall()
        inbox.executemany(_BLANK, found)
        inbox.executemany(
            "UPDATE posts SET queue = NULL, fingerprint = NULL WHERE number = ?", found
        )
        if post_id is not None:
            inbox.execute("REPLACE INTO erasures VALUES (?, ?)", [id_hash(post_id), now])
    if not database.empty_log():
        raise AnnoBERTError(
            "It is erased from the inbox, but the inbox's log still has a copy, since another "
            "program is reading the file. Erase it again when that has finished."
        )
    return len(found)


def expire(database: Database, before: float) -> None:
    """Delete the posts from before this time that have no votes."""
    is_done = False
    while not is_done:
        with database.writing() as inbox:
            inbox.execute("DELETE FROM erasures WHERE time < ?", [before])
            is_done = _expire_some(inbox, before) < _POSTS_IN_A_STEP
    database.empty_log()


def _expire_some(inbox: Connection, before: float) -> int:
    old = inbox.execute(
        """SELECT number, EXISTS (
            SELECT 1 FROM decisions JOIN answers ON decision = decisions.number
            WHERE post = posts.number AND NOT is_undone
        ) AND (outcome IS NOT NULL OR kind = 'sent') AS is_decided
        FROM posts WHERE is_past_keeping = 0 AND time < ? LIMIT ?""",
        [before, _POSTS_IN_A_STEP],
    ).fetchall()
    undecided = [[row["number"]] for row in old if not row["is_decided"]]
    inbox.executemany(_BLANK, undecided)
    inbox.executemany("DELETE FROM posts WHERE number = ?", undecided)
    # The survivors are the worst of their week, so the random order must no longer reach them.
    inbox.executemany(
        """UPDATE posts SET is_past_keeping = 1, draw = NULL, opinions = 1,
        queue = nullif(queue, 'second') WHERE number = ?""",
        [[row["number"]] for row in old if row["is_decided"]],
    )
    return len(old)
