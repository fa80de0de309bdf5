"""The inbox as the event loop uses it."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from annobert.server import keys
from annobert.server.decisions import Record
from annobert.server.inbox import deciding
from annobert.server.inbox.database import Database
from annobert.server.inbox.keeping import InboxSettings
from annobert.server.monitoring import Metrics
from annobert.server.refusals import Refusal
from annobert.support import console

Result = TypeVar("Result")


class Desk:
    """It has threads of its own, so that waiting for the file never holds up scoring."""

    def __init__(self, settings: InboxSettings, metrics: Metrics) -> None:
        self.settings, self.metrics = settings, metrics
        self.database = Database(settings.path, create=True)
        self._threads = ThreadPoolExecutor(4)

    async def run(self, work: Callable[[], Result]) -> Result:
        try:
            return await asyncio.wrap_future(self._threads.submit(work))
        except sqlite3.Error as error:
            console.warn(f"Cannot use the inbox: {error}.")
            raise Refusal(503, "The inbox cannot be reached just now. Try again.") from None

    async def read(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        return await self.run(lambda: work(self.database.connection))

    async def write(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        def in_a_transaction() -> Result:
            with self.database.writing() as inbox:
                return work(inbox)

        return await self.run(in_a_transaction)

    async def holder(self, key: str) -> keys.Moderator | None:
        return await self.read(lambda inbox: keys.holder(inbox, key))

    async def store(self, records: Sequence[Record]) -> None:
        stored = await self.write(lambda inbox: deciding.store_sent(inbox, records, time.time()))
        self.metrics.feedback.inc(stored)

    async def undo(self, decision_id: str) -> None:
        await self.write(lambda inbox: deciding.undo_sent(inbox, decision_id))
