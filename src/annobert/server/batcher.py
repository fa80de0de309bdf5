"""Answering concurrent requests together, off the event loop, from a bounded queue."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from annobert import console, limits
from annobert.arrays import Floats
from annobert.errors import AnnoBERTError
from annobert.inference.contract import Panel, Query
from annobert.inference.predictor import Predictor
from annobert.server.monitoring import Metrics
from annobert.server.refusals import Refusal, busy

_TEXTS_IN_A_BATCH = 64
# So that the queue's memory is bounded too, this many characters count as one more text.
_CHARACTERS_IN_A_PLACE = 5000


@dataclass
class _Job:
    texts: list[str]
    contexts: list[str]
    panels: list[Panel]
    done: asyncio.Future[list[Floats] | Refusal] = field(default_factory=asyncio.Future)

    @property
    def places(self) -> int:
        characters = sum(map(len, self.texts)) + sum(map(len, self.contexts))
        return len(self.texts) + characters // _CHARACTERS_IN_A_PLACE


class Batcher:
    """No request waits for a batch to fill: a batch is whatever arrived while the last one ran."""

    def __init__(self, predictor: Predictor, capacity: int, metrics: Metrics) -> None:
        self.predictor, self._capacity, self._metrics = predictor, capacity, metrics
        self._jobs: deque[_Job] = deque()
        self._waiting = 0
        self._worker: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)
        metrics.waiting.set_function(lambda: self._waiting)

    @property
    def is_full(self) -> bool:
        return self._waiting >= self._capacity

    async def ask(
        self, texts: list[str], contexts: list[str] | None, panels: list[Panel]
    ) -> list[Floats]:
        """For each panel, a row of probabilities for each text."""
        if not 0 < len(texts) <= limits.TEXTS_IN_A_REQUEST:
            raise Refusal(400, f"Send 1 to {limits.TEXTS_IN_A_REQUEST} texts in a request.")
        job = _Job(*self.predictor.checked_inputs(texts, contexts), panels)
        if self.is_full:
            raise busy()
        self._jobs.append(job)
        self._waiting += job.places
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        answer = await job.done
        if isinstance(answer, Refusal):
            raise answer
        return answer

    async def _work(self) -> None:
        while self._jobs:
            batch = [self._jobs.popleft()]
            size = len(batch[0].texts)
            while self._jobs and size + len(self._jobs[0].texts) <= _TEXTS_IN_A_BATCH:
                batch.append(self._jobs.popleft())
                size += len(batch[-1].texts)
            self._waiting -= sum(job.places for job in batch)
            self._metrics.batch_texts.observe(size)
            answers = await asyncio.wrap_future(self._thread.submit(self._answer_safely, batch))
            for job, answer in zip(batch, answers, strict=True):
                if not job.done.cancelled():
                    job.done.set_result(answer)

    def _answer_safely(self, batch: list[_Job]) -> list[list[Floats] | Refusal]:
        """One request's fault must not fail those that were batched with it."""
        try:
            return list(self._answer(batch))
        except Exception as error:
            if len(batch) > 1:
                return [self._answer_safely([job])[0] for job in batch]
            if isinstance(error, AnnoBERTError):
                return [Refusal(400, str(error))]
            # Only its kind is logged, since an error's message can quote a text.
            console.warn(f"The model failed on a request, with {type(error).__name__}.")
            return [Refusal(500, "The model failed on this request.")]

    def _answer(self, batch: list[_Job]) -> list[list[Floats]]:
        places: dict[tuple[str, str], int] = {}
        queries = []
        for job in batch:
            pairs = zip(job.texts, job.contexts, strict=True)
            rows = np.array([places.setdefault(pair, len(places)) for pair in pairs])
            queries += [Query(rows, panel) for panel in job.panels]
        texts, contexts = zip(*places, strict=True)
        with console.only_this_bar():
            answers = iter(self.predictor.backend.answer(texts, contexts, queries))
        return [[next(answers) for _ in job.panels] for job in batch]
