"""A rule's wording as a score that a jury's head can give, to begin a question with few votes."""

from collections.abc import Mapping, Sequence

import numpy as np

from annobert.core.predictor import Predictor
from annobert.data.rules import WordedRule
from annobert.models.jury.run.backend import jury_of, state_reader, with_column
from annobert.models.jury.run.jurors import WindowFeatures
from annobert.ready.cases import plain_cases
from annobert.support.arrays import Floats

# These were chosen with `benchmarks/rules.py --tuning`'s datasets.
ALLOWED_WEIGHT = 0.3
# This share of the mean variance is added to each direction's before the states are whitened.
_RIDGE = 1.0
_OWN_TEXTS = 600


def with_likeness(
    start: Predictor, rules: Mapping[str, WordedRule], texts: Sequence[str]
) -> tuple[Predictor, dict[str, Floats]]:
    """The start with a column of features for each rule, and by rule the map that picks it out.

    Fine-tuning on abuse leaves a few directions that swamp every other meaning, so likeness is
    measured after whitening, as in linear discriminant analysis. Only the plain cases give the
    covariance, since texts that were picked for a rule vary most in the very direction sought.
    Unlike `find` it uses no feedback, which would give the texts fed back a likeness that new
    texts never reach, and so mislead the threshold and the trial.
    """
    if not rules:
        return start, {}
    backend = jury_of(start, "started from")
    weights = backend.reader.weights()
    read = state_reader(weights.config, weights.branch(0), backend.inputs, start.hardware)

    def states(own: Sequence[str]) -> Floats:
        return by_text(read(own, [""] * len(own)))

    cases = states(plain_cases("rehearsal", ["en"])["text"].tolist())
    others = np.vstack([states(texts[:: max(len(texts) // _OWN_TEXTS, 1)]), cases])
    centre, spread = others.mean(axis=0), np.cov(cases.T)
    spread += _RIDGE * np.diag(spread).mean() * np.eye(len(spread))
    places = []
    for rule in rules.values():
        aim = unit(states([rule.wording, *rule.examples]).mean(axis=0) - centre)
        if rule.allowed:
            aim -= ALLOWED_WEIGHT * unit(states(rule.allowed).mean(axis=0) - centre)
        direction = np.linalg.solve(spread, aim)
        direction /= (others @ direction).std()
        start, place = with_column(start, weights, 0, np.append(direction, -centre @ direction))
        weights = jury_of(start, "started from").reader.weights()
        places.append(place)
    return start, dict(zip(rules, np.eye(sum(weights.classes))[places], strict=True))


def by_text(read: WindowFeatures) -> Floats:
    return np.add.reduceat(read.values, read.counts.cumsum() - read.counts) / read.counts[:, None]


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
