"""Who cast each vote, where the file's name says so, or nothing does."""

from pathlib import Path

import pandas as pd

from annobert.data.labels import find_class
from annobert.errors import listed
from annobert.io.detection.part import DETAIL, MACHINE, UNNAMED, Part
from annobert.io.doubt import Doubt
from annobert.io.read_options import ReadOptions


def name_voters(parts: list[Part], options: ReadOptions) -> None:
    voting = [part for part in parts if part.has_votes and not part.joins_a_log]
    if options.annotator_from == "none":
        for part in voting:
            part.rows["annotator"] = UNNAMED
        return
    if options.annotator_from == "file":
        for part, name in zip(voting, _file_names(voting), strict=True):
            own = part.rows["annotator"].str.strip()
            is_several = len(_ids(part)) > 1
            part.rows["annotator"] = (f"{name}:" + own).where(own != "", "") if is_several else name
            part.columns.setdefault("annotator", "the file's name")
        return
    unnamed = [part for part in voting if not _ids(part) and part.is_answered]
    if _share_texts(unnamed):
        files = listed(part.source.name for part in unnamed)
        ways = [{"annotator_from": "file"}, {"annotator_from": "none"}]
        raise Doubt(f"{files} label the same texts, and do not say who voted.", ways)
    for part, name in zip(unnamed, _file_names(unnamed), strict=True):
        # A tool that stores no id was used by one person. A plain table could be anyone's.
        is_one_person = part.format not in {"long", "lists", "counts", "appen"}
        part.rows["annotator"] = name if is_one_person else UNNAMED


def _ids(part: Part) -> set[str]:
    return {name.strip() for name in part.rows["annotator"].unique()} - {"", UNNAMED}


def _share_texts(parts: list[Part]) -> bool:
    """Splits of one dataset share a few texts by accident. People's own files share many."""
    role = "text" if all("text" in part.rows for part in parts) else "item"
    own = [part.rows[role].drop_duplicates() for part in parts if role in part.rows]
    return len(own) > 1 and pd.concat(own).duplicated().sum() > min(map(len, own)) / 10


def _file_names(parts: list[Part]) -> list[str]:
    """The shortest ends of their paths that tell the files apart."""
    paths = [Path(part.source.name).absolute().with_suffix("") for part in parts]
    ends = [[path.name for path in paths], [path.parent.name for path in paths]]
    ends.append([f"{path.parent.name}/{path.name}" for path in paths])
    return next((own for own in ends if len(set(own)) == len(own)), [p.source.name for p in parts])


def find_machines(rows: pd.DataFrame, options: ReadOptions) -> tuple[pd.DataFrame, ReadOptions]:
    """The options with every machine in them: those that the user named, and those of that role."""
    voters, role = rows["annotator"].unique().tolist(), f"{DETAIL}role"
    found = [find_class(name, voters, "annotator") for name in options.machines or ()]
    if role in rows and (is_machine := rows[role].str.lower() == MACHINE).any():
        found += rows.loc[is_machine, "annotator"].unique().tolist()
        rows = rows.drop(columns=role)
    return rows, options.model_copy(update={"machines": tuple(sorted(set(found)))})
