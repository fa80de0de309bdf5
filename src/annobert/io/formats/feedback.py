"""The moderators' decisions that `annobert serve --feedback` stores."""

import pandas as pd

from annobert.io.detection.part import Part
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source

# Every record has this key, whose value is the version of its layout.
MARKER = "annobert_feedback"
# Holds "true" or "false" where the question has a positive class.
IS_POSITIVE = "is_positive"
_ROLES = ("text", "context", "annotator", "question", "label", "time", IS_POSITIVE)


def recognises(source: Source) -> bool:
    return MARKER in source.fields


def read(source: Source, options: ReadOptions) -> Part:
    rows = pd.DataFrame(source.table).reindex(columns=list(_ROLES), fill_value="").astype(str)
    return Part(source, "feedback", rows, {role: role for role in ("text", "annotator")})
