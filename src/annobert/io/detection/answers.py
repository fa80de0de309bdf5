"""In a table with a row for each voter, the columns that say who answered what, and how."""

import re

import numpy as np
import pandas as pd

from annobert import limits
from annobert.data.labels import order_classes
from annobert.errors import listed
from annobert.io import names
from annobert.io.detection.columns import ROWS_TO_TELL, Columns, missing_column
from annobert.io.doubt import Doubt, Way
from annobert.io.read_options import ReadOptions

# The columns of each question, which are several if they are one-hot.
Offered = dict[str, list[str]]
Names = list[str]
# The share of rows with one tick, from which columns that never have two are one question.
_ONE_HOT_SHARE = 0.9
# Agreement below this is no more than chance gives.
_CHANCE = 0.1


def find_question_column(columns: Columns, options: ReadOptions) -> None:
    """A column such as `question`, whose few values each go with many texts."""
    who, label = columns.usual("annotator")[:1], columns.usual("label")[:1]
    pairs, found = [*columns.subject, *who], [n for n in columns.free if names.asks(n)]
    for name in found if columns.subject and not options.question_column else ():
        asked = columns.distinct(name)[: limits.QUESTIONS + 1]
        is_meant = bool(label and (names.key(name) == "question" or options.questions))
        is_meant = is_meant and not (columns.determines(name, pairs[0]) or columns.is_prose(name))
        is_apart = columns.repeats(*pairs, name) < columns.repeats(*pairs) / 2
        # With nobody else to have voted, rows that agree across it may be people's.
        is_clear = bool(who or options.questions) or any(map(names.is_category, asked))
        is_clear = (
            is_clear or not is_apart or bool(label and columns.agreement(label) < 2 * _CHANCE)
        )
        is_few = len(asked) > 1 and columns.is_closed(name)
        if (is_meant or is_apart) and is_clear and is_few and not all(map(names.is_person, asked)):
            columns.taken["question"] = name
            return


def find_voter(columns: Columns, options: ReadOptions) -> None:
    """People recur, and vote once on an item. A name alone does only where no item repeats."""
    rows, closed, label = len(columns.table), answer_columns(columns), columns.usual("label")
    apart = [n for n in columns.voting if columns.tells_apart(n) and not names.is_source(n)]
    if columns.repeats(*columns.subject) < ROWS_TO_TELL:  # So few may all disagree by chance.
        apart = [name for name in apart if name not in label and closed != [name]]
    named = columns.usual("annotator") or [n for n in columns.voting if _names_voters(columns, n)]
    # A column that is filled like its neighbours, or is the only one with labels, holds votes.
    is_told = "label" in columns.taken or columns.reserved or label
    named = [n for n in named if n in apart] or [
        name for name in named if is_told or not _holds_votes(columns, name, closed)
    ]
    # An id and a name for the same people are one reading.
    named[1:] = [n for n in named[1:] if columns.repeats(n, named[0]) != columns.repeats(n)]
    rivals = [name for name in apart if name not in named]
    is_lacking = not named or columns.repeats(*columns.subject, named[0]) >= rows / 5
    if options.annotator_from != "column":
        named = (named or [name for name in apart if name not in label])[:1]
    elif rivals and (is_lacking or (rows >= ROWS_TO_TELL and not columns.repeats(named[0]))):
        ways = [way for name in rivals[:3] for way in ways_to_part(name, columns.distinct(name))]
        problem = f"a text's rows differ in {listed(rivals)}, which may say who voted, or on what."
        ways += [*({"annotator": name} for name in named), {"annotator_from": "none"}]
        raise Doubt(f"{columns.file}: {problem}", ways)
    columns.take_one("annotator", named)


def _holds_votes(columns: Columns, name: str, closed: list[str]) -> bool:
    is_only = closed == [name] and columns.repeats(*columns.subject) >= ROWS_TO_TELL
    return is_only or any(columns.are_akin(name, other) for other in closed)


def _names_voters(columns: Columns, name: str) -> bool:
    """`first_reviewer` does. `annotator_mood` or `id` does only if its values show it."""
    own, endings = names.words(name), {"name", "code", "email", "username", *names.PEOPLE}
    if not (names.PEOPLE.intersection(own) or names.key(name) in names.IDS):
        return False
    is_sure = bool(own[1:]) and own[-1] in endings | names.IDS and not names.is_summary(name)
    return is_sure or columns.tells_apart(name) or any(map(names.is_person, columns.values(name)))


def ways_to_part(name: str, distinct: pd.Index) -> list[Way]:
    """A column that tells a text's rows apart names people or questions, the likelier first."""
    values = distinct[:20].tolist()
    is_asked = names.asks(name) or 2 * sum(map(names.is_category, values)) >= len(values)
    ways: list[Way] = [{"annotator": name}, {"question_column": name}]
    return ways[::-1] if is_asked else ways[: 2 if len(values) < 20 else 1]


def answer_columns(columns: Columns) -> list[str]:
    """The free columns that could hold answers. One named like an id needs another's labels."""
    closed = [n for n in columns.voting if columns.is_closed(n) and not _sums_up(columns, n)]
    odd = [name for name in closed if names.is_bookkeeping(name) or names.is_remark(name)]
    return [n for n in closed if n not in odd or any(columns.are_akin(n, o) for o in closed)]


def _sums_up(columns: Columns, name: str) -> bool:
    """`overall` is the verdict on a text, unless each person gives their own."""
    is_own = "overall" in names.words(name) and _varies_by_voter(columns, name)
    return names.is_summary(name) and not is_own


def find_answers(columns: Columns, options: ReadOptions) -> Offered:
    """The questions to read. It is empty if one column holds them all, and is taken as label."""
    sets = one_hot_sets(columns, closed := answer_columns(columns))
    homes = {member: name for name, members in sets.items() for member in members}
    offered = {homes.get(n, n): sets[homes[n]] if n in homes else [n] for n in closed}
    wanted = options.named_questions or ([options.label] if options.label else [])
    found = [_named(columns, offered, name) for name in wanted]
    if any(found) and not all(found):
        raise missing_column(columns.file, "questions", columns.table, wanted[found.index({})])
    if any(found):
        return {name: own for one in found for name, own in one.items()}
    varying = [name for name in columns.voting if _varies_by_voter(columns, name)]
    likely = [name for name in offered if name in sets or _is_likely(columns, name, varying)]
    if options.wants_all_questions and "question" not in columns.taken and likely:
        return {name: offered[name] for name in likely}
    usual = [name for name in columns.usual("label") if columns.is_closed(name) or not likely]
    varied = [name for name in likely if name in sets or len(columns.distinct(name)) > 1]
    chosen = usual or (varied if len(varied) == 1 else likely) or list(offered)
    used = [column for name in chosen for column in offered.get(name, [name])]
    plain = [name for name in chosen if name in sets or _sounds_like_a_question(name)]
    is_backed = set(used) & set(varying) or 2 * len(plain) >= len(chosen)
    is_settled = not usual and (plain == chosen or (is_backed and not columns.families(used)[1:]))
    rivals = [] if wanted else _unused_answers(columns, used, likely, varying)
    if rivals or (chosen[1:] and not is_settled):
        raise _which_answers(columns, [*rivals, *chosen], varying)
    if not used[1:]:
        columns.take_one("label", chosen)
    return {name: offered[name] for name in chosen if used[1:]}


def _which_answers(columns: Columns, found: list[str], varying: list[str]) -> Doubt:
    """Columns on which people differ, and yet agree beyond chance, are offered first."""
    judged = [n for n in found if n in varying and columns.agreement([n]) >= _CHANCE]
    ways: list[Way] = [{"label": name} for name in dict.fromkeys([*judged, *found])][:3]
    is_one = len(judged) == 1 or (not judged and len(columns.usual("label")) > 1)
    # A remark in a few set phrases is no question, and shares its labels with none.
    asked = (found, *columns.families([name for name in found if name in columns.table])[:1])
    ways[int(is_one) : int(is_one)] = [{"questions": own} for own in asked if own[1:]]
    voters = [name for name in found if not (columns.is_binary(name) or names.is_category(name))]
    ways += [{"annotator": name} for name in voters[:2] if "annotator" not in columns.taken]
    return Doubt(f"{columns.file}: the votes could be in {listed(found, 20)}.", ways)


def _varies_by_voter(columns: Columns, name: str) -> bool:
    """Whether its labels differ within a text, and within a person, as judgements do."""
    keys = [*columns.subject[:1], *filter(None, [columns.taken.get("annotator")])]
    is_open = columns.repeats(*columns.subject) and columns.is_closed(name)
    return bool(is_open) and not any(columns.determines(key, name) for key in keys)


def _is_likely(columns: Columns, name: str, varying: list[str]) -> bool:
    """Whether it is a judgement, and not a fact about the text or about the annotator."""
    who = columns.taken.get("annotator")
    is_fact = names.is_source(name) or (who and is_attribute(columns, who, name, name))
    # A few people give another age or country on another day.
    if who and names.is_attribute(name) and not columns.is_binary(name):
        is_fact = is_fact or columns.determines(who, name, slack=1.5)
    # Nobody may have disagreed on one question of several with the same labels.
    is_akin = any(columns.answers(name) <= columns.answers(other) for other in varying)
    return not is_fact and (is_akin or not varying or names.is_category(name))


def is_attribute(columns: Columns, who: str, column: str, name: str) -> bool:
    """Whether each person has one value. Without a name to say so, they must have many rows."""
    is_shown = columns.repeats(who) >= max(len(columns.table) / 2, ROWS_TO_TELL / 2)
    is_shown &= len(columns.distinct(column)) > 1 and not names.is_bookkeeping(name)
    is_shown &= names.key(name) not in names.KNOWN and not columns.is_binary(column)
    return (names.is_attribute(name) or is_shown) and columns.determines(who, column)


def _unused_answers(columns: Columns, used: Names, likely: Names, varying: Names) -> Names:
    """Other columns that hold half of the answers, or look more like votes than those chosen."""
    spare = [n for n in columns.voting if n not in used and not names.is_summary(n)]
    if not used:
        return [name for name in spare if columns.is_closed(name) and columns.repeats(name)]
    is_shown = columns.repeats(*columns.subject) >= ROWS_TO_TELL
    judged = [n for n in varying if is_shown and columns.agreement([n]) >= 2 * _CHANCE]
    alike = [n for n in spare if n in likely and columns.answers(n) <= columns.answers(used[0])]
    alike = [n for n in alike if n in judged or names.is_category(n) or names.is_person(n)]
    if len(alike) + bool(set(alike) & set(judged)) > len(used):
        return alike
    is_weak = all(name not in varying or columns.agreement([name]) < _CHANCE / 2 for name in used)
    return [name for name in spare if name in judged and is_weak]


def ask_about_fillers(columns: Columns, options: ReadOptions) -> None:
    """A code such as -1 that only ever fills a whole row may mark a text that was not scored."""
    closed = [n for n in columns.table if columns.is_closed(n) and not names.is_person(n)]
    for code in (-1, -99, 99, -999, 999) if not (options.order or options.label_map) else ():
        having = [name for name in closed if str(code) in columns.answers(name)]
        scale = order_classes(frozenset().union(*map(columns.answers, having)), None)[0]
        rows = {(columns.numbers(name) == code).tobytes() for name in having}
        if having[1:] and len(rows) == 1 and scale[2:]:
            problem = f"{columns.file}: {code} only fills whole rows, as if they had no score."
            raise Doubt(problem, [{"label_map": f"{code}="}, {"order": list(scale)}])


def _sounds_like_a_question(name: str) -> bool:
    is_of_a_vote = len(own := names.words(name)) > 1 and bool(names.LABELS.intersection(own))
    return is_of_a_vote or names.is_category(name) or bool(re.search(r"\w\.\w", name))


def one_hot_sets(columns: Columns, candidates: list[str]) -> Offered:
    """Yes/no columns of which a row ticks just one, by what their names start with."""
    binary = [name for name in candidates if columns.is_binary(name)]
    by_start: Offered = {}
    for name in binary:
        by_start.setdefault(_start_and_rest(name)[0], []).append(name)

    def is_one_hot(members: list[str]) -> bool:
        if len(columns.table) < ROWS_TO_TELL or len(members) < 2 or names.is_person(members[0]):
            return False
        is_answered = np.any([columns.codes(name) >= 0 for name in members], axis=0)
        ticks = np.sum([columns.is_yes(name) for name in members], axis=0)[is_answered]
        least = _ONE_HOT_SHARE if all(_start_and_rest(name)[0] for name in members) else 1
        return ticks.max() == 1 and ticks.mean() >= (least if len(members) > 2 else 1)

    found = {start: members for start, members in by_start.items() if is_one_hot(members)}
    found = found or ({"": binary} if is_one_hot(binary) else {})
    return {start or "label": members for start, members in found.items()}


def _start_and_rest(name: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.+?)[.:=](.+)", name) or re.fullmatch(r"(.+?)_(.+)", name)
    return (match[1], match[2]) if match else ("", name)


def answers_in(columns: Columns, members: list[str]) -> pd.Series:
    """A question's one column, or the class that is ticked among its several."""
    if len(members) == 1:
        return columns.table[members[0]]
    is_prefixed = len({_start_and_rest(name)[0] for name in members}) == 1
    classes = [_start_and_rest(name)[1] if is_prefixed else name for name in members]
    return pd.Series(np.select(list(map(columns.is_yes, members)), classes, ""), dtype=str)


def _named(columns: Columns, offered: Offered, name: str) -> Offered:
    """A column, a set of one-hot columns, or all the columns that start with `name.`."""
    if column := columns.resolve(name):
        return {column: [column]}
    wanted = names.key(name)
    exact = {own: one for own, one in offered.items() if names.key(own) == wanted}
    starting = {o: one for o, one in offered.items() if names.key(_start_and_rest(o)[0]) == wanted}
    return exact or starting
