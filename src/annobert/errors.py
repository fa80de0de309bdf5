"""The one error that users see, and helpers for wording it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class AnnoBERTError(Exception):
    """Something that the user can put right. The message says where and how."""


def quoted(value: object, width: int = 60) -> str:
    """A user's value, shortened and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 1] + "…")


def listed(values: Iterable[object], most: int = 8) -> str:
    values = list(values)
    shown = ", ".join(quoted(value) for value in values[:most]) or "none"
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def unknown(kind: str, name: object, known: Iterable[str]) -> AnnoBERTError:
    """The error for a name that does not exist, with the nearest that do."""
    nearest = get_close_matches(str(name), list(known), n=5, cutoff=0)
    hint = f"The nearest known: {listed(nearest)}." if nearest else "There are none."
    return AnnoBERTError(f"Unknown {kind} {quoted(name)}. {hint}")


# This is not a context variable, since the server's threads would not inherit one.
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


def is_out_of_memory(error: Exception) -> bool:
    """CUDA, MPS, PyTorch's CPU allocator and ONNX Runtime each say it in their own words."""
    signs = ("out of memory", "outofmemory", "allocate memory", "bad_alloc")
    return isinstance(error, MemoryError) or any(sign in repr(error).lower() for sign in signs)
