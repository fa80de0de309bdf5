"""The models that ship in the package, each in a folder of its name.

A name keeps its answers for good. A better model gets a new one.
"""

from pathlib import Path

from annobert.errors import unknown

PREFIX = "builtin:"
# What a ready model answers when it is asked one question that has none of its names.
MAIN_QUESTION = "toxicity"


def ready_folder(name: str) -> Path:
    folders = {
        PREFIX + own.parent.name: own.parent for own in Path(__file__).parent.glob("*/*.json")
    }
    if name.casefold() not in folders:
        raise unknown("ready model", name, folders)
    return folders[name.casefold()]
