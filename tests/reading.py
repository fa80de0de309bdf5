"""Model-written texts and votes for the tests of reading, and following a question's advice."""

import random
import re

from helpers import advice

import annobert
from annobert import AnnoBERTError


def cast(data):
    table = data.votes.merge(data.items[["item", "text"]])
    columns = ["text", "annotator", "label", *["question"] * ("question" in table)]
    return sorted(table[columns].itertuples(index=False, name=None))


def ways(error):
    """The options of each way that a question offers, as keywords."""
    lines = re.findall(r"^  (\w+=.*)$", str(error), re.MULTILINE)
    return [{name: value for one in advice(line) for name, value in one.items()} for line in lines]


def read_or_follow(source, **options):
    """The reading, by the first advice if it takes any, and whether it did."""
    try:
        return annobert.read(source, **options), False
    except AnnoBERTError as error:
        assert ways(error), error
        return annobert.read(source, **options | ways(error)[0]), True


WORDS = ["tea", "bus", "map", "shelf", "gate", "hall", "bench", "pen", "van", "cup", "jar", "bed"]
TEXTS = [f"The {a} by the {b} was late again" for a in WORDS for b in WORDS[:4]]


def judgements(chance, labels, rate=0.4, people=3):
    """For each text, what several people who mostly agree said."""
    truths = [chance.choice(labels[1:]) if chance.random() < rate else labels[0] for _ in TEXTS]
    slip = lambda truth: truth if chance.random() < 0.85 else chance.choice([truth, *labels])  # noqa: E731
    return [[slip(truth) for _ in range(people)] for truth in truths]


SAID = judgements(random.Random(1), ["fine", "rude"])[:12]
PEOPLE = ["u1", "u2", "u3"]
