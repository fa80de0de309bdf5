"""The models that ship in the package, each in a folder of its name, and their one card."""

from pathlib import Path

from annobert.errors import unknown

PREFIX = "builtin:"
MANY_LANGUAGES = "builtin:moderation"
ENGLISH = "builtin:moderation-en"
LARGE = "builtin:moderation-large"
# A few stray comments in other languages do not call for an encoder that is half as fast.
FOREIGN_SHARE = 0.02
CARD = Path(__file__).with_name("README.md")


def ready_folders() -> dict[str, Path]:
    return {PREFIX + own.parent.name: own.parent for own in sorted(CARD.parent.glob("*/*.json"))}


def ready_folder(name: str) -> Path:
    if (folder := ready_folders().get(name.casefold())) is None:
        raise unknown("ready model", name, ready_folders())
    return folder
