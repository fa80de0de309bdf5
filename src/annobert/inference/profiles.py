"""From a profile, such as {"gender": "Woman", "age": 34}, to the values that a model knows."""

from collections.abc import Mapping
from typing import Any

from annobert.data.bands import band_of
from annobert.data.labels import label_key, number
from annobert.errors import AnnoBERTError, unknown
from annobert.io.detection import names
from annobert.io.sources.source import cell
from annobert.wording import option


def profile_rows(
    profile: Mapping[str, Any], attributes: Mapping[str, list[str]], *, strict: bool = True
) -> tuple[int, ...]:
    """Each value's place among all the attributes' values. Unless `strict`, unknown ones drop."""
    if not isinstance(profile, Mapping):
        raise AnnoBERTError("A profile is a dict, such as {'gender': 'Woman'}.")
    if profile and strict and not attributes:
        raise AnnoBERTError(
            "This model knows no attributes of annotators. Train a jury on data that was read "
            f"with {option('attributes')}."
        )
    pairs = [(name, value) for name, values in attributes.items() for value in values]
    by_key, rows = {names.key(name): name for name in attributes}, []
    for typed, given in profile.items():
        name = by_key.get(names.key(str(typed)))
        value = name and _value(cell(given), attributes[name])
        if name and value:
            rows.append(pairs.index((name, value)))
        elif strict:
            raise (
                unknown(name, given, attributes[name])
                if name
                else unknown("attribute", typed, attributes)
            )
    return tuple(sorted(set(rows)))


def _value(typed: str, values: list[str]) -> str | None:
    exact = next((value for value in values if label_key(value) == label_key(typed)), None)
    amount = number(typed)
    return exact or (None if amount is None else band_of(float(amount), values))
