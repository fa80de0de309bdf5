"""Plain tables: long (a row for each vote), wide (a column for each annotator), or texts."""

from annobert.io.detection import names, wide
from annobert.io.detection.columns import Columns, missing_column
from annobert.io.detection.part import Part, find_item_id, find_item_roles, rows_by_role
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source

LAYOUTS = ("long", "wide")


def read_table(source: Source, options: ReadOptions) -> Part:
    columns = Columns(source.name, source.table)
    columns.take_named(annotator=options.annotator, label=options.label, item=options.item)
    find_item_roles(columns, options)
    annotator_columns = _wide_columns(columns, options)
    if annotator_columns:
        find_item_id(columns, options)
        return wide.read_wide(source, columns, annotator_columns, options)

    if options.annotator is None:
        columns.take_one("annotator", _annotator_candidates(columns))
    find_item_id(columns, options)
    if "annotator" not in columns.taken:
        return _read_texts(source, columns)
    if options.label is None:
        columns.take_one("label", _label_candidates(columns))
    if "label" not in columns.taken:
        # The people in a file of texts may well be their authors.
        if "text" in columns.taken and names.key(columns.taken["annotator"]) in _AUTHORS:
            del columns.taken["annotator"]
            return _read_texts(source, columns)
        raise missing_column(source.name, "label", columns.table.columns, options.label)
    return Part(source, "long", rows_by_role(columns), columns.taken)


_AUTHORS = names.USUAL["annotator"][-1]


def _wide_columns(columns: Columns, options: ReadOptions) -> list[str]:
    if options.annotator_columns is not None:
        return wide.named_columns(columns, options.annotator_columns)
    if options.format == "wide":
        found = wide.find_columns(columns)
        if not found:
            raise missing_column(columns.file, "annotator_columns", columns.table.columns)
        return found
    if options.format == "long" or options.annotator or options.label:
        return []
    people = columns.usual("annotator")
    if people and columns.usual("label"):
        return []
    found = wide.find_columns(columns, only_by_name=bool(people))
    return found if len(found) > 1 else []


def _annotator_candidates(columns: Columns) -> list[str]:
    found = columns.usual("annotator") or [
        name
        for name in columns.free
        if names.PEOPLE & set(names.words(name)) and not names.is_remark(name)
    ]
    # An id and a name for the same people are one reading.
    alike = (columns.determines(found[0], c) and columns.determines(c, found[0]) for c in found[1:])
    return found[:1] if all(alike) else found


def _label_candidates(columns: Columns) -> list[str]:
    usual = columns.usual("label")
    if usual:
        return [name for name in usual if columns.is_categorical(name)] or usual
    found = [
        name
        for name in columns.free
        if columns.is_categorical(name) and not wide.is_summary(name)
        if not names.is_remark(name)
    ]
    return [name for name in found if columns.values(name).nunique() > 1] or found


def _read_texts(source: Source, columns: Columns) -> Part:
    """With nobody named as its author, a label can only be the item's gold."""
    if "label" not in columns.taken and "gold" not in columns.taken:
        columns.take_one("label", [n for n in columns.usual("label") if columns.is_categorical(n)])
    roles = dict(columns.taken)
    if "label" in columns.taken:
        columns.taken.setdefault("gold", columns.taken.pop("label"))
    return Part(source, "texts", rows_by_role(columns), roles)
