"""`annobert.read` as an editor shows it: every option, with its default."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from annobert.data.dataset import Dataset
from annobert.files import PathLike
from annobert.io.reading import read_from_keywords
from annobert.signatures import implemented_by

Names = str | Sequence[str]


@implemented_by(read_from_keywords)
def read(
    source: Any,
    *,
    text: str | None = None,
    context: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
    annotator: str | None = None,
    label: str | None = None,
    item: str | None = None,
    gold: str | None = None,
    split: str | None = None,
    annotator_columns: Names | None = None,
    questions: Names | None = None,
    question_column: str | None = None,
    counts: Names | None = None,
    annotator_from: Literal["column", "file", "none"] = "column",
    include_machines: bool = False,
    repeats: Literal["ask", "latest", "last"] = "ask",
    time: str | None = None,
    date_order: Literal["auto", "dmy", "mdy"] = "auto",
    gold_from: Literal["data", "latest"] = "data",
    test_weeks: float | None = None,
    format: str | None = None,
    choice: str | None = None,
    label_map: str | Mapping[Any, Any] | None = None,
    order: Names | Mapping[str, Names] | None = None,
    positive: str | Mapping[str, str] | None = None,
    groups: PathLike | Mapping[str, Sequence[str]] | None = None,
    attributes: Names | PathLike | None = None,
) -> Dataset:
    """Read votes. The format and the columns are recognised, and what was taken is noted.

    Args:
        source: A file, a folder, a DataFrame, a Hugging Face Dataset, or a list of them.
        text: The text's column, if it is not recognised. So too `context`, `annotator`, `label`,
            `item`, `gold`, `split`, `time` and `question_column`.
        encoding: The file's, such as "cp1252".
        sheet: The worksheet of an xlsx file.
        annotator_columns: In a wide table, the annotators' columns.
        questions: Several columns, questions or ticked choices to read, or "all".
        counts: Columns that count the votes for each class.
        annotator_from: "file" if each file is somebody's own, or "none" if votes have no ids.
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
    raise NotImplementedError  # The decorator supplies the body.
