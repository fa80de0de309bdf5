"""Opening the port, and running until told to stop."""

import ipaddress
import socket

import uvicorn
from fastapi import FastAPI

from annobert.errors import AnnoBERTError
from annobert.support import console

# Google's client fails on a connection that was closed while idle, and bots idle for hours.
_SECONDS_KEPT_ALIVE = 7 * 24 * 3600
_SECONDS_TO_FINISH = 60


def bind(host: str, port: int, *, is_guarded: bool) -> socket.socket:
    """This comes before the model loads, so that a taken port is found at once."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        if not is_guarded and not ipaddress.ip_address(address[0]).is_loopback:
            raise AnnoBERTError(
                f"Other machines could reach {host}, and there is no key. Set ANNOBERT_API_KEY, "
                "or accept that with --allow-no-key."
            )
        bound = socket.create_server(address, family=family)
        # asyncio turns off Nagle's delay only on a socket that is marked as TCP.
        return socket.socket(family, kind, protocol, bound.detach())
    except (OSError, UnicodeError) as error:
        raise AnnoBERTError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from error


def say_where(listener: socket.socket, *, has_inbox: bool) -> None:
    host, port = listener.getsockname()[:2]
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    console.note(f"Serving on {address}")
    if has_inbox:
        console.note(f"The inbox is at {address}/inbox")


def run(app: FastAPI, listener: socket.socket) -> None:
    # An access log would hold Perspective's key, which travels in the address.
    config = uvicorn.Config(
        app,
        access_log=False,
        log_level="warning",
        ws="none",
        timeout_keep_alive=_SECONDS_KEPT_ALIVE,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    uvicorn.Server(config).run([listener])
