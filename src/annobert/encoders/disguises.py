"""Undoing the spellings that people use to get past a filter.

Saved models clean their texts with this. To change what it does, add another `cleaning`.
"""

import math
import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from itertools import chain, groupby

_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")
_FLAG_LETTERS = "[\U0001f1e6-\U0001f1ff]"
_FLAG = re.compile(f"(?<!{_FLAG_LETTERS}){_FLAG_LETTERS}{{2}}(?!{_FLAG_LETTERS})")
_SYMBOLS = re.compile(
    "[\u2190-\u2bff\U0001f000-\U0001faff][\u2190-\u2bff\U0001f000-\U0001faff\u200d]*"
)
# In a symbol's name these mean bold, filled and hollow, and would be read as words for people.
_HOW_DRAWN = re.compile(r"\b(?:HEAVY|BLACK|WHITE) ")
# The one whose name does not say what it means.
_MEANINGS = {"\U0001f595": "fuck you"}
_SPACED = re.compile(
    r"(?<![\w'\u2019])[a-z]([ .*_-])(?:[a-z]\1)+[a-z](?![\w'\u2019])", re.IGNORECASE
)
_MAY_BE_LEET = re.compile(r"[a-z][013457$]|[013457@$][a-z]|[a-z][@!][a-z]", re.IGNORECASE)
_LEET_WORD = re.compile(r"(?:https?://|www\.)\S+|[\w@$]+(?:![\w@$]+)*")
_LEET_INSIDE = re.compile(r"[a-z][013457$]{1,2}[a-z]|^[a-z]\w?[@!][a-z]{1,4}$")
_MEASURE = re.compile(r"\$?\d+(?:st|nd|rd|th|[ap]m|[a-z])")
_LEET_TABLES = (str.maketrans("013457@$!", "oieastasi"), str.maketrans("013457@$!", "oleastasl"))
_MAY_HOLD_AN_ARTICLE = re.compile("a[^aeiou][aeiourlh]")
_LONGEST_WORD = 18
# Rarer words of up to three letters are mostly abbreviations, and would cut up an unknown word.
_COMMON_WORDS = 3000
# Among disguised words, abuse is as likely as an everyday word.
_ABUSE_RANK = 300


class Undisguiser:
    """`vocabulary` is a tokenizer's, whose ids rise as its words get rarer."""

    def __init__(self, vocabulary: Mapping[str, int]) -> None:
        tokens = sorted(vocabulary, key=vocabulary.__getitem__)
        # Byte-level and SentencePiece vocabularies mark the start of a word.
        starts = [token[1:] for token in tokens if token[:1] in "\u0120\u2581"]
        words = [
            w for w in (starts if len(starts) > 100 else tokens) if re.fullmatch("[a-z]{2,}", w)
        ]
        self._ranks = {word: rank for rank, word in enumerate(["a", "i", "u", *words], 1)}
        for word in chain.from_iterable(_rows_of("abuse_words.txt")):
            for form in (word, f"{word}es" if word.endswith(("ss", "ch")) else f"{word}s"):
                self._ranks[form] = min(self._ranks.get(form, _ABUSE_RANK), _ABUSE_RANK)

    def __call__(self, text: str) -> str:
        if not text.isascii():
            text = _FLAG.sub(" flag ", _INVISIBLE.sub("", text))
            text = _SYMBOLS.sub(_named, self._in_latin(unicodedata.normalize("NFKC", text)))
        if _MAY_BE_LEET.search(text):
            text = self._without_leet(text)
        return _SPACED.sub(lambda match: self._as_words(match[0][::2]), text)

    def _in_latin(self, text: str) -> str:
        """Look-alike letters become Latin, unless the text is really in their script."""
        latin = text.translate(_look_alikes())
        if latin == text:
            return text
        words = list(zip(text.split(), latin.split(), strict=True))
        mixed = [bool(re.search("[a-zA-Z]", typed)) for typed, _ in words]
        is_foreign = any(
            not has_latin and any(c.isalpha() and not c.isascii() for c in read)
            for (_, read), has_latin in zip(words, mixed, strict=True)
        )
        is_known = [
            read.strip(".,!?").lower() in self._ranks and len(read) > 3 for _, read in words
        ]
        changed = [typed != read for typed, read in words]
        is_disguised = any(
            is_changed and (has_latin or known)
            for is_changed, has_latin, known in zip(changed, mixed, is_known, strict=True)
        )
        if is_disguised and not is_foreign:
            return latin
        chosen = (
            read if has_latin and known else typed
            for (typed, read), has_latin, known in zip(words, mixed, is_known, strict=True)
        )
        return " ".join(chosen)

    def _without_leet(self, text: str) -> str:
        """Once a text has two plain cases, such as `st0p` and `1d10t`, doubtful ones follow."""
        plain = sum(self._read_leet(word, False) != word for word in _LEET_WORD.findall(text))
        return _LEET_WORD.sub(lambda m: self._read_leet(m[0], plain > 1), text) if plain else text

    def _read_leet(self, word: str, is_expected: bool) -> str:
        lower = word.lower()
        readings = [lower.translate(table) for table in _LEET_TABLES]
        if readings[0] == lower or not readings[0].isalpha() or len(word) > _LONGEST_WORD:
            return word
        known = [reading for reading in readings if reading in self._ranks]
        is_number = not re.search("[a-z]", lower) or bool(_MEASURE.fullmatch(lower))
        if known and (is_expected or (not is_number and len(word) > 2)):
            return min(known, key=self._ranks.__getitem__)
        is_likely = _LEET_INSIDE.search(lower) or (is_expected and not is_number)
        return readings[0] if is_likely and word[0] != "@" else word

    def _as_words(self, letters: str) -> str:
        """The likeliest division into words, by Zipf's law. An unknown word costs by its length."""
        lower, best = letters.lower(), [(0.0, 0)]
        for end in range(1, len(lower) + 1):
            starts = range(max(end - _LONGEST_WORD, 0), end)
            best.append(min((best[at][0] + self._cost(lower[at:end]), at) for at in starts))
        words, end = [], len(lower)
        while end:
            words.append(letters[best[end][1] : end])
            end = best[end][1]
        return " ".join(reversed(words))

    def _cost(self, word: str) -> float:
        rank = self._ranks.get(word)
        if rank is None or (len(word) <= 3 and rank > _COMMON_WORDS):
            # An unknown word would otherwise take in the article before it.
            return 6 + 2.3 * len(word) + (5 if _MAY_HOLD_AN_ARTICLE.match(word) else 0)
        return 4 + math.log(rank + 10)


def _named(symbols: re.Match[str]) -> str:
    """Emoji as their Unicode names, which a vocabulary of words can read. A run counts once."""
    names = (
        _MEANINGS.get(symbol) or _HOW_DRAWN.sub("", unicodedata.name(symbol, symbol)).lower()
        for symbol, _ in groupby(symbols[0].replace("\u200d", ""))
    )
    return f" {', '.join(names)} "


@cache
def _look_alikes() -> dict[int, str]:
    rows = _rows_of("look_alikes.txt")
    return {int(code, 16): letter for letter, *codes in rows for code in codes}


def _rows_of(name: str) -> list[list[str]]:
    lines = files(__package__).joinpath(name).read_text("utf-8").splitlines()
    return [line.split() for line in lines if not line.startswith("#")]
