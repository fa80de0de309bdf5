"""The application: its routes, and how their faults are told."""

import asyncio
import signal
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from annobert.errors import AnnoBERTError
from annobert.inference.model import Model
from annobert.server import decisions, explain, moderations, native, pages, perspective
from annobert.server.batcher import Batcher
from annobert.server.decisions import FeedbackFile
from annobert.server.gate import Gate
from annobert.server.monitoring import Metrics
from annobert.server.refusals import Refusal
from annobert.server.service import Service


class Reason(BaseModel):
    message: str


class Refused(BaseModel):
    error: Reason


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    attributes: Sequence[str] = ()
    categories: Sequence[str] = ()
    key: str | None = None
    queue: int = 512
    origins: Sequence[str] = ()
    feedback: Path | None = None
    # The model's folder, to take up a new model when it changes.
    watched: Path | None = None


def make_app(load: Callable[[], Model], settings: ServerSettings) -> FastAPI:
    metrics = Metrics()
    file = FeedbackFile(settings.feedback, metrics) if settings.feedback else None
    service = Service(load, settings.attributes, settings.categories, metrics)
    batcher = Batcher(settings.queue, metrics)
    app = FastAPI(
        title="annobert",
        version=version("annobert"),
        docs_url=None,
        redoc_url=None,
        lifespan=lambda _: _reloading(service, settings.watched),
    )
    refusals: dict[int | str, Any] = {"4XX": {"model": Refused, "description": "Refused."}}
    # The gate checks the key. This only says so in the OpenAPI document.
    key_needed = [Depends(HTTPBearer(auto_error=False))] if settings.key else []
    for router in (
        native.routes(service, batcher, takes_feedback=file is not None),
        explain.routes(service, batcher),
        decisions.routes(service, file),
        perspective.routes(service, batcher, file),
        moderations.routes(service, batcher),
    ):
        app.include_router(router, responses=refusals, dependencies=key_needed)
    app.include_router(pages.routes())

    @app.get("/health")
    @app.head("/health", include_in_schema=False)
    async def health() -> dict[str, str]:
        """Answers even when the queue is full."""
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response, responses=refusals, dependencies=key_needed)
    async def prometheus() -> Response:
        """Counts and timings, in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    for kind in (Refusal, AnnoBERTError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    origins = [origin.rstrip("/") for origin in settings.origins]
    app.add_middleware(Gate, key=settings.key, origins=origins, batcher=batcher, metrics=metrics)
    if origins:  # Outside the gate, since a preflight carries no key.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
        )
    return app


@asynccontextmanager
async def _reloading(service: Service, watched: Path | None) -> AsyncIterator[None]:
    loop = asyncio.get_running_loop()
    tasks = [loop.create_task(service.watch(watched))] if watched else []
    # Windows has no SIGHUP, and only the main thread can take signals.
    with suppress(AttributeError, RuntimeError, ValueError):
        loop.add_signal_handler(
            signal.SIGHUP, lambda: tasks.append(loop.create_task(service.reload()))
        )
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
        fault = error.errors()[0]
        place = ".".join(str(step)[:40] for step in fault["loc"])
        error = Refusal(400, f"{place}: {fault['msg']}.")
    return (error if isinstance(error, Refusal) else Refusal(400, str(error))).response(path)
