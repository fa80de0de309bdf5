"""A request's body: bounded in size, unpacked, and in strict JSON."""

import json
import re
import zlib

import pyjson5
from starlette.requests import Request

from annobert import limits
from annobert.data.cells import cell
from annobert.server.refusals import Refusal

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


async def read_body(request: Request, most: int) -> bytes:
    too_large = Refusal(413, f"A request can hold up to {most:,} bytes.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    received = bytearray()
    async for chunk in request.stream():
        received += chunk
        if len(received) > most:
            raise too_large
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding == "identity":
        return bytes(received)
    if encoding not in {"gzip", "deflate"}:
        raise Refusal(415, "Send the body as it is, or packed with gzip.")
    try:
        body = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(received, most + 1)
    except zlib.error:
        raise Refusal(400, f"The body is not {encoding}, as its header says.") from None
    if len(body) > most:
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


def without_half_characters(body: bytes) -> bytes:
    """A client that cuts a text in the middle of an emoji sends half of it, which is not text."""
    if not re.search(rb"\\u[dD][89a-fA-F]|\xed[\xa0-\xbf]", body):
        return body
    try:
        return cell(json.dumps(json.loads(body), ensure_ascii=False)).encode()
    except (ValueError, RecursionError):
        return body  # The route says what is wrong with it.
