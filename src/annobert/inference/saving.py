"""Writing a model's folder."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import save_file

from annobert.files import PathLike, atomic, check_output, model_files
from annobert.inference import manifest as manifests
from annobert.inference.card import model_card
from annobert.inference.contract import Backend
from annobert.inference.manifest import Manifest

SEEN_FILE = "seen.safetensors"


def check_model_output(path: PathLike, *, overwrite: bool) -> Path:
    return check_output(path, overwrite=overwrite, folder_marker=manifests.FILE_NAME)


def save(
    manifest: Manifest,
    backend: Backend,
    seen: NDArray[np.uint64],
    path: PathLike,
    *,
    overwrite: bool,
) -> None:
    target = check_model_output(path, overwrite=overwrite)
    with atomic(target, replacing=model_files(target) if target.is_dir() else ()) as folder:
        folder.mkdir()
        try:
            backend.write(folder)
            save_file({"hashes": seen}, folder / SEEN_FILE)
        except SafetensorError as error:  # Such as a full disk.
            raise OSError(str(error)) from error
        card = folder / "README.md"
        card.write_text(model_card(manifest), encoding="utf-8")
        arrays = sorted([*folder.glob("*.safetensors"), *folder.glob("*.onnx")])
        for file in arrays:  # safetensors makes them private, which locks out a server's user.
            file.chmod(card.stat().st_mode)
        manifest = manifest.model_copy(update={"checksums": {f.name: checksum(f) for f in arrays}})
        (folder / manifests.FILE_NAME).write_text(manifest.model_dump_json(indent=1), "utf-8")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
