"""Figures and names in sentences. A rare thing gets the digits not to read as none, or as all."""

import math

_MOST_EXTRA_DIGITS = 4


def _extra_digits(size: float) -> int:
    """The decimals that show the first digit of a size under 1."""
    size = round(abs(size), _MOST_EXTRA_DIGITS)
    return math.ceil(-math.log10(size)) if 0 < size < 1 else 0


def percent(share: float) -> str:
    return f"{share:z.{_extra_digits(100 * min(share, 1 - share))}%}"


def in_hundred(share: float, sign: str = "") -> str:
    return f"{100 * share:{sign}z.{_extra_digits(100 * share)}f}"


def hundredths(value: float, sign: str = "") -> str:
    return f"{value:{sign}z.{2 + _extra_digits(100 * value)}f}"


def typeset(name: object) -> str:
    """A user's value in the quotation marks of print."""
    return f"\N{LEFT SINGLE QUOTATION MARK}{name}\N{RIGHT SINGLE QUOTATION MARK}"
