"""Opening a file or a pipe as a stream of bytes, unpacked if it is compressed."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import zstandard

from annobert.errors import AnnoBERTError

STANDARD_INPUT = "-"
COMPRESSED_ENDINGS = (".gz", ".bz2", ".xz", ".zst", ".zstd")
# How much of a stream can be looked at before it is read.
PEEK_BYTES = 2**19
_DAMAGED = (EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError, gzip.BadGzipFile)


class _Zstandard(io.RawIOBase):
    """The library's own reader takes a file that was cut short for a whole one."""

    def __init__(self, file: Any) -> None:
        self._file, self._ready = file, memoryview(b"")
        self._frame: Any = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ready:
            is_between = self._frame is None or self._frame.eof
            packed = (
                self._frame.unused_data if self._frame and is_between else b""
            ) or self._file.read(4096)
            if not packed:
                if not is_between:
                    raise EOFError("it ends in the middle of its data")
                return 0
            if is_between:  # Reddit's dumps need a larger window than is allowed by default.
                self._frame = zstandard.ZstdDecompressor(max_window_size=2**31).decompressobj()
            self._ready = memoryview(self._frame.decompress(packed))
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size


class _Filling(io.RawIOBase):
    """It fills each buffer, so that a pipe's start can be looked at as a file's can."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._file.readinto(buffer)


_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: io.BufferedReader(_Zstandard(file)),
}


@contextmanager
def open_stream(path: Path) -> Iterator[tuple[Any, Callable[[], float | None]]]:
    """The bytes, and a function that gives the share of the file read so far, if that is known."""
    with ExitStack() as stack:
        is_piped = str(path) == STANDARD_INPUT
        file: Any = sys.stdin.buffer if is_piped else stack.enter_context(path.open("rb"))
        size = path.stat().st_size if not is_piped and path.is_file() else 0
        stream = io.BufferedReader(_Filling(file), PEEK_BYTES)
        unpack = next(
            (own for magic, own in _UNPACKERS.items() if stream.peek().startswith(magic)), None
        )
        try:
            yield (
                io.BufferedReader(_Filling(unpack(stream)), PEEK_BYTES) if unpack else stream,
                lambda: file.tell() / size if size else None,
            )
        except _DAMAGED as error:
            raise AnnoBERTError(
                f"{path} is damaged or cut short: {error}. Fetch it again."
            ) from error
