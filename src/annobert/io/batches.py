"""Rows as Arrow batches that keep every value and its type, however untidy the file was."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from annobert.data.cells import cell, field_of
from annobert.errors import AnnoBERTError, unknown

# JSON records can differ in their keys and types, so each stays whole in a column of this name.
RECORD = "annobert:record"


def of_records(records: Iterable[Mapping[str, Any]]) -> pa.RecordBatch:
    return pa.record_batch({RECORD: pa.array(map(json.dumps, records), pa.large_string())})


def of_columns(columns: Mapping[str, Sequence[Any]]) -> pa.RecordBatch:
    return pa.record_batch({name: _array(values) for name, values in columns.items()})


def of_frame(frame: pd.DataFrame) -> pa.RecordBatch:
    cells = frame.astype(object).where(frame.notna(), None)
    return of_columns({str(name): cells[name].tolist() for name in frame})


def _array(values: Sequence[Any]) -> pa.Array:
    """A column of several types, as a worksheet's can be, is a union of them."""
    kinds = [float if type(one) is int and abs(one) < 2**53 else type(one) for one in values]
    distinct = [kind for kind in dict.fromkeys(kinds) if kind is not type(None)]
    if len(distinct) <= 1:
        return pa.array(values)
    children = [
        pa.array([one if own is kind else None for one, own in zip(values, kinds, strict=True)])
        for kind in distinct
    ]
    chosen = pa.array([distinct.index(own) if own in distinct else 0 for own in kinds], pa.int8())
    return pa.UnionArray.from_sparse(chosen, children)


def beside(batch: pa.RecordBatch, answers: pa.RecordBatch) -> pa.RecordBatch:
    """The answers after the batch's own columns."""
    names = _made_room(batch.schema.names, answers.schema.names)
    fields = [field.with_name(name) for field, name in zip(batch.schema, names, strict=True)]
    schema = pa.schema([*fields, *answers.schema], batch.schema.metadata)
    return pa.RecordBatch.from_arrays([*batch.columns, *answers.columns], schema=schema)


def _made_room(own: Collection[str], needed: Collection[str]) -> list[str]:
    """A column whose name an answer needs gets `input_` before it."""
    names = []
    for name in own:
        if name in needed:
            name = f"input_{name}"
            while name in own:
                name = f"input_{name}"
        names.append(name)
    return names


def rows_of(batch: pa.RecordBatch) -> Iterator[dict[str, Any]]:
    for row in batch.to_pylist():
        if RECORD in row:
            record = json.loads(row.pop(RECORD))
            row = dict(zip(_made_room(record, row), record.values(), strict=True)) | row
        yield row


def columns_of(batches: Iterable[pa.RecordBatch]) -> list[str]:
    """Every column that any row has. Those that were put beside JSON records come last."""
    own: dict[str, Any] = {}
    added: dict[str, Any] = {}
    for batch in batches:
        if RECORD in batch.schema.names:
            added |= dict.fromkeys(batch.schema.names[1:])
            for row in rows_of(batch):
                own |= row
        else:
            own |= dict.fromkeys(batch.schema.names)
    return [*(name for name in own if name not in added), *added]


def frame_of(batch: pa.RecordBatch, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Its values as Python's, so that a long id beside a blank does not become a float."""
    return pd.DataFrame(list(rows_of(batch)), columns=columns, dtype=object)


def as_text(value: Any) -> str:
    """A date is in ISO 8601, and a float keeps its point."""
    if isinstance(value, float) and value == value:
        return repr(value)
    return value.isoformat() if hasattr(value, "isoformat") else cell(value)


def column_values(batch: pa.RecordBatch, name: str) -> list[Any]:
    """A field of a struct is named with dots."""
    if not isinstance(batch, pa.RecordBatch):
        raise AnnoBERTError(f"Give a pyarrow RecordBatch, and not a {type(batch).__name__}.")
    if name in batch.schema.names:
        return batch.column(name).to_pylist()
    if (outer := name.partition(".")[0]) not in batch.schema.names:
        raise unknown("column", name, batch.schema.names)
    return [field_of(row, name) for row in batch.select([outer]).to_pylist()]
