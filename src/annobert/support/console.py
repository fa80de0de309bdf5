"""Notes and progress. The `annobert` logger's level turns both off.

A note goes to the application's logging if that would show it, and otherwise to standard error.
The logger itself is never configured here.
"""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

from annobert.errors import in_command
from annobert.support import processes

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_logger = logging.getLogger("annobert")
_notes_are_hidden = ContextVar("notes_are_hidden", default=False)
_bars_are_hidden = ContextVar("bars_are_hidden", default=False)


def printable(text: str) -> str:
    """Escape whatever would steer a terminal rather than show in it."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def note(message: str) -> None:
    if not _notes_are_hidden.get():
        _say(logging.INFO, message)


def warn(message: str) -> None:
    _say(logging.WARNING, message)


def _is_wanted(level: int) -> bool:
    """Notes are on by default, although the root logger's own default would hide them."""
    least = _logger.getEffectiveLevel()
    if _logger.level == logging.NOTSET:
        least = min(least, logging.INFO) if least <= logging.WARNING else least
        least = least if processes.is_main() else logging.ERROR
    return level >= least and level > logging.root.manager.disable


def _say(level: int, message: str) -> None:
    if not _is_wanted(level):
        return
    if _logger.hasHandlers() and _logger.isEnabledFor(level) and not in_command():
        _logger.log(level, "%s", printable(message))
        return
    prefix = "Warning: " if level >= logging.WARNING else ""
    over_any_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(over_any_bar + prefix + printable(message), file=sys.stderr, flush=True)


class _BarAsLines:
    """Where there is no terminal to redraw, each state of a bar is a line."""

    def write(self, text: str) -> None:
        if text.strip():
            note(text.strip())


def quiet() -> AbstractContextManager[None]:
    """Hide the notes of work that is done again for its result."""
    return _switched_on(_notes_are_hidden)


def only_this_bar() -> AbstractContextManager[None]:
    """Hide the bars of the steps inside, where one bar already covers them all."""
    return _switched_on(_bars_are_hidden)


@contextmanager
def _switched_on(switch: ContextVar[bool]) -> Iterator[None]:
    before = switch.get()
    switch.set(True)
    try:
        yield
    finally:
        switch.set(before)


def progress(description: str, total: int | None, unit: str, done: int = 0) -> Any:
    """A bar with the time left. Quick work never shows it, and a log gets it now and then."""
    from tqdm import tqdm

    is_terminal = sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        unit=f" {unit}",
        file=sys.stderr if is_terminal else _BarAsLines(),
        position=None if is_terminal else 0,
        delay=2,
        mininterval=0.2 if is_terminal else 15,
        maxinterval=60,
        smoothing=0,
        leave=False,
        disable=_bars_are_hidden.get() or _notes_are_hidden.get() or not _is_wanted(logging.INFO),
    )
