"""Fetching the public datasets from their authors' repositories, at fixed commits."""

import sys
from pathlib import Path
from urllib.parse import quote

from annobert.errors import AnnoBERTError, unknown
from annobert.experiments.releases import READY_MODEL_SETS, RELEASES, Release
from annobert.support import console
from annobert.support.extras import require_extra

GITHUB = "https://raw.githubusercontent.com"


def cache_folder() -> Path:
    require_extra("experiment", "pooch")
    import pooch

    return Path(pooch.os_cache("annobert"))


def find_releases(names: list[str]) -> dict[str, Release]:
    """`moderation` is all that the ready model trains on, and all that is kept out of it."""
    found: dict[str, Release] = {}
    for name in (name.lower().replace("-", "_") for name in names):
        if name not in (*RELEASES, "moderation"):
            raise unknown("dataset", name, [*RELEASES, "moderation"])
        wanted = READY_MODEL_SETS if name == "moderation" else [name]
        found |= {one: RELEASES[one] for one in wanted}
    return found


def download(release: Release, folder: Path, mirror: str = GITHUB) -> None:
    """A file that is already there is kept, and refused if it is not the one expected."""
    require_extra("experiment", "pooch")
    import pooch

    pooch.get_logger().setLevel("WARNING")  # Its own logger, and only the command gets here.
    for file in release.files:
        target, url = folder / file.local, f"{mirror.rstrip('/')}/{quote(file.remote)}"
        if target.is_file():
            if file.sha256 and pooch.file_hash(target) != file.sha256:
                raise AnnoBERTError(
                    f"{target} is not the published file. Move it away, and try again."
                )
            continue
        console.note(f"Downloading {file.local}.")
        try:
            pooch.retrieve(
                url, file.sha256, target.name, target.parent, progressbar=sys.stderr.isatty()
            )
        except (OSError, ValueError) as error:
            raise AnnoBERTError(
                f"Cannot download {url}: {error} Try again, or save that file as {target}."
            ) from error
