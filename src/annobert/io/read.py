"""`annobert.read`: from paths and frames to a Dataset."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import pandas as pd

from annobert.data.dataset import Dataset, of_people
from annobert.errors import AnnoBERTError, option, unknown
from annobert.io import names
from annobert.io.assembly.assemble import assemble
from annobert.io.assembly.attributes import attribute_files, is_about_annotators
from annobert.io.detection import layouts
from annobert.io.detection.columns import Columns, missing_column
from annobert.io.detection.counts import find_count_columns
from annobert.io.detection.part import Part
from annobert.io.folders import files_in
from annobert.io.formats import FORMATS
from annobert.io.read_options import FileOptions, ReadOptions
from annobert.io.sources.opening import open_file, open_frame
from annobert.io.sources.source import Source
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
    """Read votes. The format and the columns are recognised, and what was taken is noted.

    Args:
        source: A file, a folder, a DataFrame, a Hugging Face Dataset, or a list of them.
        **options: Any of the following.
        text: The text's column, if it is not recognised. So too `context`, `annotator`, `label`,
            `item`, `gold`, `split`, `time` and `question_column`.
        encoding: The file's, such as "cp1252".
        sheet: The worksheet of an xlsx file.
        annotator_columns: In a wide table, the annotators' columns.
        questions: Several columns, questions or ticked choices to read, or "all".
        counts: Columns that count the votes for each class.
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
    if not any(part.has_votes and not part.joins_a_log for part in parts):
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


def as_dataset(data: Any, *, labels_are_gold: bool = False, with_machines: bool = False) -> Dataset:
    """Let functions that want a Dataset take whatever `read` does."""
    if not isinstance(data, Dataset):
        data = read_dataset(data, ReadOptions(), labels_are_gold=labels_are_gold)
    return data if with_machines else of_people(data)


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
                and ".jsonl" in path.suffixes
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
    formats = FORMATS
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
