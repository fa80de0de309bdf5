"""Rules in words: for each question its wording, and perhaps its classes and a few examples."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from annobert import limits
from annobert.data.cells import key
from annobert.data.dataset import Dataset, each_question, with_questions
from annobert.data.labels import label_key
from annobert.data.relabelling import renamed_classes
from annobert.errors import AnnoBERTError, listed, option, quoted

Rules = Mapping[str, Any] | str | os.PathLike[str]
YES_AND_NO = ("no", "yes")
_FORM = 'Write each rule as name = "wording", or as [name] with wording, examples and allowed.'
# In the sheet that `find` writes, every other column is a rule's.
FOUND_FOR = "found_for"
SHEET_COLUMNS = ("row", FOUND_FOR, "text", "annotator", "notes")
_Text = Annotated[str, Field(min_length=1, max_length=limits.WORDING_CHARACTERS)]
_Texts = Annotated[
    tuple[_Text, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(max_length=limits.RULE_EXAMPLES),
]


class WordedRule(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True
    )

    name: str = Field(min_length=1)
    wording: _Text
    # With other classes than these, the first is for a text that keeps to the rule.
    classes: tuple[_Text, ...] = Field(YES_AND_NO, min_length=2, max_length=limits.CLASSES)
    # Texts that break the rule, and texts that only seem to.
    examples: _Texts = ()
    allowed: _Texts = ()


def read_rules(rules: Rules) -> list[WordedRule]:
    place = "the rules" if isinstance(rules, Mapping) else str(rules)
    if not isinstance(rules, Mapping):
        try:
            rules = tomllib.loads(Path(rules).expanduser().read_text("utf-8-sig"))
        except (OSError, TypeError, ValueError, RecursionError) as error:
            raise AnnoBERTError(f"Cannot read {place} as TOML: {error}. {_FORM}") from error
    if list(rules) == ["rules"] and isinstance(rules["rules"], Mapping):
        rules = rules["rules"] if "wording" not in rules["rules"] else rules
    if isinstance(rules.get("wording"), str):
        raise AnnoBERTError(f"In {place}, a rule has no name. {_FORM}")
    if not 0 < len(rules) <= limits.QUESTIONS:
        raise AnnoBERTError(f"Give 1 to {limits.QUESTIONS} rules in {place}. {_FORM}")
    found = [_rule(str(name), value, place) for name, value in rules.items()]
    if len({label_key(rule.name) for rule in found}) < len(found):
        raise AnnoBERTError(f"Two rules in {place} have the same name. Rename one.")
    return found


def _rule(name: str, value: Any, place: str) -> WordedRule:
    try:
        rule = WordedRule(
            name=name, **(value if isinstance(value, Mapping) else {"wording": value})
        )
    except (ValidationError, TypeError) as error:
        fault = error.errors()[0] if isinstance(error, ValidationError) else None
        reason = f"{fault['loc'][0]}: {fault['msg'].lower()}" if fault else "it has a second name"
        raise AnnoBERTError(f"In {place}, {quoted(name)} is wrong at {reason}. {_FORM}") from None
    if len(set(map(label_key, rule.classes))) < len(rule.classes):
        raise AnnoBERTError(f"In {place}, {quoted(name)} has the same class twice. Keep one.")
    if key(rule.name) in map(key, SHEET_COLUMNS):
        raise AnnoBERTError(
            f"In {place}, a rule is called {quoted(name)}, which is a column's name in a table of "
            "votes. Rename it."
        )
    return rule


def with_rules(data: Dataset, rules: Sequence[WordedRule]) -> Dataset:
    """The data with each question that has a rule under that rule's own name."""
    if not rules:
        return data
    by_key = {label_key(rule.name): rule for rule in rules}
    if len(rules) == 1 and data.questions == ["label"]:
        by_key["label"] = rules[0]
    if not by_key.keys() & set(map(label_key, data.questions)):
        raise AnnoBERTError(
            f"The rules are {listed(rule.name for rule in rules)}, and the data's questions are "
            f"{listed(data.questions)}. Give each column of votes its rule's name."
        )
    questions = [_under(by_key.get(label_key(one.question)), one) for one in each_question(data)]
    return with_questions(data, questions)


def _under(rule: WordedRule | None, data: Dataset) -> Dataset:
    """The rule spells its classes, and the second of two is positive even if it is the commoner."""
    if rule is None:
        return data
    spelt = {label_key(name): name for name in data.classes}
    known = {label_key(name): name for name in rule.classes}
    # A team may have its own words for all the classes, but a stray among the rule's is a slip.
    if set(known) <= set(spelt) and (strays := [spelt[one] for one in spelt if one not in known]):
        raise AnnoBERTError(
            f"The votes on {quoted(rule.name)} include {listed(strays)}, and its classes are "
            f"{listed(rule.classes)}. Correct them, add them to the rule's classes, or leave them "
            f"out with {option('label_map', f'{strays[0]}=')}."
        )
    if set(spelt) <= set(known):
        data = renamed_classes(data, {name: known[one] for one, name in spelt.items()})
        positive = data.positive and known[label_key(data.positive)]
        data = replace(
            data, positive=rule.classes[1] if len(known) == len(spelt) == 2 else positive
        )
    return replace(data, question=rule.name)
