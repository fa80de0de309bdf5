"""From the stacked rows to each question's own, whichever way the files held them."""

from collections.abc import Iterator

import pandas as pd

from annobert import limits
from annobert.data import labels
from annobert.data.labels import label_key
from annobert.errors import AnnoBERTError, listed, option, quoted, unknown
from annobert.io import names
from annobert.io.assembly.choices import respelt, ticked_choices
from annobert.io.assembly.decisions import Questions, with_stored_votes
from annobert.io.assembly.ledger import Ledger
from annobert.io.assembly.times import READINGS
from annobert.io.detection.part import ANSWER, DETAIL, OVERRULES
from annobert.io.detection.tool_answers import question_meant
from annobert.io.read_options import ReadOptions

_KEPT = ["item", "annotator", "label", "gold", "skip", "group", "part", "row", "is_vote", "time"]
_KEPT += [*READINGS, OVERRULES]


def split_questions(rows: pd.DataFrame, options: ReadOptions, ledger: Ledger) -> Questions:
    """Each has the rows that answer it, and those of any file of texts."""
    is_feedback = rows["part"].isin(ledger.joining_parts)
    own, feedback = (rows[~is_feedback], rows[is_feedback]) if is_feedback.any() else (rows, None)
    questions = dict(_by_column(own, ledger)) if len(own) else {}
    are_asked = options.questions or any(part.ticks_are_questions for part in ledger.parts)
    if options.choice is None and are_asked:
        questions = dict(_by_choice(questions, options, ledger))
    if feedback is not None:
        joined = with_stored_votes(questions, feedback, options, ledger)
        questions = {name: own[_KEPT] for name, own in joined.items()}
    questions = _chosen(questions, options, ledger)
    if len(questions) > limits.QUESTIONS:
        raise AnnoBERTError(
            f"The data has {len(questions):,} questions, and the limit is {limits.QUESTIONS}. "
            f"Name those to read with {option('questions')}."
        )
    return questions


def _by_column(rows: pd.DataFrame, ledger: Ledger) -> Iterator[tuple[str, pd.DataFrame]]:
    titles = (part.columns.get("label") or part.columns.get("gold") for part in ledger.parts)
    voting = (part.columns.get("label") for part in ledger.parts if part.has_votes)
    only = next(filter(None, (*voting, *titles)), "label")
    only = "label" if names.key(only) in names.KNOWN else only
    columns = {name.removeprefix(ANSWER): name for name in rows if name.startswith(ANSWER)}
    if not columns and not rows["question"].ne("").any():
        yield only, rows[_KEPT]
        return
    # By what the row says, or else by what its file calls its one label.
    in_file = {at: part.columns.get("label", only) for at, part in enumerate(ledger.parts)}
    asked = rows["question"].where(rows["question"] != "", rows["part"].map(in_file))
    asked = asked.map(labels.common_spellings(asked))
    is_long = (rows["label"] != "") | (rows["question"] != "")
    is_named = rows["question"] != ""
    is_unnamed = is_long & ~is_named & rows["part"].isin(rows["part"][is_named].unique())
    is_answered = is_long | rows[list(columns.values())].ne("").any(axis=1) | ~rows["is_vote"]
    reason = rows["skip"].where(rows["skip"] != "", "no label").mask(is_unnamed, "no question")
    is_kept = is_answered & ~is_unnamed
    rows, asked, is_long = ledger.keep(rows, is_kept, reason), asked[is_kept], is_long[is_kept]
    found = list(dict.fromkeys([*columns, *asked[is_long].unique()]))
    for name in found[: limits.QUESTIONS + 1]:
        in_column = rows[columns[name]].str.strip() if name in columns else ""
        is_own = is_long & (asked == name)
        label = rows["label"].where(is_own, in_column)
        gold = rows["gold"].where(is_own | (len(found) == 1), _gold_of(rows, name))
        # A label map may give a blank a meaning, so a blank in a question's column stays for now.
        is_its = is_own | ~rows["is_vote"] | (~is_long & (name in columns))
        yield name, rows[_KEPT].assign(label=label, gold=gold)[is_its]
    if len(found) > 1 and rows["gold"][~is_long].ne("").any():
        ledger.note(
            "The gold column does not say which question it is for, and was not used. Give each "
            f"its own, such as {quoted(f'{found[0]}_gold')}."
        )


def _gold_of(rows: pd.DataFrame, question: str) -> pd.Series | str:
    """`insult_gold` or, in a file of texts beside the votes, `insult`."""
    details = {names.key(name.removeprefix(DETAIL)): name for name in rows if DETAIL in name}
    own = names.key(question)
    for key in (f"{own}gold", f"gold{own}", own):
        if key in details:
            return rows[details[key]].str.strip().mask(rows["is_vote"] & (key == own), "")
    return ""


def _by_choice(
    questions: Questions, options: ReadOptions, ledger: Ledger
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Where several choices can be ticked, a yes/no question for each."""
    wanted = set(map(label_key, options.named_questions)) - set(map(label_key, questions))
    for name, rows in questions.items():
        ticked = ticked_choices(pd.concat([rows["label"], rows["gold"]]))
        voted, stated = (
            {label_key(one) for cell in rows[role].unique() for one in ticked.get(cell, ())}
            for role in ("label", "gold")
        )
        if is_apart := bool(voted and stated and not voted & stated):
            ticked = ticked_choices(rows["label"])
        choices = pd.Series([one for own in ticked.values() for one in own], dtype=str)
        offered = labels.common_spellings(choices)
        offered = {label_key(choice): choice for choice in sorted(offered.values())}
        is_several = any(len(set(map(label_key, own))) != 1 for own in ticked.values())
        if not offered or not (is_several or (len(questions) == 1 and wanted & offered.keys())):
            yield name, rows
            continue
        if is_apart:
            ledger.note(f"The gold names none of the choices of {quoted(name)}, and was not used.")
            rows = rows.assign(gold="")
        for key, choice in list(offered.items())[: limits.QUESTIONS + 1]:
            said = {one: "yes" if key in map(label_key, ticked[one]) else "no" for one in ticked}
            own_rows = rows.assign(**{r: respelt(rows[r], said) for r in ("label", "gold")})
            yield choice if len(questions) == 1 else f"{name}.{choice}", own_rows


def _chosen(questions: Questions, options: ReadOptions, ledger: Ledger) -> Questions:
    is_a_column = any("label" in part.columns for part in ledger.parts)
    is_a_question = not is_a_column or label_key(options.label or "") in map(label_key, questions)
    wanted = options.named_questions or ([options.label] if options.label and is_a_question else [])
    if not wanted or (not options.questions and len(questions) == 1):
        return questions
    asked = [p.columns.get(role, "") for p in ledger.parts for role in ("questions", "label")]
    asked = ", ".join(asked).split(", ")
    chosen: Questions = {}
    for typed in map(str, wanted):
        key = names.key(question_meant(typed, [*questions, *asked]) or typed)
        starts = {name: (*name.split(".", 1), name.partition("_")[0]) for name in questions}
        found = [name for name in questions if names.key(name) == key]
        found = found or [name for name in questions if key in map(names.key, starts[name])]
        # A question whose choices became questions stands for them all.
        found = found or (list(questions) if key in map(names.key, asked) else [])
        if not found:
            raise unknown("question", typed, questions)
        chosen |= {name: questions[name] for name in found}
    if others := [name for name in questions if name not in chosen]:
        ledger.note(f"Questions that were not asked for, and not read: {listed(others, 20)}.")
    return chosen
