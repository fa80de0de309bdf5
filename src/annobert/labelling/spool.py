"""Going over a stream several times, with one piece of it in memory."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Piece = TypeVar("Piece")


@contextmanager
def spooled(pieces: Iterable[Piece]) -> Iterator[Callable[[], Iterator[Piece]]]:
    """The file has no name, so nothing else can write to it and even a kill leaves nothing."""
    with tempfile.TemporaryFile() as file:
        starts = []
        for piece in pieces:
            starts.append(file.tell())
            pickle.dump(piece, file)

        def again() -> Iterator[Piece]:
            for start in starts:
                file.seek(start)
                yield pickle.load(file)

        yield again
