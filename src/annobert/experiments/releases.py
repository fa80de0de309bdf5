"""The public datasets, as releases.toml lists them: their files, and whom to credit."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

IMBALANCED_IDS = "dynabench_imbalanced_ids.csv"


@dataclass(frozen=True)
class File:
    """releases.toml describes each field."""

    local: str
    remote: str
    sha256: str | None = None
    member: str | None = None
    columns: Sequence[str] = ()
    cells_sha256: str | None = None
    without: Mapping[str, Sequence[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Release:
    credit: str
    files: tuple[File, ...]
    # Whether the ready models' recipe reads it, to train on or to keep out of training.
    moderation: bool = False


def _release(name: str, credit: str, source: str, files: dict[str, Any], **rest: Any) -> Release:
    found = []
    for file, entry in files.items():
        own = dict(entry) if isinstance(entry, dict) else {"sha256": entry}
        remote = f"{own.pop('source', source)}/{own.pop('remote', file)}"
        found.append(File(own.pop("local", f"{name}/{file}"), remote, **own))
    repository = "/".join(source.split("/")[:2])
    return Release(credit.format(f"github.com/{repository}"), tuple(found), **rest)


_LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
RELEASES = {name: _release(name, **entry) for name, entry in _LISTED.items()}
