"""A table's values as text, and its columns' names in a form that ignores their spelling."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from annobert import limits
from annobert.errors import AnnoBERTError

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def cell(value: Any) -> str:
    """Any value as the text that its user would know it by."""
    if isinstance(value, str):
        # Half an emoji, as a cut-off JSON string has, cannot be stored or tokenised.
        return value if value.isascii() else _LONE_SURROGATE.sub("\ufffd", value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(bool(value)).lower()
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, list | tuple | dict | np.ndarray):
        return cell(json.dumps(value, ensure_ascii=False, default=_plain))
    return str(value)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def text_too_long(place: str) -> AnnoBERTError:
    return AnnoBERTError(
        f"{place} has a text of more than {limits.TEXT_CHARACTERS:,} characters, which is the "
        "limit. Shorten it: a model reads a few thousand words of a text at most."
    )


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """A name's words in lower case: `WorkerId`, `worker_id` and `Worker ID` are alike."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


def key(name: str) -> str:
    return "".join(words(name)) or name.strip()


def find_column(name: str, columns: Iterable[Any]) -> Any:
    """The column that a user means by `name`, whatever its case and spacing, or None."""
    columns = list(columns)
    alike = (one for one in columns if key(str(one)) == key(name))
    return name if name in columns else next(alike, None)


def field_of(record: Mapping[str, Any], name: str) -> Any:
    """A nested field is named with dots."""
    if name in record:
        return record[name]
    first, _, rest = name.partition(".")
    return field_of(record[first], rest) if isinstance(record.get(first), dict) else None
