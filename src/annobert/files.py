"""Writing a file or a folder whole or not at all, and never over an input."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from annobert.errors import AnnoBERTError
from annobert.wording import option

PathLike = str | os.PathLike[str]

WEIGHTS_FILE = "weights.safetensors"
MODEL_MARKER = "annobert.json"
_SCRATCH_PREFIX = ".annobert-"
# A scratch folder this new, and still empty, may be about to be locked by the run that made it.
_SECONDS_TO_LOCK = 60


def check_output(path: PathLike, *, overwrite: bool, folder_marker: str | None = None) -> Path:
    """Refuse a path that is taken or cannot be written, before any work is spent on it.

    With `folder_marker` the output is a folder, and may only replace one that holds that file.
    """
    target = Path(os.path.realpath(Path(path).expanduser()))
    if target.is_dir():
        _clear_abandoned(target)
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
    """Also under another name, through a link, or as a file that an input folder holds."""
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
        arrays = [
            Path(name).name
            for name in json.loads((folder / MODEL_MARKER).read_bytes())["checksums"]
        ]
    except (OSError, ValueError, KeyError, TypeError):
        arrays = []
    return [MODEL_MARKER, "README.md", "encoder/config.json", "encoder/tokenizer.json", *arrays]


@contextmanager
def atomic(target: Path, replacing: Collection[str] = ()) -> Iterator[Path]:
    """Give a scratch path, and move what was written there to `target` if nothing failed.

    A folder that exists keeps its place and its other files. It loses only those that were
    written anew, and those in `replacing`, which are paths within it.
    """
    try:
        with _scratch(target if target.is_dir() else target.parent) as scratch:
            draft = scratch / f"new{target.suffix}"
            yield draft
            if target.is_dir():
                _move_files(draft, target, replacing, aside=scratch / "aside")
            else:
                draft.replace(target)
    except OSError as error:
        raise AnnoBERTError(f"Cannot write {target}: {error.strerror or error}.") from error


def _move_files(draft: Path, target: Path, replacing: Collection[str], aside: Path) -> None:
    written = _files_in(draft)
    moved_in = []
    try:
        for name in {*written, *map(Path, replacing)}:
            if (target / name).is_file():
                _move(target / name, aside / name)
        for name in written:
            _move(draft / name, target / name)
            moved_in.append(name)
    except BaseException:
        for name in moved_in:
            (target / name).unlink()
        _put_back(aside, target)
        raise
    if aside.exists():
        aside.rename(aside.with_name("replaced"))


def _files_in(folder: Path) -> list[Path]:
    return [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]


def _move(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    source.replace(destination)


def _put_back(aside: Path, target: Path) -> None:
    for name in _files_in(aside):
        _move(aside / name, target / name)


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(parent)
    scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=parent))
    try:
        with FileLock(scratch / "lock"):
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _clear_abandoned(parent: Path) -> None:
    """Remove what a killed run left, first putting back any files that it had moved aside."""
    for scratch in parent.glob(f"{_SCRATCH_PREFIX}*"):
        with suppress(OSError):  # Such as the lock being held, by a run that is still writing.
            is_unused = {path.name for path in scratch.iterdir()} <= {"lock"}
            if is_unused and time.time() - scratch.stat().st_mtime < _SECONDS_TO_LOCK:
                continue
            if (
                scratch / "old"
            ).exists():  # Release 0.1's copy of a whole folder, perhaps the last.
                continue
            with FileLock(scratch / "lock", blocking=False):
                _put_back(scratch / "aside", parent)
            shutil.rmtree(scratch)


def discard(folder: Path) -> None:
    """Move it aside first, so that a kill cannot leave half of it under its name."""
    with _scratch(folder.parent) as scratch:
        folder.rename(scratch / "discarded")
