"""Wide tables of several questions, whose columns name both: `insult_1`, `insult_2`, `threat_1`."""

import re

import numpy as np
import pandas as pd

from annobert.data.labels import PLACEHOLDERS
from annobert.io import names
from annobert.io.detection.answer_columns import one_hot_sets
from annobert.io.detection.columns import Columns
from annobert.io.detection.name_kinds import VOTE_WORDS, is_category, is_person, is_summary
from annobert.io.detection.part import Part, rows_by_role, with_answers
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source

# By question, then by rater.
Grid = dict[str, dict[str, str]]
_RATER = rf"(?:(?:{'|'.join(sorted(names.PEOPLE))}|ann|r|a)[ _]?)?\d+"
# A rater's number at the end or the start, or else any last or first word.
_SPLITS = (
    rf"(?i)(?P<question>.+?)(?:[ _.:-]+|(?=\d))(?P<rater>{_RATER})",
    rf"(?i)(?P<rater>{_RATER})[ _.:-]+(?P<question>.+)",
    r"(?P<question>.+)[ _.:-](?P<rater>[^ _.:-]+)",
    r"(?P<rater>[^ _.:-]+)[ _.:-](?P<question>.+)",
)


def find_grid(columns: Columns, options: ReadOptions) -> Grid:
    """It is empty unless two questions or more share raters."""
    candidates = [
        name
        for name in columns.free
        if columns.is_categorical(name) and not is_summary(name) and not names.is_remark(name)
    ]
    one_hot = {name for members in one_hot_sets(columns, candidates).values() for name in members}
    for pattern in _SPLITS:
        grid: Grid = {}
        for name in candidates:
            match = re.fullmatch(pattern, name)
            if match and name not in one_hot and names.key(match["question"]) not in _PEOPLE:
                grid.setdefault(match["question"], {})[match["rater"]] = name
        shared = {rater for own in grid.values() if len(own) > 1 for rater in own}
        grid = {question: own for question, own in grid.items() if shared.intersection(own)}
        is_of_people = all(map(is_person, shared)) or (
            all(map(is_category, grid)) and not any(map(is_category, shared))
        )
        # `label_1` is the question, unless the user asks for those beside it too.
        has_label = any(names.key(one) in names.USUAL["label"][0] | VOTE_WORDS for one in grid)
        if len(grid) > 1 and is_of_people and (options.questions or not has_label):
            return grid
    return {}


_PEOPLE = names.USUAL["annotator"][1]


def read_grid(source: Source, columns: Columns, grid: Grid) -> Part:
    """A row for each rater of each text. `annotator_1` says who rater 1 was, if it is there."""
    table = columns.table
    raters = list(dict.fromkeys(rater for own in grid.values() for rater in own))
    named = {
        re.sub(r"\D", "", name): name
        for name in columns.free
        if re.sub(r"\d", "", names.key(name)) in _PEOPLE and re.search(r"\d", name)
    }
    used = [*(name for own in grid.values() for name in own.values()), *named.values()]
    sheets = []
    for rater in raters:
        cells = {question: table[own[rater]] for question, own in grid.items() if rater in own}
        who = table[named[rater]] if rater in named else rater
        sheets.append(pd.DataFrame(cells).assign(**{"": who}))
    stacked = pd.concat(sheets).fillna("")
    annotators = stacked.pop("")
    stacked = stacked.apply(lambda own: own.str.strip())
    stacked = stacked.mask(stacked.apply(lambda own: own.str.casefold().isin(PLACEHOLDERS)), "")
    is_filled = stacked.ne("").any(axis=1).to_numpy().reshape(len(raters), -1).copy()
    is_filled[0] |= ~is_filled.any(axis=0)  # A text with no votes is accounted for once.
    kept = np.flatnonzero(is_filled)
    kept = kept[np.argsort(kept % len(table), kind="stable")]
    rows = rows_by_role(columns, leave=used).iloc[kept % len(table)]
    rows = rows.assign(annotator=annotators.array.take(kept))
    part = Part(source, "wide", rows, columns.taken | {"annotators": ", ".join(raters)})
    return with_answers(part, {question: stacked[question].iloc[kept] for question in grid})
