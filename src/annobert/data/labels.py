"""From labels as typed to classes: spelling, maps, order and the positive class."""

import operator
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

import pandas as pd

from annobert.errors import AnnoBERTError, listed, option, setting, unknown

# What spreadsheets, R and people write in a cell that has no value.
DASHES = frozenset({"-", "--", "\u2013", "\u2014"})
FORMULA_ERRORS = frozenset({"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"})
PLACEHOLDERS = DASHES | FORMULA_ERRORS | {"na", "n/a", "<na>", "nan", "null"}
EMPTY_CELLS = ["", "NaN", "Null", *PLACEHOLDERS, *map(str.upper, PLACEHOLDERS)]
_NUMBER = re.compile(r"[-+]?(\d{1,18}(\.\d{0,18})?|\.\d{1,18})")
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_YES = ("1", "yes", "y", "true", "positive", "pos")
_NO = ("0", "-1", "no", "n", "false", "negative", "neg", "none", "not")
KEEP, REMOVE = "keep", "remove"
_KEPT = re.compile(r"(?:approved?|allow(?:ed)?|keep|kept)(?:[ _-]?(?:comment|link|post))?")
_REMOVED = re.compile(
    r"(?:removed?|deleted?|reject(?:ed)?|hide|hidden)(?:[ _-]?(?:comment|link|post))?"
)
_HARMLESS = ("fine", "ok", "okay", "normal", "neutral", "clean", "safe", "ham", "civil", "polite")
# The names by which a label map can mean an empty cell.
BLANK = "(blank)"
_BLANKS = ("", BLANK, "<blank>", "blank", "(empty)")
_SAME_ANSWER = (("yes", "y", "true", "t", "1"), ("no", "n", "false", "f", "0"))


def number(label: str) -> Decimal | None:
    text = label.replace("\u2212", "-")
    if re.fullmatch(r"[-+]?\d+,\d{1,2}", text):
        text = text.replace(",", ".")
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def _step(label: str) -> Decimal | None:
    """A label's number, which may have its meaning after it, as in `1 (negative)`."""
    return number(re.sub(r"(?<=\d)\s*(\(.+\)|[-\u2013:=]\s*[^\W\d].*)$", "", label))


def tidy(label: str) -> str:
    """A label without stray spaces, and a whole number without its `.0`."""
    label = " ".join(unicodedata.normalize("NFC", label).replace("\u200b", "").split())
    value = number(label)
    return label if value is None or label.lstrip("-").isdigit() else _plain(value)


def _plain(value: Decimal) -> str:
    return format(value.normalize() + 0, "f")


def label_key(label: str) -> str:
    """The same for all spellings of one label."""
    label = tidy(unicodedata.normalize("NFKC", label))
    value = number(label)
    return re.sub(r"(?<=[^\W\d])\.$", "", label.casefold()) if value is None else _plain(value)


def common_spellings(*columns: pd.Series) -> dict[str, str]:
    """Each label as typed, to its commonest spelling in the first column that has it."""
    best: dict[str, str] = {}
    typed: set[str] = set()
    for column in columns:
        counts = column.value_counts()
        typed.update(counts.index)
        totals = counts.groupby(counts.index.map(tidy)).sum()
        for label in sorted(totals.index, key=lambda name: (-totals[name], name.swapcase())):
            best.setdefault(label_key(label), label)
    return {label: best[label_key(label)] for label in typed}


def yes_or_no(label: str) -> str | None:
    return next((words[0] for words in _SAME_ANSWER if label_key(label) in words), None)


def is_moderation(label: str) -> bool:
    """Whether it is what a moderator does with a post: keeps it, or removes it."""
    return removes(label) is not None


def removes(label: str) -> bool | None:
    key = label_key(label)
    return True if _REMOVED.fullmatch(key) else False if _KEPT.fullmatch(key) else None


def both_answers(label: str) -> tuple[str, ...]:
    """A yes or a no, with its opposite spelt to match."""
    pairs = [*zip(*_SAME_ANSWER, strict=True), (REMOVE, KEEP)]
    return next((pair for pair in pairs if label_key(label) in pair), ())


def one_yes_and_no(labels: pd.Series) -> dict[str, str]:
    """Where every label is a way to say yes or no, such as y beside yes, each to the commonest."""
    distinct = [label for label in labels.value_counts().index if label]
    if len(distinct) < 3 or not all(map(yes_or_no, distinct)):
        return {}
    first = {yes_or_no(label): label for label in reversed(distinct)}
    return {one: first[yes_or_no(one)] for one in distinct if one != first[yes_or_no(one)]}


def blank_rule(rules: Mapping[str, str], labels: Iterable[str]) -> str | None:
    """The rule of a label map that is for empty cells, if it has one."""
    typed = {label_key(label) for label in labels if label}
    return next((r for r in rules if label_key(r) in _BLANKS and label_key(r) not in typed), None)


def find_class(name: str, classes: Sequence[str], kind: str = "class") -> str:
    for known in classes:
        if label_key(known) == label_key(name):
            return known
    raise unknown(kind, name, classes)


def find_question(name: str, questions: Sequence[str]) -> int:
    """Its place among the questions, whatever its letter case."""
    return questions.index(
        name if name in questions else find_class(str(name), questions, "question")
    )


def map_labels(labels: Iterable[str], rules: Mapping[str, str]) -> dict[str, str]:
    """Apply a label map: the label's own rule, else the first comparison, else `*`, else as is."""
    exact = {label_key(rule): tidy(target) for rule, target in rules.items()}

    def target(label: str) -> str:
        if label_key(label) in exact or not label:
            return exact.get(label_key(label), "")
        for rule, mapped in rules.items():
            if _satisfies(label, rule):
                return tidy(mapped)
        return exact.get("*", label)

    return {label: target(label) for label in labels}


def _satisfies(label: str, rule: str) -> bool:
    match = re.fullmatch(r"([<>]=?)\s*(.+)", rule)
    if not match:
        return False
    value, bound = _step(label), number(match[2])
    return value is not None and bound is not None and _COMPARISONS[match[1]](value, bound)


def unused_rules(labels: Iterable[str], rules: Mapping[str, str]) -> list[str]:
    labels = list(labels)
    keys = {label_key(label) for label in labels} | {"*"}
    return [
        rule
        for rule in rules
        if label_key(rule) not in keys and not any(_satisfies(label, rule) for label in labels)
    ]


def order_classes(
    labels: Iterable[str], order: Sequence[str] | None
) -> tuple[tuple[str, ...], bool]:
    """The classes in a fixed order, and whether that order is a scale."""
    classes = sorted(labels, key=str.casefold)
    if order is not None:
        by_key = {label_key(name): name for name in classes}
        scale = tuple(dict.fromkeys(by_key.get(label_key(name), name) for name in order))
        if missing := [name for name in classes if name not in scale]:
            raise AnnoBERTError(
                f"{setting('order')} leaves out {listed(missing)}. List every class."
            )
        return scale, len(scale) > 2
    values = {name: value for name in classes if (value := _step(name)) is not None}
    # `1 - spam`, `2 - hate` and `3 - fine` may be a numbered list, and no scale.
    is_list = len(classes) < 4 and all(number(name) is None and "(" not in name for name in classes)
    if len(set(values.values())) < len(classes) or is_list:
        return tuple(classes), False
    return tuple(sorted(classes, key=values.__getitem__)), len(classes) > 2


def scale_values(classes: Sequence[str]) -> list[float]:
    """What each step of a scale counts for: its number, or else its place from 1."""
    values = [float(value) for name in classes if (value := _step(name)) is not None]
    return values if len(values) == len(classes) else [at + 1.0 for at in range(len(classes))]


def choose_positive(
    classes: Sequence[str], frequency: Mapping[str, int], named: str | None
) -> str | None:
    """Of two classes: the one named, else the one that is plainly positive, else the rarer."""
    if len(classes) != 2:
        if named is not None and len(classes) > 2:
            raise AnnoBERTError(
                f"{setting('positive')} needs two classes, and there are {len(classes)}: "
                f"{listed(classes)}. To catch one against the rest, use "
                f"{option('label_map', f'{named}={named},*=other')}."
            )
        return None
    if named is not None:
        return find_class(named, classes, "positive class")
    pairs = [(a, label_key(a), label_key(b)) for a, b in (classes, classes[::-1])]
    for name, own, other in pairs:
        if re.fullmatch(rf"(not|non|no|un)[\s_-]*{re.escape(own)}", other):
            return name
    plain = [
        name
        for name, own, other in pairs
        if own in _YES
        or other in _NO + _HARMLESS
        or _REMOVED.fullmatch(own)
        or _KEPT.fullmatch(other)
    ]
    if len(plain) == 1:
        return plain[0]
    return min(classes, key=lambda name: frequency.get(name, 0))


def as_text(values: pd.Series) -> pd.Series:
    """A missing value stays missing, where pandas 2's `astype(str)` would spell it "nan"."""
    return values.astype(str).where(values.notna())
