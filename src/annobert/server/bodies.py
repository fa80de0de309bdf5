"""A request's body: bounded in size, unpacked, and in strict JSON."""

import json
import zlib

import pyjson5
from starlette.requests import Request

from annobert import limits
from annobert.server.refusals import Refusal

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


async def read_body(request: Request) -> bytes:
    too_large = Refusal(413, f"A request can hold up to {limits.REQUEST_BYTES:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limits.REQUEST_BYTES:
        raise too_large
    received = bytearray()
    async for chunk in request.stream():
        received += chunk
        if len(received) > limits.REQUEST_BYTES:
            raise too_large
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding == "identity":
        return bytes(received)
    if encoding not in {"gzip", "deflate"}:
        raise Refusal(415, "Send the body as it is, or packed with gzip.")
    try:
        body = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(received, limits.REQUEST_BYTES + 1)
    except zlib.error:
        raise Refusal(400, f"The body is not {encoding}, as its header says.") from None
    if len(body) > limits.REQUEST_BYTES:
        raise too_large
    return body


def as_strict_json(body: bytes) -> bytes:
    """Google takes bare keys and single quotes, and Perspective's quick start uses them."""
    try:
        json.loads(body)
    except (ValueError, RecursionError):
        try:
            return json.dumps(pyjson5.decode(body.decode(), limits.JSON_DEPTH)).encode()
        except (pyjson5.Json5Exception, ValueError):
            pass  # The route says what is wrong with it.
    return body
