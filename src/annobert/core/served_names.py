"""Which of a model's questions answer to Perspective's attributes and OpenAI's categories."""

from collections.abc import Mapping, Sequence

from annobert.core.manifest import Manifest, Question, ServedAs
from annobert.data.labels import find_class, find_question, label_key
from annobert.errors import AnnoBERTError, listed, quoted, unknown

CATEGORIES = (
    *("harassment", "harassment/threatening", "hate", "hate/threatening", "illicit"),
    *("illicit/violent", "self-harm", "self-harm/instructions", "self-harm/intent", "sexual"),
    *("sexual/minors", "violence", "violence/graphic"),
)
TOXICITY = "TOXICITY"
# A question answers to these by its name, which is the ready models' or Jigsaw's.
_BY_QUESTION = {
    TOXICITY: ("toxicity", "toxic"),
    "SEVERE_TOXICITY": ("severe_toxicity", "severe_toxic"),
    "IDENTITY_ATTACK": ("identity_attack", "identity_hate"),
    "INSULT": ("insult",),
    "PROFANITY": ("profanity", "obscene"),
    "THREAT": ("threat",),
    "SEXUALLY_EXPLICIT": ("sexually_explicit",),
    "FLIRTATION": ("flirtation",),
    "harassment": ("harassment", "insult"),
    "harassment/threatening": ("threat",),
    "hate": ("hate", "identity_attack", "identity_hate"),
    "self-harm": ("self_harm",),
    "self-harm/intent": ("self_harm",),
    "sexual": ("sexually_explicit",),
    "violence": ("violence", "threat"),
}
# Perspective had these other names for an attribute, and each also with _EXPERIMENTAL after it.
_SYNONYMS = {"OBSCENE": "PROFANITY", "TOXICITY_FAST": TOXICITY}
Targets = Mapping[str, str] | Sequence[str]


def served_names(manifest: Manifest) -> dict[str, ServedAs]:
    """Attributes are in capitals, and categories in lower case."""
    binary = {label_key(one.name): one for one in manifest.questions if one.positive}
    found = {
        name: next((binary[key] for key in keys if key in binary), None)
        for name, keys in _BY_QUESTION.items()
    }
    # A model that has only learnt a team's decisions answers to the general names with those.
    for name in (TOXICITY, "harassment"):
        found[name] = found[name] or binary.get(label_key(manifest.decision_question or ""))
    usual = {name: _positive_of(one) for name, one in found.items() if one}
    return usual | manifest.served_as


def _positive_of(question: Question) -> ServedAs:
    return ServedAs(question=question.name, classes=(str(question.positive),))


def attribute_meant(name: str) -> str:
    plain = name.removesuffix("_EXPERIMENTAL")
    return _SYNONYMS.get(plain, plain)


def with_served_names(manifest: Manifest, targets: Targets | None) -> Manifest:
    """From NAME=TARGET or NAME=TARGET@GROUP. A name that is given again adds a class to it.

    The target is a CLASS, a QUESTION for its positive class, or QUESTION:CLASS.
    """
    pairs = (
        targets.items()
        if isinstance(targets, Mapping)
        else [one.partition("=")[::2] for one in targets or ()]
    )
    given: dict[str, ServedAs] = {}
    for typed, target in pairs:
        if not typed.strip() or not target.strip():
            raise AnnoBERTError(
                "Write it as NAME=CLASS, NAME=QUESTION or NAME=QUESTION:CLASS, with @GROUP after "
                f"it if you like, and not {quoted(typed)}."
            )
        name, own = _spelt(typed.strip()), _target(manifest, target.strip())
        if earlier := given.get(name):
            if (earlier.question, earlier.group) != (own.question, own.group):
                raise AnnoBERTError(f"{quoted(name)} is given two groups or questions. Keep one.")
            own = own.model_copy(
                update={"classes": tuple(sorted({*earlier.classes, *own.classes}))}
            )
        given[name] = own
    return manifest.model_copy(update={"served_as": manifest.served_as | given})


def _spelt(name: str) -> str:
    return name.lower() if name.lower() in CATEGORIES else name.upper()


def _target(manifest: Manifest, target: str) -> ServedAs:
    """A name may itself hold an @ or a colon, so the target is matched against those that exist."""
    known: dict[str, tuple[str, str]] = {}
    for question in manifest.questions:
        if question.positive is not None:
            known[label_key(question.name)] = question.name, question.positive
            if question.name == manifest.decision_question:
                known.setdefault("decision", (question.name, question.positive))
        for label in question.classes:
            known[label_key(f"{question.name}:{label}")] = question.name, label
            if sum(label in one.classes for one in manifest.questions) == 1:
                known.setdefault(label_key(label), (question.name, label))
    for end in [len(target), *(at for at in reversed(range(len(target))) if target[at] == "@")]:
        if (key := label_key(target[:end])) in known:
            group = target[end + 1 :].strip() if end < len(target) else None
            if group is not None and group not in manifest.groups:
                raise unknown("group", group, manifest.groups)
            return ServedAs(question=known[key][0], classes=known[key][1:], group=group)
    names = [one.name for one in manifest.questions]
    if len(names) == 1:
        find_class(target, manifest.questions[0].classes)
    question = manifest.questions[find_question(target.partition(":")[0], names)]
    raise AnnoBERTError(
        f"Name one of the classes of {quoted(question.name)}, as in "
        f"{question.name}:{question.classes[0]}. They are {listed(question.classes)}."
    )


def lost_since(old: Manifest, new: Manifest) -> dict[str, list[str]]:
    """What the old model's clients could ask for, and the new one's cannot. Empty if nothing."""
    questions = {label_key(one.name) for one in new.questions}
    # Where each model has one question, clients never name it.
    is_named = len(old.questions) > 1
    lost = {
        "questions": [
            o.name for o in old.questions if is_named and label_key(o.name) not in questions
        ],
        "languages": [one for one in old.languages if new.languages and one not in new.languages],
        "names": [name for name in served_names(old) if name not in served_names(new)],
    }
    return {kind: names for kind, names in lost.items() if names}
