"""Wide tables: telling annotators' columns from the rest, and turning them into votes."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from annobert.data import labels
from annobert.errors import AnnoBERTError, listed
from annobert.io.detection import names
from annobert.io.detection.columns import Columns, missing_column
from annobert.io.detection.part import Part, rows_by_role
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source
from annobert.wording import option

_SUMMARY_WORDS = frozenset(
    {"gold", "majority", "maj", "consensus", "final", "overall", "aggregate", "aggregated"}
    | {"count", "num", "number", "total", "sum", "mean", "avg", "average", "median", "mode", "std"}
    | {"agreement", "agree", "disagreement", "confidence", "share", "percent", "pct", "unanimous"}
    | {"pred", "predicted", "prediction", "resolved", "tied", "length"}
)
_VOTE_WORDS = frozenset({"label", "vote", "rating", "annotation", "annotations", "ann", "anno"})


def is_summary(name: str) -> bool:
    """Whether a name is that of something worked out from the votes."""
    words = names.words(name)
    is_count = (len(words) > 1 and words[0] == "n") or words == ("votes",) or name[:1] == "#"
    return is_count or bool(_SUMMARY_WORDS.intersection(words))


def _is_named_for_a_voter(name: str) -> bool:
    words = names.words(name)
    return len(words) > 1 and bool((names.PEOPLE | _VOTE_WORDS).intersection(words))


def named_columns(columns: Columns, wanted: Sequence[str]) -> list[str]:
    """Those of the user's columns that this file has. A file of texts beside it has none."""
    found = {name: columns.resolve(name) for name in wanted}
    missing = [name for name, column in found.items() if column is None]
    if 0 < len(missing) < len(found):
        raise missing_column(columns.file, "annotator_columns", columns.table.columns, missing[0])
    return [column for column in found.values() if column]


def find_columns(columns: Columns, *, only_by_name: bool = False) -> list[str]:
    """The columns that draw on one set of labels, and are not summaries of each other."""
    if slots := _slots(columns):
        return list(slots)
    candidates = [
        name
        for name in columns.free
        if not is_summary(name) and names.key(name) not in names.USUAL["label"][0]
        if not names.is_remark(name)
    ]
    by_name = [n for n in candidates if _is_named_for_a_voter(n) and not names.is_bookkeeping(n)]
    families = _sharing_labels(columns, [n for n in candidates if columns.is_categorical(n)])
    if len(by_name) > 1:
        _refuse_mixed(columns, by_name, [f for f in families if set(f) & set(by_name)])
        return [name for name in by_name if not columns.is_free_text(name)]
    families = [family for family in families if len(family) > 1]
    if len(families) > 1 and not only_by_name:
        raise _ask(columns, families[0], families[1])
    return [] if only_by_name or not families else families[0]


def _sharing_labels(columns: Columns, candidates: list[str]) -> list[list[str]]:
    families: list[tuple[set[str], list[str]]] = []
    for name in candidates:
        keys = set(map(labels.label_key, columns.values(name).unique())) - labels.PLACEHOLDERS
        related = [family for family in families if family[0] & keys]
        families = [family for family in families if not family[0] & keys]
        members = [member for family in related for member in family[1]]
        families.append((keys.union(*(family[0] for family in related)), [*members, name]))
    return [sorted(members, key=candidates.index) for _, members in families]


def _refuse_mixed(columns: Columns, by_name: list[str], families: list[list[str]]) -> None:
    """Ask when the columns' names and their values do not point to the same annotators."""
    large = [family for family in families if len(family) > 1]
    if len(large) > 1:
        raise _ask(columns, large[0], large[1])
    if large and set(large[0]) - set(by_name):
        raise _ask(columns, [name for name in large[0] if name in by_name], large[0])


def _ask(columns: Columns, one: list[str], other: list[str]) -> AnnoBERTError:
    return AnnoBERTError(
        f"{columns.file}: the annotators' columns could be {listed(one)}; or {listed(other)}. "
        f"Name them, as in {option('annotator_columns', one)}."
    )


def _slots(columns: Columns) -> dict[str, str]:
    """Label columns with the column that says who filled them: label_1 with annotator_1."""
    voters, votes = {}, {}
    for name in columns.free:
        stem, digits = re.sub(r"\d", "", names.key(name)), re.sub(r"\D", "", name)
        if digits and stem in names.USUAL["annotator"][1]:
            voters[digits] = name
        elif digits and stem in names.USUAL["label"][0]:
            votes[digits] = name
    return {votes[slot]: voters[slot] for slot in votes} if votes.keys() == voters.keys() else {}


def read_wide(source: Source, columns: Columns, voters: list[str], options: ReadOptions) -> Part:
    slots = _slots(columns)
    if "gold" not in columns.taken and options.gold is None:
        columns.take_one("gold", [name for name in columns.usual("label") if name not in voters])
    items = rows_by_role(columns, leave=(*voters, *slots.values()))
    mapped = {labels.label_key(label) for label in options.label_map or ()}
    # In a JSON object of votes, `votes.ann` is Ann's.
    prefix = voters[0].rpartition(".")[0] + "."
    is_nested = source.grid is None and all(name.startswith(prefix) for name in voters)
    positions, votes = [], []
    unvoted = np.ones(len(items), dtype=bool)
    for name in voters:
        cells = source.table[name].str.strip()
        filled = cells.ne("").to_numpy()
        unvoted &= ~filled
        vote = pd.DataFrame({"label": cells[filled]})
        own_name = name.removeprefix(prefix) if is_nested else name
        vote["annotator"] = source.table[slots[name]][filled] if name in slots else own_name
        is_placeholder = vote["label"].str.casefold().isin(list(labels.PLACEHOLDERS - mapped))
        vote["skip"] = ("'" + vote["label"] + "' marks an empty cell").where(is_placeholder, "")
        positions.append(np.flatnonzero(filled))
        votes.append(vote)
    positions.append(np.flatnonzero(unvoted))
    votes.append(pd.DataFrame("", items.index[unvoted], ["label", "annotator", "skip"], dtype=str))
    stacked = pd.concat(votes)
    rows = items.iloc[np.concatenate(positions)].assign(**{c: stacked[c].array for c in stacked})
    roles = columns.taken | {"annotators": ", ".join(voters)}
    return Part(source, "wide", rows.sort_index(kind="stable"), roles)
