"""Answering concurrent requests together, off the event loop, from queues bounded by work."""

import asyncio
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from annobert import limits
from annobert.core.contract import Panel, Query
from annobert.core.predictor import Predictor
from annobert.errors import AnnoBERTError
from annobert.server.monitoring import Metrics
from annobert.server.refusals import Refusal, busy
from annobert.support import console
from annobert.support.arrays import Floats
from annobert.text.batching import runs_by_size
from annobert.text.cautions import Caution

# Work is counted in windows: one for a text, and one more for each this many characters.
_CHARACTERS_IN_A_WINDOW = 500
_WORK_IN_A_BATCH = 64
# A request with more work than this is done in slices, between which the small ones go first.
_WORK_IN_A_SLICE = 16


_waits = ContextVar("waits", default=False)


@contextmanager
def waiting_when_full() -> Iterator[None]:
    """Within this, work joins a full queue. The caller must bound how much it asks at once."""
    token = _waits.set(True)
    try:
        yield
    finally:
        _waits.reset(token)


class Answers(NamedTuple):
    # For each panel, a row of probabilities for each text. A text with no answer has NaN.
    shares: list[Floats]
    cautions: dict[int, Caution]


@dataclass
class _Job:
    predictor: Predictor
    texts: list[str]
    contexts: list[str]
    panels: list[Panel]
    work: int
    done: asyncio.Future[list[Floats] | Refusal] = field(default_factory=asyncio.Future)


@dataclass
class _Lane:
    jobs: deque[_Job] = field(default_factory=deque)
    work: int = 0

    def take(self, most: int) -> list[_Job]:
        """The next jobs for one model, less those whose clients have left."""
        batch: list[_Job] = []
        while self.jobs:
            job = self.jobs[0]
            if not job.done.cancelled():
                if batch and (job.work > most or job.predictor is not batch[0].predictor):
                    break
                batch.append(job)
                most -= job.work
            self.work -= self.jobs.popleft().work
        return batch


class Batcher:
    """No request waits for a batch to fill: a batch is whatever arrived while the last one ran."""

    def __init__(self, capacity: int, metrics: Metrics) -> None:
        self._capacity, self._metrics = capacity, metrics
        self._small, self._large = _Lane(), _Lane()
        self._worker: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)

    @property
    def is_full(self) -> bool:
        return self._small.work >= self._capacity and not _waits.get()

    async def ask(
        self,
        predictor: Predictor,
        texts: list[str],
        contexts: list[str] | None,
        panels: list[Panel],
    ) -> Answers:
        """A text that is blank, or in a language that the model does not read, gets no answer."""
        if not 0 < len(texts) <= limits.TEXTS_IN_A_REQUEST:
            raise Refusal(400, f"Send 1 to {limits.TEXTS_IN_A_REQUEST:,} texts in a request.")
        texts, contexts = predictor.checked_inputs(texts, contexts)
        sizes = [
            1 + (len(t) + len(c)) // _CHARACTERS_IN_A_WINDOW
            for t, c in zip(texts, contexts, strict=True)
        ]
        lane = self._small if sum(sizes) <= _WORK_IN_A_SLICE else self._large
        if lane.work >= self._capacity and not _waits.get():
            raise busy()
        jobs = [
            _Job(predictor, texts[run], contexts[run], panels, sum(sizes[run]))
            for run in runs_by_size(sizes, _WORK_IN_A_SLICE)
        ]
        lane.jobs.extend(jobs)
        lane.work += sum(sizes)
        self._count_waiting()
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        slices = []
        try:
            for job in jobs:
                if isinstance(answer := await job.done, Refusal):
                    raise answer
                slices.append(answer)
        finally:
            for job in jobs:
                job.done.cancel()
        answers = [np.concatenate(own) for own in zip(*slices, strict=True)]
        if lane is self._small:
            cautions = predictor.cautions(texts, contexts)
        else:
            cautions = await asyncio.to_thread(predictor.cautions, texts, contexts)
        unread = [at for at, one in cautions.items() if one.language]
        if unanswered := unread + [at for at, text in enumerate(texts) if not text.strip()]:
            for probabilities in answers:
                probabilities[unanswered] = np.nan
        return Answers(answers, cautions)

    def _count_waiting(self) -> None:
        self._metrics.waiting.set(self._small.work + self._large.work)

    async def _work(self) -> None:
        while self._small.jobs or self._large.jobs:
            for lane, most in ((self._small, _WORK_IN_A_BATCH), (self._large, _WORK_IN_A_SLICE)):
                batch = lane.take(most)
                self._count_waiting()
                if batch:
                    self._metrics.batch_texts.observe(sum(len(job.texts) for job in batch))
                    answers = await asyncio.wrap_future(self._thread.submit(_answer_safely, batch))
                    for job, answer in zip(batch, answers, strict=True):
                        if not job.done.cancelled():
                            job.done.set_result(answer)


def _answer_safely(batch: list[_Job]) -> list[list[Floats] | Refusal]:
    """One request's fault must not fail those that were batched with it."""
    try:
        return list(_answer(batch))
    except Exception as error:
        if len(batch) > 1:
            return [_answer_safely([job])[0] for job in batch]
        if isinstance(error, AnnoBERTError):
            return [Refusal(400, str(error))]
        # Only its kind is logged, since an error's message can quote a text.
        console.warn(f"The model failed on a request, with {type(error).__name__}.")
        return [Refusal(500, "The model failed on this request.")]


def _answer(batch: list[_Job]) -> list[list[Floats]]:
    """Each distinct text is read once, and each distinct panel is asked once."""
    places: dict[tuple[str, str], int] = {}
    asked: dict[tuple[object, ...], tuple[Panel, list[int]]] = {}
    shares = []
    for job in batch:
        pairs = zip(job.texts, job.contexts, strict=True)
        rows = [places.setdefault(pair, len(places)) for pair in pairs]
        own = []
        for panel in job.panels:
            key = (panel.members.tobytes(), panel.weights.tobytes(), panel.question, panel.profile)
            so_far = asked.setdefault(key, (panel, []))[1]
            own.append((key, slice(len(so_far), len(so_far) + len(rows))))
            so_far += rows
        shares.append(own)
    texts, contexts = zip(*places, strict=True)
    queries = [Query(np.array(rows), panel) for panel, rows in asked.values()]
    with console.only_this_bar():
        answers = batch[0].predictor.answer(texts, contexts, queries)
    by_panel = dict(zip(asked, answers, strict=True))
    return [[by_panel[key][rows] for key, rows in own] for own in shares]
