"""The names in a report or a model that is for sharing."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from annobert.annotators.attribute_effects import SMALLEST_GROUP
from annobert.data.cells import words
from annobert.data.dataset import ANONYMOUS, Dataset
from annobert.io.names import ATTRIBUTES

_LETTERS = list("BCDFGHJLMNPQRSTVWXZ")
_ADDRESS_OR_NUMBER = re.compile(r"@|://|\d{5}")


class Pseudonyms:
    """They are random letters, since a number could be taken for a colleague's real id."""

    def __init__(self, annotators: Collection[str], groups: Collection[str]) -> None:
        self._random, self._length = np.random.default_rng(), 3 + len(annotators) // 2000
        self._taken = {word for name in (*annotators, *groups) for word in name.upper().split()}
        self._given: dict[tuple[str, str], str] = {}
        self.of = {name: self._name("Annotator", name) for name in annotators}

    def _name(self, kind: str, real: str) -> str:
        while (kind, real) not in self._given:
            code = "".join(self._random.choice(_LETTERS, min(self._length, 8)))
            if code not in self._taken:
                self._taken.add(code)
                self._given[kind, real] = f"{kind} {code}"
        return self._given[kind, real]

    def group(self, name: str) -> str:
        return self._name("Group", name)

    def machine(self, name: str) -> str:
        return self._name("Machine", name)

    def value(self, attribute: str, value: str) -> str:
        """Only demographics are kept. A team or a manager may name someone in any form."""
        is_demographic = ATTRIBUTES.intersection(words(attribute))
        is_safe = is_demographic and value not in self.of and not _ADDRESS_OR_NUMBER.search(value)
        return value if is_safe or not value else self._name("Value", value)

    def applied(self, data: Dataset) -> Dataset:
        """A small group would give its members away, so it is left out."""
        names = self.of
        groups = {
            self.group(name): sorted(names[member] for member in members if member in names)
            for name, members in data.groups.items()
            if len(members) >= SMALLEST_GROUP
        }
        votes = data.votes.assign(annotator=data.votes["annotator"].map(names).fillna(ANONYMOUS))
        attributes = data.attributes.apply(
            lambda own: own.map(lambda value: self.value(own.name, value), na_action="ignore")
        )
        machines = data.machine_votes["annotator"].map(self.machine)
        return replace(
            data,
            votes=votes,
            groups=groups,
            attributes=attributes.rename(names),
            machines=tuple(sorted(map(self.machine, data.machines))),
            machine_votes=data.machine_votes.assign(annotator=machines),
        )
