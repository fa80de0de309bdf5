"""Reading: from paths and frames to a Dataset."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from annobert import console
from annobert.data.dataset import Dataset
from annobert.errors import AnnoBERTError, unknown
from annobert.io.assembly.assemble import assemble
from annobert.io.assembly.attributes import attribute_files, is_about_annotators
from annobert.io.detection import layouts, names
from annobert.io.detection.columns import Columns, missing_column
from annobert.io.detection.counts import find_count_columns
from annobert.io.detection.part import Part
from annobert.io.folders import files_in
from annobert.io.formats import all_formats
from annobert.io.read_options import FileOptions, ReadOptions
from annobert.io.sources.opening import open_file, open_frame
from annobert.io.sources.source import Source
from annobert.wording import option

_NAMED_ROLES = ("text", "annotator", "label", "item", "gold", "split", "context", "time")


def read_from_keywords(source: Any, **options: Any) -> Dataset:
    return read_dataset(source, ReadOptions.of(**options))


def read_dataset(source: Any, options: ReadOptions, *, labels_are_gold: bool = False) -> Dataset:
    """With `labels_are_gold`, a table of texts with one label each gives gold, and no votes."""
    try:
        sources = list(_sources(source, options))
        people = [one for one in sources if len(sources) > 1 and is_about_annotators(one)]
        sources = [one for one in sources if not any(one is other for other in people)]
        people += [
            open_file(path, FileOptions(encoding=options.encoding))
            for path in attribute_files(options)
        ]
        data = assemble(_parts(sources, options, labels_are_gold), people, options)
    except MemoryError:
        raise AnnoBERTError(
            "There is not enough memory to read this data, which takes several times its size on "
            "disk. Remove the columns that are not needed, or use a machine with more."
        ) from None
    for message in data.notes:
        console.note(message)
    return data


def _parts(sources: list[Source], options: ReadOptions, labels_are_gold: bool) -> list[Part]:
    if not sources:
        raise AnnoBERTError("There is nothing to read. Give at least one file.")
    for one in sources:
        one.together = sources
    parts = [_read_part(one, options) for one in sources]
    if not any(part.has_votes and part.format != "feedback" for part in parts):
        parts = [
            part
            if part.format != "texts" or (labels_are_gold and _is_plain_gold(part, options))
            else layouts.read_without_ids(part, options)
            for part in parts
        ]
    _check_named_columns(parts, options)
    if not any(part.has_votes for part in parts):
        for part in parts:
            if "gold" not in part.rows:
                raise missing_column(part.source.name, "label", part.source.table.columns)
    return parts


def _is_plain_gold(part: Part, options: ReadOptions) -> bool:
    if not {"gold", "text"} <= set(part.rows) or options.questions or options.counts:
        return False
    columns = Columns(part.source.name, part.source.table)
    is_one_each = part.rows.drop_duplicates(["text", "gold"])["text"].is_unique
    return is_one_each and options.annotator_from != "file" and not find_count_columns(columns)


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
    opened |= {path.resolve() for path in attribute_files(options)}
    for position, entry in enumerate(entries, 1):
        if not isinstance(entry, str | os.PathLike):
            name = f"DataFrame {position}" if len(entries) > 1 else "DataFrame"
            yield open_frame(_as_frame(entry), name)
            continue
        for path in files_in(Path(entry).expanduser()):
            if (
                entries[1:]
                and path.suffix == ".jsonl"
                and path.is_file()
                and not path.stat().st_size
            ):
                console.note(f"Passed over the empty {path}.")  # Such as feedback, before any came.
            elif path.resolve() not in opened:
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
    is_question = any({"questions", "question"} & part.columns.keys() for part in parts)
    named = {role: getattr(options, role) for role in _NAMED_ROLES}
    named |= {"label": None} if is_question else {}
    named |= {"question": options.question_column, "counts": options.counts and options.counts[0]}
    for role, name in named.items():
        if name is not None and not any(
            role in part.columns and (role != "item" or _has_column(part, name)) for part in parts
        ):
            source, own = parts[0].source, "question_column" if role == "question" else role
            raise missing_column(source.name, own, source.table.columns, name)


def _has_column(part: Part, name: str) -> bool:
    taken = pd.DataFrame(columns=list(set(part.columns.values())))
    return Columns(part.source.name, taken).resolve(name) is not None
