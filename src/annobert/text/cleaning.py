"""Preparing a text for the tokenizer, and undoing the spellings that get past a filter.

Saved models clean their texts with this. To change what it does, add another `cleaning`.
"""

import html
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain, groupby

_URL = re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE)
_USER = re.compile(r"(?<![\w@/])(?:@|/?u/)\w[\w-]*")


def clean(text: str, cleaning: str) -> str:
    """Collapse whitespace. The paper's cleaning also masks URLs and users, and keeps only ASCII."""
    text = " ".join(text.split())
    if cleaning == "paper":
        masked = _USER.sub("<user>", _URL.sub("<url>", text))
        text = " ".join(masked.encode("ascii", "ignore").decode().split())
    return text


_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")
_FLAG_LETTERS = "[\U0001f1e6-\U0001f1ff]"
_FLAG = re.compile(f"(?<!{_FLAG_LETTERS}){_FLAG_LETTERS}{{2}}(?!{_FLAG_LETTERS})")
_SYMBOLS = re.compile(
    "[\u2190-\u2bff\U0001f000-\U0001faff][\u2190-\u2bff\U0001f000-\U0001faff\u200d]*"
)
# In a symbol's name these mean bold, filled and hollow, and would be read as words for people.
_HOW_DRAWN = re.compile(r"\b(?:HEAVY|BLACK|WHITE) ")
# This one's name does not say what it means.
_MEANINGS = {"\U0001f595": "fuck you"}
_SPACED = re.compile(
    r"(?<![\w'\u2019])[a-z]([ .*_-])(?:[a-z]\1)+[a-z](?![\w'\u2019])", re.IGNORECASE
)
# Romance and Slavic languages each have several words of one letter, which can follow each other.
_ONE_LETTER_WORDS = re.compile(r"[aeiouy]{3,4}|(?!.*(.)\1)[aikosuvwz]{3,4}")
_RUN_TOGETHER = re.compile(r"(?<![\w/.@-])[a-zA-Z]{10,60}(?![\w/@-])")
_OPENS_A_SENTENCE = re.compile(
    "your?|they|she|what|shut|fuck|kill|hate|stop|nobody|stupid|should|will|away", re.IGNORECASE
)
_INLINE_TAGS = frozenset(
    "a abbr b code del em font i ins mark s small span strike strong sub sup u".split()  # noqa: SIM905
)
_BLOCK_TAGS = (
    "article|aside|blockquote|br|details|div|h[1-6r]|img|li|[ou]l|p|pre|summary|t[dhr]|table"
)
_TAG = re.compile(
    rf"</?({'|'.join(sorted(_INLINE_TAGS))}|{_BLOCK_TAGS})"
    r"""(?:\s++[\w:-]++=(?:"[^"<>]*+"|'[^'<>]*+'|[^\s"'<>]++))*+\s*+/?>""",
    re.IGNORECASE,
)
_IS_HTML = re.compile(r"</\w+>|<(?:br|p|img)\b", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:\w{2,8}|#\d{1,7}|#x[\da-fA-F]{1,6});")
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


def plain_text(text: str) -> str:
    """A forum's HTML as its readers see it. Anything else in angle brackets stays."""
    if "<" in text and _IS_HTML.search(text):
        text = _TAG.sub(lambda tag: "" if tag[1].lower() in _INLINE_TAGS else " ", text)
    return _ENTITY.sub(lambda match: html.unescape(match[0]), text) if "&" in text else text


def without_disguises(text: str) -> str:
    """The cleaning called `undisguise`."""
    return _undisguiser().as_meant(plain_text(text))


@cache
def _undisguiser() -> "Undisguiser":
    return Undisguiser(list(chain.from_iterable(_rows_of("english_words.txt"))))


def words_of_vocabulary(vocabulary: Mapping[str, int]) -> list[str]:
    """Models of format 2 took their words from a tokenizer, whose ids rise as words get rarer."""
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    # Byte-level and SentencePiece vocabularies mark the start of a word.
    starts = [token[1:] for token in tokens if token[:1] in "\u0120\u2581"]
    return [w for w in (starts if len(starts) > 100 else tokens) if re.fullmatch("[a-z]{2,}", w)]


class Undisguiser:
    """`words` run from the commonest down."""

    def __init__(self, words: Sequence[str]) -> None:
        self._ranks = {word: rank for rank, word in enumerate(["a", "i", "u", *words], 1)}
        for word in chain.from_iterable(_rows_of("abuse_words.txt")):
            for form in (word, f"{word}es" if word.endswith(("ss", "ch")) else f"{word}s"):
                self._ranks[form] = min(self._ranks.get(form, _ABUSE_RANK), _ABUSE_RANK)

    def as_meant(self, text: str) -> str:
        text = _SPACED.sub(self._joined_unless_words, self._in_plain_letters(text))
        return _RUN_TOGETHER.sub(self._divided_if_a_sentence, text)

    def as_format_2_did(self, text: str) -> str:
        return _SPACED.sub(lambda run: self._as_words(run[0][::2]), self._in_plain_letters(text))

    def _joined_unless_words(self, run: re.Match[str]) -> str:
        letters = run[0][::2]
        are_words = run[1] == " " and _ONE_LETTER_WORDS.fullmatch(letters.lower())
        is_common = self._ranks.get(letters.lower(), math.inf) <= _COMMON_WORDS
        return run[0] if are_words and not is_common else self._as_words(letters)

    def _divided_if_a_sentence(self, run: re.Match[str]) -> str:
        """Long words of other languages divide too, so it takes known words and a telling one."""
        if run[0].lower() in self._ranks or not _OPENS_A_SENTENCE.search(run[0]):
            return run[0]
        divided = self._as_words(run[0])
        words = divided.lower().split()
        is_sentence = len(words) > 2 and len(run[0]) >= 3 * len(words)
        is_sentence &= any(_OPENS_A_SENTENCE.fullmatch(word) for word in words)
        return divided if is_sentence and all(map(self._is_word, words)) else run[0]

    def _is_word(self, word: str) -> bool:
        rank = self._ranks.get(word)
        return rank is not None and (len(word) > 3 or rank <= _COMMON_WORDS)

    def _in_plain_letters(self, text: str) -> str:
        if not text.isascii():
            text = _FLAG.sub(" flag ", _INVISIBLE.sub("", text))
            text = _SYMBOLS.sub(_named, self._in_latin(unicodedata.normalize("NFKC", text)))
        return self._without_leet(text) if _MAY_BE_LEET.search(text) else text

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
        """Doubtful digits become letters only in a text with two clear cases, such as `1d10t`."""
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
        if not self._is_word(word):
            # An unknown word would otherwise take in the article before it.
            return 6 + 2.3 * len(word) + (5 if _MAY_HOLD_AN_ARTICLE.match(word) else 0)
        return 4 + math.log(self._ranks[word] + 10)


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
