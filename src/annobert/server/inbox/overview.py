"""The overview's figures: the rate of abuse, how flags fare, and where moderators differ."""

from collections import defaultdict
from collections.abc import Sequence
from sqlite3 import Connection, Row
from typing import Any

import numpy as np
import pandas as pd

from annobert.evaluation.audit import audit
from annobert.io.read import read
from annobert.server.inbox.keeping import FLAGGED, UNFLAGGED, UNSTORED, week_of
from annobert.server.inbox.queues import scores_of, waiting_for
from annobert.server.keys import Moderator
from annobert.stats.intervals import wilson
from annobert.stats.rates import Curve, estimate_rate
from annobert.support import console
from annobert.support.arrays import as_json_values

WEEKS = 12
_SECONDS_IN_A_WEEK = 7 * 86400
_STRATA = (FLAGGED, UNFLAGGED)


def overview(inbox: Connection, moderator: Moderator, now: float) -> dict[str, Any]:
    """It covers the latest twelve weeks. Only a lead sees what the audit says of others."""
    weeks = [week_of(now - back * _SECONDS_IN_A_WEEK) for back in reversed(range(WEEKS))]
    traffic: dict[str, dict[str, int]] = defaultdict(dict)
    for week, kind, count in inbox.execute("SELECT * FROM traffic WHERE week >= ?", weeks[:1]):
        traffic[week][kind] = count
    decided = inbox.execute(
        """SELECT *, (
            SELECT count(DISTINCT action) * (count(*) > 1) FROM decisions WHERE post = posts.number
            AND action IN ('keep', 'remove') AND NOT is_undone AND NOT is_ruling
        ) AS views
        FROM posts WHERE week >= ? AND outcome IS NOT NULL AND kind IN (?, ?)""",
        [weeks[0], *_STRATA],
    ).fetchall()
    sample = defaultdict(list)
    for post in (one for one in decided if one["is_reached"]):
        sample[post["week"]].append(post)
    people = _moderators(inbox, weeks[0])
    figures = {
        "waiting": waiting_for(inbox, moderator),
        "weeks": [
            _week(week, traffic[week], sample[week])
            for week in weeks
            if week >= min(traffic, default="9")
        ],
        "unstored": sum(one.get(UNSTORED, 0) for one in traffic.values()),
        "flagged": _fates([one for one in decided if one["kind"] == FLAGGED]),
        "unflagged": _fates([one for one in decided if one["kind"] == UNFLAGGED]),
        "flags": _by_flag(decided),
        "moderators": [one for one in people if moderator.is_lead or one["name"] == moderator.name],
    }
    return as_json_values(figures)


def _week(week: str, traffic: dict[str, int], sample: Sequence[Row]) -> dict[str, Any]:
    """Flagged and unflagged posts are two strata, each scaled up to its count in the traffic."""
    sizes = {kind: traffic[kind] for kind in _STRATA if traffic.get(kind)}
    facts = {
        "week": week,
        "posts": sum(sizes.values()),
        "flagged": sizes.get(FLAGGED, 0),
        "labelled": len(sample),
    }
    kinds = np.array([one["kind"] for one in sample])
    if not sizes or set(kinds) != set(sizes):
        return facts | {"share": None}
    weights = np.array([one["copies"] / one["chance"] for one in sample])
    for kind, size in sizes.items():
        weights[kinds == kind] *= size / weights[kinds == kind].sum()
    labels = np.array([one["outcome"] == "remove" for one in sample], float)
    scores, chances = np.array([scores_of(one)[0].value for one in sample]), 1 / weights
    rate = estimate_rate(labels, chances, Curve.fitted(scores, labels, chances)(scores))
    low, high = rate.interval()
    return facts | {"share": rate.share, "low": low, "high": high}


def _fates(posts: Sequence[Row]) -> dict[str, Any]:
    removed = sum(one["outcome"] == "remove" for one in posts)
    share = removed / len(posts) if posts else np.nan
    (low,), (high,) = wilson(np.array([share]), np.array([len(posts)]))
    return {
        "decided": len(posts),
        "removed": removed,
        "share": share,
        "low": low,
        "high": high,
        "seen_twice": sum(one["views"] > 0 for one in posts),
        "differed": sum(one["views"] > 1 for one in posts),
    }


def _by_flag(decided: Sequence[Row]) -> list[dict[str, Any]]:
    posts = defaultdict(list)
    for post in decided:
        for score in (one for one in scores_of(post) if one.flags):
            posts[score.question].append(post)
    rows = [{"question": name, **_fates(own)} for name, own in posts.items()]
    return sorted(rows, key=lambda row: -row["decided"])


def _moderators(inbox: Connection, since: str) -> list[dict[str, Any]]:
    """Rulings are left out, since they are not blind."""
    rows = inbox.execute(
        """SELECT post, text, moderator, action
        FROM decisions JOIN posts ON posts.number = post JOIN texts USING (post)
        WHERE week >= ? AND action IN ('keep', 'remove') AND NOT is_undone AND NOT is_ruling
        AND text IS NOT NULL""",
        [since],
    ).fetchall()
    if not rows:
        return []
    votes = pd.DataFrame(map(tuple, rows), columns=["item", "text", "annotator", "label"])
    with console.quiet(), console.only_this_bar():
        table = audit(read(votes, item="item", text="text", annotator="annotator", label="label"))
    return [
        {
            "name": name,
            "votes": own["votes"],
            "removes": own.get("rate_remove", 0),
            "compared": own["compared_votes"],
            "share": own["agreement"],
            "low": own["low_agreement"],
            "high": own["high_agreement"],
            "flag": own["flag"],
            "evidence": own["evidence"],
        }
        for name, own in table.iterrows()
    ]
