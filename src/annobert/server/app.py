"""The application: its routes, and how their faults are told."""

from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from annobert.errors import AnnoBERTError
from annobert.inference.model import Model, predictor_of
from annobert.server import moderations, native, perspective
from annobert.server.aliases import parse_aliases
from annobert.server.batcher import Batcher
from annobert.server.gate import Gate
from annobert.server.monitoring import Metrics
from annobert.server.refusals import Refusal


class Reason(BaseModel):
    message: str


class Refused(BaseModel):
    error: Reason


def make_app(
    model: Model, attributes: list[str], categories: list[str], *, key: str | None, queue: int
) -> FastAPI:
    metrics = Metrics()
    predictor = predictor_of(model)
    batcher = Batcher(predictor, queue, metrics)
    app = FastAPI(title="annobert", version=version("annobert"), redoc_url=None)
    refusals: dict[int | str, Any] = {"4XX": {"model": Refused, "description": "Refused."}}
    # The gate checks the key. This only gives the OpenAPI page its box to type one in.
    key_box = [Depends(HTTPBearer(auto_error=False))] if key else []
    for router in (
        native.routes(batcher),
        perspective.routes(batcher, parse_aliases(predictor, attributes, "--attribute")),
        moderations.routes(batcher, parse_aliases(predictor, categories, "--category")),
    ):
        app.include_router(router, responses=refusals, dependencies=key_box)
    page = files(__package__).joinpath("page.html").read_text("utf-8")

    @app.get("/", include_in_schema=False)
    async def try_it() -> HTMLResponse:
        return HTMLResponse(page)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers even when the queue is full."""
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response, responses=refusals, dependencies=key_box)
    async def prometheus() -> Response:
        """Counts and timings, in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    for kind in (Refusal, AnnoBERTError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Gate, key=key, batcher=batcher, metrics=metrics)
    model.predict(["The first answer is slow, so it is given before anyone waits for it."])
    return app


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
