"""The application: its routes, and how their faults are told."""

import asyncio
import signal
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from annobert.core.model import Model
from annobert.errors import AnnoBERTError
from annobert.server import batch_calls, decisions, explain, moderations, native, pages, perspective
from annobert.server.batcher import Batcher
from annobert.server.feedback_file import FeedbackFile
from annobert.server.gate import OPEN, Access, Gate
from annobert.server.inbox import routes as inbox_routes
from annobert.server.inbox.desk import Desk
from annobert.server.inbox.intake import Intake, Scorer
from annobert.server.inbox.keeping import InboxSettings
from annobert.server.monitoring import Metrics
from annobert.server.refusals import Refusal, in_plain_words
from annobert.server.service import SECONDS_BETWEEN_LOOKS, Service, changes_in


class Reason(BaseModel):
    message: str


class Refused(BaseModel):
    error: Reason


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    attributes: Sequence[str] = ()
    categories: Sequence[str] = ()
    access: Access = field(default_factory=Access)
    queue: int = 512
    feedback: Path | None = None
    inbox: InboxSettings | None = None
    # With the model's folder here, a new model is taken up when it changes.
    watched: Path | None = None


def make_app(
    load: Callable[[], Model], settings: ServerSettings, latest: Callable[[], int] | None = None
) -> FastAPI:
    """`latest` is for one of several workers, whose supervisor then decides when to reload."""
    metrics, access = Metrics(), settings.access
    file = FeedbackFile(settings.feedback, metrics) if settings.feedback else None
    desk = Desk(settings.inbox, metrics) if settings.inbox else None
    service = Service(load, settings.attributes, settings.categories, metrics, latest)
    batcher, store = Batcher(settings.queue, metrics), file or desk
    intake = Intake(desk.database, desk.settings, service.current, metrics) if desk else None
    scorer = Scorer(batcher, intake)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with nullcontext() if latest else _reloading(service, settings.watched):
            with intake.writing() if intake else nullcontext():
                yield

    app = FastAPI(
        title="annobert", version=version("annobert"), openapi_url=None, lifespan=lifespan
    )
    app.state.service = service
    guarded = [
        native.routes(service, scorer, takes_feedback=store is not None),
        explain.routes(service, batcher),
        decisions.routes(service, store),
        perspective.routes(service, scorer, store),
        moderations.routes(service, scorer),
        *([inbox_routes.bot_routes(desk), inbox_routes.page_routes(service, desk)] if desk else []),
        _metrics_route(metrics),
    ]
    others = [batch_calls.routes(), pages.routes(has_inbox=desk is not None), _open_routes(app)]
    refusals: dict[int | str, Any] = {"4XX": {"model": Refused, "description": "Refused."}}
    # The gate checks the key. This only says so in the OpenAPI document.
    key_needed = [Depends(HTTPBearer(auto_error=False))] if access.key else []
    for router in guarded:
        app.include_router(router, responses=refusals, dependencies=key_needed)
    for router in others:
        app.include_router(router)

    for kind in (Refusal, AnnoBERTError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    app.state.routes = routes = [route for one in (*guarded, *others) for route in one.routes]
    app.add_middleware(
        Gate,
        routes=routes,
        access=access,
        batcher=batcher,
        metrics=metrics,
        holder=desk.holder if desk else None,
    )
    if access.origins:  # This is outside the gate, since a preflight carries no key.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=list(access.origins),
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
        )
    return app


def _metrics_route(metrics: Metrics) -> APIRouter:
    router = APIRouter()

    @router.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """Counts and timings, in Prometheus's text format."""
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    return router


def _open_routes(app: FastAPI) -> APIRouter:
    router = APIRouter()

    @router.get("/health")
    @router.head("/health", include_in_schema=False)
    @OPEN
    async def health() -> dict[str, str]:
        """Answers even when the queue is full."""
        return {"status": "ok"}

    @router.get("/openapi.json", include_in_schema=False)
    @OPEN
    async def openapi() -> dict[str, Any]:
        return app.openapi()

    return router


@asynccontextmanager
async def _reloading(service: Service, watched: Path | None) -> AsyncIterator[None]:
    loop = asyncio.get_running_loop()

    async def watch(folder: Path) -> None:
        for is_new in changes_in(folder):
            await (
                asyncio.to_thread(service.reload)
                if is_new
                else asyncio.sleep(SECONDS_BETWEEN_LOOKS)
            )

    tasks = [loop.create_task(watch(watched))] if watched else []
    # Windows has no SIGHUP, and only the main thread can take signals.
    with suppress(AttributeError, RuntimeError, ValueError):
        loop.add_signal_handler(signal.SIGHUP, loop.run_in_executor, None, service.reload)
    yield
    for task in tasks:
        task.cancel()


async def _refuse(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    if isinstance(error, HTTPException):
        response = Refusal(error.status_code, f"{error.detail}.").response(path)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        error = in_plain_words(error)
    return (error if isinstance(error, Refusal) else Refusal(400, str(error))).response(path)
