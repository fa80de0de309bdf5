"""Telling which language a text is in, but only where that is plain.

A language is an ISO 639-1 code. A short or misspelt text is in none, and so is never turned away.
"""

import math
import re
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from annobert.text.cleaning import without_disguises

# These are read as one language, since the identifier often confuses them in informal writing.
_KIN = {"yue": "zh", "wuu": "zh", "arz": "ar", "ary": "ar", "ms": "id", "jv": "id", "pcm": "en"}
_NO_LANGUAGE = "zxx"
# No other common language has these words. A text with enough of them needs no further look.
_ENGLISH = re.compile(
    r"\b(?:the|and|you|your|it|this|that|with|are|have|has|not|what|they|them|she|his|would|will"
    r"|just|like|about|from|there|when|who|how|why|out|get|i'm|\w+n't|thanks?|fuck\w*|shit)\b"
)
_ENGLISH_SHARE = 0.1
# A short sentence whose other words are also English is told by these, which English lacks.
_FUNCTION_WORDS = {
    "fr": "le les des du une est et je tu il elle nous vous pas que qui dans avec ce sur au",
    "de": "der das und ich nicht ist ein eine mit du dich sie wir auf zu dem",
    "es": "el los las una por para es del que eres muy pero está",
    "it": "il che non sono una di è sei della gli questo",
    "pt": "não um uma que é você com para os muito",
    "nl": "het een niet ik je jij zijn dat voor te",
    "sv": "och att jag inte är en ett du det på",
}
_NOT_WORDS = re.compile(r"https?://\S+|www\.\S+|\S*[@#]\w+|<\w+>|\[\w+\]|\b(?:[aj]?h[aeo]){2,}h?\b")
_WORD = re.compile(r"[^\W\d_]{2,}")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u024f\u1e00-\u1eff]")
_SENTENCE = re.compile(r"[^.!?\n\u3002\uff01\uff1f\u0964]+")
_FEWEST_WORDS = 3
_FEWEST_LETTERS = 4
_CHARACTERS_READ = 1000
_SENTENCES_READ = 200
# How much likelier, as log-odds, a language must be than every readable one. On English comments,
# misspelt ones included, this turns away about one in ten thousand.
_PLAINLY = 3.0
# The identifier takes all its languages to be as common, though Latin and Occitan are not.
_RARE_PRIOR = math.exp(-2)
_SAMPLE = 2000
_LOADING = threading.Lock()
# The share of a dataset's texts, and their number, that make a language one of its own.
_LEAST_SHARE, _FEWEST_TEXTS = 0.01, 3
_NAMES = {
    **{"ar": "Arabic", "bg": "Bulgarian", "bn": "Bengali", "ca": "Catalan", "cs": "Czech"},
    **{"da": "Danish", "de": "German", "el": "Greek", "en": "English", "es": "Spanish"},
    **{"fa": "Persian", "fi": "Finnish", "fr": "French", "he": "Hebrew", "hi": "Hindi"},
    **{"hr": "Croatian", "hu": "Hungarian", "id": "Indonesian", "it": "Italian", "ja": "Japanese"},
    **{"ko": "Korean", "nl": "Dutch", "no": "Norwegian", "pl": "Polish", "pt": "Portuguese"},
    **{"ro": "Romanian", "ru": "Russian", "sk": "Slovak", "sr": "Serbian", "sv": "Swedish"},
    **{"sw": "Swahili", "ta": "Tamil", "th": "Thai", "tl": "Tagalog", "tr": "Turkish"},
    **{"uk": "Ukrainian", "ur": "Urdu", "vi": "Vietnamese", "zh": "Chinese"},
}


def language_name(code: str) -> str:
    return _NAMES.get(code, f"the language {code!r}")


def foreign_language(text: str, readable: Collection[str]) -> str | None:
    """The language that the text is plainly in, if that is none of the readable ones."""
    if "en" in readable and _looks_english(text):
        return None
    chances = _chances(text)
    if _has_foreign_grammar(text, chances):
        chances.pop("en", None)
    best = max(chances, key=chances.__getitem__, default=None)
    nearest = max((chances.get(one, 0.0) for one in readable), default=0.0)
    return best if best and chances[best] > nearest * math.exp(_PLAINLY) else None


def has_readable_sentence(text: str, readable: Collection[str]) -> bool:
    """Otherwise a foreign paragraph would carry any insult past a model."""
    sentences = _SENTENCE.findall(text)
    half = _SENTENCES_READ // 2
    for sentence in (
        sentences if len(sentences) <= 2 * half else sentences[:half] + sentences[-half:]
    ):
        if "en" in readable and len(set(_ENGLISH.findall(sentence.lower()))) > 1:
            return True
        if sentences[1:] and likeliest_language(sentence) in readable:
            return True
    return False


def likeliest_language(text: str) -> str | None:
    if _looks_english(text):
        return "en"
    return next((name for name, chance in _chances(text).items() if chance > 0.5), None)


def languages_of(texts: Sequence[str]) -> dict[str, float]:
    """The languages that a fair share of the texts are in, each with that share."""
    sample = texts[:: max(len(texts) // _SAMPLE, 1)]
    counts = Counter(
        "en" if _looks_english(text) else foreign_language(text, ["en"]) or _english_or_none(text)
        for text in sample
    )
    least = max(_LEAST_SHARE * len(sample), min(_FEWEST_TEXTS, len(sample) / 10))
    return {name: n / len(sample) for name, n in counts.most_common() if name and n >= least}


def _english_or_none(text: str) -> str | None:
    return "en" if _chances(text).get("en", 0) > 0.5 else None


def _looks_english(text: str) -> bool:
    start = text[:_CHARACTERS_READ].lower()
    is_latin = start.isascii() or 2 * len(_OTHER_SCRIPT.findall(start)) < start.count(" ")
    return is_latin and len(_ENGLISH.findall(start)) >= _ENGLISH_SHARE * (start.count(" ") + 1)


def _has_foreign_grammar(text: str, chances: dict[str, float]) -> bool:
    start = text[:_CHARACTERS_READ].lower()
    words = set(start.split())
    return not _ENGLISH.search(start) and any(
        chances.get(name, 0) > chances.get("en", 0) / 2 and len(words & set(own.split())) > 1
        for name, own in _FUNCTION_WORDS.items()
    )


def _chances(text: str) -> dict[str, float]:
    """The probability of each likely language, or nothing if the text is too short to tell."""
    words = _NOT_WORDS.sub(" ", without_disguises(text[:_CHARACTERS_READ]).lower())
    is_long_enough = len(set(_WORD.findall(words))) >= _FEWEST_WORDS
    if not is_long_enough and len(set(_OTHER_SCRIPT.findall(words))) < _FEWEST_LETTERS:
        return {}
    chances: dict[str, float] = {}
    for name, chance in _identifier().rank(words):
        if chance < 1e-6:
            break
        own = _KIN.get(name, name)
        chances[own] = chances.get(own, 0.0) + chance * (1 if own in _NAMES else _RARE_PRIOR)
    chances.pop(_NO_LANGUAGE, None)
    return chances


def prepare_for(text: str) -> None:
    """The identifier takes half a second to unpack, which another core can spend meanwhile."""
    if not _looks_english(text):
        # Two threads that import NumPy at once can each see it half made.
        import_module("py3langid.langid")
        threading.Thread(target=_identifier).start()


def _identifier() -> Any:
    with _LOADING:
        return _loaded_identifier()


@cache
def _loaded_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
