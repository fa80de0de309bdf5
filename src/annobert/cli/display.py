"""Results on standard output, where a user's text is never taken for markup or control codes."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from annobert.support.console import printable

_PIPED_WIDTH = 200


def terminal() -> Console:
    console = Console(highlight=False)
    return console if console.is_terminal else Console(highlight=False, width=_PIPED_WIDTH)


def say(text: str = "") -> None:
    print(printable(text))


def show_heading(question: str) -> None:
    say(f"\n== {question} ==")


def show_json(result: Any) -> None:
    print(json.dumps(result, indent=1, allow_nan=False))


def figure(value: Any, interval: Sequence[float | None] | None = None) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    shown = f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
    return f"{shown} ({figure(interval[0])} to {figure(interval[1])})" if interval else shown


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], most: int | None = None
) -> None:
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(Text(printable(title)), overflow="fold")
    for row in rows[:most]:
        table.add_row(*(Text(printable(figure(value))) for value in row))
    say()
    terminal().print(table)
    if most is not None and len(rows) > most:
        say(f"... and {len(rows) - most:,} more, which --json lists.")
