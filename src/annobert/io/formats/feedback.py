"""Moderators' decisions, as `annobert serve` stores them in a feedback file or an inbox."""

import pandas as pd

from annobert.errors import AnnoBERTError
from annobert.io.detection.part import IS_POSITIVE, OVERRULES, Part
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source

# Every record has this key, whose value is the version of its layout.
MARKER = "annobert_feedback"
VERSION = 2
# In version 2, a decision to keep or remove has no question. Version 1 gave it the name of the
# served model's only question, or else "toxicity", so a record of any of these was a correction.
CORRECTED_IN_VERSION_1 = frozenset(
    {"severe_toxicity", "insult", "threat", "profanity", "identity_attack", "sexism"}
)
_OF_ANY_VOTE = ("text", "context", "annotator", "question", "label", "gold", "time")
_ROLES = (*_OF_ANY_VOTE, IS_POSITIVE, OVERRULES)


def recognises(source: Source) -> bool:
    return MARKER in source.fields


def read(source: Source, options: ReadOptions) -> Part:
    table = source.table.reindex(columns=[*_ROLES, MARKER, "id", "undoes", "inbox"], fill_value="")
    if not table[MARKER].isin(["1", "2"]).all():
        raise AnnoBERTError(f"{source.name} is from a newer annobert. Upgrade to read it.")
    is_undone = table["id"].isin(set(table["undoes"]) - {""})
    undone = table.index[is_undone | (table["undoes"] != "")]
    source.passed_over |= dict.fromkeys(undone, "taken back")
    source.records = {n: one for n, one in source.records.items() if n not in source.passed_over}
    table = table[~table.index.isin(list(source.passed_over))]
    may_be_decision = (table[MARKER] == "1") & ~table["question"].isin(CORRECTED_IN_VERSION_1)
    rows = pd.DataFrame(table[list(_ROLES)]).astype(str).assign(may_be_decision=may_be_decision)
    format = "inbox" if table["inbox"].ne("").any() else "feedback"
    return Part(source, format, rows, {role: role for role in ("text", "annotator")})
