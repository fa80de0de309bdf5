"""The account of a reading: where each row came from, and why any was left out."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from annobert.data.dataset import FileReading
from annobert.errors import AnnoBERTError, counted, listed, quoted
from annobert.io.detection.part import CORRECTION, DETAIL, MACHINE, OVERRULES, Part

_LAYOUT_REASONS = ("blank", "above the header", "the header again", "part of the header")


class Ledger:
    def __init__(self, parts: list[Part]) -> None:
        self.parts = parts
        self._feedback_parts = [at for at, part in enumerate(parts) if part.format == "feedback"]
        self.joining_parts = [at for at, part in enumerate(parts) if part.joins_a_log]
        # The question that moderators' stored decisions joined.
        self.decision: str | None = None
        self.notes: list[str] = []
        self._question = ""
        # Which of one person's votes on an item counted: the latest or the last.
        self.kept_repeat = "last"
        self._left_out: list[pd.DataFrame] = []

    def are_corrections(self, rows: pd.DataFrame) -> pd.Series:
        return rows["part"].isin(self._feedback_parts) | rows[OVERRULES].eq(CORRECTION)

    @contextmanager
    def about(self, question: str) -> Iterator[None]:
        """Name this question in the notes, reasons and errors that arise inside."""
        self._question = question
        try:
            yield
        except AnnoBERTError as error:
            error.args = (f"{quoted(question)}: {error.args[0]}",) if question else error.args
            raise
        finally:
            self._question = ""

    def note(self, message: str) -> None:
        self.notes.append(f"{quoted(self._question)}: {message}" if self._question else message)

    def place(self, row: pd.Series) -> str:
        return self.parts[row["part"]].source.place(row["row"])

    def keep(self, rows: pd.DataFrame, keep: pd.Series, reason: str | pd.Series) -> pd.DataFrame:
        """The rows to keep. The others go on record."""
        if keep.all():
            return rows
        dropped = rows.loc[~keep, ["part", "row", "item", "annotator"]]
        why = reason if isinstance(reason, str) else reason[~keep]
        self._left_out.append(dropped.assign(reason=why, question=self._question))
        return rows[keep]

    def refuse_conflict(self, rows: pd.DataFrame, role: str, advice: str) -> None:
        """Raise if rows that are distinct in item and `role` give one item two values."""
        again = rows[rows["item"].duplicated()]
        if not again.empty:
            second = again.iloc[0]
            first = rows[rows["item"] == second["item"]].iloc[0]
            raise AnnoBERTError(
                f"Item {quoted(first['item'])} has the {role} {quoted(first[role])} in "
                f"{self.place(first)}, and {quoted(second[role])} in {self.place(second)}. {advice}"
            )

    def left_out(self) -> pd.DataFrame:
        """A row that is left out of several questions for one reason is listed once."""
        passed = [(at, part.source.passed_over) for at, part in enumerate(self.parts)]
        layout = [(at, row, "", "", why) for at, own in passed for row, why in own.items()]
        table = pd.DataFrame(layout, columns=["part", "row", "item", "annotator", "reason"])
        if self._left_out:
            votes = pd.concat(self._left_out).sort_values("reason", kind="stable")
            is_repeat = votes["reason"].str.startswith("repeat")
            keys = pd.MultiIndex.from_arrays([votes.index, votes["reason"].mask(is_repeat, "")])
            is_own = ~keys.duplicated(keep=False) & ~is_repeat & (votes["question"] != "")
            votes["reason"] += (" on " + votes.pop("question")).where(is_own, "")
            table = pd.concat([table, votes[~keys.duplicated(keep="last")]])
        table = table.astype({"row": int, "item": str, "annotator": str, "reason": str})
        table = table.sort_values(["part", "row"], kind="stable", ignore_index=True)
        files = table.pop("part").map({at: p.source.name for at, p in enumerate(self.parts)})
        table.insert(0, "file", files.astype(str))
        return table

    def files(self, kept: pd.DataFrame, attributes: list[str]) -> tuple[FileReading, ...]:
        rows = Counter(kept[["part", "row"]].drop_duplicates()["part"].tolist())
        votes = Counter(kept["part"][kept["is_vote"]].tolist())
        return tuple(
            FileReading(
                name=part.source.name,
                format=part.format,
                columns=part.columns,
                unit=part.source.unit,
                rows=part.source.size,
                rows_kept=rows[at],
                votes=votes[at],
                unused_columns=_unused(part, attributes),
            )
            for at, part in enumerate(self.parts)
        )


def _unused(part: Part, attributes: list[str]) -> tuple[str, ...]:
    details = [name.removeprefix(DETAIL) for name in part.rows if name.startswith(DETAIL)]
    used = {*attributes, *part.columns.values()}
    if MACHINE in part.rows.get(f"{DETAIL}role", pd.Series()).to_numpy():
        used.add("role")
    if "questions" in part.columns:
        used.update(filter(re.compile(r"(?i)gold[ _.].+|.+[ _.]gold").fullmatch, details))
    return (*part.unread, *(name for name in details if name not in used))


def describe_files(files: tuple[FileReading, ...]) -> list[str]:
    """A line for each way of reading, however many files shared it."""
    alike: dict[str, list[str]] = {}
    for file in files:
        roles = "".join(f", {role} = {quoted(name, 120)}" for role, name in file.columns.items())
        unused = f". Not used: {listed(file.unused_columns, 30)}" if file.unused_columns else ""
        alike.setdefault(file.format + roles + unused, []).append(file.name)
    return [
        f"Read {names[0]}{f' and {len(names) - 1} more' if names[1:] else ''} as {how}."
        for how, names in alike.items()
    ]


def describe_left_out(left_out: pd.DataFrame, kept_repeat: str = "last") -> Iterator[str]:
    reasons = left_out["reason"]
    is_repeat = reasons.str.startswith("repeat")
    if len(counts := reasons[~reasons.isin(_LAYOUT_REASONS) & ~is_repeat].value_counts()):
        parts = ", ".join(f"{why} ({n:,})" for why, n in counts.items())
        yield f"Left out: {parts}. `annobert check` lists the rows."
    if repeats := is_repeat.sum():
        yield (
            f"Collapsed {counted(repeats, 'repeat')} of an annotator's vote on one item, keeping "
            f"the {kept_repeat}; {repeats - reasons.eq('repeat').sum():,} had another label."
        )
