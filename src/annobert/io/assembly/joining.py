"""Several files as one table: appending those of one shape, and giving each row its item."""

import numpy as np
import pandas as pd

from annobert import limits
from annobert.data.cells import text_too_long
from annobert.data.splits import fingerprints
from annobert.errors import AnnoBERTError, counted, listed, option, quoted
from annobert.io import names
from annobert.io.assembly.ledger import Ledger
from annobert.io.detection.columns import missing_column, split_named
from annobert.io.detection.part import DETAIL, LAYOUTS, ROLES, Part
from annobert.io.detection.tool_answers import single_spaced
from annobert.io.doubt import Doubt

# Fields that can give one text another meaning.
_SURROUNDINGS = frozenset(
    {"parent", "thread", "title", "prompt", "previous", "prev", "post", "conversation", "history"}
    | {"context", "image", "question", "topic", "target", "query", "premise"}
)


def stack(parts: list[Part]) -> pd.DataFrame:
    """All parts' rows, with every role, and the part and row that each came from."""
    _check_shapes(parts)
    logs = [part for part in parts if not part.joins_a_log]
    # Such as train.csv beside test.csv, where no file has a column for it.
    splits = {id(part): "split" not in part.rows and split_named(part.source.stem) for part in logs}
    file_splits = splits if all(splits.values()) and len(set(splits.values())) > 1 else {}
    text_columns = {names.key(p.columns["text"]) for p in parts if not p.has_votes}
    frames = []
    for position, part in enumerate(parts):
        rows = part.rows.assign(part=position, row=part.rows.index, is_vote=part.has_votes)
        is_remark = names.key(part.columns.get("text", "")) not in text_columns
        if text_columns and is_remark and not part.joins_a_log:
            # Beside a file of texts, prose under another name is the annotators' remarks.
            rows = rows.drop(columns="text", errors="ignore")
            part.columns.pop("text", None)
        frames.append(rows.assign(split=file_splits[id(part)]) if id(part) in file_splits else rows)
    rows = pd.concat(frames, ignore_index=True).fillna("")
    rows = rows.assign(**{r: rows[r].astype(str).str.strip() for r in ROLES if r in rows})
    rows = rows.join(pd.DataFrame("", rows.index, [r for r in ROLES if r not in rows], dtype=str))
    return rows.assign(annotator=_one_spelling(rows["annotator"]), item=_one_spelling(rows["item"]))


def _one_spelling(ids: pd.Series) -> pd.Series:
    """pandas writes the id 7 as 7.0 in a column that has a gap, and as 7 in the others."""
    if not ids.str.endswith(".0").any():
        return ids
    bare = ids.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    has_decimals = bare.str.fullmatch(r"\d+\.\d+").any()
    return ids if has_decimals else bare.where(bare.isin(ids.unique()), ids)


def _check_shapes(parts: list[Part]) -> None:
    parts = [part for part in parts if not part.joins_a_log]
    voting = [part for part in parts if part.has_votes]
    texts = [part for part in parts if not part.has_votes]
    for part in texts or voting:
        if "text" not in part.rows and (not part.has_votes or part.is_answered):
            error = missing_column(part.source.name, "text", part.source.table.columns)
            raise AnnoBERTError(f"{error} If the texts are in another file, give that too.")
    answered = [part for part in voting if "label" in part.columns or part.format == "wide"]
    for part in answered[1:]:
        if _shape(part) != _shape(answered[0]):
            pair = (f"{p.source.name} ({listed(p.columns.values())})" for p in (answered[0], part))
            raise Doubt(
                f"{' and '.join(pair)} are not of one shape. "
                "Name only the files that belong together, unless each has its own question.",
                [{"questions": "all"}],
            )
    for part in parts if texts and voting else []:
        if "item" not in part.rows:
            others = listed(other.source.name for other in parts if other is not part)
            raise AnnoBERTError(
                f"{part.source.name} has no id by which to join it to {others}. Name the column "
                f"with {option('item')}, or leave out the file that does not belong."
            )


def _shape(part: Part) -> tuple[str, bool, str]:
    question = names.key(part.columns.get("label", ""))
    return part.format, "item" in part.rows, "" if question in names.KNOWN else question


def identify_items(rows: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Give every row an item id and that item's text. Rows left without are left out."""
    too_long = rows["text"].str.len() > limits.TEXT_CHARACTERS
    if too_long.any():
        raise text_too_long(ledger.place(rows[too_long].iloc[0]))
    rows = _separate_restarted_ids(rows, ledger)
    has_text = rows["text"] != ""
    unnamed = has_text & (rows["item"] == "")
    if unnamed.any():
        rows.loc[unnamed, "item"] = _ids_by_text(rows[unnamed], rows[has_text & ~unnamed])
    texts = rows[has_text].drop_duplicates(["item", "text"])
    shared = texts[texts["item"].duplicated(keep=False)]
    if not shared.empty:
        # The same text again, in other spacing or case, is no conflict.
        hashed = shared.assign(text=fingerprints(shared["text"].tolist()))
        advice = f"If that column is not the text's id, name the right one with {option('item')}."
        ledger.refuse_conflict(shared[~hashed.duplicated(["item", "text"])], "text", advice)
    known = rows["item"].isin(texts["item"].unique())
    if rows["is_vote"].any() and not known[rows["is_vote"]].any() and has_text.any():
        raise AnnoBERTError(
            f"No vote's item id is among the texts' ids. The votes have "
            f"{listed(rows.loc[~known, 'item'].unique(), 3)}, and the texts "
            f"{listed(texts['item'], 3)}. Name the shared column with {option('item')}."
        )
    return _join_copies(ledger.keep(rows, known, "no text"), texts, ledger)


def _join_copies(rows: pd.DataFrame, texts: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """A tool gives each upload of a text a new id. A table's own ids are left as they are."""
    formats = {part.format for part in ledger.parts if part.has_votes and not part.joins_a_log}
    if formats <= {*LAYOUTS, "lewidi"}:
        return rows
    around = [n for n in texts if n.startswith(DETAIL) and _SURROUNDINGS & set(names.words(n))]
    around = [name for name in around if not names.IDS & set(names.words(name))]
    firsts = texts.drop_duplicates("item").set_index("item")
    keys = firsts[["text", "context", "split", "gold", *around]].apply(single_spaced)
    same = firsts.index.to_series().groupby([keys[name] for name in keys]).transform("min")
    if copies := (same != same.index).sum():
        ledger.note(f"{counted(copies, 'id')} had the same text as another, and joined its item.")
        return rows.assign(item=rows["item"].map(same))
    return rows


def _ids_by_text(unnamed: pd.DataFrame, named: pd.DataFrame) -> pd.Series:
    """The id that the text has elsewhere, or else a hash, which no row order changes."""
    keys = ["text", "context"]
    distinct = unnamed[keys].drop_duplicates()
    spelt = pd.util.hash_pandas_object(distinct.apply(single_spaced), index=False)
    distinct["hash"] = np.char.mod("%016x", spelt.to_numpy(dtype=object))
    distinct = distinct.merge(named.drop_duplicates(keys)[[*keys, "item"]], on=keys, how="left")
    distinct["item"] = distinct["item"].fillna(distinct["hash"])
    return unnamed[keys].merge(distinct, on=keys, how="left")["item"].set_axis(unnamed.index)


def _separate_restarted_ids(rows: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Where each file numbers its own items, put the file's name before the id."""
    if rows["part"].nunique() == 1 or rows["is_vote"].nunique() > 1:
        return rows
    firsts = rows[(rows["item"] != "") & (rows["text"] != "")].drop_duplicates(["part", "item"])
    by_id = firsts.groupby("item")["text"].agg(["size", "nunique"])
    reused = by_id[by_id["size"] > 1]
    if reused.empty or (reused["nunique"] > 1).mean() <= 0.5:
        return rows
    stems = [part.source.stem for part in ledger.parts]
    if len(set(stems)) < len(stems):
        stems = [f"{stem}-{at}" for at, stem in enumerate(stems, 1)]
    ids = (rows["part"].map(dict(enumerate(stems))) + ":" + rows["item"]).where(rows["item"] != "")
    ledger.note(
        "The files use the same ids for different texts, so each id now starts with its file's "
        f"name, as in {quoted(ids.dropna().iloc[0])}."
    )
    return rows.assign(item=ids.fillna(""))
