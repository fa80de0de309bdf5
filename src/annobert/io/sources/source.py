"""A Source: one file or frame as rows, before anyone has decided what they mean."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from annobert import limits
from annobert.data.cells import cell
from annobert.errors import AnnoBERTError

Record = dict[str, Any]


@dataclass(eq=False)
class Source:
    """Rows by their number in the file, as a grid of strings or as nested records."""

    name: str
    unit: str = "row"
    grid: pd.DataFrame | None = None
    records: dict[int, Record] = field(default_factory=dict)
    # The keys of a JSON object that holds one record under each.
    keys: dict[int, str] = field(default_factory=dict)
    # Why a row is not data, by row number.
    passed_over: dict[int, str] = field(default_factory=dict)
    # The files that are being read with it, and what their formats worked out from them all.
    together: list["Source"] = field(default_factory=list, repr=False)
    shared: dict[str, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The rows as strings. A nested field gets a dotted name, and a list becomes JSON."""
        if self.grid is not None:
            return self.grid
        table = flat_table(self.records.values(), self.records.keys())
        if self.keys and "id" not in table:
            table.insert(0, "id", pd.Series(self.keys, dtype=str)[table.index])
        return table

    @cached_property
    def fields(self) -> set[str]:
        """The top-level names, which is what formats are recognised by."""
        if self.grid is not None:
            return set(self.grid.columns)
        return set().union(*self.records.values())

    @property
    def stem(self) -> str:
        return Path(self.name).stem

    @property
    def size(self) -> int:
        return len(self.records if self.grid is None else self.grid) + len(self.passed_over)

    def rows(self) -> dict[int, Record]:
        """Records by their number, whichever way the file holds them."""
        return self.records if self.grid is None else self.grid.to_dict("index")

    def place(self, row: int) -> str:
        return f"{self.name}, {self.unit} {row}"


def flat_table(records: Iterable[Mapping[str, Any]], rows: Iterable[int]) -> pd.DataFrame:
    return pd.DataFrame([flatten(record) for record in records], list(rows), dtype=str).fillna("")


def flatten(record: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{cell(name).strip()}."))
        else:
            flat[prefix + cell(name).strip()] = cell(value)
    return flat


def checked(record: Any, place: str) -> Record:
    """A JSON value as a record, if it is an object or a text and is not nested too deeply."""
    if not isinstance(record, str | dict | None):
        raise AnnoBERTError(f'{place} is not an object such as {{"text": "..."}}.')
    level: list[Any] = [[record]]
    for _ in range(limits.JSON_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return record if isinstance(record, dict) else {"text": record}
    raise too_deep(place)


def too_deep(place: str) -> AnnoBERTError:
    return AnnoBERTError(
        f"{place} is nested more than {limits.JSON_DEPTH} levels deep, which is the limit. "
        "Remove the fields that are not texts or votes."
    )


def check_size(path: Path, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise AnnoBERTError(
            f"{path} holds {size / 2**30:.1f} GiB, and the limit is "
            f"{limits.FILE_BYTES / 2**30:g} GiB a file. Divide it into several files."
        )
