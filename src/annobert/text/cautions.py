"""What an answer should say about a text that a model did not read, or did not read whole."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from annobert.text.languages import foreign_language, has_readable_sentence, language_name
from annobert.text.tokens import InputBuilder

_UNREADABLE = "Most of this text is in a script that the encoder cannot read."
# An English vocabulary has the letters of other scripts, and none of their words.
_TOKENS_TO_KNOW_A_SCRIPT = 600


class Caution(NamedTuple):
    message: str
    # This is set where the text gets no answer, since the model cannot read its language.
    language: str | None = None


class Cautions:
    """A model with no `languages` answers every text, as those of formats 1 and 2 do."""

    def __init__(self, inputs: InputBuilder | None, languages: Sequence[str]) -> None:
        self._inputs, self._languages = inputs, frozenset(languages)

    def about(self, texts: Sequence[str], contexts: Sequence[str]) -> dict[int, Caution]:
        """The cautions, by the position of their text."""
        found = (
            self._about_language(text) or self._about_reading(text, context)
            for text, context in zip(texts, contexts, strict=True)
        )
        return {at: caution for at, caution in enumerate(found) if caution}

    def _about_language(self, text: str) -> Caution | None:
        if not self._languages or not (language := foreign_language(text, self._languages)):
            return None
        problem = f"in {language_name(language)}, which the model does not read"
        if has_readable_sentence(text, self._languages):
            return Caution(f"Most of this text is {problem}.")
        return Caution(f"This text has no label, since it seems to be {problem}.", language)

    def _about_reading(self, text: str, context: str) -> Caution | None:
        if (inputs := self._inputs) is None:
            return None
        settings = inputs.settings
        if settings.cleaning == "undisguise_format_2" and self._is_in_another_script(inputs, text):
            return Caution(_UNREADABLE)
        # A token takes a character or more, and a window moves on by a third of its length or more.
        if settings.max_windows == 1 or len(text) < settings.max_windows * settings.max_tokens / 3:
            return None
        ((ids, around),) = inputs.segments([text], [context])
        if len(inputs.all_spans(len(ids), around)) <= settings.max_windows:
            return None
        part = "start" if settings.truncation == "head" else "start and end"
        return Caution(
            f"This text is longer than the limit of {settings.max_windows} windows, so only its "
            f"{part} counted."
        )

    def _is_in_another_script(self, inputs: InputBuilder, text: str) -> bool:
        if text.isascii():
            return False
        letters = Counter(char for char in inputs.cleaned(text[:2000]) if char.isalpha())
        other = {char: count for char, count in letters.items() if _script(char) != "LATIN"}
        if 2 * sum(other.values()) <= letters.total():
            return False
        unread = (count for char, count in other.items() if _script(char) not in self._scripts)
        return 2 * sum(unread) > letters.total()

    @cached_property
    def _scripts(self) -> set[str]:
        assert self._inputs is not None
        tokenizer = self._inputs.tokenizer
        tokens = tokenizer.decode_batch([[one] for one in range(tokenizer.get_vocab_size())])
        counts = Counter(_script(token[-1]) for token in tokens if token)
        return {script for script, count in counts.items() if count >= _TOKENS_TO_KNOW_A_SCRIPT}


def _script(letter: str) -> str:
    script = unicodedata.name(letter, "").partition(" ")[0]
    return "CJK" if script in {"HIRAGANA", "KATAKANA"} else script
