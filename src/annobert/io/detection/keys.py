"""Finding the columns that join a file of votes to a file of texts, by their values."""

import pandas as pd

from annobert.io import names
from annobert.io.detection.columns import Columns
from annobert.io.doubt import Doubt
from annobert.io.read_options import ReadOptions


def holds_texts(one: Columns, options: ReadOptions) -> bool:
    voters = {names.key(name) for name in one.usual("annotator")} - names.USUAL["annotator"][-1]
    found = [name for name in one.texts() if names.key(name) == "text" or one.is_prose(name)]
    has_voter = voters or one.resolve(options.annotator)
    return bool(one.resolve(options.text) or found) and not has_voter


def take_keys(tables: list[Columns], options: ReadOptions) -> list[Columns]:
    """Take each table's item column where files refer to others. Gives the tables of texts."""
    texts = [one for one in tables if tables[1:] and holds_texts(one, options)]
    voting = [one for one in tables if one not in texts]
    for votes in voting if texts else ():
        first = texts[0]
        ranks: dict[tuple[str, str], tuple[int, ...]] = {}
        keys = [n for n in _candidates(first, options) if first.repeats(n) <= len(first.table) / 10]
        for key in keys:
            ids = pd.Index([]).append([one.distinct(key) for one in texts if key in one.table])
            ranks |= {(n, key): _rank(votes, n, key, ids) for n in _candidates(votes, options)}
        best = [pair for pair, rank in ranks.items() if rank and rank == max(ranks.values())]
        if any(not first.table[key].equals(first.table[best[0][1]]) for _, key in best):
            problem = f"{votes.file} could be joined to {first.file} by several columns."
            raise Doubt(problem, ({"item": ",".join(pair)} for pair in best))
        for one in (votes, *texts) if best else ():
            one.take_named(item=best[0][one is not votes])
    is_joined = any("item" in one.taken or not one.texts() for one in voting)
    return texts if is_joined else []


def _rank(votes: Columns, name: str, key: str, ids: pd.Index) -> tuple[int, ...]:
    """A key's values are nearly all among the texts' ids. It repeats, unlike a row's number."""
    found, is_same = votes.distinct(name).isin(ids), names.key(name) == names.key(key)
    is_usual, repeats = name in votes.usual("item"), votes.repeats(name) > 0
    if not found.any() or not ((is_same and is_usual) or found.mean() > 0.5):
        return ()
    is_most = found.mean() > 0.9 or (is_same and is_usual and repeats)
    return is_most, is_usual and (repeats or is_same), found.sum() * (1 + repeats), is_same


def _candidates(columns: Columns, options: ReadOptions) -> list[str]:
    """Those that the user named, if the file has any, or else all but prose."""
    wanted = [options.item, *options.item.split(",")] if options.item else []
    named = [column for column in map(columns.resolve, wanted) if column]
    return named or [name for name in columns.table.columns[:100] if not columns.is_prose(name)]
