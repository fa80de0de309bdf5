"""The demo's inbox: model-written posts, and earlier weeks decided by simulated moderators."""

import random
import time
import uuid
from sqlite3 import Connection

from annobert.demo import forum_posts, sample_votes
from annobert.server import keys
from annobert.server.inbox import deciding, keeping, queues
from annobert.server.inbox.database import Database
from annobert.server.inbox.flags import signals_of
from annobert.server.inbox.keeping import InboxSettings, Scored
from annobert.server.keys import Moderator
from annobert.server.service import Served

_WEEKS, _POSTS_IN_A_WEEK = 8, 1500
_KINDS = ("plain", "sarcastic", "swearing", "insulting")
# Each simulated moderator's chance of removing each kind.
_MODERATORS = {
    "strict": (0, 0.1, 0.9, 1),
    "easygoing_1": (0, 0, 0.03, 0.95),
    "easygoing_2": (0, 0.02, 0.05, 0.95),
}
_OPEN_DISPUTES = 2


def fill(served: Served, database: Database) -> str:
    """Give the key of a lead."""
    luck, now, posts = random.Random(0), time.time(), forum_posts()
    kinds = dict(sample_votes()[["text", "kind"]].to_numpy())
    scored = _scored(served, [*kinds, *posts["text"]])
    with database.writing() as inbox:
        for name in _MODERATORS:
            keys.new_key(inbox, name)
            keys.revoke(inbox, name)
        key = keys.new_key(inbox, "you", is_lead=True)
        settings = InboxSettings(path=database.path, sample_share=0.05, second_opinions=0.4)
        for back in reversed(range(_WEEKS)):
            then, rudeness = now - back * 7 * 86400, 0.06 + 0.02 * back
            odds = {"plain": 1, "sarcastic": 0.1, "swearing": 0.08, "insulting": rudeness}
            texts = luck.choices(
                list(kinds), [odds[one] for one in kinds.values()], k=_POSTS_IN_A_WEEK
            )
            week = [
                scored[one]._replace(time=then, id=f"{back}-{at}") for at, one in enumerate(texts)
            ]
            keeping.keep(inbox, week, settings, luck)
            _work(inbox, served, kinds, luck, then)
        waiting = [
            scored[text]._replace(
                time=now - luck.uniform(60, 7200), id=f"new-{at}", context=context
            )
            for at, (text, context) in enumerate(posts.to_numpy())
        ]
        keeping.keep(inbox, waiting, InboxSettings(path=database.path, sample_share=1), luck)
    return key


def _scored(served: Served, texts: list[str]) -> dict[str, Scored]:
    predictor, signals = served.predictor, signals_of(served, {})
    answers = predictor.ask(texts, None, [one.alias.panel for one in signals])
    cautions = predictor.cautions(texts, [""] * len(texts))
    rows = zip(*(one.scores(own) for one, own in zip(signals, answers, strict=True)), strict=True)
    posts = [Scored(text, 0, scores) for text, scores in zip(texts, rows, strict=True)]
    for at, caution in cautions.items():
        scores = [] if caution.language else posts[at].scores
        posts[at] = Scored(texts[at], 0, scores, caution.message)
    return dict(zip(texts, posts, strict=True))


def _work(
    inbox: Connection, served: Served, kinds: dict[str, str], luck: random.Random, now: float
) -> None:
    """They take turns until the main queue is empty, and the lead settles most disagreements."""

    def decide(name: str, queue: queues.Queue, chances: tuple[float, ...]) -> bool:
        moderator = Moderator(name, queue == "disputed")
        if (post := queues.next_post(inbox, moderator, queue, now)) is None:
            return False
        kind = kinds[queues.describe(inbox, post)["text"]]
        is_removed = luck.random() < chances[_KINDS.index(kind)]
        reasons = ["profanity" if kind == "swearing" else "insult"] * is_removed
        action: deciding.Action = "remove" if is_removed else "keep"
        choice = deciding.Choice(uuid.uuid4().hex, post, queue, action, reasons)
        return deciding.decide(inbox, served, moderator, choice, now)

    while sum(decide(name, "main", own) for name, own in luck.sample([*_MODERATORS.items()], 3)):
        pass
    while queues.waiting_for(inbox, Moderator("you", True))["disputed"] > _OPEN_DISPUTES:
        decide("you", "disputed", (0, 0, 0, 1))
