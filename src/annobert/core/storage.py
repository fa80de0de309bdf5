"""A model's folder: writing it, and reading it back."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from annobert import ready
from annobert.core.card import model_card
from annobert.core.manifest import FORMAT_VERSION, Manifest, migrated
from annobert.core.predictor import OutOfFold, Predictor
from annobert.errors import AnnoBERTError, is_out_of_memory, listed, option
from annobert.settings import Hardware, Settings
from annobert.support.extras import require_extra
from annobert.support.files import (
    CARD_FILE,
    CONFIG_FILE,
    MODEL_MARKER,
    TOKENIZER_FILE,
    PathLike,
    atomic,
    check_output,
    checksum,
    whole_model_in,
)

SEEN_FILE = "seen.safetensors"


def check_model_output(path: PathLike, *, overwrite: bool) -> Path:
    return check_output(path, overwrite=overwrite, folder_marker=MODEL_MARKER)


def write_model(predictor: Predictor, path: PathLike, *, overwrite: bool) -> None:
    target = check_model_output(path, overwrite=overwrite)
    with atomic(target) as folder:
        folder.mkdir()
        try:
            predictor.backend.write(folder)
            save_file(_seen_arrays(predictor), folder / SEEN_FILE)
        except SafetensorError as error:  # It reports a full disk in this way.
            raise OSError(str(error)) from error
        (folder / CARD_FILE).write_text(model_card(predictor.manifest, predictor.card), "utf-8")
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
    """It is written last, since it holds the checksums of the rest."""
    file = folder / MODEL_MARKER
    paths = sorted(one for one in folder.rglob("*") if one.is_file() and one != file)
    checksums = {one.relative_to(folder).as_posix(): checksum(one) for one in paths}
    checksums.pop(CARD_FILE, None)
    file.write_text(
        manifest.model_copy(update={"checksums": checksums}).model_dump_json(indent=1), "utf-8"
    )
    for path in paths:  # safetensors makes its files private, which locks out a server's user.
        path.chmod(file.stat().st_mode)


def read_model(path: PathLike, hardware: Hardware) -> Predictor:
    is_ready = str(path).casefold().startswith(ready.PREFIX)
    folder = ready.ready_folder(str(path)) if is_ready else Path(path).expanduser()
    origin, folder = folder.resolve(), whole_model_in(folder)
    if not folder.exists():
        raise AnnoBERTError(
            f"No such folder: {path}. Give the folder that `annobert train` wrote, a ready model "
            f"such as {ready.MANY_LANGUAGES}, or hf:owner/name for the Hugging Face hub."
        )
    if not (folder / MODEL_MARKER).is_file():
        raise AnnoBERTError(
            f"{path} has no {MODEL_MARKER}. Give the folder that `annobert train` wrote."
        )
    try:
        manifest = _read_manifest(folder)
        for name, expected in manifest.checksums.items():
            own = name if name in (CONFIG_FILE, TOKENIZER_FILE) else Path(name).name
            if checksum(folder / own) != expected:
                raise ValueError(f"{name} is not the file that was saved")
        if manifest.settings.kind.runs_on_torch:
            require_extra("train", "torch", "transformers")
        backend = manifest.settings.kind.running().load(folder, manifest, hardware)
        seen, folded = load_file(folder / SEEN_FILE), None
        if "folded" in seen:
            answers = (seen[f"folded/{at}"] for at in range(len(manifest.questions)))
            folded = OutOfFold(seen["folded"], tuple(answers))
        card = ready.CARD if is_ready else folder / CARD_FILE
        credits = card.read_text("utf-8") if manifest.ready and card.exists() else None
        return Predictor(manifest, backend, seen["hashes"], hardware, origin, folded, credits)
    except AnnoBERTError:
        raise
    except Exception as error:  # Each library that reads a part has errors of its own.
        reason = " ".join(str(error).split())[:200].rstrip(".")
        if is_out_of_memory(error):
            raise AnnoBERTError(
                f"There is not enough memory to load the model in {path}: {reason or 'none left'}. "
                f"Free some or, if it is a GPU's, use {option('device', 'cpu')}."
            ) from error
        raise AnnoBERTError(
            f"The model in {path} is damaged: {reason}. Copy the whole folder again, or retrain."
        ) from error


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


def as_files(predictor: Predictor) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        write_model(predictor, folder := Path(scratch, "model"), overwrite=False)
        paths = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def from_files(files: dict[str, bytes], hardware: Hardware) -> Predictor:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for name, content in files.items():
            Path(scratch, name).parent.mkdir(exist_ok=True)
            Path(scratch, name).write_bytes(content)
        return replace(read_model(scratch, hardware), origin=None)
