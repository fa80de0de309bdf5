"""Who the annotators are: their groups, and attributes such as age, from columns or a file."""

from pathlib import Path

import pandas as pd

from annobert.data import labels
from annobert.data.bands import banded
from annobert.errors import AnnoBERTError, counted, listed, option, quoted
from annobert.io import names
from annobert.io.assembly.ledger import Ledger
from annobert.io.detection.answers import is_attribute
from annobert.io.detection.columns import Columns
from annobert.io.detection.part import DETAIL, UNNAMED
from annobert.io.read_options import FileOptions, ReadOptions
from annobert.io.sources.opening import open_file
from annobert.io.sources.source import Source

# What survey tools write where a person gave no answer.
_WITHHELD = ["data_expired", "consent_revoked", "prefer not to say", "unknown"]


def attribute_files(options: ReadOptions) -> list[Path]:
    paths = (Path(name).expanduser() for name in options.attributes or ())
    return [path for path in paths if path.suffix and path.is_file()]


def is_about_annotators(source: Source) -> bool:
    """A file with a row for each person, some attribute of theirs, and no text or label."""
    keys = {names.key(name) for name in source.fields}
    if not keys & names.ATTRIBUTES:
        return False
    columns = Columns(source.name, source.table)
    ids = columns.usual("annotator")[:1] or (["id"] if source.keys else [])
    has_votes = columns.usual("label") or columns.usual("text")
    return bool(ids) and not has_votes and source.table[ids[0]].is_unique


def find_attributes(
    rows: pd.DataFrame, people: list[Source], options: ReadOptions, ledger: Ledger
) -> tuple[pd.DataFrame, list[str]]:
    """The attributes as they were typed, by annotator, and the votes' columns that gave any."""
    files = {str(path) for path in attribute_files(options)}
    wanted = [n for n in options.attributes or () if str(Path(n).expanduser()) not in files]
    votes = rows["is_vote"] & (rows["annotator"] != "") & (rows["annotator"] != UNNAMED)
    # In a plain table, whatever is constant for each person and differs within a text is one too.
    columns, found, used = Columns("", rows[votes]), {}, []
    is_plain = {part.format for part in ledger.parts} <= {"long", "lists", "slots", "texts"}
    for column in (column for column in rows if column.startswith(DETAIL)):
        name = column.removeprefix(DETAIL)
        is_shown = is_plain and not wanted and is_attribute(columns, "annotator", column, name)
        if not (_is_wanted(name, wanted) or (is_shown and not columns.determines("item", column))):
            continue
        cells = columns.table.set_index("annotator")[column].str.strip()
        pairs = cells[cells != ""].reset_index(name="value").drop_duplicates()
        pairs = pairs[~pairs.assign(value=pairs["value"].str.casefold()).duplicated()]
        if wanted and not pairs["annotator"].is_unique:
            who = pairs["annotator"][pairs["annotator"].duplicated()].iloc[0]
            raise AnnoBERTError(
                f"{quoted(name)} is not an attribute of annotators: {quoted(who)} has "
                f"{listed(pairs['value'][pairs['annotator'] == who])}. Give each person one value."
            )
        if len(pairs) and pairs["annotator"].is_unique and (wanted or pairs["value"].nunique() > 1):
            found[_plain_name(name)] = pairs.set_index("annotator")["value"]
            used.append(name)
    for source in people:
        table = _by_annotator(source)
        own = [name for name in table if not wanted or _is_wanted(name, wanted)]
        found |= {_plain_name(name): table[name] for name in own if not names.is_bookkeeping(name)}
        ledger.note(f"Read {source.name} as the annotators' attributes.")
    if missing := [one for one in wanted if not any(_is_wanted(n, [one]) for n in (*found, *used))]:
        raise AnnoBERTError(
            f"{option('attributes', missing[0])} is neither a column of the votes nor a file. "
            f"The other columns are {listed((n[len(DETAIL) :] for n in rows if DETAIL in n), 20)}."
        )
    return pd.DataFrame(found), used


def _is_wanted(name: str, wanted: list[str]) -> bool:
    if not wanted:
        return names.is_attribute(name)
    return bool({names.key(name), names.key(_plain_name(name))} & set(map(names.key, wanted)))


def _plain_name(name: str) -> str:
    """`gender` for `Gender` or `annotator_gender`."""
    return "_".join(word for word in names.words(name) if word not in names.PEOPLE) or name


def _by_annotator(source: Source, *, is_one_each: bool = True) -> pd.DataFrame:
    columns = Columns(source.name, source.table)
    ids = columns.usual("annotator") or [n for n in columns.free if names.key(n) in ("id", "name")]
    if not ids:
        raise AnnoBERTError(
            f"{source.name} needs a column 'annotator', beside a column for each attribute. It "
            f"has {listed(source.table.columns)}."
        )
    table = source.table.apply(lambda cells: cells.str.strip()).drop_duplicates().set_index(ids[0])
    if is_one_each and not table.index.is_unique:
        who = table.index[table.index.duplicated()][0]
        raise AnnoBERTError(f"{source.name} has two different rows for {quoted(who)}. Keep one.")
    return table


def find_groups(votes: pd.DataFrame, options: ReadOptions) -> dict[str, list[str]]:
    table, given = votes[["annotator", "group"]], options.groups
    if isinstance(given, dict):
        pairs = [(member, name) for name, members in given.items() for member in members]
        table = pd.DataFrame(pairs, columns=["annotator", "group"], dtype=str)
    elif given is not None and not votes["group"].ne("").any():
        if not Path(given).is_file():
            raise AnnoBERTError(f"{option('groups', given)} is neither a column nor a file.")
        source = open_file(Path(given), FileOptions(encoding=options.encoding))
        own = _by_annotator(source, is_one_each=False)
        found = [n for n in own if {"group", "community"} & set(names.words(n))] or list(own)
        if len(found) != 1:
            raise AnnoBERTError(f"{given} needs a column 'group'. It has {listed(source.table)}.")
        table = own[found].reset_index().set_axis(["annotator", "group"], axis=1)
    table = table[(table != "").all(axis=1)].drop_duplicates()
    voters = table[table["annotator"].isin(votes["annotator"].unique())]
    if empty := sorted(set(table["group"]) - set(voters["group"])):
        strangers = table.loc[table["group"] == empty[0], "annotator"]
        raise AnnoBERTError(
            f"Nobody in the group {quoted(empty[0])} cast a vote. It has {listed(strangers)}; "
            f"the annotators are {listed(sorted(votes['annotator'].unique()))}."
        )
    return {str(name): sorted(rows["annotator"]) for name, rows in voters.groupby("group")}


def attribute_table(typed: pd.DataFrame, annotators: list[str], ledger: Ledger) -> pd.DataFrame:
    """A row for each annotator, with numbers in bands, and nothing where a value is unknown."""
    index = pd.Index(annotators, name="annotator", dtype=str)
    if typed.empty:
        return pd.DataFrame(index=index)
    if not index.isin(typed.index).any():
        raise AnnoBERTError(
            f"The attributes are for {listed(typed.index, 3)}, and the votes are by "
            f"{listed(annotators, 3)}. Give them the same ids."
        )
    table = typed.reindex(index).fillna("").astype(str)
    for name, cells in table.items():
        cells = cells.mask(cells.str.casefold().isin([*_WITHHELD, *labels.PLACEHOLDERS]), "")
        cells = banded(cells.map(labels.common_spellings(cells)), is_age="age" in names.words(name))
        table[name] = cells.mask(cells == "")
    unknown = table.isna().all(axis=1).sum()
    missing = f" None is known for {counted(unknown, 'annotator')}." if unknown else ""
    ledger.note(f"Annotators' attributes: {listed(table.columns)}.{missing}")
    return table
