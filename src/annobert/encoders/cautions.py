"""What an answer should say about a text that the encoder did not read well."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from annobert.encoders.tokens import InputBuilder

UNREADABLE = "Most of this text is in a script that the encoder cannot read."
# An English vocabulary has the letters of other scripts, and none of their words.
_TOKENS_TO_KNOW_A_SCRIPT = 600


class Cautions:
    def __init__(self, inputs: InputBuilder) -> None:
        self._inputs = inputs

    def about(self, texts: Sequence[str], contexts: Sequence[str]) -> dict[int, str]:
        """By the text's position. Models that cut and clean as format 1 did have none."""
        settings, found = self._inputs.settings, {}
        for at, (text, context) in enumerate(zip(texts, contexts, strict=True)):
            if settings.cleaning == "undisguise" and not text.isascii() and self._is_foreign(text):
                found[at] = UNREADABLE
            elif settings.max_windows > 1 and self._passes_the_limit(text, context):
                part = "start" if settings.truncation == "head" else "start and end"
                found[at] = (
                    f"This text is longer than the limit of {settings.max_windows} windows, so "
                    f"only its {part} counted."
                )
        return found

    def _passes_the_limit(self, text: str, context: str) -> bool:
        inputs, settings = self._inputs, self._inputs.settings
        # A token takes a character or more, and a window moves on by a third of its length or more.
        if len(text) < settings.max_windows * settings.max_tokens / 3:
            return False
        ((ids, around),) = inputs.segments([text], [context])
        return len(inputs.all_spans(len(ids), around)) > settings.max_windows

    def _is_foreign(self, text: str) -> bool:
        letters = Counter(char for char in self._inputs.cleaned(text[:2000]) if char.isalpha())
        other = {char: count for char, count in letters.items() if _script(char) != "LATIN"}
        if 2 * sum(other.values()) <= letters.total():
            return False
        unread = (count for char, count in other.items() if _script(char) not in self._scripts)
        return 2 * sum(unread) > letters.total()

    @cached_property
    def _scripts(self) -> set[str]:
        tokenizer = self._inputs.tokenizer
        tokens = tokenizer.decode_batch([[one] for one in range(tokenizer.get_vocab_size())])
        counts = Counter(_script(token[-1]) for token in tokens if token)
        return {script for script, count in counts.items() if count >= _TOKENS_TO_KNOW_A_SCRIPT}


def _script(letter: str) -> str:
    script = unicodedata.name(letter, "").partition(" ")[0]
    return "CJK" if script in {"HIRAGANA", "KATAKANA"} else script
