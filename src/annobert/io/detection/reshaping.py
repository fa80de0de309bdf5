"""Turning a row that holds several people's answers into a row for each person."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyjson5

from annobert import limits
from annobert.data import labels
from annobert.data.cells import cell
from annobert.errors import AnnoBERTError, option, quoted
from annobert.io import names
from annobert.io.detection.columns import ADDRESS_OR_TIME, ROWS_TO_TELL, Columns
from annobert.io.doubt import Doubt
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import flatten

# By slot, such as a rater or a survey's text, the column that answers each question.
Slots = dict[str, dict[str, str]]
# By column or field, each row's list.
Lists = dict[str, list[list[str]]]
# Marks the columns that reshaping adds, which are named for their role.
MADE = "made:"
WHOLE = r"\d{1,6}(\.0+)?"
_PYTHON = {"None": "null", "nan": "null", "True": "true", "False": "false"}


def stacked(columns: Columns, slots: Slots, role: str, options: ReadOptions) -> Columns:
    """A row for each slot that was filled, with the slot's name in `role`."""
    table, pieces = columns.table.reset_index(drop=True), []
    mapped = {labels.label_key(rule) for rule in options.label_map or ()}
    for slot, own in slots.items():
        filled = table[list(own.values())].ne("").any(axis=1)
        cells = {question: table[name][filled].str.strip() for question, name in own.items()}
        pieces.append(pd.DataFrame(cells | {f"{MADE}{role}": slot}))
    answers = pd.concat(pieces).fillna("").astype(str)
    slot = answers.pop(f"{MADE}{role}")
    is_blank = answers.isin(["", *(labels.DASHES - mapped)])
    marks = [one for one in labels.EMPTY_CELLS if one.casefold() not in mapped]
    said, is_empty = answers.iloc[:, 0], answers.isin(marks)
    why = ("'" + said + "' marks an empty cell").where(is_empty.all(axis=1) & (said != ""), "")
    made = {f"{MADE}skip": why, f"{MADE}{role}": slot}
    answers = answers.mask(is_empty, "").assign(**made)[~is_blank.all(axis=1)]
    return _beside(columns, answers, filling(slots))


def filling(slots: Slots) -> list[str]:
    return [name for own in slots.values() for name in own.values()]


def from_slots(columns: Columns, slots: Slots, who: str, options: ReadOptions) -> Columns:
    """The field `who`, if there is one, says who filled a slot. Otherwise each slot is a person."""
    columns = stacked(columns, slots, "annotator", options)
    if who:
        ids, slot = columns.table[who], columns.table.pop(columns.taken["annotator"])
        # Nobody fills two slots of a row, so ids that often do are only unique within a slot.
        if ids[ids != ""].reset_index().duplicated().sum() >= ids.index.nunique() / 20:
            columns.table[who] = ids.mask(ids != "", slot + ":" + ids)
        columns.taken["annotator"] = who
    return columns


def _beside(columns: Columns, answers: pd.DataFrame, used: Iterable[str]) -> Columns:
    """Answers, indexed by the position of their row, beside its other cells."""
    rest = columns.table.drop(columns=list(used))
    renamed = {name: f"{name}_gold" for name in rest.columns.intersection(answers.columns)}
    taken = {role: renamed.get(name, name) for role, name in columns.taken.items() if name in rest}
    # A row with no answers stays, so that it is accounted for.
    unanswered = pd.DataFrame(index=np.setdiff1d(np.arange(len(rest)), answers.index))
    answers = pd.concat([answers, unanswered]).fillna("").sort_index(kind="stable")
    rest = rest.rename(columns=renamed).iloc[answers.index]
    table = pd.concat([rest, answers.set_axis(rest.index)], axis=1)
    result = Columns(columns.file, table)
    result.taken = taken | {n.removeprefix(MADE): n for n in answers if n.startswith(MADE)}
    result.per_vote = answers.columns.tolist()
    return result


def from_counts(columns: Columns, classes: Mapping[str, str], unit: str) -> Columns:
    """A row for each vote. `classes` has the class that each column counts."""
    for name in classes:
        if bad := [one for one in columns.distinct(name) if not re.fullmatch(WHOLE, one)]:
            row = columns.table[name].str.strip().eq(bad[0]).idxmax()
            raise AnnoBERTError(
                f"{columns.file}, {unit} {row}: {quoted(name)} counts votes, and {quoted(bad[0])} "
                "is not a whole number under a million."
            )
    counts = np.nan_to_num(np.column_stack([columns.numbers(n) for n in classes])).astype(int)
    if counts.sum() > limits.COUNTED_VOTES:
        raise AnnoBERTError(
            f"{columns.file} counts {counts.sum():,} votes, and the limit is "
            f"{limits.COUNTED_VOTES:,}. Check that those columns are counts of votes."
        )
    row, label = (at.ravel().repeat(counts.ravel()) for at in np.indices(counts.shape))
    votes = {f"{MADE}label": pd.array(list(classes.values()), dtype=str).take(label)}
    return _beside(columns, pd.DataFrame(votes, row), classes)


def from_tallies(columns: Columns, asked: list[str], out_of: str) -> Columns:
    """A row for each vote, where a column has the number or share of people who said yes."""
    rows, name = len(columns.table), columns.resolve(out_of)
    totals = columns.numbers(name) if name else np.full(rows, float(labels.number(out_of) or -1))
    if not (np.all((totals >= 0) & (totals % 1 == 0)) and 0 < totals.sum() <= limits.COUNTED_VOTES):
        raise AnnoBERTError(
            f"{option('out_of', out_of)} must be how many people voted on a text, or a column of "
            f"{columns.file} that says so in every row, up to {limits.COUNTED_VOTES:,} in all."
        )
    row = np.arange(rows).repeat(totals.astype(int))
    place, answers = np.arange(len(row)) - np.searchsorted(row, row), {}
    are_shares = any(np.any(columns.numbers(one) % 1 > 0) for one in asked)
    for one in asked:
        yes = columns.numbers(one) * (totals if are_shares else 1)
        # A share may have been rounded to two places.
        fits = (yes >= 0) & (yes.round() <= totals) & (abs(yes - yes.round()) <= totals / 99)
        if (is_odd := (columns.codes(one) >= 0) & ~fits).any():
            raise AnnoBERTError(
                f"{columns.file}, row {columns.table.index[is_odd][0]}: {quoted(one)} is not a "
                f"number or a share of {totals[is_odd][0]:g} votes."
            )
        answers[one] = np.select([np.isnan(yes[row]), place < yes.round()[row]], ["", "yes"], "no")
    return _beside(columns, pd.DataFrame(answers, row, dtype=str), [*asked, *filter(None, [name])])


def from_voters_by_class(columns: Columns, options: ReadOptions) -> Columns | None:
    """A field for each class, such as `votes.rude`, that lists the people who chose it."""
    nested = [n for n in columns.free if "." in n and columns.mostly(n, r"\[.*")]
    nested = [n for n in nested if names.OF_VOTES.intersection(names.words(n.rpartition(".")[0]))]
    cells = {n: [entries(one) or [] for one in columns.table[n]] for n in nested if nested[1:]}
    sizes = [[len(one) for one in own] for own in cells.values()]
    # Lists that run side by side have one length, and those of people by class do not.
    if not cells or np.mean(np.ptp(sizes, axis=0) > 0) < 0.5:
        return None
    cast = ((at, who, n) for n, own in cells.items() for at, ids in enumerate(own) for who in ids)
    said = [(at, cell(who), name.rpartition(".")[2]) for at, who, name in cast]
    votes = pd.DataFrame(said, columns=["row", f"{MADE}annotator", f"{MADE}label"])
    is_once_each = votes.duplicated(["row", f"{MADE}annotator"]).mean() < 0.02
    is_own = is_once_each and not (options.annotator or options.label or options.questions)
    return _beside(columns, votes.set_index("row"), nested) if is_own else None


def entries(text: str) -> list[Any] | None:
    """What a list holds, if the text is one as JSON, Python or NumPy writes it."""
    if text[:1] + text[-1:] != "[]":
        return None
    with suppress(pyjson5.Json5Exception):
        strict = re.sub(r"\b(None|nan|True|False)(?=[,\]}])", lambda m: _PYTHON[m[0]], text)
        return pyjson5.decode(strict, limits.JSON_DEPTH)
    return re.findall(r"'([^']*)'", text) or re.findall(r"(?<!\w)-?\d[\d.]*", text) or None


def _lists(column: pd.Series, mark: str) -> Lists:
    """Each cell as a list. A list of objects gives a column for each field."""
    name, cells = str(column.name), column.str.strip().tolist()
    parsed = {n: entries(n) if n[:1] == "[" else n and n.split(mark) for n in set(cells)}
    # Pairs, such as ["ann", "rude"], are objects whose two fields have no names.
    if all(isinstance(one, list) and len(one) == 2 for own in parsed.values() for one in own or ()):
        parsed = {n: [dict(enumerate(one, 1)) for one in own or ()] for n, own in parsed.items()}
    flat = {text: [flatten({name: one}) for one in own or ()] for text, own in parsed.items()}
    fields = dict.fromkeys(field for text in cells for one in flat[text] for field in one)
    if any({"start", "offset"} & set(names.words(field)) for field in fields):  # They mark spans.
        return {}
    return {f: [[one.get(f, "").strip() for one in flat[text]] for text in cells] for f in fields}


def _are_votes(name: str, lists: list[list[str]]) -> bool:
    """A label can be in a list of votes twice, and a ticked choice cannot."""
    lists = [list(filter(None, own)) for own in lists]  # Blanks pad a list to a fixed length.
    several = [own for own in lists if len(own) > 1]
    kinds = {one for own in lists for one in own}
    if names.is_summary(name) or names.is_bookkeeping(name) or len(kinds) > limits.CLASSES + 1:
        return False
    # Shares, counts and one-hot vectors have a place for each class, and mostly one sum.
    numbers = ([labels.number(one) or 0 for one in own] for own in several)
    sums = Counter(round(sum(own), 1) for own in numbers if len(set(own)) > 1)
    is_by_class = max(sums.values(), default=0) >= max(0.8 * len(several), ROWS_TO_TELL)
    twice = sum(len(set(own)) < len(own) for own in several)
    return twice > len(several) / 10 and not is_by_class


def _sampled_lists(columns: Columns) -> Iterator[tuple[str, str, Lists]]:
    """Each column that may hold lists, with its separator and some of its lists."""
    for name in columns.free_or_voter:
        whole = "".join(columns.values(name))
        mark = " " if columns.mostly(name, r"-?\d( -?\d)+") else max(",;|/#", key=whole.count)
        # Unlike a sentence with commas, a list without brackets has only short entries.
        is_bare = mark in whole and columns.mostly(name, rf"([^{mark}]{{1,45}}(\{mark}|$))+")
        is_other = names.key(name) == "text" or columns.mostly(name, ADDRESS_OR_TIME)
        if (is_bare and not is_other) or columns.mostly(name, r"\[.*"):
            sample = columns.table[name].iloc[:: len(columns.table) // 500 + 1]
            yield name, mark, _lists(sample, mark)


def from_lists(columns: Columns, options: ReadOptions) -> Columns | None:
    """Lists of votes, with any lists of annotators and attributes that run beside them."""
    found = list(_sampled_lists(columns))
    sampled = {field: lists for *_, own in found for field, lists in own.items()}
    origin = {field: name for name, _, own in found for field in own}
    lengths = {name: np.array([len(own) for own in lists]) for name, lists in sampled.items()}

    def runs_beside(one: str, other: str) -> bool:
        pairs = np.array([lengths[one], lengths[other]])
        pairs = pairs[:, (pairs.min(axis=0) > 0) & (pairs.max(axis=0) > 1)]
        return pairs.size > 0 and (pairs[0] == pairs[1]).mean() > 0.8

    probe = Columns(columns.file, pd.DataFrame("", [0], list(sampled)))
    voters = [one for one in [probe.resolve(options.annotator)] if one] or probe.usual("annotator")
    voters = [one for one in voters if sum(runs_beside(one, other) for other in sampled) > 1][:1]
    # Such a column as 1,5 and 2,2 holds decimal commas.
    votes = [n for n in sampled if not columns.mostly(origin[n], r"-?\d+(,\d+)?")]
    votes = [name for name in votes if _are_votes(name, sampled[name])]
    wanted = [name for name in (options.label, *options.named_questions) if name]
    if options.format == "lists":
        votes = [name for name in map(probe.resolve, wanted) if name] or votes or list(sampled)[:1]
    beside = [name for name in sampled if any(runs_beside(name, one) for one in voters or votes)]
    # An object in a list may be a text with its own list of votes.
    fields = {name: chain(*lists) for name, lists in sampled.items() if name != origin[name]}
    inner = [name for name, cells in fields.items() if any(one[:1] == "[" for one in cells)]
    if not (chosen := beside if voters else [*votes, *beside] or inner):
        return None
    if any(columns.resolve(name) not in (None, *map(origin.get, chosen)) for name in wanted):
        return None
    rivals = [name for name in columns.usual("annotator") if name not in chosen]
    if votes and not (voters or wanted or options.format) and (options.annotator or rivals):
        problem = f"{columns.file}: {quoted(votes[0])} seems to list several people's votes."
        raise Doubt(problem, [{"label": votes[0]}, {"format": "long"}])
    used = {name: mark for name, mark, own in found if own.keys() & set(chosen)}
    whole = (_lists(columns.table[name], mark) for name, mark in used.items())
    lists = {field: own for one in whole for field, own in one.items()}
    sizes = np.array([[len(own) for own in column] for column in lists.values()])
    most = sizes.max(axis=0)
    if voters and (is_uneven := ((sizes > 0) & (sizes < most)).any(axis=0)).any():
        raise AnnoBERTError(
            f"{columns.file}, row {columns.table.index[is_uneven][0]}: the lists beside "
            f"{quoted(voters[0])} differ in length. Give each annotator one entry in each."
        )
    flat = {
        name: [one for own, n in zip(column, most, strict=True) for one in (own + [""] * n)[:n]]
        for name, column in lists.items()
    }
    rows = np.arange(len(most)).repeat(most)
    result = _beside(columns, pd.DataFrame(flat, rows, dtype=str), used)
    is_nested = not voters and any(result.mostly(name, r"\[.*") for name in flat)
    inside = is_nested and from_lists(result, options.model_copy(update={"format": None}))
    return inside or (result if voters or votes else None)
