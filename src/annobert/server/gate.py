"""What every request passes before its body is parsed: the key, the load and the size."""

import hmac
import time

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from annobert import limits
from annobert.server.batcher import Batcher
from annobert.server.monitoring import Metrics
from annobert.server.refusals import OPENAI_PATH, PERSPECTIVE_PATH, Refusal, busy

_SCORING = ("/predict", PERSPECTIVE_PATH, OPENAI_PATH)
# These tell nothing of the model, and a browser or a load balancer asks for them with no key.
_OPEN = ("/", "/health", "/docs", "/openapi.json", "/$discovery/rest")
_COUNTED = (*_SCORING, *_OPEN, "/model", "/metrics")


class Gate:
    def __init__(self, app: ASGIApp, key: str | None, batcher: Batcher, metrics: Metrics) -> None:
        self._app, self._key, self._batcher, self._metrics = app, key, batcher, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, path = time.perf_counter(), scope["path"]
        route = path if path in _COUNTED else "other"

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._metrics.requests.labels(route, message["status"]).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - start)
            await send(message)

        try:
            unread = [await self._admit(Request(scope, receive), path)]
        except Refusal as refusal:
            return await refusal.response(path)(scope, receive, counting)
        except ClientDisconnect:
            return None

        async def replay() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        # Bots often send JSON with no content type, and Perspective takes it.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        return await self._app(scope, replay, counting)

    async def _admit(self, request: Request, path: str) -> bytes:
        if path not in _OPEN and not self._has_key(request):
            raise Refusal(401, "The API key is missing or wrong.")
        if path not in _SCORING:
            return b""
        if self._batcher.is_full:
            raise busy()
        too_large = Refusal(413, f"A request can hold up to {limits.REQUEST_BYTES:,} bytes.")
        if int(request.headers.get("content-length", 0)) > limits.REQUEST_BYTES:
            raise too_large
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > limits.REQUEST_BYTES:
                raise too_large
        return bytes(body)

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
