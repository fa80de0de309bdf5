"""What a user can say about how to read their data."""

import codecs
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from annobert.support.options import Name, Names, Options, parse_pairs


def _groups(value: Any) -> Any:
    if isinstance(value, dict):
        members = {name: [own] if isinstance(own, str) else own for name, own in value.items()}
        return {str(name): list(map(str, own)) for name, own in members.items()}
    return str(value) if isinstance(value, Path) else value


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("try utf-8, cp1252 or utf-16") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _as_text_by_question(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return ";".join(
        f"{name}:{','.join(map(str, own)) if isinstance(own, list | tuple) else own}"
        for name, own in value.items()
    )


def _rules(value: Any) -> Any:
    """A dict by question becomes rules of the form QUESTION:FROM."""
    if not isinstance(value, dict):
        return parse_pairs(value)
    rules: dict[Any, Any] = {}
    for name, own in value.items():
        if isinstance(own, dict) or (isinstance(own, str) and "=" in own[1:]):
            rules |= {f"{name}:{rule}": target for rule, target in parse_pairs(own).items()}
        else:
            rules["" if name is None else name] = own
    return parse_pairs(rules)


def _unset(description: str) -> Any:
    return Field(default=None, description=description)


Encoding = Annotated[str, AfterValidator(_codec)]
LabelMap = Annotated[dict[str, str], BeforeValidator(_rules)]
Groups = Annotated[str | dict[str, list[str]], BeforeValidator(_groups)]
Order = Annotated[Names, BeforeValidator(_as_text_by_question)]
Positive = Annotated[Name, BeforeValidator(_as_text_by_question)]
Attributes = Annotated[Names, BeforeValidator(lambda v: [str(v)] if isinstance(v, Path) else v)]


class FileOptions(Options):
    """Options for any file of texts."""

    text: Name | None = _unset("Column or field that holds the text.")
    context: Name | None = _unset("Column with what came before the text.")
    encoding: Encoding = Field(
        default="utf-8-sig", description="Text encoding, such as cp1252 or utf-16."
    )
    sheet: Name | None = _unset("Worksheet to read in an xlsx file.")

    @property
    def named_columns(self) -> list[str]:
        return [name for name in (self.text, self.context) if name]


class TextOptions(FileOptions):
    """Options for a corpus of texts to score."""

    format: Literal["auto", "lines", "csv", "json"] = Field(
        default="auto", description="What a file holds, where its ending and content leave doubt."
    )
    header: bool = Field(default=True, description="Whether a table's first row names its columns.")


class ScoredOptions(TextOptions):
    """Options for a table of texts with any model's scores."""

    score: Name | None = _unset("Column with the model's scores.")
    by: Name | None = _unset("A column, or day, week, month, quarter or year.")
    time: Name | None = _unset("Column with each text's date.")
    date_order: Literal["auto", "dmy", "mdy"] = Field(
        default="auto", description="The order in dates such as 01/02/2026."
    )


class ReadOptions(FileOptions):
    """Options for files of votes."""

    annotator: Name | None = _unset("Column that says who voted.")
    label: Name | None = _unset("Column or question that holds the vote.")
    item: Name | None = _unset(
        "Column with the text's id, or A,B if two files name it differently."
    )
    gold: Name | None = _unset("Column with the agreed label.")
    split: Name | None = _unset("Column that says train, dev or test.")
    annotator_columns: Names | None = _unset("In a wide table, the annotators' columns: A,B,C.")
    questions: Names | None = _unset("The questions to read, as columns or choices: A,B,C or all.")
    question_column: Name | None = _unset("Column that says which question a row answers.")
    counts: Names | None = _unset("Columns that count the votes for each class: A,B,C.")
    out_of: Name | None = _unset(
        "How many voted, as a number or a column, where --counts has those who said yes."
    )
    annotator_from: Literal["column", "file", "none"] = Field(
        default="column", description="What says who voted. With none, votes have no ids."
    )
    machines: Names | None = _unset("Annotators that are language models or bots: A,B.")
    include_machines: bool = Field(
        default=False, description="Count the answers that a tool marks as a machine's."
    )
    repeats: Literal["ask", "latest", "last"] = Field(
        default="ask",
        description="Of one id's votes on an item, keep the latest in time or the last in the "
        "file, however many there are.",
    )
    time: Name | None = _unset("Column that says when a vote was cast.")
    date_order: Literal["auto", "dmy", "mdy"] = Field(
        default="auto", description="How to read a date such as 02/04/2024."
    )
    gold_from: Literal["data", "latest"] = Field(
        default="data", description="latest lets an item's latest vote overturn the others."
    )
    test_weeks: float | None = Field(
        default=None, gt=0, lt=10_000, description="Put the latest weeks' items in the test split."
    )
    format: str | None = _unset("The tool, or long, wide, slots, lists or survey.")
    choice: Name | None = _unset("Of choices that can be ticked, the one to read as yes or no.")
    label_map: LabelMap | None = _unset(
        "Turn labels into classes: '<0=abusive,*=fine', 'spam=rude,unsure=' or "
        "'(blank)=fine'. QUESTION:FROM=TO is for one question."
    )
    order: Order | None = _unset(
        "The classes as a scale, lowest first: A,B,C or QUESTION:A,B,C;QUESTION:D,E,F."
    )
    positive: Positive | None = _unset(
        "The class to catch, of two, or QUESTION:CLASS;QUESTION:CLASS."
    )
    groups: Groups | None = _unset(
        "Annotators' groups: a column, or a file with annotator and group."
    )
    attributes: Attributes | None = _unset(
        "Annotators' attributes, such as age: columns A,B or a file by annotator."
    )

    @property
    def wants_all_questions(self) -> bool:
        return [name.casefold() for name in self.questions or ()] == ["all"]

    @property
    def named_questions(self) -> tuple[str, ...]:
        return () if self.wants_all_questions else self.questions or ()

    @property
    def named_columns(self) -> list[str]:
        roles = (self.annotator, self.label, self.item, self.gold, self.split, self.time)
        named = [name for name in roles if name]
        several = (*(self.annotator_columns or ()), *(self.counts or ()), *self.named_questions)
        return [*super().named_columns, *named, *several]


class LabelMapOption(Options):
    label_map: LabelMap | None = None
