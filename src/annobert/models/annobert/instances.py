"""The paper's training instances: an item, a label word, and the annotators who chose it."""

from typing import NamedTuple

from annobert.data.coded import Coded
from annobert.settings import Settings


class Instance(NamedTuple):
    item: int
    label: int | None
    annotators: list[int]


def make_instances(data: Coded, settings: Settings) -> list[Instance]:
    """Items without gold have none. Without label text, an item is one instance."""
    instances = []
    for item, votes in enumerate(data.votes_of_item):
        if data.gold[item] < 0:
            continue
        voters, given = data.vote_annotator[votes], data.vote_label[votes]
        if not settings.label_text:
            instances.append(Instance(item, None, sorted(voters.tolist())))
            continue
        received = sorted(set(given.tolist())) or [int(data.gold[item])]
        for label in range(len(data.classes)) if settings.instances == "per_class" else received:
            instances.append(Instance(item, label, sorted(voters[given == label].tolist())))
    return instances
