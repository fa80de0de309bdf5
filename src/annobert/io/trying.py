"""Asking about a doubtful reading, with only the advice that has been tried and holds up."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from annobert.data.dataset import Dataset, each_question
from annobert.errors import AnnoBERTError
from annobert.io.assembly.assemble import sample_vote, summary
from annobert.io.detection.columns import Columns
from annobert.io.detection.keys import take_keys
from annobert.io.doubt import Doubt, Way, as_typed
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source

# A reading, and what is wrong with it.
Attempt = Callable[[list[Source], ReadOptions], tuple[Dataset, list[Doubt]]]
_SAMPLE_CELLS = 150_000
_DOUBTS_IN_A_ROW = 3
# Whoever names the votes' columns or layout in one of these ways has chosen them.
_NAME_THE_VOTES = {"label", "questions", "annotator_columns", "counts", "choice"}


def read_or_ask(sources: list[Source], options: ReadOptions, attempt: Attempt) -> Dataset:
    try:
        data, faults = attempt(sources, options)
        if faults := _unanswered(faults, options):
            raise faults[0]
        return data
    except Doubt as doubt:
        raise _question(doubt, sources, options, attempt) from None


def _unanswered(faults: list[Doubt], options: ReadOptions) -> list[Doubt]:
    """Options always win, so nothing is held against a choice that the user made."""
    given = set(options.model_dump(exclude_defaults=True))
    given |= {"label", "questions", "format"} if given & _NAME_THE_VOTES else set()
    given |= {"annotator"} if "annotator_from" in given else set()
    return [fault for fault in faults if not given.issuperset(fault.regardless or ())]


def _question(
    doubt: Doubt, sources: list[Source], options: ReadOptions, attempt: Attempt
) -> AnnoBERTError:
    sample, errors = _sample(sources, options), []

    def tried(doubt: Doubt, so_far: Way, depth: int) -> Iterator[tuple[Way, Dataset, bool]]:
        """Each way that reads, followed through any further doubt, and whether it is sound."""
        ways = [{n: _as_a_flag_takes(v) for n, v in way.items()} for way in doubt.ways]
        for at, way in enumerate([*ways, *filter(None, [doubt.regardless])]):
            if way in ways[:at] or any(n in so_far or v in so_far.values() for n, v in way.items()):
                continue
            own = ReadOptions.of(**options.model_dump(exclude_defaults=True) | so_far | way)
            try:
                data, faults = attempt(sample, own)
                if open_faults := _unanswered(faults, own):
                    raise open_faults[0]
                yield so_far | way, data, not _unanswered(faults, options)
            except Doubt as further:
                if depth < _DOUBTS_IN_A_ROW:
                    yield from islice(tried(further, so_far | way, depth + 1), 2 if at < 2 else 1)
            except AnnoBERTError as error:
                errors.append(f" With {as_typed(so_far | way)}: {error}")

    found: list[tuple[Way, Dataset, bool]] = []
    for way, data, is_sound in tried(doubt, {}, 1):
        # More options that only come to an earlier way's votes are no other way.
        if not any(
            way.items() >= own.items() and data.votes.equals(d.votes) for own, d, _ in found
        ):
            found.append((way, data, is_sound))
    is_any_sound = any(is_sound for *_, is_sound in found)
    lines = [
        f"\n  {as_typed(way)}{'' if is_sound else '  (only if you are sure)'}"
        f"\n    {summary(data)}\n    {sample_vote(each_question(data))}"
        for way, data, is_sound in found
        if is_sound or way == doubt.regardless or not is_any_sound
    ]
    how = "Each was tried" if sample is sources else "Each was tried on a sample"
    advice = f"Choose a way to read it. {how}:" if lines else "No way of reading it holds up."
    return AnnoBERTError(f"{doubt.args[0]} {advice}{''.join(lines or errors[:1])}")


def _as_a_flag_takes(value: Any) -> Any:
    """A flag's list is divided at commas, and a column is found without its punctuation."""
    return [name.replace(",", "") for name in value] if isinstance(value, list) else value


def _sample(sources: list[Source], options: ReadOptions) -> list[Source]:
    """Some items with all their rows, in every file, so that repeats and joins stay as they are."""
    tables, sampled = [Columns(one.name, one.table) for one in sources], []
    rows, width = sum(len(one.table) for one in tables), max(len(one.free) for one in tables)
    if (step := rows // min(max(_SAMPLE_CELLS // width, 1000), 10_000)) < 2:
        return sources
    try:
        take_keys(tables, options)
    except Doubt:
        return sources
    for source, columns in zip(sources, tables, strict=True):
        keys = [*columns.taken.values(), *columns.texts(), *columns.usual("item")]
        cells = source.table[keys[0]].str.strip() if keys else source.table.index.to_series()
        table = source.table[pd.util.hash_pandas_object(cells, index=False) % step == 0]
        records = {row: source.records[row] for row in table.index if row in source.records}
        grid = None if records else table
        sampled.append(replace(source, grid=grid, records=records, passed_over={}, shared={}))
    return [one for one in sampled if len(one.table)] or sources
