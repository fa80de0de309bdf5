"""One module for each tool's export. A new module here is found without further ado."""

import pkgutil
from importlib import import_module
from typing import Protocol

from annobert.io.detection.part import Part
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source


class Format(Protocol):
    """What a module in this package defines. Its file name is its name for --format.

    If a flat view of the records would not show their texts, it also defines `texts(source)`,
    which gives `predict` a list for "text" and perhaps one for "context".
    """

    def recognises(self, source: Source) -> bool: ...

    def read(self, source: Source, options: ReadOptions) -> Part: ...


def all_formats() -> dict[str, Format]:
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return {name: import_module(f"{__name__}.{name}") for name in modules}
