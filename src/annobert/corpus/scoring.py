"""Scoring a corpus a batch at a time, such that a stopped run carries on where it was."""

import hashlib
import json
import shutil
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from filelock import FileLock, Timeout

from annobert.core.answer_tables import TextWarning, answers_batch
from annobert.core.predictor import Predictor
from annobert.errors import AnnoBERTError, counted, option, quoted
from annobert.io import batches
from annobert.io.text_file import TextFile, Texts
from annobert.io.writing import Rows, check_room
from annobert.support import console
from annobert.support.files import atomic

Ask = Callable[[list[str], list[str] | None], pd.DataFrame]


class Shard(NamedTuple):
    """Shard 2 of 8 has rows 2, 10, 18 and so on."""

    number: int = 1
    of: int = 1

    @classmethod
    def parsed(cls, text: str) -> "Shard":
        with suppress(TypeError, ValueError):
            if 1 <= (shard := cls(*map(int, text.split("/")))).number <= shard.of and "/" in text:
                return shard
        raise AnnoBERTError(f"A shard is written as 2/8, counting from 1, and not {quoted(text)}.")


def describe_model(predictor: Predictor, asked: dict[str, Any]) -> str:
    """Which model made a table, as JSON. The digest tells it from any other of that name."""
    manifest = predictor.manifest
    return json.dumps(
        {
            "annobert": version("annobert"),
            "model": manifest.ready or (predictor.origin and predictor.origin.name),
            "digest": hashlib.sha256(manifest.model_dump_json().encode()).hexdigest()[:16],
            "thresholds": {one.name: one.rule.threshold for one in manifest.questions},
            "asked": {name: value for name, value in asked.items() if value is not None},
        }
    )


@contextmanager
def scored(
    source: TextFile, ask: Ask, predictor: Predictor, about: str, out: Path | None, shard: Shard
) -> Iterator[Rows]:
    """The rows with their answers. Until `out` is written, they are kept in `<out>.checkpoint`."""
    with _parts_folder(out) as folder:
        parts: list[Path] = []
        counts, resumed = Counter[str](), 0
        with _Progress(source) as progress, console.only_this_bar():
            for piece in _of_shard(source, shard):
                if not parts:
                    note_context(piece, predictor)
                parts.append(folder / f"{len(parts)}-{_digest(piece, about)}.arrow")
                is_new = not parts[-1].exists()
                if is_new:
                    _score(piece, ask, predictor, parts[-1])
                resumed += 0 if is_new else len(piece.texts)
                counts += _counts(piece, _read(parts[-1]))
                progress.update(len(piece.texts), is_new=is_new)
                check_room(out or "", counts["rows"])
        if resumed:
            console.note(f"Took up {counted(resumed, 'row')} that an earlier run had scored.")
        _say(counts)
        # The column of cautions is there only if some row needs it.
        is_cautioned = any(name.startswith("caution") for name in counts)
        yield Rows(lambda: (_read(part, is_cautioned) for part in parts), about)


@contextmanager
def _parts_folder(out: Path | None) -> Iterator[Path]:
    if out is None:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
        return
    folder = out.with_name(f"{out.name}.checkpoint")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    try:
        with FileLock(folder / "lock", blocking=False):
            yield folder
    except Timeout:
        raise AnnoBERTError(
            f"Another run is writing {out}. Give each its own {option('out')}."
        ) from None
    except BaseException:
        if any(folder.glob("*.arrow")):
            console.note(f"What was scored is kept in {folder}, and the same command takes it up.")
            raise
        shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)


def _of_shard(source: TextFile, shard: Shard) -> Iterator[Texts]:
    first = 0
    for piece in source:
        rows = np.arange((shard.number - 1 - first) % shard.of, len(piece.texts), shard.of)
        if shard.of == 1:
            yield piece
        elif len(rows) or not first:
            contexts = piece.contexts and [piece.contexts[at] for at in rows]
            yield Texts(piece.batch.take(rows), [piece.texts[at] for at in rows], contexts)
        first += len(piece.texts)


def note_context(piece: Texts, predictor: Predictor) -> None:
    if (piece.contexts is not None) != predictor.manifest.uses_context:
        console.note(
            f"The model was trained with context, and this file has none. {option('context')} "
            "names it."
            if predictor.manifest.uses_context
            else "The model was trained without context, so it reads the texts alone."
        )


def _digest(piece: Texts, about: str) -> str:
    """A part is found by its content, so a changed file or model never gets old answers."""
    digest = hashlib.sha256(json.dumps([about, piece.texts, piece.contexts]).encode())
    digest.update(piece.batch.schema.serialize())
    digest.update(piece.batch.serialize())
    return digest.hexdigest()[:24]


def _score(piece: Texts, ask: Ask, predictor: Predictor, part: Path) -> None:
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        table = ask(piece.texts, piece.contexts if predictor.manifest.uses_context else None)
    batch = batches.beside(piece.batch, answers_batch(table, with_cautions=True))
    with atomic(part) as draft, pa.ipc.new_file(draft, batch.schema) as writer:
        writer.write_batch(batch)


def _read(part: Path, with_cautions: bool = True) -> pa.RecordBatch:
    with pa.ipc.open_file(pa.BufferReader(part.read_bytes())) as reader:
        batch = reader.get_batch(0)
    return batch if with_cautions else batch.drop_columns("caution")


def _counts(piece: Texts, batch: pa.RecordBatch) -> Counter[str]:
    counts = Counter(f"caution {one}" for one in batch["caution"].drop_null().to_pylist())
    counts.update(rows=len(batch), blanks=piece.texts.count(""))
    if "differs" in batch.schema.names[-2:]:
        counts.update(compared=len(batch), differing=batch["differs"].true_count)
    return counts


def _say(counts: Counter[str]) -> None:
    if counts["blanks"]:
        console.note(f"No text, so no answer, in {counted(counts['blanks'], 'row')}.")
    for name, count in counts.most_common():
        if name.startswith("caution "):
            console.warn(f"{counted(count, 'row')}: {name.removeprefix('caution ')}")
    if counts["compared"]:
        console.note(
            f"They would decide differently on {counts['differing']:,} of "
            f"{counted(counts['rows'], 'text')}."
        )


class _Progress:
    """The total is estimated from how much of the input has been read."""

    def __init__(self, source: TextFile) -> None:
        self._source, self._rows = source, 0
        self._bar: Any = console.progress("Scoring", None, "texts")

    def __enter__(self) -> "_Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def update(self, rows: int, *, is_new: bool) -> None:
        self._rows += rows
        if share := self._source.share_read():
            self._bar.total = round(self._rows / share)
        if not is_new:  # Rows that are taken up must not count in the rate.
            self._bar.initial = self._rows
        self._bar.update(rows)
