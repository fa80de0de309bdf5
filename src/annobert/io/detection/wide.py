"""Wide tables: telling annotators' columns from the rest, and turning them into votes."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from annobert.data import labels
from annobert.errors import AnnoBERTError, listed, option
from annobert.io import names
from annobert.io.detection.answer_columns import one_hot_sets
from annobert.io.detection.columns import Columns, missing_column
from annobert.io.detection.counts import find_count_columns
from annobert.io.detection.name_kinds import (
    is_category,
    is_named_for_a_voter,
    is_person,
    is_summary,
)
from annobert.io.detection.part import Part, rows_by_role
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source

# Raters of one question agree at least this much, and say yes about as often as each other.
_LEAST_CORRELATION = 0.2
_MOST_RATE_RATIO = 3
_ROWS_TO_TELL = 20
# What people type in the cells that are not theirs to fill.
_DASHES = frozenset({"-", "--", "\u2013", "\u2014"})


def named_columns(
    columns: Columns, wanted: Sequence[str], role: str = "annotator_columns"
) -> list[str]:
    """Those of the user's columns that this file has. A file of texts beside it has none."""
    found = {name: columns.resolve(name) for name in wanted}
    missing = [name for name, column in found.items() if column is None]
    if 0 < len(missing) < len(found):
        raise missing_column(columns.file, role, columns.table.columns, missing[0])
    return [column for column in found.values() if column]


def find_columns(columns: Columns, *, only_by_name: bool = False) -> list[str]:
    """The columns that draw on one set of labels, and are not summaries, counts or categories."""
    if slots := _slots(columns):
        return list(slots)
    candidates = [
        name
        for name in columns.free
        if not is_summary(name) and names.key(name) not in names.USUAL["label"][0]
        if not names.is_remark(name)
    ]
    others = _not_people(columns, candidates)
    candidates = [name for name in candidates if name not in others]
    by_name = [n for n in candidates if is_named_for_a_voter(n) and not names.is_bookkeeping(n)]
    families = _sharing_labels(columns, [n for n in candidates if columns.is_categorical(n)])
    if len(by_name) > 1:
        _refuse_mixed(columns, by_name, [f for f in families if set(f) & set(by_name)])
        return [name for name in by_name if not columns.is_free_text(name)]
    if only_by_name:
        return []
    people = [n for n in candidates if is_person(n) and not names.is_bookkeeping(n)]
    people = [n for n in people if columns.is_categorical(n) or columns.values(n).empty]
    families = [family for family in families if len(family) > 1]
    if len(families) > 1:
        raise _ask(columns, families[0], families[1])
    if not families:  # In a small sheet, no two people may have used the same label.
        return people if len(people) > 1 and not columns.usual("label") else []
    if others_too := [n for n in people if n not in families[0] and len(columns.values(n))]:
        raise _ask(columns, [*families[0], *others_too], families[0])
    return families[0]


def _not_people(columns: Columns, candidates: list[str]) -> set[str]:
    """Counts, one-hot columns, categories, and `label_x` columns with classes of their own."""
    closed = [name for name in candidates if columns.is_categorical(name)]
    found = set(find_count_columns(columns)).union(*one_hot_sets(columns, closed).values())
    for family in _sharing_labels(columns, closed):
        categories = [name for name in family if is_category(name) and not is_person(name)]
        if sum(map(is_person, family)) > 1:
            found.update(categories)
        elif 2 * len(categories) >= len(family) and (len(categories) > 1 or len(family) == 1):
            found.update(family)
    prefixed = [n for n in closed if is_named_for_a_voter(n) and not is_person(n)]
    answers = [_answers(columns, name) for name in prefixed]
    if not any(_are_one_scale(*pair) for pair in combinations(answers, 2)):
        found.update(prefixed if len(prefixed) > 1 else ())
    return found


def _answers(columns: Columns, name: str) -> set[str]:
    """Its labels, with every way to say yes or no as one."""
    keys = set(map(labels.label_key, columns.values(name).unique())) - labels.PLACEHOLDERS
    return keys | {labels.yes_or_no(key) or key for key in keys if columns.is_binary(name)}


def _are_one_scale(one: set[str], other: set[str]) -> bool:
    are_ratings = all(labels.number(key) is not None for key in one | other)
    return bool(one & other) and (are_ratings or 2 * len(one & other) >= min(len(one), len(other)))


def refuse_doubtful_people(columns: Columns, found: list[str]) -> None:
    """Ask where neither the names nor the values show that these columns are people."""
    if 2 * sum(is_person(name) or is_named_for_a_voter(name) for name in found) >= len(found):
        return
    cells = columns.table[found].head(5000)
    numbers = cells.apply(pd.to_numeric, errors="coerce").astype(float)
    if all(map(columns.is_binary, found)):
        numbers = pd.DataFrame({n: columns.is_yes(n) for n in found}).head(5000).astype(float)
    is_full = len(cells) >= _ROWS_TO_TELL and cells.ne("").all(axis=None)
    is_unlike = False
    if is_full and numbers.notna().all(axis=None):
        correlations = numbers.corr().fillna(0).to_numpy()[np.triu_indices(len(found), 1)]
        rates = numbers.mean() - numbers.min(axis=None)
        is_unlike = correlations.mean() < _LEAST_CORRELATION
        is_unlike |= rates.max() > _MOST_RATE_RATIO * rates.min() and correlations.mean() < 0.4
    if is_unlike or any(map(is_category, found)):
        may_count = numbers.max(axis=None) > 1 and numbers.min(axis=None) == 0
        counts = f" If they count votes by class, use {option('counts', found)}." * bool(may_count)
        raise AnnoBERTError(
            f"{columns.file}: {listed(found)} could be questions about each text, or people who "
            f"answered one question. For questions, use {option('questions', found)}. For "
            f"people, use {option('annotator_columns', found)}.{counts}"
        )


def _sharing_labels(columns: Columns, candidates: list[str]) -> list[list[str]]:
    families: list[tuple[set[str], list[str]]] = []
    for name in candidates:
        keys = _answers(columns, name)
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
        f"Name them, as in {option('annotator_columns', one)}. If they are questions and not "
        f"people, use {option('questions', list(dict.fromkeys([*one, *other])))}."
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
        filled = (cells.ne("") & ~cells.isin(list(_DASHES - mapped))).to_numpy()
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
