"""Named groups of annotators, from a column, a file or a mapping."""

from pathlib import Path

import pandas as pd

from annobert.errors import AnnoBERTError, listed, option, quoted
from annobert.io import names
from annobert.io.detection.columns import Columns
from annobert.io.read_options import FileOptions, ReadOptions
from annobert.io.sources.opening import open_file


def find_groups(votes: pd.DataFrame, options: ReadOptions) -> dict[str, list[str]]:
    if isinstance(options.groups, dict):
        pairs = [(member, name) for name, members in options.groups.items() for member in members]
        table = pd.DataFrame(pairs, columns=["annotator", "group"], dtype=str)
    elif options.groups is None or votes["group"].ne("").any():
        table = votes[["annotator", "group"]]
    else:
        table = _read_file(Path(options.groups), options.encoding)
    table = table[(table != "").all(axis=1)].drop_duplicates()
    voters = table[table["annotator"].isin(votes["annotator"].unique())]
    if empty := sorted(set(table["group"]) - set(voters["group"])):
        strangers = table.loc[table["group"] == empty[0], "annotator"]
        raise AnnoBERTError(
            f"Nobody in the group {quoted(empty[0])} cast a vote. It has {listed(strangers)}; "
            f"the annotators are {listed(sorted(votes['annotator'].unique()))}."
        )
    return {str(name): sorted(rows["annotator"]) for name, rows in voters.groupby("group")}


def _read_file(path: Path, encoding: str) -> pd.DataFrame:
    if not path.is_file():
        raise AnnoBERTError(
            f"{option('groups', str(path))} is neither a column of the votes nor a file."
        )
    columns = Columns(str(path), open_file(path, FileOptions(encoding=encoding)).table)
    columns.take_one("annotator", columns.usual("annotator")[:1])
    named = [name for name in columns.free if {"group", "community"} & set(names.words(name))]
    candidates = named or columns.free
    if "annotator" not in columns.taken or len(candidates) != 1:
        raise AnnoBERTError(
            f"{path} needs a column 'annotator' and a column 'group'. "
            f"It has {listed(columns.table.columns)}."
        )
    table = columns.table[[columns.taken["annotator"], *candidates]]
    return table.set_axis(["annotator", "group"], axis=1).apply(lambda cells: cells.str.strip())
