"""The names in a report for sharing."""

from dataclasses import replace

import numpy as np

from annobert.annotators.attribute_effects import SMALLEST_GROUP
from annobert.data.dataset import ANONYMOUS, Dataset

_LETTERS = list("BCDFGHJLMNPQRSTVWXZ")


class Pseudonyms:
    """Random letters, since a number could be taken for a colleague's real id."""

    def __init__(self, data: Dataset) -> None:
        self._random, self._length = np.random.default_rng(), 3 + len(data.annotators) // 2000
        real = (*data.annotators, *data.groups)
        self._taken = {word for name in real for word in name.upper().split()}
        self._annotators = {name: f"Annotator {self._code()}" for name in data.annotators}
        self._groups: dict[str, str] = {}

    def _code(self) -> str:
        while (code := "".join(self._random.choice(_LETTERS, min(self._length, 8)))) in self._taken:
            pass
        self._taken.add(code)
        return code

    def group(self, name: str) -> str:
        return self._groups.setdefault(name, f"Group {self._code()}")

    def applied(self, data: Dataset) -> Dataset:
        """A small group would give its members away, so it is left out."""
        names = self._annotators
        groups = {
            self.group(name): sorted(names[member] for member in members if member in names)
            for name, members in data.groups.items()
            if len(members) >= SMALLEST_GROUP
        }
        votes = data.votes.assign(annotator=data.votes["annotator"].map(names).fillna(ANONYMOUS))
        return replace(data, votes=votes, groups=groups, attributes=data.attributes.rename(names))
