"""Columns side by side: whether they are people, questions, counts or slots."""

import re
from itertools import combinations

import numpy as np

from annobert.data.labels import label_key, yes_or_no
from annobert.errors import listed
from annobert.io import names
from annobert.io.detection.answers import answer_columns, one_hot_sets
from annobert.io.detection.columns import NUMBER, ROWS_TO_TELL, Columns
from annobert.io.detection.reshaping import WHOLE, Slots, filling
from annobert.io.doubt import Doubt, Way
from annobert.io.read_options import ReadOptions

# Raters of one question agree somewhat. Different questions may agree well, but are not copies.
_SOMEWHAT, _WELL, _COPIES = 0.2, 0.5, 0.85
_ROWS_FOR_RATES = 20
_TOTALS = names.COUNTS | {"of", "sum", "all"}
_OTHER_COUNTS = re.compile(r"(?i)word|char|token|like|repl|retweet|share|view|\bup|down|judg|annot")
_NUMBERED = rf"(?i)\D*?((?:{'|'.join(names.PEOPLE)})[ _]?\d+|(?<![a-z])[a-z]{{1,3}}\d+|\d+)\D*"
# Where a name has its slot: in brackets, as a number anywhere, or as the last or first word.
_SLOTS = (r".+[(\[](.+)[)\]]", _NUMBERED, r".+[ _.:-]([^ _.:-]+)", r"([^ _.:-]+)[ _.:-].+")


def find_counts(columns: Columns) -> list[str]:
    """Whole numbers that add up to a total's column or to the same sum, or are named as counts."""
    free = columns.free_or_voter
    whole = [name for name in columns.table if name in free and columns.mostly(name, WHOLE)]
    totals = [
        n for n in whole if all(w in _TOTALS or w[:-1] in names.OF_VOTES for w in names.words(n))
    ]
    parts = [n for n in whole if n not in totals and not _is_rater(class_counted(n))][:40]
    # Beside the raters' own columns, counts only sum them up.
    if len(parts) < 2 or sum(_is_rater(n) and class_counted(n) == n for n in columns.free) > 1:
        return []
    cells = {name: np.nan_to_num(columns.numbers(name)[:2000]) for name in (*parts, *totals)}

    def fit(chosen: list[str]) -> float:
        """The share of rows that add up. A steady sum counts if votes move between the classes."""
        counts = np.column_stack([cells[name] for name in chosen])
        sums = counts.sum(axis=1)
        is_usual = sums == np.sort(sums)[len(sums) // 2]
        is_steady = len(sums) >= ROWS_TO_TELL and np.ptp(counts[is_usual], axis=0).max() > 1
        # `total` and `sum` are also what a sheet calls the sum of its raters' ratings.
        shares = [np.mean(sums == cells[n]) for n in totals if names.key(n) not in ("total", "sum")]
        are_counts = len(chosen) > 1 and counts.min() == 0 and counts.max() > 1
        return max([is_usual.mean() * is_steady, *shares]) * are_counts

    named = [name for name in parts if class_counted(name) != name]
    runs = [parts[start:end] for start, end in combinations(range(len(parts) + 1), 2)]
    runs += [[name for name in parts if name != other] for other in parts] + [named or parts]
    if fit(best := max(runs, key=lambda run: (fit(run), len(run)))) >= 0.8:
        return best
    return named if named[1:] and not _OTHER_COUNTS.search(" ".join(named)) else []


def ask_about_tallies(columns: Columns, options: ReadOptions) -> None:
    """In a text's only row, numbers from nought may say how many voted yes, and be no scale."""
    rows, is_told = len(columns.table), options.label_map or options.order or columns.usual("label")
    is_one_each = rows >= ROWS_TO_TELL and columns.repeats(*columns.subject) <= rows / 5
    if is_told or "gold" in columns.taken or not is_one_each:
        return
    cells = {n: columns.numbers(n) for n in columns.free_or_voter if columns.mostly(n, NUMBER)}
    verdicts = [columns.is_yes(name) for name in columns.free if columns.is_binary(name)]
    totals = [n for n in cells if names.OF_VOTES & set(names.words(n)) and cells[n].min() > 1]
    graded = {n: own for n, own in cells.items() if own.min() == 0 and not columns.is_binary(n)}
    ways: list[Way] = []
    for name, own in graded.items():
        is_count = names.is_summary(name) and np.all(own % 1 == 0)
        shares = (t for t in totals if own.max() <= 1 and np.all((own * cells[t] + 0.05) % 1 < 0.1))
        found = [*shares, *(t for t in totals if is_count and np.all(own <= cells[t]))]
        if is_count and any(np.array_equal(one, own > own.max() / 2) for one in verdicts):
            found.append(f"{own.max():g}")
        ways += [{"counts": [name], "out_of": total} for total in found[:1]]
    asked = [n for n in answer_columns(columns) if n in cells and not names.is_source(n)]
    if not ways and "annotator" not in columns.taken and len(graded.keys() & set(asked)) > 1:
        ways += filter(None, [_as_tallies(columns, asked)])
    if ways:
        problem = f"{columns.file}: {listed(ways[0]['counts'])} may say how many people voted yes."
        raise Doubt(problem, [*ways[:3], {"format": "long"}])


def _as_tallies(columns: Columns, asked: list[str]) -> Way:
    """Whole numbers that are often nought, out of the most that any has."""
    numbers = np.column_stack([columns.numbers(name) for name in asked])
    may_count = np.all(numbers % 1 == 0) and numbers.min() == 0 and (numbers == 0).mean() > 0.5
    most = numbers.max()
    return {"counts": asked, "out_of": f"{most:g}"} if may_count and most > 1 else {}


def class_counted(name: str) -> str:
    """`hate` from `count_hate` or `hate_votes`."""
    rest = [word for word in names.words(name) if word not in names.COUNTS]
    return "_".join(rest) if 0 < len(rest) < len(names.words(name)) else name


def find_people(columns: Columns, options: ReadOptions) -> list[str]:
    """The columns that are each one person's votes. Where names and values leave doubt, ask."""
    asked = [name for name in answer_columns(columns) if not names.is_source(name)]
    one_hot = {name for members in one_hot_sets(columns, asked).values() for name in members}
    asked = [name for name in asked if name not in one_hot]
    stated = [name for name in asked if names.key(name) in names.LABELS]
    families = [f for f in columns.families([n for n in asked if n not in stated]) if f[1:]]
    # Somebody may have left their whole column empty.
    named = [n for n in columns.free if (n in asked or not columns.values(n)) and _is_rater(n)]
    if not named[1:] and (not families or "annotator" in columns.taken):
        return []
    kin = [name for family in families if set(family) & set(named) for name in family]
    kin = [n for n in kin if n in named or not names.is_category(n) or _votes_as(columns, n, named)]
    people = [n for n in columns.free if n in named or n in kin] if named[1:] else families[0]
    voted = [name for name in people if name in asked]
    if options.format or len(voted) < 2:
        return people
    agreement, unevenness = columns.agreement(voted), _unevenness(columns, voted)
    is_alike, rows = _is_alike(columns, voted), len(columns.table)
    is_apart = rows >= ROWS_TO_TELL and len(columns.families(voted)) > 1
    # Raters who shared out the texts have too few in common to show agreement.
    is_shared_out = all(np.mean(columns.codes(name) < 0) > 0.3 for name in voted)
    are_raters = unevenness <= 3 or agreement > _SOMEWHAT / 2 or is_shared_out
    if people == named and not is_apart and are_raters:
        return people

    numbers = np.column_stack([columns.numbers(name) for name in voted])
    may_count = bool(np.all(numbers % 1 == 0) and numbers.min() == 0 and numbers.max() > 1)
    are_counts = may_count and numbers.any(axis=1).mean() > 0.9 and agreement < 0
    are_categories = 2 * sum(map(names.is_category, people)) >= len(people)
    said = frozenset().union(*map(columns.answers, voted))
    verdicts = [*stated, *filter(None, [columns.taken.get("gold")])]
    is_beside = options.gold or (verdicts and not said & columns.answers(verdicts[0]))
    is_disguised = unevenness < 1.6 and agreement >= (_SOMEWHAT if rows >= 60 else _WELL)
    # People vote once on an item, so where a text has many rows, each row is a voter.
    is_long = columns.repeats(*columns.subject) >= rows / 3 or (is_beside and not is_alike)
    if not (named[1:] or are_counts) and (is_long or (are_categories and not is_disguised)):
        return []

    is_series = "".join(people).upper() == "ABCDEFGHIJ"[: len(people)]
    is_series |= all(n.isdigit() or names.LABELS.intersection(names.words(n)[:-1]) for n in people)
    is_patchy = np.mean([columns.codes(name) < 0 for name in voted]) > 0.1
    has_sign = is_series or is_patchy or named or _in_words(said) or agreement >= _COPIES
    is_whole = all(2 * len(columns.answers(name)) > len(said) for name in voted)
    is_sure = is_alike and has_sign and (is_whole or rows < _ROWS_FOR_RATES)
    is_sure = is_sure or (is_series and rows < _ROWS_FOR_RATES)
    has_slots = bool(find_slots(columns, options, is_told=True)[0])
    # Beside `rater_1` and `rater_2`, a column with another kind of name may be anything.
    is_mixed = any(names.OF_VOTES.intersection(names.words(name)) for name in named)
    is_mixed = is_mixed or has_slots or not all(_follows(columns, name, voted) for name in stated)
    if is_sure and not (are_categories or is_mixed or is_apart or families[1:]):
        return people
    ways: list[Way] = [{"annotator_columns": n} for n in (people, named, *families[:2]) if n[1:]]
    is_likelier = (is_alike or named[1:] or _in_words(said)) and not (are_categories or is_apart)
    ways.insert(len(ways) if is_likelier else 0, {"questions": asked})
    ways.insert(0 if are_counts else len(ways), {"counts": voted} if may_count else {})
    ways.insert(0 if is_apart else len(ways), {"format": "slots"} if has_slots else {})
    ways += [way for n in stated[:1] for way in ({"label": n}, {"annotator_columns": [n, *people]})]
    ways += [{"annotator": name} for name in columns.usual("annotator")]
    ways.append({} if are_counts else _as_tallies(columns, voted))
    problem = "could be people who answered one question, or questions about each text."
    raise Doubt(f"{columns.file}: {listed(people)} {problem}", ways)


def _is_rater(name: str) -> bool:
    is_about_one = names.is_bookkeeping(name) or names.ATTRIBUTES.intersection(names.words(name))
    return names.is_person(name) and names.key(name) not in names.KNOWN and not is_about_one


def _votes_as(columns: Columns, name: str, raters: list[str]) -> bool:
    is_alike = _in_words(columns.answers(name)) or columns.agreement([name, raters[0]]) >= _SOMEWHAT
    return is_alike and not _follows(columns, name, raters)


def _follows(columns: Columns, name: str, raters: list[str]) -> bool:
    """A verdict on the raters' votes is theirs wherever they all agree. Another rater's is not."""
    cells = columns.table[raters].head(2000)
    is_agreed = cells.eq(cells.iloc[:, 0], axis=0).all(axis=1)
    return not columns.table[name].head(2000).ne(cells.iloc[:, 0])[is_agreed].mean() > 0.02


def _in_words(said: frozenset[str]) -> bool:
    """Classes such as rude and fine belong to one question. Yes, no and numbers fit any."""
    return not any(yes_or_no(one) or re.search(r"\d", one) for one in said)


def _unevenness(columns: Columns, family: list[str]) -> float:
    """How many times as often one column departs from the usual label as another does."""
    said = [list(map(label_key, columns.values(name))) for name in family]
    said = [own for own in said if len(own) >= _ROWS_FOR_RATES] or [[""]]
    usual = max(sorted(set(said[0])), key=said[0].count)
    rates = [(len(own) - own.count(usual) + 2) / len(own) for own in said]
    return max(rates) / min(rates)


def _is_alike(columns: Columns, family: list[str]) -> bool:
    """Whether the columns are filled as raters of one question would fill them."""
    is_even = len(columns.table) >= _ROWS_FOR_RATES and _unevenness(columns, family) <= 3
    return columns.agreement(family) >= (_SOMEWHAT if is_even else _WELL)


def find_slots(columns: Columns, options: ReadOptions, *, is_told: bool) -> tuple[Slots, str]:
    """Columns named for a field and a rater or slot, and the field that says who filled each."""
    closed = {n for n in columns.free if columns.is_closed(n) and not names.is_summary(n)}
    closed.difference_update(*one_hot_sets(columns, sorted(closed)).values())
    found: list[tuple[bool, float, Slots]] = []
    for pattern in _SLOTS:
        grid, titles = _grid(columns.free, pattern)
        who = next((field for field, own in grid.items() if _say_who(columns, own)), "")
        grid = {f: own for f, own in grid.items() if f == who or closed & set(own.values())}
        shared = {slot for slot in titles if sum(slot in own for own in grid.values()) > 1}
        grid = {field: own for field, own in grid.items() if shared.intersection(own)}
        if sum(len(shared.intersection(own)) > 1 for own in grid.values()) < 2:
            continue
        slots = {t: {f: own[s] for f, own in grid.items() if s in own} for s, t in titles.items()}
        slots = {title: own for title, own in slots.items() if own}
        if options.annotator_columns and slots.keys() >= set(options.annotator_columns):
            return {name: slots[name] for name in options.annotator_columns}, who
        every = filling(slots)
        is_one_family = not columns.families(every)[1:]
        if who in grid and not (found and is_one_family):
            return slots, who
        alike = np.mean([_is_alike(columns, list(own.values())) for own in grid.values()])
        are_asked = all(map(names.is_category, grid)) and not any(map(names.is_category, slots))
        is_named = are_asked or all(one.isdigit() or names.is_person(one) for one in slots)
        # `expert_1` beside `crowd_1` is one question, and so is `label_1` unless more is asked for.
        is_wide = not (options.questions or names.OF_VOTES.isdisjoint(map(names.key, grid)))
        is_wide |= is_one_family and not are_asked and _is_alike(columns, every)
        is_sure = (is_named or alike > 0.5) and not (is_wide or any(map(names.is_category, slots)))
        found.append((bool(is_sure) and not columns.usual("annotator"), alike + is_named, slots))
    is_sure, _, slots = max(found, key=lambda one: one[:2], default=(False, 0, {}))
    for *_, wider in found if is_sure and not options.annotator_columns else ():
        # Somebody whose name follows another pattern may have answered the same questions.
        wider = {slot: own for slot, own in wider.items() if closed & set(own.values())}
        wider = {slot: own for slot, own in wider.items() if names.key(slot) not in names.KNOWN}
        theirs, ours = ({frozenset(own.values()) for own in one.values()} for one in (wider, slots))
        if theirs > ours:
            problem = f"{columns.file}: the annotators could be {listed(wider)}, or only some."
            raise Doubt(problem, ({"annotator_columns": list(own)} for own in (wider, slots)))
    return slots if is_sure or is_told else {}, ""


def _grid(candidates: list[str], pattern: str) -> tuple[Slots, dict[str, str]]:
    """The columns by field and slot, and each slot's name. `rater_1` and `1` are one slot."""
    grid: Slots = {}
    titles: dict[str, str] = {}
    for match in filter(None, (re.fullmatch(pattern, name) for name in candidates)):
        slot = re.sub(r"\D", "", match[1]) if pattern == _NUMBERED else match[1]
        rest = (match[0][: match.start(1)], match[0][match.end(1) :])
        field = "_".join(filter(None, (own.strip(" _.:-()[]") for own in rest)))
        grid.setdefault(field or match[1].rstrip("0123456789 _"), {})[slot] = match[0]
        titles.setdefault(slot, match[1])
    return grid, titles


def _say_who(columns: Columns, own: dict[str, str]) -> bool:
    """Whether these columns hold ids, which recur, and of which a row has none twice."""
    first, *others = own.values()
    if not others or names.is_summary(first) or columns.is_prose(first) or columns.is_binary(first):
        return False
    rows = [[one for one in row if one] for row in columns.table[[first, *others]][:500].to_numpy()]
    several, ids = [row for row in rows if row[1:]], [one for row in rows for one in row]
    twice = sum(len(set(row)) < len(row) for row in several)
    if (names.PEOPLE | names.IDS | {"user"}) & set(names.words(first)):
        # Where each slot has its own ids, two may match by chance. Raters' labels match more often.
        is_varied = len(set(ids)) > ROWS_TO_TELL and not columns.mostly(first, NUMBER)
        return twice < len(several) / 20 or (
            is_varied and columns.agreement([first, *others]) < 0.05
        )
    is_shown = len(several) >= ROWS_TO_TELL * (1 + 2 * columns.mostly(first, NUMBER))
    # People move between slots, unlike the labels of two different questions.
    is_shown &= any(columns.answers(first) & columns.answers(other) for other in others)
    return is_shown and not twice and len(set(ids)) < len(ids) / 2
