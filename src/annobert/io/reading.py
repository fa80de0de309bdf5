"""`annobert.read`: from paths and frames to a Dataset."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from annobert import console
from annobert.data.dataset import Dataset
from annobert.errors import AnnoBERTError, listed, unknown
from annobert.io.assembly.assemble import assemble
from annobert.io.detection import layouts, names
from annobert.io.detection.columns import Columns, missing_column
from annobert.io.detection.part import Part
from annobert.io.formats import all_formats
from annobert.io.read_options import ReadOptions
from annobert.io.sources.opening import OPENERS, open_file, open_frame
from annobert.io.sources.source import Source
from annobert.wording import option


def read(source: Any, **options: Any) -> Dataset:
    """Read votes from a file, a folder, a DataFrame, a Hugging Face Dataset, or a list of them.

    The format and the columns are recognised, and what was taken is noted on standard error.
    Where they are not, name them: `text=`, `annotator=`, `label=`, `item=`, `gold=`, `split=`.
    docs/data.md has the other options.
    """
    return read_dataset(source, ReadOptions(**options))


def read_dataset(source: Any, options: ReadOptions, *, labels_are_gold: bool = False) -> Dataset:
    """With `labels_are_gold`, a table of texts and labels needs no annotators."""
    parts = [_read_part(one, options) for one in _sources(source, options)]
    if not parts:
        raise AnnoBERTError("There is nothing to read. Give at least one file.")
    _check_named_columns(parts, options)
    if not any(part.has_votes for part in parts):
        for part in parts:
            _check_has_gold(part, labels_are_gold)
    data = assemble(parts, options)
    for message in data.notes:
        console.note(message)
    return data


def as_dataset(data: Any, *, labels_are_gold: bool = False) -> Dataset:
    """Let functions that want a Dataset take whatever `read` does."""
    if isinstance(data, Dataset):
        return data
    return read_dataset(data, ReadOptions(), labels_are_gold=labels_are_gold)


def _sources(source: Any, options: ReadOptions) -> Iterator[Source]:
    if isinstance(source, dict):  # Such as a Hugging Face DatasetDict.
        for name, table in source.items():
            yield open_frame(_as_frame(table), str(name))
        return
    entries = list(source) if isinstance(source, list | tuple) else [source]
    opened = {Path(options.groups).resolve()} if isinstance(options.groups, str) else set()
    for position, entry in enumerate(entries, 1):
        if not isinstance(entry, str | os.PathLike):
            name = f"DataFrame {position}" if len(entries) > 1 else "DataFrame"
            yield open_frame(_as_frame(entry), name)
            continue
        for path in _files(Path(entry).expanduser()):
            if path.resolve() not in opened:
                opened.add(path.resolve())
                yield open_file(path, options)


def _as_frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if not hasattr(table, "to_pandas"):
        raise AnnoBERTError(
            f"Cannot read a {type(table).__name__}. Give a path, a list of paths, a pandas "
            "DataFrame or a Hugging Face Dataset."
        )
    frame = table.to_pandas()
    for name, feature in getattr(table, "features", {}).items():
        if hasattr(feature, "int2str"):  # A ClassLabel stores positions, and -1 for no label.
            frame[name] = frame[name].map(dict(enumerate(feature.names)))
    return frame


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = sorted(p for p in path.iterdir() if not p.name.startswith((".", "~$")))
    files = [p for p in visible if p.suffix.lower() in OPENERS and p.is_file()]
    # doccano writes an empty file for a member who labelled nothing.
    if 0 < len(empty := [p for p in files if p.stat().st_size == 0]) < len(files):
        console.note(f"Passed over the empty {listed(p.name for p in empty)} in {path}.")
        files = [p for p in files if p not in empty]
    if not files:
        raise AnnoBERTError(
            f"{path} holds no {', '.join(OPENERS)} file. It holds "
            f"{listed(p.name for p in visible)}. Name a file, or the folder that has the files."
        )
    return files


def _read_part(source: Source, options: ReadOptions) -> Part:
    formats = all_formats()
    if options.format in layouts.LAYOUTS:
        return layouts.read_table(source, options)
    if options.format is None:
        name = next((name for name, known in formats.items() if known.recognises(source)), None)
    else:
        name = {names.key(known): known for known in formats}.get(names.key(options.format))
        if name is None:
            raise unknown("format", options.format, [*formats, *layouts.LAYOUTS])
        if name == "labelstudio" and "annotation_id" in source.fields:
            name = "labelstudio_csv"
        if _is_texts_beside_an_export(source):
            name = None
    if name is None:
        return layouts.read_table(source, options)
    try:
        part = formats[name].read(source, options)
        if options.format and not len(part.rows):
            raise ValueError("it holds no votes")
        return part
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise AnnoBERTError(
            f"{source.name} does not have the structure of a {name} export ({error!r}). "
            f"Export it again, or name its real format with {option('format')}."
        ) from error


def _is_texts_beside_an_export(source: Source) -> bool:
    return source.fields <= {"id", "instance_id", "text"}


def _check_named_columns(parts: list[Part], options: ReadOptions) -> None:
    """A column that the user named must be in at least one of the files."""
    for role in ("text", "annotator", "label", "item", "gold", "split", "context"):
        name = getattr(options, role)
        if name is not None and not any(
            role in part.columns and (role != "item" or _has_column(part, name)) for part in parts
        ):
            raise missing_column(parts[0].source.name, role, parts[0].source.table.columns, name)


def _has_column(part: Part, name: str) -> bool:
    taken = pd.DataFrame(columns=list(set(part.columns.values())))
    return Columns(part.source.name, taken).resolve(name) is not None


def _check_has_gold(part: Part, labels_are_gold: bool) -> None:
    if "gold" in part.columns or (labels_are_gold and "gold" in part.rows):
        return
    error = missing_column(part.source.name, "annotator", part.source.table.columns)
    if "label" in part.columns:
        hint = f"If the labels are agreed ones, use {option('gold', part.columns['label'])}."
    else:
        hint = f"If each annotator has a column, name those with {option('annotator_columns')}."
    raise AnnoBERTError(f"{error} {hint}")
