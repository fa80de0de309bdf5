"""The inbox's speed: the next post with 100,000 stored against 1,000, and what it costs scoring.

python benchmarks/inbox.py [MODEL]

Each request holds one of the demo's comments, under a new id. The servers take turns.
"""

import asyncio
import json
import random
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import numpy as np
import requests
from serving import CLIENTS, Client, started
from timing import quiet

import annobert
from annobert.core.model import predictor_of
from annobert.demo import sample_votes
from annobert.server import keys
from annobert.server.inbox import deciding, keeping, queues
from annobert.server.inbox.database import Database
from annobert.server.inbox.flags import Score, signals_of
from annobert.server.service import Served

TEXTS = sample_votes()["text"].unique().tolist()
ROUNDS, SECONDS = 9, 3


def filled(file: Path, posts: int, served: Served) -> str:
    """One moderator has decided on a fifth of the posts, and the rest wait. It gives their key."""
    luck, now, moderator = random.Random(0), time.time(), keys.Moderator("moderator", False)
    signals = [(one.alias.question.name, one.role) for one in signals_of(served, {})]

    def post(number: int) -> keeping.Scored:
        values = [luck.random(), *(luck.random() / 2 for _ in signals[1:])]
        pairs = zip(signals, values, strict=True)
        scores = [Score(name, value, 0.5, value > 0.5, role) for (name, role), value in pairs]
        return keeping.Scored(luck.choice(TEXTS), now, scores, id=str(number))

    with closing(Database(file, create=True)) as database, database.writing() as inbox:
        key = keys.new_key(inbox, moderator.name)
        settings = keeping.InboxSettings(path=file, sample_share=1)
        keeping.keep(inbox, [post(number) for number in range(posts)], settings, luck)
        for number in range(posts // 5):
            own = queues.next_post(inbox, moderator, "main", now)
            choice = deciding.Choice(str(number), own, "main", "remove")
            deciding.decide(inbox, served, moderator, choice, now)
    return key


def serving(model: str, *flags: str):
    return started(["annobert", "serve", model, *flags], ANNOBERT_API_KEY="")


def next_post(model: str, folder: Path) -> None:
    served, sessions = Served(predictor_of(annobert.load(model))), {}
    with ExitStack() as stack:
        for posts in (1000, 100_000):
            session = stack.enter_context(requests.Session())
            key = filled(file := folder / f"{posts}.db", posts, served)
            session.headers["Authorization"] = f"Bearer {key}"
            port, _ = stack.enter_context(serving(model, f"--inbox={file}"))
            sessions[posts] = session, f"http://127.0.0.1:{port}/inbox"
        times, numbers = {posts: [] for posts in sessions}, {}
        for _ in range(400):
            for posts, (session, address) in sessions.items():
                start = time.perf_counter()
                if posts in numbers:
                    decision = {"id": uuid.uuid4().hex, "post": numbers[posts], "action": "keep"}
                    session.post(f"{address}/decide", json=decision).raise_for_status()
                numbers[posts] = session.post(f"{address}/next", json={}).json()["post"]["number"]
                times[posts].append(time.perf_counter() - start)
        # The mean counts every kind of turn, where a median would hide the rarer ones.
        few, many = (1000 * sum(own[8:]) / len(own[8:]) for own in times.values())
        print(f"From a decision to the next post: {few:.1f} ms with 1,000 stored, and")
        print(f"  {many:.1f} ms with 100,000. Ratio {many / few:.2f}")
        session, address = sessions[100_000]
        taken = session.get(f"{address}/overview").elapsed.total_seconds()
        print(f"  The overview of the 100,000 takes {taken:.1f} s")


def message(route: str, number: int) -> bytes:
    text, post = f"{TEXTS[number * 7 % len(TEXTS)]} {number}", {"id": str(number)}
    body = json.dumps(
        {"texts": [text], "posts": [post]}
        if route == "/predict"
        else {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}, "post": post}
    )
    head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    return (head + body).encode()


def cpu_ticks(process: int) -> int:
    """Linux only."""
    return sum(
        map(int, Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13])
    )


async def rates(port: int, process: int, route: str, numbers: count) -> tuple[float, float]:
    """Answers in a second, and in a tick of the server's CPU, which other work sways less."""
    ticks = cpu_ticks(process)
    client, statuses, start = Client(port), [], time.perf_counter()

    async def keep_asking() -> None:
        while time.perf_counter() - start < SECONDS:
            statuses.append((await client.send(message(route, next(numbers))))[0])

    await asyncio.gather(*(keep_asking() for _ in range(CLIENTS)))
    taken = time.perf_counter() - start
    await asyncio.sleep(0.3)  # The inbox writes its last posts.
    return statuses.count(200) / taken, statuses.count(200) / (cpu_ticks(process) - ticks)


def throughput(model: str, file: Path) -> None:
    numbers = count()
    with serving(model) as plain, serving(model, f"--inbox={file}") as with_inbox:
        for route in ("/v1alpha1/comments:analyze", "/predict"):
            rounds = np.array(
                [
                    [asyncio.run(rates(*server, route, numbers)) for server in (plain, with_inbox)]
                    for _ in range(ROUNDS)
                ]
            )
            without, beside = np.median(rounds[:, :, 0], axis=0)
            ratio, by_cpu = np.median(rounds[:, 1] / rounds[:, 0], axis=0)
            print(f"{route}: {without:.0f} a second, and {beside:.0f} with an inbox")
            print(f"  Ratio {ratio:.2f}, and {by_cpu:.2f} by the server's CPU time")
    with closing(Database(file)) as database:
        counts = "SELECT (SELECT count(*) FROM posts), sum(posts) FROM traffic"
        print(
            "  It kept {:,} of {:,} posts".format(*database.connection.execute(counts).fetchone())
        )


if __name__ == "__main__":
    quiet()
    name = sys.argv[1] if sys.argv[1:] else "builtin:moderation-en"
    with tempfile.TemporaryDirectory() as scratch:
        next_post(name, Path(scratch))
        throughput(name, Path(scratch) / "scoring.db")
