"""The word that stands for each class, for the models that read label text."""

from collections.abc import Sequence

from annobert.data.labels import find_class, label_key
from annobert.errors import AnnoBERTError, listed, setting
from annobert.settings import Settings


def label_words(classes: Sequence[str], positive: int | None, settings: Settings) -> list[str]:
    """A word for each class, in the classes' order."""
    given = settings.label_words
    if isinstance(given, dict):
        words = {find_class(name, classes): word for name, word in given.items()}
        return _checked([words.get(name, name) for name in classes])
    if given is None:
        if positive is None or all(any(map(str.isalpha, name)) for name in classes):
            return [name.replace("_", " ") for name in classes]
        given = ("yes", "no")
    if len(given) != len(classes):
        raise AnnoBERTError(
            f"{setting('label_words')} needs a word for each of {listed(classes)}, and "
            f"has {listed(given)}."
        )
    if positive is None:
        return _checked(list(given))
    return _checked(list(given if positive == 0 else given[::-1]))


def _checked(words: list[str]) -> list[str]:
    if not all(words) or len(set(map(label_key, words))) < len(words):
        raise AnnoBERTError(f"Each class needs its own label word, and these are {listed(words)}.")
    return words
