"""One module for each tool's export."""

from typing import Protocol

from annobert.io.detection.part import Part
from annobert.io.formats import (
    appen,
    argilla,
    doccano,
    feedback,
    labelstudio,
    labelstudio_csv,
    lewidi,
    machine_votes,
    mturk,
    potato,
    prodigy,
    rule_sheet,
    toloka,
)
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source


class Format(Protocol):
    """What a module in this package defines.

    If a flat view of the records would not show their texts, it also defines `texts(source)`,
    which gives `predict` a list for "text" and perhaps one for "context".
    """

    def recognises(self, source: Source) -> bool: ...

    def read(self, source: Source, options: ReadOptions) -> Part: ...


FORMATS: dict[str, Format] = {
    "appen": appen,
    "argilla": argilla,
    "doccano": doccano,
    "feedback": feedback,
    "labelstudio": labelstudio,
    "labelstudio_csv": labelstudio_csv,
    "lewidi": lewidi,
    "machine_votes": machine_votes,
    "mturk": mturk,
    "potato": potato,
    "prodigy": prodigy,
    "rule_sheet": rule_sheet,
    "toloka": toloka,
}
