"""A model's folder: writing it, and reading it back."""

import hashlib
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from annobert import ready
from annobert.errors import AnnoBERTError, listed
from annobert.extras import require_extra
from annobert.files import MODEL_MARKER, PathLike, atomic, check_output, model_files
from annobert.inference.card import model_card
from annobert.inference.manifest import FORMAT_VERSION, Manifest, migrated
from annobert.inference.predictor import OutOfFold, Predictor
from annobert.registry import part_of
from annobert.settings import Hardware, Settings
from annobert.wording import option

SEEN_FILE = "seen.safetensors"


def check_model_output(path: PathLike, *, overwrite: bool) -> Path:
    return check_output(path, overwrite=overwrite, folder_marker=MODEL_MARKER)


def write_model(predictor: Predictor, path: PathLike, *, overwrite: bool) -> None:
    target = check_model_output(path, overwrite=overwrite)
    with atomic(target, replacing=model_files(target)) as folder:
        folder.mkdir()
        try:
            predictor.backend.write(folder)
            save_file(_seen_arrays(predictor), folder / SEEN_FILE)
        except SafetensorError as error:  # Such as a full disk.
            raise OSError(str(error)) from error
        (folder / "README.md").write_text(model_card(predictor.manifest), encoding="utf-8")
        write_manifest(predictor.manifest.model_copy(update={"base": None}), folder)


def _seen_arrays(predictor: Predictor) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {"hashes": predictor.seen}
    if folded := predictor.out_of_fold:
        arrays["folded"] = folded.hashes
        arrays |= {
            f"folded/{at}": np.ascontiguousarray(own) for at, own in enumerate(folded.answers)
        }
    return arrays


def write_manifest(manifest: Manifest, folder: Path) -> None:
    """Last of all, since it holds the checksums of the rest."""
    file, arrays = folder / MODEL_MARKER, [*folder.glob("*.safetensors"), *folder.glob("*.onnx")]
    checksums = {path.name: _checksum(path) for path in sorted(arrays)}
    file.write_text(
        manifest.model_copy(update={"checksums": checksums}).model_dump_json(indent=1), "utf-8"
    )
    for path in arrays:  # safetensors makes them private, which locks out a server's user.
        path.chmod(file.stat().st_mode)


def read_model(path: PathLike, hardware: Hardware) -> Predictor:
    is_ready = str(path).casefold().startswith(ready.PREFIX)
    folder = ready.ready_folder(str(path)) if is_ready else Path(path).expanduser()
    if not (folder / MODEL_MARKER).is_file():
        problem = f"has no {MODEL_MARKER}" if folder.exists() else "does not exist"
        raise AnnoBERTError(f"{path} {problem}. Give the folder that `annobert train` wrote.")
    try:
        manifest = _read_manifest(folder)
        for name, expected in manifest.checksums.items():
            if _checksum(folder / Path(name).name) != expected:
                raise ValueError(f"{name} is not the file that was saved")
        if manifest.runtime != "torch":
            require_extra("serve", "onnxruntime")
        elif manifest.settings.kind.needs_torch:
            require_extra("train", "torch")
        backend = part_of(manifest.settings.model, "backend").load(folder, manifest, hardware)
        seen, folded = load_file(folder / SEEN_FILE), None
        if "folded" in seen:
            answers = (seen[f"folded/{at}"] for at in range(len(manifest.questions)))
            folded = OutOfFold(seen["folded"], tuple(answers))
        return Predictor(manifest, backend, seen["hashes"], hardware, folder.resolve(), folded)
    except AnnoBERTError:
        raise
    except Exception as error:  # Each library that reads a part has errors of its own.
        reason = " ".join(str(error).split())[:200].rstrip(".")
        if _is_out_of_memory(error):
            raise AnnoBERTError(
                f"There is not enough memory to load the model in {path}: {reason or 'none left'}. "
                f"Free some or, if it is a GPU's, use {option('device', 'cpu')}."
            ) from error
        raise AnnoBERTError(
            f"The model in {path} is damaged: {reason}. Copy the whole folder again, or retrain."
        ) from error


def _is_out_of_memory(error: Exception) -> bool:
    """CUDA, MPS, PyTorch's CPU allocator and ONNX Runtime each say it in their own words."""
    signs = ("out of memory", "outofmemory", "allocate memory", "bad_alloc")
    return isinstance(error, MemoryError) or any(sign in repr(error).lower() for sign in signs)


def _read_manifest(folder: Path) -> Manifest:
    try:
        values = json.loads((folder / MODEL_MARKER).read_text(encoding="utf-8"))
        version = int(values["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{MODEL_MARKER} cannot be read ({error})") from error
    if version > FORMAT_VERSION:
        raise AnnoBERTError(
            f"{folder} is in model format {version}, and this annobert reads up to "
            f"{FORMAT_VERSION}. Upgrade to a newer annobert to open it."
        )
    if newer := sorted(set(values.get("settings", ())) - set(Settings.model_fields)):
        raise AnnoBERTError(
            f"{folder} has settings that this annobert does not know: {listed(newer)}. Upgrade to "
            "a newer annobert to open it."
        )
    try:
        return Manifest.model_validate(migrated(values))
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(
            " ".join([f"{MODEL_MARKER}:", *map(str, fault["loc"]), fault["msg"]])
        ) from error
    except AnnoBERTError as error:
        raise ValueError(f"{MODEL_MARKER}: {error}") from error


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def as_files(predictor: Predictor) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        write_model(predictor, scratch, overwrite=False)
        paths = (path for path in Path(scratch).rglob("*") if path.is_file())
        return {path.relative_to(scratch).as_posix(): path.read_bytes() for path in paths}


def from_files(files: dict[str, bytes], hardware: Hardware) -> Predictor:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for name, content in files.items():
            Path(scratch, name).parent.mkdir(exist_ok=True)
            Path(scratch, name).write_bytes(content)
        return replace(read_model(scratch, hardware), origin=None)
