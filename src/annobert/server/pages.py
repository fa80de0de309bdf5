"""The server's pages, with their scripts and styles. None needs the network, or holds any data."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import PurePosixPath

from fastapi import APIRouter, HTTPException, Response
from jinja2 import Environment, PackageLoader

from annobert.server.gate import OPEN

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *(f"{kind} 'none'" for kind in ("base-uri", "form-action", "frame-ancestors")),
    # With this, a browser refuses to turn any string into markup.
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
# Each page's path, and its name in the menu.
_OF_THE_INBOX = {"inbox": "Inbox", "overview": "Overview"}
_OF_ANY_SERVER = {"": "Check", "docs": "API"}


def routes(*, has_inbox: bool) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    static_files = {one.name: one for one in (files(__package__) / "static").iterdir()}

    @router.get("/static/{name}")
    @OPEN
    async def static(name: str) -> Response:
        kind = _TYPES.get(PurePosixPath(name).suffix)
        if name not in static_files or kind is None:
            raise HTTPException(404)
        return Response(static_files[name].read_bytes(), headers=_HEADERS, media_type=kind)

    templates = Environment(loader=PackageLoader("annobert.server"), autoescape=True)
    menu = (_OF_THE_INBOX if has_inbox else {}) | _OF_ANY_SERVER
    for path in menu:
        name = path or "check"
        page = templates.get_template(f"{name}.html").render(menu=menu, path=path, name=name)
        router.get(f"/{path}")(_showing(page))
    return router


def _showing(page: str) -> Callable[[], Awaitable[Response]]:
    @OPEN
    async def show() -> Response:
        return Response(page, headers=_HEADERS, media_type="text/html")

    return show
