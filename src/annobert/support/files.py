"""Writing a file or a folder whole or not at all, and never over an input."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from annobert.errors import AnnoBERTError, option

PathLike = str | os.PathLike[str]

WEIGHTS_FILE = "weights.safetensors"
CONFIG_FILE = "encoder/config.json"
TOKENIZER_FILE = "encoder/tokenizer.json"
CARD_FILE = "README.md"
MODEL_MARKER = "annobert.json"
_SCRATCH_PREFIX = ".annobert-draft-"
# While a model's files are being replaced, the whole new model is in this folder within it.
_NEXT = ".annobert-next"
# A scratch folder this new, and still empty, may be about to be locked by the run that made it.
_SECONDS_TO_LOCK = 60


def check_output(path: PathLike, *, overwrite: bool, folder_marker: str | None = None) -> Path:
    """Refuse a path that is taken or cannot be written, before any work is spent on it.

    With `folder_marker` the output is a folder, and may only replace one that holds that file.
    """
    target = Path(os.path.realpath(Path(path).expanduser()))
    if target.is_dir():
        _clear_abandoned(target)
        _finish_replacing(target)
    if target.exists():
        is_empty_folder = target.is_dir() and not any(target.iterdir())
        if folder_marker is None and not target.is_file():
            raise AnnoBERTError(f"{path} is not a file. Give the name of a file to write.")
        if folder_marker and not is_empty_folder and not (target / folder_marker).is_file():
            raise AnnoBERTError(f"{path} already exists and is not a model. Choose another path.")
        if not overwrite and not is_empty_folder:
            raise AnnoBERTError(
                f"{path} already exists. Choose another path, or replace it with "
                f"{option('overwrite', True)}."
            )
    parent = next(folder for folder in target.parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise AnnoBERTError(f"Cannot write {path}: {parent} is not a folder open to writing.")
    return target


def refuse_input_as_output(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """An input is known under another name, through a link, or within an input folder."""
    target = Path(output).expanduser()
    if not os.path.exists(target):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        return
    for source in (Path(one).expanduser() for one in inputs):
        with suppress(OSError, ValueError):
            if target.samefile(source) or (target.is_file() and _is_read_from(target, source)):
                raise AnnoBERTError(
                    f"{output} is both an input and the output. Write to another path."
                )


def _is_read_from(file: Path, folder: Path) -> bool:
    """A folder's tables are read as votes, and a model's own files as the model."""
    if (folder / MODEL_MARKER).is_file():
        return file.resolve() in {(folder / name).resolve() for name in model_files(folder)}
    return file.suffix != ".html" and folder.samefile(file.resolve().parent)


def model_files(folder: Path) -> list[str]:
    """The paths within a model's folder that are the model's own. The rest are the user's."""
    if not (folder / MODEL_MARKER).is_file():
        return []
    try:
        listed = json.loads((folder / MODEL_MARKER).read_bytes())["checksums"]
        arrays = [name for name in listed if name == Path(name).name]
    except (OSError, ValueError, KeyError, TypeError):
        arrays = []
    return [MODEL_MARKER, CARD_FILE, CONFIG_FILE, TOKENIZER_FILE, *arrays]


def whole_model_in(folder: Path) -> Path:
    """The folder itself, unless a new model is halfway into it."""
    return folder / _NEXT if (folder / _NEXT).is_dir() else folder


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Give a scratch path, and move what was written there to `target` if nothing failed.

    A model's folder that exists keeps its place, and any files that are not the old model's.
    """
    try:
        with _scratch(target if target.is_dir() else target.parent) as scratch:
            draft = scratch / f"new{target.suffix}"
            yield draft
            if target.is_dir():
                draft.rename(target / _NEXT)
                _finish_replacing(target)
            else:
                draft.replace(target)
    except OSError as error:
        raise AnnoBERTError(f"Cannot write {target}: {error.strerror or error}.") from error


def _finish_replacing(target: Path) -> None:
    """The files are copied, so that the new model stays whole until its manifest is in place."""
    if not (new := target / _NEXT).is_dir():
        return
    for name in model_files(target)[1:]:
        (target / name).unlink(missing_ok=True)
    files = [path for path in new.rglob("*") if path.is_file()]
    for file in sorted(files, key=lambda path: path.name == MODEL_MARKER):
        (place := target / file.relative_to(new)).parent.mkdir(exist_ok=True)
        shutil.copy(file, place)
    discard(new)


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(parent)
    scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=parent))
    try:
        with _lock(scratch):
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _lock(scratch: Path) -> AbstractContextManager[object]:
    from filelock import FileLock

    return FileLock(scratch / "lock", blocking=False)


def _clear_abandoned(parent: Path) -> None:
    """Remove the drafts that a killed run left."""
    for scratch in parent.glob(f"{_SCRATCH_PREFIX}*"):
        with suppress(OSError):  # A run that is still writing holds its lock.
            is_unused = {path.name for path in scratch.iterdir()} <= {"lock"}
            if not is_unused or time.time() - scratch.stat().st_mtime >= _SECONDS_TO_LOCK:
                with _lock(scratch):
                    pass
                shutil.rmtree(scratch)


def discard(folder: Path) -> None:
    """Move it aside first, so that a kill cannot leave half of it under its name."""
    with _scratch(folder.parent) as scratch:
        folder.rename(scratch / "discarded")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
