"""An inbox's database as records of feedback. `annobert.server.inbox` writes it."""

import sqlite3
import unicodedata
from contextlib import closing
from pathlib import Path
from typing import Any

from annobert.errors import AnnoBERTError

# SQLite's header holds these two numbers.
APPLICATION_ID = 0x616E6E6F
VERSION = 1
_VOTES = """
    SELECT 2 AS annobert_feedback, 'true' AS inbox, text, context, moderator AS annotator, question,
        label, gold, is_positive,
        CASE action WHEN 'correct' THEN 'correction' ELSE overrules END AS overrules, votes.time
    FROM votes JOIN (SELECT number, action FROM decisions) ON number = decision ORDER BY decision
"""


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def check_version(database: sqlite3.Connection, path: Path) -> None:
    (kind,), (version,) = (
        database.execute(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version")
    )
    if kind != APPLICATION_ID:
        raise AnnoBERTError(
            f"{path} is a database, but not an inbox of annobert's. Name another file."
        )
    if version > VERSION:
        raise AnnoBERTError(
            f"{path} is an inbox of version {version}, and this annobert reads up to {VERSION}. "
            "Upgrade to open it."
        )


def stored_votes(path: Path) -> list[dict[str, Any]]:
    """It may be read while a server writes to it."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            check_version(database, path)
            database.row_factory = sqlite3.Row
            return _with_latest_gold([dict(row) for row in database.execute(_VOTES)])
    except sqlite3.Error as error:
        raise AnnoBERTError(f"Cannot read the inbox {path}: {error}.") from error


def _with_latest_gold(votes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Posts with the same text are read as one item, whose gold is the last ruling on any."""
    ruled = set()
    for vote in (one for one in reversed(votes) if one["gold"]):
        texts = (" ".join(vote[name].split()) for name in ("text", "context"))
        item = (vote["question"], *(unicodedata.normalize("NFC", text) for text in texts))
        vote["gold"] = "" if item in ruled else vote["gold"]
        ruled.add(item)
    return votes
