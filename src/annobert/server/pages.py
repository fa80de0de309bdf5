"""The moderator's page and the API's, with their scripts and styles. Neither needs the network."""

from importlib.resources import files
from pathlib import PurePosixPath

from fastapi import APIRouter, HTTPException, Response

from annobert.server.gate import OPEN

_FOLDER = files(__package__) / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
STATIC_PATHS = sorted(f"/static/{one.name}" for one in _FOLDER.iterdir())
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/static/{name}")
    @OPEN
    async def static(name: str) -> Response:
        if f"/static/{name}" not in STATIC_PATHS:
            raise HTTPException(404)
        kind = _TYPES[PurePosixPath(name).suffix]
        return Response((_FOLDER / name).read_bytes(), headers=_HEADERS, media_type=kind)

    @router.get("/")
    @OPEN
    async def moderate() -> Response:
        return await static("page.html")

    @router.get("/docs")
    @OPEN
    async def docs() -> Response:
        return await static("docs.html")

    return router
