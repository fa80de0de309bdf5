"""A reading that is in doubt, with the options that might settle it."""

from collections.abc import Iterable
from typing import Any

from annobert.errors import AnnoBERTError, in_command, option

# Options that together express one way of reading.
Way = dict[str, Any]


class Doubt(AnnoBERTError):
    """`read` tries the ways before it offers any. `regardless` accepts the reading as it is."""

    def __init__(self, problem: str, ways: Iterable[Way] = (), regardless: Way | None = None):
        super().__init__(problem)
        self.ways, self.regardless = [way for way in ways if way][:8], regardless

    def __str__(self) -> str:
        return f"{self.args[0]} Use {' or '.join(map(as_typed, self.ways))}."


def as_typed(way: Way) -> str:
    return (" " if in_command() else ", ").join(option(name, value) for name, value in way.items())
