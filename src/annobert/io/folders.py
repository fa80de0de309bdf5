"""The files to read in a folder."""

from pathlib import Path

from annobert.errors import AnnoBERTError, listed
from annobert.io.sources.opening import OPENERS
from annobert.support import console

# Potato keeps a folder for each annotator, with one of these in it.
_OWN_FILES = ("user_state.json", "annotated_instances.jsonl")
_MERGED_FILES = ("annotated_instances", "annotations")


def files_in(path: Path) -> list[Path]:
    """Whatever else the folder holds is named in a note."""
    if not path.is_dir():
        return [path]
    visible = sorted(p for p in path.iterdir() if not p.name.startswith((".", "~$")))
    files = [p for p in visible if p.suffix.lower() in OPENERS and p.is_file()]
    if not any(file.stem in _MERGED_FILES for file in files):
        patterns = (f"{depth}/{name}" for name in _OWN_FILES for depth in ("*", "*/*"))
        files += next(filter(None, (sorted(path.glob(pattern)) for pattern in patterns)), [])
    if not files:
        raise AnnoBERTError(
            f"{path} holds no {', '.join(OPENERS)} file. It holds "
            f"{listed(p.name for p in visible)}. Name a file, or the folder that has the files."
        )
    used = {file.relative_to(path).parts[0] for file in files}
    if unread := [p.name for p in visible if p.name not in used]:
        console.note(f"Not read in {path}: {listed(unread, 20)}. To read one, name it.")
    return files
