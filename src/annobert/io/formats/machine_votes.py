"""A language model's votes, as `annobert label` writes them."""

from annobert.data.labels import yes_or_no
from annobert.io.detection.part import DETAIL, IS_POSITIVE, MACHINE, Part
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source

COLUMNS = ("text", "question", "annotator", "label", "probability", "role")


def recognises(source: Source) -> bool:
    return source.fields == set(COLUMNS) and bool(source.table["role"].eq(MACHINE).all())


def read(source: Source, options: ReadOptions) -> Part:
    rows = source.table.drop(columns="probability").rename(columns={"role": f"{DETAIL}role"})
    is_positive = rows["label"].map(yes_or_no).map({"yes": "true", "no": "false"}).fillna("")
    rows = rows.assign(**{IS_POSITIVE: is_positive})
    return Part(source, "machine_votes", rows, {role: role for role in ("text", "annotator")})
