"""Google's batches: several HTTP requests as the parts of one multipart/mixed body."""

import asyncio
import re
import uuid
from email.parser import BytesHeaderParser, BytesParser
from http import HTTPStatus
from urllib.parse import unquote, urlsplit

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Scope

from annobert import limits
from annobert.server.batcher import waiting_when_full
from annobert.server.gate import Caller, Needs
from annobert.server.refusals import BATCH_PATHS, PERSPECTIVE_PATH, SUGGEST_PATH, Refusal, busy

_OF_THE_CONNECTION = (
    "type",
    "asgi",
    "http_version",
    "method",
    "scheme",
    "root_path",
    "client",
    "server",
)
# A part takes these headers from the whole request, unless it has its own.
_INHERITED = (b"authorization", b"x-goog-api-key", b"host", b"origin", b"x-dry-run")


# A batch's calls take turns, so that they never fill the queue, and others' calls get between them.
_CALLS_AT_ONCE = 24
_BATCHES_AT_ONCE = 8


def routes() -> APIRouter:
    router, running = APIRouter(include_in_schema=False), asyncio.Semaphore(_BATCHES_AT_ONCE)

    # Its key may be in its parts, each of which passes the gate as a request of its own.
    @Needs(admits=Caller.ANYONE, queue=True, body="raw", body_bytes=limits.BATCH_BYTES)
    async def batch(request: Request) -> Response:
        if running.locked():
            raise busy()
        async with running:
            return await _answer_batch(request, await request.body())

    for path in BATCH_PATHS:
        router.post(path)(batch)
    return router


async def _answer_batch(request: Request, body: bytes) -> Response:
    kind = request.headers.get("content-type", "")
    wrong = Refusal(400, f"Send multipart/mixed with 1 to {limits.CALLS_IN_A_BATCH} calls.")
    if not kind.lower().startswith("multipart/mixed") or body.lower().count(b"multipart/") > 8:
        raise wrong
    if body.count(b"\n--") > 20 * limits.CALLS_IN_A_BATCH:
        raise wrong
    head = f"Content-Type: {kind}\r\n\r\n".encode("latin-1")
    message = await asyncio.to_thread(BytesParser().parsebytes, head + body)
    parts = list(message.walk())[1:]
    if not 0 < len(parts) <= limits.CALLS_IN_A_BATCH or any(one.is_multipart() for one in parts):
        raise wrong
    turns = asyncio.Semaphore(_CALLS_AT_ONCE)

    async def in_turn(part: bytes) -> tuple[int, bytes]:
        async with turns:
            with waiting_when_full():
                return await _call(request.app, request.scope, part)

    calls = (in_turn(bytes(one.get_payload(decode=True))) for one in parts)
    boundary, pieces = f"batch_{uuid.uuid4().hex}", []
    for part, (status, reply) in zip(parts, await asyncio.gather(*calls), strict=True):
        own_id = re.sub(r"[^ -~]|[<>]", "", str(part.get("Content-ID", "")))
        start = (
            f"--{boundary}\r\nContent-Type: application/http\r\n"
            f"Content-ID: <response-{own_id}>\r\n\r\n"
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n"
            f"Content-Type: application/json; charset=UTF-8\r\nContent-Length: {len(reply)}\r\n\r\n"
        )
        pieces.append(start.encode() + reply + b"\r\n")
    content = b"".join([*pieces, f"--{boundary}--\r\n".encode()])
    return Response(content, media_type=f"multipart/mixed; boundary={boundary}")


async def _call(app: ASGIApp, outer: Scope, part: bytes) -> tuple[int, bytes]:
    head, *rest = re.split(rb"\r?\n\r?\n", part.lstrip(), maxsplit=1)
    line, _, fields = head.partition(b"\n")
    words = re.fullmatch(r"POST ([^\s\[\]]+)(?: HTTP/\S+)?\s*", line.decode("latin-1"))
    address = urlsplit(words[1] if words else "")
    path = next(
        (p for p in (PERSPECTIVE_PATH, SUGGEST_PATH) if unquote(address.path).endswith(p)), None
    )
    if path is None:
        refusal = Refusal(404, "A batch takes POST to comments:analyze or comments:suggestscore.")
        return 404, bytes(refusal.response(PERSPECTIVE_PATH).body)
    own = [
        (name.lower().encode(), str(value).encode("latin-1", "replace"))
        for name, value in BytesHeaderParser().parsebytes(fields).items()
        if name.lower() in {"authorization", "x-goog-api-key"}
    ]
    scope = {
        **{name: outer[name] for name in _OF_THE_CONNECTION if name in outer},
        "path": path,
        "raw_path": path.encode(),
        "query_string": b"&".join([outer["query_string"], address.query.encode("latin-1")]),
        "headers": [*own, *(pair for pair in outer["headers"] if pair[0] in _INHERITED)],
    }
    unread: asyncio.Queue[Message] = asyncio.Queue()
    unread.put_nowait({"type": "http.request", "body": b"".join(rest)})
    sent: list[Message] = []

    async def keep(message: Message) -> None:
        sent.append(message)

    await app(scope, unread.get, keep)
    return sent[0]["status"], b"".join(message.get("body", b"") for message in sent)
