"""Fetching the public datasets from repositories on GitHub, at fixed commits."""

import gzip
import hashlib
import io
import json
import sys
import tempfile
import zipfile
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from annobert.errors import AnnoBERTError, unknown
from annobert.experiments.releases import RELEASES, File, Release
from annobert.support import console
from annobert.support.extras import require_extra
from annobert.support.files import atomic

GITHUB = "https://raw.githubusercontent.com"


def cache_folder() -> Path:
    require_extra("experiment", "pooch")
    import pooch

    return Path(pooch.os_cache("annobert"))


def find_releases(names: list[str]) -> dict[str, Release]:
    """`moderation` is all that the ready models train on, and all that is kept out of them."""
    found: dict[str, Release] = {}
    for name in (name.lower().replace("-", "_") for name in names):
        if name == "moderation":
            found |= {own: release for own, release in RELEASES.items() if release.moderation}
        elif name in RELEASES:
            found[name] = RELEASES[name]
        else:
            raise unknown("dataset", name, [*RELEASES, "moderation"])
    return found


def download(release: Release, folder: Path, mirror: str = GITHUB) -> None:
    """A file that is already there is kept, and refused if it is not the one expected."""
    for file in release.files:
        target, url = folder / file.local, f"{mirror.rstrip('/')}/{quote(file.remote)}"
        if target.is_file():
            advice = "Move it away, and try again."
            _checked(file, target.read_bytes(), f"{target} is not the published file.", advice)
            continue
        is_packed = file.remote.endswith((".zip", ".gz"))
        by_hand = target.with_name(Path(file.remote).name) if is_packed else target
        advice = f"Try again, or fetch it by hand and save it as {by_hand}."
        try:
            content = by_hand.read_bytes() if by_hand.is_file() else _fetched(url, file)
            content = _unpacked(file, content)
        except (OSError, EOFError, KeyError, zipfile.BadZipFile) as error:
            raise AnnoBERTError(f"Cannot download {url}: {error}. {advice}") from error
        content = _checked(file, content, f"{url} did not give the published file.", advice)
        with atomic(target) as draft:
            draft.write_bytes(content)
        if not (file.sha256 or file.cells_sha256):
            console.warn(f"No checksum is known for {file.local}, so only its columns are checked.")


def _fetched(url: str, file: File) -> bytes:
    require_extra("experiment", "pooch")
    import pooch

    console.note(f"Downloading {file.local}.")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "download"
        pooch.HTTPDownloader(progressbar=sys.stderr.isatty())(url, str(path), None)
        return path.read_bytes()


def _unpacked(file: File, content: bytes) -> bytes:
    if file.remote.endswith(".gz"):
        return gzip.decompress(content)
    if not file.member:
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return archive.read({Path(name).name: name for name in archive.namelist()}[file.member])


def _checked(file: File, content: bytes, fault: str, advice: str) -> bytes:
    """What is to be stored, which lacks the rows that the file is to be `without`."""
    if file.sha256:
        if hashlib.sha256(content).hexdigest() != file.sha256:
            raise AnnoBERTError(f"{fault} Its SHA256 differs. {advice}")
        return content
    try:
        table, content = _without_rows(file, content)
    except (KeyError, ValueError):
        raise AnnoBERTError(f"{fault} It is not the table that was expected. {advice}") from None
    if not file.cells_sha256 and not set(file.columns) <= set(table):
        raise AnnoBERTError(f"{fault} Its columns differ. {advice}")
    if file.cells_sha256 and cells_checksum(table.filter(file.columns)) != file.cells_sha256:
        raise AnnoBERTError(f"{fault} The SHA256 of its cells differs. {advice}")
    return content


def _without_rows(file: File, content: bytes) -> tuple[pd.DataFrame, bytes]:
    is_json = file.local.endswith(".jsonl")
    lines = content.splitlines(keepends=True)
    table = (
        pd.DataFrame(map(json.loads, lines))
        if is_json
        else pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)
    )
    if not file.without:
        return table, content
    table = table[~table[list(file.without)].isin(file.without).any(axis=1)]
    if is_json:
        return table, b"".join(lines[at] for at in table.index)
    return table, table.to_csv(index=False, lineterminator="\n").encode()


def cells_checksum(table: pd.DataFrame) -> str:
    """It is the same for any order of rows, quoting or spacing."""
    rows = sorted([" ".join(str(cell).split()) for cell in row] for row in table.to_numpy())
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()
