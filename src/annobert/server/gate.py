"""What every request passes before its body is parsed: the key, the origin, the load and the
size.
"""

import asyncio
import hmac
import time
from collections.abc import Coroutine

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from annobert.server.batch_calls import answer_batch
from annobert.server.batcher import Batcher
from annobert.server.bodies import as_strict_json, read_body
from annobert.server.monitoring import Metrics
from annobert.server.pages import STATIC_PATHS
from annobert.server.refusals import (
    BATCH_PATHS,
    OPENAI_PATH,
    PERSPECTIVE_PATH,
    SUGGEST_PATH,
    Refusal,
    busy,
)

_SCORING = ("/predict", "/explain", PERSPECTIVE_PATH, OPENAI_PATH)
_STORING = ("/feedback", SUGGEST_PATH)
# These tell nothing of the model, and a browser or a load balancer asks for them with no key.
_OPEN = ("/", "/health", "/docs", "/openapi.json", "/$discovery/rest", *STATIC_PATHS)
_COUNTED = (*_SCORING, *_STORING, *_OPEN, *BATCH_PATHS, "/model", "/metrics")


class Gate:
    def __init__(
        self, app: ASGIApp, key: str | None, origins: list[str], batcher: Batcher, metrics: Metrics
    ) -> None:
        self._app, self._key, self._origins = app, key, origins
        self._batcher, self._metrics = batcher, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, path, request = time.perf_counter(), scope["path"], Request(scope, receive)
        route = path if path in _COUNTED else "other"

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._metrics.requests.labels(route, message["status"]).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - start)
            await send(message)

        try:
            body = await self._admit(request, path)
            await _unless_the_client_leaves(self._answer(request, body, counting), receive)
        except Refusal as refusal:
            await refusal.response(path)(scope, receive, counting)
        except ClientDisconnect:
            pass

    async def _answer(self, request: Request, body: bytes, send: Send) -> None:
        scope = request.scope
        unread: asyncio.Queue[Message] = asyncio.Queue()
        if scope["path"] in BATCH_PATHS:
            return await (await answer_batch(self, request, body))(scope, unread.get, send)
        is_googles = scope["path"] in (PERSPECTIVE_PATH, SUGGEST_PATH)
        unread.put_nowait(
            {"type": "http.request", "body": as_strict_json(body) if is_googles else body}
        )
        # Bots often send JSON with no content type, and Perspective takes it.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        return await self._app(scope, unread.get, send)

    async def _admit(self, request: Request, path: str) -> bytes:
        # A batch's key may be in its parts, each of which comes through here.
        if path not in _OPEN and path not in BATCH_PATHS and not self._has_key(request):
            raise Refusal(401, "The API key is missing or wrong.")
        if path in _STORING and self._is_from_another_site(request):
            raise Refusal(403, "Only a page that --allow-origin lists may send decisions.")
        if path in _SCORING and self._batcher.is_full:
            raise busy()
        return await read_body(request) if path in (*_SCORING, *_STORING, *BATCH_PATHS) else b""

    def _is_from_another_site(self, request: Request) -> bool:
        """Any page that a moderator visits could otherwise post to a server on their machine."""
        headers = request.headers
        origin = headers.get("origin")
        if origin is None or headers.get("sec-fetch-site") == "same-origin":
            return False
        is_own = origin.partition("://")[2] == headers.get("host")
        return not (is_own or origin in self._origins or "*" in self._origins)

    def _has_key(self, request: Request) -> bool:
        if self._key is None:
            return True
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        offered = (
            token.strip() if scheme.lower() == "bearer" else "",
            request.headers.get("x-goog-api-key", ""),
            request.query_params.get("key", ""),
        )
        return any(hmac.compare_digest(one.encode(), self._key.encode()) for one in offered)


async def _unless_the_client_leaves(
    answering: Coroutine[None, None, None], receive: Receive
) -> None:
    """Cancelling a request takes its texts out of the queue."""
    task = asyncio.ensure_future(answering)

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    watcher = asyncio.ensure_future(watch())
    try:
        await asyncio.wait([task, watcher], return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            task.result()
    finally:
        task.cancel()
        watcher.cancel()
