"""From the scoring routes to the inbox. A request only leaves its answers here, in memory."""

import math
import random
import sqlite3
import threading
import time
from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from annobert import limits
from annobert.core.contract import Panel
from annobert.data.cells import cell
from annobert.server.batcher import Answers, Batcher
from annobert.server.inbox import erasure, keeping
from annobert.server.inbox.database import Database
from annobert.server.inbox.flags import Signal, signals_of
from annobert.server.inbox.keeping import UNSTORED, InboxSettings, Scored
from annobert.server.monitoring import Metrics
from annobert.server.refusals import Refusal
from annobert.server.service import Served
from annobert.support import console

_SECONDS_BETWEEN_WRITES = 0.25
_SECONDS_BETWEEN_EXPIRIES = 60
# While the inbox cannot be written, about this much waits in memory, and the rest is lost.
_WAITING_BYTES = 2**26
_BYTES_BESIDE_A_TEXT = 3000
POST_ID_CHARACTERS = 200


class Post(BaseModel):
    """What a bot may say of a text, for the inbox."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: str | None = Field(None, max_length=POST_ID_CHARACTERS)
    link: str | None = Field(None, max_length=2000)
    context: str | None = Field(None, max_length=limits.TEXT_CHARACTERS)


class Asked(NamedTuple):
    """One request to score. Its first texts are its posts, and any others are parts of those."""

    served: Served
    texts: list[str]
    contexts: list[str] | None
    panels: list[Panel]
    posts: Sequence[Post]
    may_store: bool
    # By their places: the questions that the bot named, and its own thresholds.
    named: Collection[int] = ()
    thresholds: Mapping[int, float | None] = {}

    @property
    def size(self) -> int:
        around = [*(self.contexts or ()), *(one.context or "" for one in self.posts)]
        return sum(map(len, self.texts + around)) + _BYTES_BESIDE_A_TEXT * len(self.texts)


def one_for_each(texts: Sequence[str], posts: list[Post] | None) -> list[Post]:
    if posts is not None and len(posts) != len(texts):
        raise Refusal(400, f"There are {len(texts):,} texts and {len(posts):,} posts.")
    return posts or [Post()] * len(texts)


class _Answered(NamedTuple):
    asked: Asked
    signals: list[Signal]
    # The request's panels, and then those that only the inbox wanted.
    panels: list[Panel]
    answers: Answers
    time: float
    size: int

    def posts(self) -> Iterator[Scored]:
        asked, contexts = self.asked, self.asked.contexts or [""] * len(self.asked.texts)
        places = {panel.question: at for at, panel in reversed(list(enumerate(self.panels)))}
        columns = []
        for signal in self.signals:
            at = places[question := signal.alias.panel.question]
            own = signal.as_asked(
                self.panels[at], asked.thresholds.get(question), is_named=question in asked.named
            )
            columns.append(own.scores(self.answers.shares[at][: len(asked.posts)]))
        for at, post in enumerate(asked.posts):
            if asked.texts[at].strip():
                scores = [own[at] for own in columns if not math.isnan(own[at].value)]
                caution = self.answers.cautions.get(at)
                yield Scored(
                    cell(asked.texts[at]),
                    self.time,
                    scores,
                    caution.message if caution else None,
                    cell(contexts[at] or post.context),
                    bool(contexts[at]),
                    post.id,
                    post.link,
                )


class Intake:
    """A thread of its own writes the posts, so scoring neither waits for the inbox nor fails."""

    def __init__(
        self, database: Database, settings: InboxSettings, served: Served, metrics: Metrics
    ) -> None:
        self._database, self._settings, self._metrics = database, settings, metrics
        self._served, self._signals = served, signals_of(served, settings.flag_at, strict=True)
        self._waiting: deque[_Answered] = deque()
        # Each of these is changed by one thread only.
        self._bytes_in = self._bytes_out = 0
        self._luck, self._is_failing = random.Random(), False

    async def ask(self, batcher: Batcher, asked: Asked) -> Answers:
        if asked.served is not self._served:
            self._served = asked.served
            self._signals = signals_of(asked.served, self._settings.flag_at)
        signals = self._signals if asked.may_store else []
        known = {panel.question for panel in asked.panels}
        panels = asked.panels + [
            one.alias.panel for one in signals if one.alias.panel.question not in known
        ]
        answers = await batcher.ask(asked.served.predictor, asked.texts, asked.contexts, panels)
        if self._bytes_in - self._bytes_out < _WAITING_BYTES:
            self._bytes_in += (size := asked.size)
            self._waiting.append(_Answered(asked, signals, panels, answers, time.time(), size))
        else:
            self._metrics.inbox_posts.labels("lost").inc(len(asked.posts))
        return Answers(answers.shares[: len(asked.panels)], answers.cautions)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """What still waits at the end is written before the server stops."""
        stopped = threading.Event()
        thread = threading.Thread(target=self._keep_writing, args=[stopped], daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()

    def _keep_writing(self, stopped: threading.Event) -> None:
        next_expiry, is_last = 0.0, False
        while not is_last:
            is_last = stopped.wait(_SECONDS_BETWEEN_WRITES)
            try:
                self._write()
                if time.monotonic() >= next_expiry:
                    next_expiry = time.monotonic() + _SECONDS_BETWEEN_EXPIRIES
                    erasure.expire(self._database, time.time() - self._settings.keep_days * 86400)
            except sqlite3.Error as error:
                if not self._is_failing:
                    console.warn(f"Cannot write the inbox, and scoring goes on: {error}.")
                self._is_failing = True
            except Exception as error:  # Trying the same posts again would only fail again.
                console.warn(f"The inbox lost some posts, with {type(error).__name__}.")
                self._metrics.inbox_posts.labels("lost").inc(self._release(len(self._waiting)))
        self._database.close()

    def _write(self) -> None:
        if not self._waiting:
            return
        batch = list(self._waiting.copy())
        posts = [post for one in batch if one.asked.may_store for post in one.posts()]
        unstored = Counter(
            (keeping.week_of(one.time), UNSTORED)
            for one in batch
            if not one.asked.may_store
            for _ in one.asked.posts
        )
        with self._database.writing() as inbox:
            kept = keeping.keep(inbox, posts, self._settings, self._luck)
            keeping.count_traffic(inbox, unstored)
        self._release(len(batch))
        counts = {"kept": kept, "passed": len(posts) - kept, "unstored": unstored.total()}
        for result, count in counts.items():
            self._metrics.inbox_posts.labels(result).inc(count)
        if self._is_failing:
            console.note("The inbox can be written again.")
        self._is_failing = False

    def _release(self, requests: int) -> int:
        """Forget the oldest requests, and give how many posts they had."""
        released = [self._waiting.popleft() for _ in range(requests)]
        self._bytes_out += sum(one.size for one in released)
        return sum(len(one.asked.posts) for one in released)


class Scorer(NamedTuple):
    """What the scoring routes call, whether or not there is an inbox."""

    batcher: Batcher
    intake: Intake | None

    async def ask(self, asked: Asked) -> Answers:
        if self.intake:
            return await self.intake.ask(self.batcher, asked)
        predictor = asked.served.predictor
        return await self.batcher.ask(predictor, asked.texts, asked.contexts, asked.panels)
