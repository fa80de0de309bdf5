"""Fetching the public datasets from their authors' repositories, at fixed commits."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from annobert import console
from annobert.errors import AnnoBERTError, unknown
from annobert.extras import require_extra

GITHUB = "https://raw.githubusercontent.com"
_ANNOBERT = "socsys/AnnoBERT/9d2121377f4f8c331b2aa72ea0d0c4ebbea2a8bb/data"
_DYNABENCH = (
    "bvidgen/Dynamically-Generated-Hate-Speech-Dataset/dcc7603e13172221a964eaf3f93d9d5460dc4e08"
)
_LEWIDI = "Le-Wi-Di/le-wi-di.github.io/45d7b06e4c36b59472d6bdf9281f7f1e395eb0e0"
IMBALANCED_IDS = "dynabench_imbalanced_ids.csv"


class File(NamedTuple):
    local: str
    remote: str
    sha256: str | None = None


@dataclass(frozen=True)
class Release:
    credit: str
    files: tuple[File, ...]


def _lewidi(name: str, folder: str) -> tuple[File, ...]:
    names = [f"{name}_{split}.json" for split in ("train", "dev", "test")]
    return tuple(File(f"lewidi/{name}/{one}", f"{_LEWIDI}/{folder}/{one}") for one in names)


RELEASES = {
    "guest": Release(
        "Guest et al., EACL 2021, as prepared by Yin et al., ICWSM 2023, in "
        "github.com/socsys/AnnoBERT (MIT licence).",
        (
            File(
                "guest/text_gold_eacl.csv",
                f"{_ANNOBERT}/text_gold_eacl.csv",
                "b89b88ce3f4029675c6d2c8e83e747eeb38ee1a6010c19b783760ff492f3523a",
            ),
            File(
                "guest/annotation_eacl.csv",
                f"{_ANNOBERT}/annotation_eacl.csv",
                "ae57cffe7ad2b62a3947708dd61b9a39258fff8f7d0f86df40835d2b170d503f",
            ),
        ),
    ),
    "dynabench": Release(
        "Vidgen et al., ACL 2021, in github.com/bvidgen/Dynamically-Generated-Hate-Speech-Dataset "
        "(no licence stated). The imbalanced sample is that of Yin et al., ICWSM 2023.",
        (
            File(
                "dynabench/dynabench.csv",
                f"{_DYNABENCH}/Dynamically Generated Hate Dataset v0.2.3.csv",
            ),
            File(IMBALANCED_IDS, f"{_ANNOBERT}/annotation_dynabench_6124.csv"),
        ),
    ),
    "lewidi": Release(
        "The Learning With Disagreements tasks, in github.com/Le-Wi-Di/le-wi-di.github.io (no "
        "licence stated): HS-Brexit by Akhtar et al., 2021; MD-Agreement by Leonardelli et al., "
        "2021; ConvAbuse by Cercas Curry et al., 2021; Paraphrase from LeWiDi 2025.",
        (
            *_lewidi("HS-Brexit", "LeWiDi_2-2023/HS-Brexit_dataset"),
            *_lewidi("ConvAbuse", "LeWiDi_2-2023/ConvAbuse_dataset"),
            *_lewidi("MD-Agreement", "LeWiDi_2-2023/MD-Agreement_dataset"),
            *_lewidi("Paraphrase", "LeWiDi_3-2025/Paraphrase"),
        ),
    ),
}


def cache_folder() -> Path:
    require_extra("experiment", "pooch")
    import pooch

    return Path(pooch.os_cache("annobert"))


def find_release(name: str) -> Release:
    if name.lower() not in RELEASES:
        raise unknown("dataset", name, RELEASES)
    return RELEASES[name.lower()]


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
