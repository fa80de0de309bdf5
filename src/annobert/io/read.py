"""`annobert.read`: from paths and frames to a Dataset."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import pandas as pd

from annobert.data.cells import find_column
from annobert.data.dataset import Dataset, of_people
from annobert.errors import AnnoBERTError, option, unknown
from annobert.io.assembly.assemble import assemble
from annobert.io.assembly.attributes import attribute_files, is_about_annotators
from annobert.io.detection.columns import Columns, missing_column
from annobert.io.detection.keys import holds_texts, take_keys
from annobert.io.detection.layouts import read_table, read_texts
from annobert.io.detection.part import LAYOUTS, Part
from annobert.io.doubt import Doubt
from annobert.io.folders import files_in
from annobert.io.formats import FORMATS
from annobert.io.judging import faults
from annobert.io.read_options import FileOptions, ReadOptions
from annobert.io.sources.opening import open_file, open_frame
from annobert.io.sources.source import Source
from annobert.io.trying import read_or_ask
from annobert.support import console
from annobert.support.files import PathLike

Names = str | Sequence[str]
_NAMED_ROLES = ("text", "annotator", "label", "item", "gold", "split", "context", "time")


class ReadKeywords(TypedDict, total=False):
    """The fields of ReadOptions as a user may give them, for an editor to complete."""

    text: str | None
    context: str | None
    encoding: str
    sheet: str | None
    annotator: str | None
    label: str | None
    item: str | None
    gold: str | None
    split: str | None
    annotator_columns: Names | None
    questions: Names | None
    question_column: str | None
    counts: Names | None
    out_of: str | int | None
    annotator_from: Literal["column", "file", "none"]
    machines: Names | None
    include_machines: bool
    repeats: Literal["ask", "latest", "last"]
    time: str | None
    date_order: Literal["auto", "dmy", "mdy"]
    gold_from: Literal["data", "latest"]
    test_weeks: float | None
    format: str | None
    choice: str | None
    label_map: str | Mapping[Any, Any] | None
    order: Names | Mapping[str, Names] | None
    positive: str | Mapping[str, str] | None
    groups: PathLike | Mapping[str, Sequence[str]] | None
    attributes: Names | PathLike | None


def read(source: Any, **options: Unpack[ReadKeywords]) -> Dataset:
    """Read votes. The layout is worked out and noted. Where it is in doubt, the error offers ways.

    Args:
        source: A file, a folder, a DataFrame, a Hugging Face Dataset, or a list of them.
        **options: Any of the following.
        text: The text's column, if it is not recognised. So too `context`, `annotator`, `label`,
            `item`, `gold`, `split`, `time` and `question_column`. A key that has another name in
            the file of texts is `item="comment,id"`.
        encoding: The file's, such as "cp1252".
        sheet: The worksheet of an xlsx file.
        annotator_columns: In a wide table, the annotators' columns.
        questions: Several columns, questions or ticked choices to read, or "all".
        counts: Columns that count the votes for each class.
        out_of: How many voted on a text, as a number or a column. Each of `counts` is then a
            question, with the number or share who said yes.
        annotator_from: "file" if each file is somebody's own, or "none" if votes have no ids.
        machines: Annotators that are language models or bots. A jury learns from their votes,
            which count in no gold, agreement or score.
        include_machines: Count the answers of a rater that the tool marks as a machine.
        repeats: What to do where one id has many different votes on the same items.
        date_order: Whether the day or the month comes first, where the dates do not show it.
        gold_from: With "latest", an item's latest vote overturns the others.
        test_weeks: Put the items of this many latest weeks in the test split.
        format: The tool or layout, if it is not recognised.
        choice: Of several choices that can be ticked, the one to read as yes or no.
        label_map: Turn labels into classes, as in "<0=abusive,*=fine". It may be by question.
        order: The classes as a scale, lowest first. It may be by question.
        positive: The class to catch, of two. It may be by question.
        groups: Annotators' groups: a column, a file or a mapping.
        attributes: Annotators' attributes, such as age: columns, or a file by annotator.

    Returns:
        The Dataset.

    Example:
        >>> annobert.read("examples/labelstudio.json").classes
        ('fine', 'rude')
    """
    return read_dataset(source, ReadOptions.of(**options))


def read_dataset(source: Any, options: ReadOptions, *, labels_are_gold: bool = False) -> Dataset:
    """With `labels_are_gold`, a table of texts with one label each gives gold, and no votes."""

    def attempt(sources: list[Source], options: ReadOptions) -> tuple[Dataset, list[Doubt]]:
        parts = _parts(sources, options, labels_are_gold)
        data = assemble(parts, people, options)
        return data, list(faults(data, parts))

    try:
        sources = list(_sources(source, options))
        people = [one for one in sources if len(sources) > 1 and is_about_annotators(one)]
        sources = [one for one in sources if one not in people]
        plain = FileOptions(encoding=options.encoding)
        people += [open_file(path, plain) for path in attribute_files(options)]
        data = read_or_ask(sources, options, attempt)
    except MemoryError:
        raise AnnoBERTError(
            "There is not enough memory to read this data, which takes several times its size on "
            "disk. Remove the columns that are not needed, or use a machine with more."
        ) from None
    for message in data.notes:
        console.note(message)
    return data


def _parts(sources: list[Source], options: ReadOptions, as_gold: bool) -> list[Part]:
    if not sources:
        raise AnnoBERTError("There is nothing to read. Give at least one file.")
    if options.out_of and not options.counts:
        raise AnnoBERTError(
            f"{option('out_of')} needs the yes votes' column in {option('counts')}."
        )
    for one in sources:
        one.together = sources
    parts = {one: part for one in sources if (part := _read_export(one, options))}
    dropped = [label for label, target in (options.label_map or {}).items() if not target]
    tables = {one: Columns(one.name, one.table, dropped) for one in sources if one not in parts}
    texts = take_keys(list(tables.values()), options)
    if any(not part.joins_a_log for part in parts.values()):
        texts = [columns for columns in tables.values() if holds_texts(columns, options)]
    for one, columns in tables.items():
        columns.is_joined = bool(texts)
        read_as = read_texts if columns in texts else partial(read_table, as_gold=as_gold)
        parts[one] = read_as(one, columns, options)
    found = [parts[one] for one in sources]
    _check_named_columns(found, options)
    for part in found if not any(part.has_votes for part in found) else ():
        if "gold" not in part.rows:
            raise missing_column(part.source.name, "label", part.source.table.columns)
    return found


def as_dataset(data: Any, *, labels_are_gold: bool = False, with_machines: bool = False) -> Dataset:
    """Let functions that want a Dataset take whatever `read` does."""
    if not isinstance(data, Dataset):
        data = read_dataset(data, ReadOptions(), labels_are_gold=labels_are_gold)
    return data if with_machines else of_people(data)


def _sources(source: Any, options: ReadOptions) -> Iterator[Source]:
    if isinstance(source, dict):  # Such as a Hugging Face DatasetDict.
        yield from (open_frame(_as_frame(table), str(name)) for name, table in source.items())
        return
    entries = list(source) if isinstance(source, list | tuple) else [source]
    opened = {Path(options.groups).resolve()} if isinstance(options.groups, str) else set()
    opened |= {path.resolve() for path in attribute_files(options)}
    for position, entry in enumerate(entries, 1):
        if not isinstance(entry, str | os.PathLike):
            name = f"DataFrame {position}" if len(entries) > 1 else "DataFrame"
            yield open_frame(_as_frame(entry), name)
            continue
        for path in (paths := files_in(named := Path(entry).expanduser())):
            # Such as feedback before any came, or doccano's file for a member who labelled nothing.
            may_be_empty = paths[1:] if path != named else entries[1:] and ".jsonl" in path.suffixes
            if may_be_empty and path.is_file() and not path.stat().st_size:
                console.note(f"Passed over the empty {path}.")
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


def _read_export(source: Source, options: ReadOptions) -> Part | None:
    """None if the file is a plain table."""
    if options.format in (None, *LAYOUTS):
        # A layout is named for the user's own tables, and not for what annobert stored.
        known = ("feedback", "machine_votes") if options.format else FORMATS
        name = next((name for name in known if FORMATS[name].recognises(source)), None)
    elif not (name := find_column(options.format, FORMATS)):
        raise unknown("format", options.format, [*FORMATS, *LAYOUTS])
    elif source.fields <= {"id", "instance_id", "text"}:  # These are the texts beside an export.
        return None
    elif name == "labelstudio" and "annotation_id" in source.fields:
        name = "labelstudio_csv"
    try:
        part = FORMATS[name].read(source, options) if name else None
        if part and options.format and not len(part.rows):
            raise ValueError("it holds no votes")
        return part
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise AnnoBERTError(
            f"{source.name} does not have the structure of a {name} export ({error!r}). "
            f"Export it again, or name its real format with {option('format')}."
        ) from error


def _check_named_columns(parts: list[Part], options: ReadOptions) -> None:
    """A column that the user named must be in at least one of the files."""
    taken = {role for part in parts for role in part.columns} - {"item", "counts", "annotator"}
    taken |= {"label", "question_column"} if taken & {"questions", "question"} else set()
    for role in (*_NAMED_ROLES, "question_column", "annotator_columns", "counts"):
        wanted = getattr(options, role) if role not in taken else None
        for name in [wanted] if isinstance(wanted, str) else wanted or ():
            have = [one for p in parts for one in (*p.columns.values(), *p.source.table)]
            have += [slot for p in parts for slot in p.columns.get("slots", "").split(", ")]
            spellings = [name, *name.split(",")] if role == "item" else [name]
            if not any(find_column(one, have) for one in spellings):
                raise missing_column(parts[0].source.name, role, parts[0].source.table, name)
