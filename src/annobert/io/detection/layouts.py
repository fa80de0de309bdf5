"""Plain tables. Each layout is reshaped to a row for each voter on each text, and read as that."""

from annobert.errors import AnnoBERTError
from annobert.io import names
from annobert.io.detection import answers, reshaping, wide
from annobert.io.detection.columns import Columns, missing_column
from annobert.io.detection.part import UNNAMED, Part, find_item_roles, rows_by_role, with_answers
from annobert.io.detection.reshaping import MADE
from annobert.io.detection.survey import from_survey
from annobert.io.doubt import Doubt
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source

Roles = dict[str, str]


def read_table(source: Source, columns: Columns, options: ReadOptions, *, as_gold: bool) -> Part:
    """With `as_gold`, a table of texts with one label each gives gold, and no votes."""
    columns, layout, used = _reshaped(source, columns, options)
    taken, repeats = columns.taken, columns.repeats(*columns.subject)
    is_asked = options.questions or options.annotator_from == "file"
    if layout == "long" and not (is_asked or {"annotator", "question"} & taken.keys()):
        label = [taken["label"]] if "label" in taken else columns.usual("label")
        is_one_each = as_gold and label and repeats == columns.repeats(*columns.subject, label[0])
        is_stated = "gold" in taken and not options.label and repeats < len(source.table) / 5
        if is_one_each or is_stated:
            return read_texts(source, columns, options)
    found = {} if "label" in taken or options.out_of else answers.find_answers(columns, options)
    found = found or {name: [name] for name in columns.per_vote if options.out_of}
    if not found and "label" not in taken:
        return read_texts(source, columns, options)
    if layout not in ("long", "counts") and not (found or options.gold or "gold" in taken):
        # A label beside a row's several votes is the verdict on them.
        stated = [n for n in columns.free if names.key(n) in names.LABELS or n.endswith("_gold")]
        columns.take_one("gold", [name for name in stated if name not in columns.per_vote][:1])
    _forget_row_numbers(columns, options)
    rows = rows_by_role(columns, leave=[name for own in found.values() for name in own])
    roles = {role: name for role, name in taken.items() if not name.startswith(MADE)}
    times = (n for tier in names.VOTE_TIMES for n in columns.free if names.key(n) in tier)
    if time := columns.resolve(options.time or next(filter(columns.is_time, times), "")):
        rows["time"], roles["time"] = columns.table[time].array, time
    rows = rows if "annotator" in rows else rows.assign(annotator=UNNAMED)
    part = Part(source, layout, rows, roles | used)
    cells = {question: answers.answers_in(columns, own) for question, own in found.items()}
    return with_answers(part, cells) if cells else part


def read_texts(source: Source, columns: Columns, options: ReadOptions) -> Part:
    """Beside a file of votes, a label that nobody is named for is the item's gold."""
    _take_roles(columns, options)
    columns.taken.pop("annotator", None)  # The people in a file of texts may well be its authors.
    if "label" not in columns.taken and "gold" not in columns.taken:
        columns.take_one("label", [n for n in columns.usual("label") if columns.is_closed(n)])
    roles = dict(columns.taken)
    if "label" in columns.taken:
        columns.taken.setdefault("gold", columns.taken.pop("label"))
    return Part(source, "texts", rows_by_role(columns), roles)


def _reshaped(source: Source, columns: Columns, options: ReadOptions) -> tuple[Columns, str, Roles]:
    """The table with a row for each voter, its layout, and the columns that went into that."""
    told = "counts" if options.counts else "wide" if options.annotator_columns else options.format
    wanted = options.counts or options.annotator_columns or options.named_questions
    named = [name for name in map(columns.resolve, wanted) if name]
    columns.take_named(text=options.text, annotator=options.annotator)
    lists = (("lists", reshaping.from_voters_by_class), ("lists", reshaping.from_lists))
    for layout, reshape in (*lists, ("survey", from_survey)):
        if told in (None, layout) and (result := reshape(columns, options)):
            return _with_voter(result, options), layout, {}
    columns.reserved = named
    _take_roles(columns, options)
    if "text" not in columns.taken and not columns.is_joined:
        worded = [{"text": name} for name in columns.free if columns.mostly(name, ".* .*")]
        error = missing_column(source.name, "text", source.table, options.text)
        advice = f"{error} If the texts are in another file, give that too."
        raise Doubt(advice, worded) if worded and not options.text else AnnoBERTError(advice)
    answers.ask_about_fillers(columns, options)
    is_long = not told and bool(named or {"label", "annotator"} & columns.taken.keys())
    if told in (None, "slots", "wide") and not is_long:
        columns.reserved = ()
        slots, who = wide.find_slots(columns, options, is_told=told == "slots")
        is_meant = who and set(named) <= set(reshaping.filling(slots))
        if slots and (told != "wide" or is_meant or (tuple(slots) == wanted and not named)):
            columns = reshaping.from_slots(columns, slots, who, options)
            return _with_voter(columns, options), "slots", {"slots": ", ".join(slots)}
    if told not in ("counts", "wide"):
        who = _with_voter(columns, options).taken.get("annotator", "")
        is_long |= bool(who and (columns.usual("label") or columns.tells_apart(who)))
        if told or is_long or (options.questions and "question" not in columns.taken):
            return columns, "long", {}
    if told != "wide" and (counted := named or wide.find_counts(columns)):
        columns.taken.pop("annotator", None)
        if options.out_of:
            columns = reshaping.from_tallies(columns, counted, options.out_of)
        else:
            classes = {n: wide.class_counted(own) for n, own in _unnested(source, counted).items()}
            columns = reshaping.from_counts(columns, classes, source.unit)
        return columns, "counts", {"counts": ", ".join(counted)}
    if not (people := named or wide.find_people(columns, options)):
        wide.ask_about_tallies(columns, options)
        return columns, "long", {}
    slots = {who: {f"{MADE}label": name} for name, who in _unnested(source, people).items()}
    columns = reshaping.stacked(columns, slots, "annotator", options)
    return columns, "wide", {"annotators": ", ".join(people)}


def _unnested(source: Source, fields: list[str]) -> dict[str, str]:
    """In a JSON object of votes, `votes.ann` is Ann's."""
    prefix = fields[0].rpartition(".")[0] + "."
    is_nested = source.grid is None and all(name.startswith(prefix) for name in fields)
    return {name: name.removeprefix(prefix * is_nested) for name in fields}


def _take_roles(columns: Columns, options: ReadOptions) -> None:
    columns.take_named(label=options.label, question=options.question_column)
    columns.take_named(annotator=options.annotator, item=columns.taken.get("item", options.item))
    find_item_roles(columns, options)
    _find_item_id(columns)
    answers.find_question_column(columns, options)


def _with_voter(columns: Columns, options: ReadOptions) -> Columns:
    _take_roles(columns, options)
    if "annotator" not in columns.taken and not options.annotator:
        answers.find_voter(columns, options)
    return columns


def _find_item_id(columns: Columns) -> None:
    """An id that many texts share is a thread's, a template's or a person's."""
    text = columns.taken.get("text")
    found = [] if "item" in columns.taken else columns.usual("item")
    if text:
        shared = {name: columns.repeats(name) - columns.repeats(name, text) for name in found}
        found = [n for n in found if shared[n] <= max(2, len(columns.distinct(n)) * 0.3)]
        found = sorted(found, key=shared.__getitem__)[:1]
    columns.take_one("item", found)


def _forget_row_numbers(columns: Columns, options: ReadOptions) -> None:
    """An id that never repeats, while people share the texts, is the vote's and not the text's."""
    item, text, who = map(columns.taken.get, ("item", "text", "annotator"))
    if item and text and not options.item and not columns.repeats(item):
        share = columns.repeats(text) / len(columns.table)
        is_bare = names.key(item) in names.USUAL["item"][-1]
        if (is_bare and share > 0.1) or (who and share > 0.4 and not columns.repeats(text, who)):
            del columns.taken["item"]
