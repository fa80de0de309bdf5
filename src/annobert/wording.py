"""Naming an option in a message: as a flag to the command's users, and as a keyword in Python."""

from collections.abc import Iterator
from contextlib import contextmanager

# Not a context variable, which the server's threads would not inherit.
_in_command = False
# These need no quotes in a shell.
_TAKE_A_FIXED_WORD = {"annotator_from", "date_order", "device", "format", "model", "split", "start"}


@contextmanager
def running_the_command() -> Iterator[None]:
    global _in_command
    before, _in_command = _in_command, True
    try:
        yield
    finally:
        _in_command = before


def in_command() -> bool:
    return _in_command


def option(name: str, value: object = None) -> str:
    """`--label-map 'a=b'` or `label_map='a=b'`, ready to paste. With no value, just the name."""
    if not _in_command:
        return f"{name}=" + ("" if value is None else repr(value))
    flag = name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--no-{flag}" if value is False else f"--{flag}"
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    is_plain = text.isalpha() and name in _TAKE_A_FIXED_WORD
    return f"--{flag} {text}" if is_plain else "--{} '{}'".format(flag, text.replace("'", "'\\''"))


def setting(name: str) -> str:
    """An option as the subject of a sentence."""
    return option(name) if _in_command else name
