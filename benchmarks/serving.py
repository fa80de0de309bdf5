"""The server on loopback: 32 clients against a plain wrapper, then ten times what it can carry.

python benchmarks/serving.py GUEST_FOLDER MODEL_TRAINED_ON_IT

Each request holds one text, cut to one window.
The clients share the server's cores, so they are bare sockets.
"""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
from timing import in_one_window, memory_gib, quiet, split_texts

import annobert

CLIENTS, SECONDS = 32, 10
SHORT = "Nobody asked for your opinion, so keep it to yourself."
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"


def request(text: str) -> bytes:
    body = json.dumps({"texts": [text]})
    head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
    return f"{head}Content-Type: application/json\r\n\r\n{body}".encode()


class Client:
    def __init__(self, port: int) -> None:
        self._port, self._idle = port, []

    async def _connection(self):
        while self._idle:
            since, reader, writer = self._idle.pop()
            if time.perf_counter() - since < 2:
                return reader, writer
            writer.close()
        return await asyncio.open_connection("127.0.0.1", self._port)

    async def send(self, message: bytes) -> tuple[int, float]:
        """The status, and the seconds that it took."""
        start = time.perf_counter()
        reader, writer = await self._connection()
        writer.write(message)
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        self._idle.append((time.perf_counter(), reader, writer))
        return int(head.split()[1]), time.perf_counter() - start


@contextmanager
def started(arguments: list[str], **environment: str):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", *arguments, "--port", str(port)]
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | environment, **silent) as process:
        try:
            while process.poll() is None:
                try:
                    asyncio.run(Client(port).send(HEALTH))
                    break
                except OSError:
                    time.sleep(0.2)
            yield port, process.pid
        finally:
            process.terminate()


def latencies(answers: list[tuple[int, float]]) -> str:
    middle, tail = np.percentile([taken for _, taken in answers], [50, 99]) * 1000
    return f"median {middle:.0f} ms, 99th percentile {tail:.0f} ms"


async def steady(name: str, port: int, requests: list[bytes]) -> float:
    client, stream, answers = Client(port), cycle(requests), []
    await asyncio.gather(*map(client.send, requests[-CLIENTS:]))
    start = time.perf_counter()

    async def keep_asking() -> None:
        while time.perf_counter() - start < SECONDS:
            answers.append(await client.send(next(stream)))

    await asyncio.gather(*(keep_asking() for _ in range(CLIENTS)))
    rate = sum(status == 200 for status, _ in answers) / (time.perf_counter() - start)
    print(f"{name}: {rate:.0f} a second, {latencies(answers)}")
    return rate


async def one_at_a_time(port: int) -> None:
    client = Client(port)
    answers = [await client.send(request(f"{SHORT} {number}")) for number in range(100)]
    print(f"  one short comment at a time: {latencies(answers)}")


async def flood(port: int, server: int, requests: list[bytes], rate: float) -> None:
    client, stream, sent, health, memory = Client(port), cycle(requests), [], [], []
    start = time.perf_counter()
    while (elapsed := time.perf_counter() - start) < 2 * SECONDS:
        while len(sent) < elapsed * rate:
            sent.append(asyncio.create_task(client.send(next(stream))))
        if len(health) < elapsed:
            health.append(asyncio.create_task(client.send(HEALTH)))
            memory.append(memory_gib(server, "VmRSS"))
        await asyncio.sleep(0.005)
    answers, health = await asyncio.gather(*sent), await asyncio.gather(*health)
    for status, count in Counter(status for status, _ in answers).items():
        own = [answer for answer in answers if answer[0] == status]
        print(f"  at {rate:.0f} a second, {count:,} got {status}: {latencies(own)}")
    print(f"  /health gave {set(dict(health))}: {latencies(health)}")
    print(f"  memory: {memory[4]:.3f} GiB after 4 s, {memory[-1]:.3f} at the end")


def main(guest: str, folder: str) -> None:
    data, model = annobert.read(guest), annobert.load(folder)
    texts = np.random.default_rng(0).permutation(in_one_window(split_texts(data, "test"), model))
    requests = list(map(request, texts))
    here = str(Path(__file__).parent)
    wrapper = ["uvicorn", "plain_server:app", "--no-access-log", "--app-dir", here]
    same = {"ENCODER": model.settings.encoder, "MAX_TOKENS": str(model.settings.max_tokens)}
    with tempfile.TemporaryDirectory() as scratch:
        int8, small = Path(scratch, "int8"), Path(scratch, "small")
        annobert.export(model, int8, int8=True)
        annobert.export(model, small, int8=True, small=True, texts=split_texts(data, "train"))
        with started(wrapper, **same) as (port, _):
            plain = asyncio.run(steady("plain wrapper", port, requests))
            asyncio.run(one_at_a_time(port))
        for name, path in {"saved model": folder, "int8": int8, "small int8": small}.items():
            with started(["annobert", "serve", str(path)], ANNOBERT_API_KEY="") as (port, server):
                rate = asyncio.run(steady(name, port, requests))
                print(f"  ratio {rate / plain:.2f}")
                asyncio.run(one_at_a_time(port))
                if path == folder:
                    asyncio.run(flood(port, server, requests, 10 * rate))


if __name__ == "__main__":
    quiet()
    main(*sys.argv[1:])
