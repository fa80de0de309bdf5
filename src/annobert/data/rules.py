"""Rules in words: for each question its wording, and perhaps its classes and a few examples."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from annobert import limits
from annobert.data.dataset import Dataset, each_question, with_questions
from annobert.data.labels import label_key
from annobert.errors import AnnoBERTError, listed, quoted

Rules = Mapping[str, Any] | str | os.PathLike[str]
YES_AND_NO = ("no", "yes")
_FORM = 'Write each rule as name = "wording", or as [name] with wording, examples and allowed.'


class WordedRule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    name: str = Field(min_length=1)
    wording: str = Field(min_length=1, max_length=limits.WORDING_CHARACTERS)
    # With other classes than these, the first is for a text that keeps to the rule.
    classes: tuple[str, ...] = Field(YES_AND_NO, min_length=2, max_length=limits.CLASSES)
    # Texts that break the rule, and texts that only seem to.
    examples: tuple[str, ...] = Field((), max_length=limits.RULE_EXAMPLES)
    allowed: tuple[str, ...] = Field((), max_length=limits.RULE_EXAMPLES)


def read_rules(rules: Rules) -> list[WordedRule]:
    place = "the rules" if isinstance(rules, Mapping) else str(rules)
    if not isinstance(rules, Mapping):
        try:
            rules = tomllib.loads(Path(rules).expanduser().read_text("utf-8-sig"))
        except (OSError, TypeError, ValueError, RecursionError) as error:
            raise AnnoBERTError(f"Cannot read {place} as TOML: {error}. {_FORM}") from error
    if list(rules) == ["rules"] and isinstance(rules["rules"], Mapping):
        rules = rules["rules"] if "wording" not in rules["rules"] else rules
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
    return rule


def with_rules(data: Dataset, rules: Sequence[WordedRule]) -> Dataset:
    """The data with each question that has a rule under that rule's own name."""
    if not rules:
        return data
    names = {label_key(rule.name): rule.name for rule in rules}
    if len(rules) == 1 and data.questions == ["label"]:
        names["label"] = rules[0].name
    if not names.keys() & set(map(label_key, data.questions)):
        raise AnnoBERTError(
            f"The rules are {listed(names.values())}, and the data's questions are "
            f"{listed(data.questions)}. Give each column of votes its rule's name."
        )
    questions = [
        replace(one, question=names.get(label_key(one.question), one.question))
        for one in each_question(data)
    ]
    return with_questions(data, questions)
