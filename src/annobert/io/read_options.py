"""What a user can say about how to read their data."""

import codecs
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from annobert.options import Name, Names, Options, parse_pairs


def _groups(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            str(name): [str(m) for m in ([members] if isinstance(members, str) else members)]
            for name, members in value.items()
        }
    return str(value) if isinstance(value, Path) else value


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("try utf-8, cp1252 or utf-16") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


Encoding = Annotated[str, AfterValidator(_codec)]
LabelMap = Annotated[dict[str, str], BeforeValidator(parse_pairs)]
Groups = Annotated[str | dict[str, list[str]], BeforeValidator(_groups)]


class FileOptions(Options):
    """Options for any file of texts."""

    text: Name | None = Field(default=None, description="Column or field that holds the text.")
    context: Name | None = Field(default=None, description="Column with what came before the text.")
    encoding: Encoding = Field(
        default="utf-8-sig", description="Text encoding, such as cp1252 or utf-16."
    )
    sheet: Name | None = Field(default=None, description="Worksheet to read in an xlsx file.")

    @property
    def named_columns(self) -> list[str]:
        return [name for name in (self.text, self.context) if name]


class ReadOptions(FileOptions):
    """Options for files of votes."""

    annotator: Name | None = Field(default=None, description="Column that says who voted.")
    label: Name | None = Field(default=None, description="Column or question that holds the vote.")
    item: Name | None = Field(default=None, description="Column with the text's id.")
    gold: Name | None = Field(default=None, description="Column with the agreed label.")
    split: Name | None = Field(default=None, description="Column that says train, dev or test.")
    annotator_columns: Names | None = Field(
        default=None, description="In a wide table, the annotators' columns: A,B,C."
    )
    format: str | None = Field(default=None, description="The format, where it is not recognised.")
    choice: Name | None = Field(
        default=None,
        description="Where several choices can be ticked, the one to read as yes or no.",
    )
    label_map: LabelMap | None = Field(
        default=None,
        description="Turn labels into classes: '<0=abusive,*=fine' or 'spam=rude,unsure='.",
    )
    order: Names | None = Field(
        default=None, description="The classes as a scale, lowest first: A,B,C."
    )
    positive: Name | None = Field(default=None, description="The class to catch, of two.")
    groups: Groups | None = Field(
        default=None,
        description="Annotators' groups: a column, or a file with annotator and group.",
    )

    @property
    def named_columns(self) -> list[str]:
        roles = (self.annotator, self.label, self.item, self.gold, self.split)
        named = [name for name in roles if name]
        return [*super().named_columns, *named, *(self.annotator_columns or ())]


class LabelMapOption(Options):
    label_map: LabelMap | None = None
