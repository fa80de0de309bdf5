"""`annobert.load`: opening a model's folder."""

import json
from importlib import import_module
from pathlib import Path

from pydantic import ValidationError
from safetensors.numpy import load_file

from annobert.errors import AnnoBERTError, listed
from annobert.extras import require_extra
from annobert.files import PathLike
from annobert.inference.manifest import FILE_NAME, FORMAT_VERSION, Manifest
from annobert.inference.model import Model
from annobert.inference.saving import SEEN_FILE, checksum
from annobert.settings import Hardware, Settings

_BACKENDS = {
    "jury": "jury",
    "annobert": "annobert",
    "bert": "bert",
    "crowdlayer": "bert",
    "leam": "leam",
    "tfidf": "tfidf",
}


def load(path: PathLike, *, device: str = "auto", mixed_precision: str = "auto") -> Model:
    """Open a saved model. It needs no network, and runs no code from the folder.

    A CPU that has bf16 predicts in it, unless `mixed_precision` is "off".
    """
    hardware = Hardware(device=device, mixed_precision=mixed_precision)
    folder = Path(path).expanduser()
    if not (folder / FILE_NAME).is_file():
        problem = f"has no {FILE_NAME}" if folder.exists() else "does not exist"
        raise AnnoBERTError(f"{path} {problem}. Give the folder that `annobert train` wrote.")
    try:
        manifest = _read_manifest(folder)
        for name, expected in manifest.checksums.items():
            if checksum(folder / Path(name).name) != expected:
                raise ValueError(f"{name} is not the file that was saved")
        if manifest.runtime != "torch":
            require_extra("serve", "onnxruntime")
        elif manifest.settings.model != "tfidf":
            require_extra("train")
        module = import_module(f"annobert.models.{_BACKENDS[manifest.settings.model]}.backend")
        backend = module.read(folder, manifest, hardware)
        return Model(manifest, backend, load_file(folder / SEEN_FILE)["hashes"])
    except AnnoBERTError:
        raise
    except Exception as error:  # Each library that reads a part has errors of its own.
        reason = " ".join(str(error).split())[:200].rstrip(".")
        raise AnnoBERTError(
            f"The model in {path} is damaged: {reason}. Copy the whole folder again, or retrain."
        ) from error


def _read_manifest(folder: Path) -> Manifest:
    try:
        values = json.loads((folder / FILE_NAME).read_text(encoding="utf-8"))
        version = int(values["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{FILE_NAME} cannot be read ({error})") from error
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
        return Manifest.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(
            " ".join([f"{FILE_NAME}:", *map(str, fault["loc"]), fault["msg"]])
        ) from error
    except AnnoBERTError as error:
        raise ValueError(f"{FILE_NAME}: {error}") from error
