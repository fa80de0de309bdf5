"""What every request passes before it reaches its route: the host, key, origin, load and size."""

import asyncio
import hmac
import ipaddress
import time
from collections.abc import Awaitable, Callable, Collection, Coroutine, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any, TypeVar

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from annobert import limits
from annobert.server.batcher import Batcher
from annobert.server.bodies import as_strict_json, read_body, without_half_characters
from annobert.server.keys import PREFIX, Moderator
from annobert.server.monitoring import Metrics
from annobert.server.refusals import Refusal, busy, wrong_key

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


class Caller(Flag):
    ANYONE = auto()
    # Whoever has the API key, or anyone at all on a server that has none.
    CLIENT = auto()
    # Whoever has the API key. On a server that has none, nobody is this.
    BOT = auto()
    MODERATOR = auto()
    LEAD = auto()


@dataclass(frozen=True, kw_only=True)
class Needs:
    """A route declares these as a decorator. One that declares nothing needs the API key."""

    admits: Caller = Caller.CLIENT
    # Whether it is refused at once while the model's queue is full.
    queue: bool = False
    # "json" for strict JSON, "json5" for all that Google takes, or "raw".
    body: str = "json"
    body_bytes: int = limits.REQUEST_BYTES

    def __call__(self, endpoint: Endpoint) -> Endpoint:
        endpoint.needs = self  # type: ignore[attr-defined]
        return endpoint


# For routes that tell nothing of the model, which a browser or a load balancer asks with no key.
OPEN = Needs(admits=Caller.ANYONE)


def moderator_of(request: Request) -> Moderator | None:
    return request.scope.get("moderator")


def is_dry_run(request: Request) -> bool:
    """Such a request is checked and answered, and nothing of it is stored."""
    return request.headers.get("x-dry-run", "").lower() == "true"


@dataclass(frozen=True, kw_only=True)
class Access:
    key: str | None = None
    # Other sites whose pages may call the server.
    origins: Collection[str] = ()
    # The names, besides loopback's, that a server with no key answers to. "*" is any.
    hosts: Collection[str] = ()


class Gate:
    def __init__(
        self,
        app: ASGIApp,
        routes: Sequence[BaseRoute],
        access: Access,
        batcher: Batcher,
        metrics: Metrics,
        holder: Callable[[str], Awaitable[Moderator | None]] | None,
    ) -> None:
        """`holder` finds the moderator who has a key, where there is an inbox."""
        self._app, self._routes, self._access = app, routes, access
        self._batcher, self._metrics, self._holder = batcher, metrics, holder

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, request = time.perf_counter(), Request(scope, receive)
        route: Any = next(
            (one for one in self._routes if one.matches(scope)[0] == Match.FULL), None
        )
        name, needs = (
            (route.path, getattr(route.endpoint, "needs", Needs())) if route else ("other", Needs())
        )

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._metrics.requests.labels(name, message["status"]).inc()
                self._metrics.seconds.labels(name).observe(time.perf_counter() - start)
                if Caller.MODERATOR in needs.admits or Caller.LEAD in needs.admits:
                    MutableHeaders(scope=message)["cache-control"] = "no-store"
            await send(message)

        try:
            await self._admit(request, needs)
            body = await read_body(request, needs.body_bytes) if route else b""
            await _unless_the_client_leaves(self._answer(scope, needs, body, counting), receive)
        except Refusal as refusal:
            await refusal.response(scope["path"])(scope, receive, counting)
        except ClientDisconnect:
            pass

    async def _answer(self, scope: Scope, needs: Needs, body: bytes, send: Send) -> None:
        if needs.body != "raw":
            body = without_half_characters(as_strict_json(body) if needs.body == "json5" else body)
            # Bots often send JSON with no content type, and Perspective takes it.
            MutableHeaders(scope=scope)["content-type"] = "application/json"
        unread: asyncio.Queue[Message] = asyncio.Queue()
        unread.put_nowait({"type": "http.request", "body": body})
        await self._app(scope, unread.get, send)

    async def _admit(self, request: Request, needs: Needs) -> None:
        if self._access.key is None and not self._is_own_host(request):
            raise Refusal(
                403,
                "This server has no key, so it answers only at its own address. Its operator can "
                "set ANNOBERT_API_KEY, or add this name with --allow-host.",
            )
        if Caller.ANYONE not in needs.admits:
            await self._check_key(request, needs.admits)
        if request.method not in ("GET", "HEAD") and self._is_from_another_site(request):
            raise Refusal(403, "Only a page that --allow-origin lists may call this server.")
        if needs.queue and self._batcher.is_full:
            raise busy()

    def _is_own_host(self, request: Request) -> bool:
        """Another site's name can be made to lead to loopback, which would make its pages ours."""
        header, allowed = request.headers.get("host", "localhost").lower(), self._access.hosts
        host = header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]
        if host == "localhost" or host in allowed or header in allowed or "*" in allowed:
            return True
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return False

    def _is_from_another_site(self, request: Request) -> bool:
        """Any page that a moderator visits could otherwise post to a server on their machine."""
        headers, allowed = request.headers, self._access.origins
        origin = headers.get("origin")
        if origin is None or headers.get("sec-fetch-site") == "same-origin":
            return False
        is_own = origin.partition("://")[2] == headers.get("host")
        return not (is_own or origin in allowed or "*" in allowed)

    async def _check_key(self, request: Request, admits: Caller) -> None:
        """A moderator's key is taken only from the header, since proxies log addresses."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        bearer, key = token.strip() if scheme.lower() == "bearer" else "", self._access.key
        caller = Caller.CLIENT if key is None else Caller.ANYONE
        if key is not None and _has_key(request, bearer, key):
            caller = Caller.CLIENT | Caller.BOT
        elif self._holder and bearer.startswith(PREFIX):
            if (moderator := await self._holder(bearer)) is None:
                raise Refusal(401, "That key is wrong, or has been revoked.")
            request.scope["moderator"] = moderator
            caller |= Caller.MODERATOR | (Caller.LEAD if moderator.is_lead else Caller.ANYONE)
        if not caller & admits:
            is_known = bool(caller & (Caller.BOT | Caller.MODERATOR))
            raise wrong_key(_what_it_needs(admits, key is not None), is_known=is_known)


def _has_key(request: Request, bearer: str, key: str) -> bool:
    offered = (
        bearer,
        request.headers.get("x-goog-api-key", ""),
        request.query_params.get("key", ""),
    )
    return any(hmac.compare_digest(one.encode(), key.encode()) for one in offered)


def _what_it_needs(admits: Caller, has_key: bool) -> str:
    if Caller.CLIENT in admits:
        return "The API key is missing or wrong."
    if Caller.BOT not in admits:
        return "The inbox needs a moderator's own key."
    advice = "" if has_key else " This server has no API key: set ANNOBERT_API_KEY."
    return f"This needs the API key or a lead's key.{advice}"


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
