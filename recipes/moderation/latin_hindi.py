"""Hindi as it is typed on a Latin keyboard, which is how much of it is written online."""

import re
import unicodedata

import numpy as np
from indic_transliteration import sanscript

_DEVANAGARI = re.compile("[\u0900-\u0963]+")
_VOWEL = "[aāiīuūeo]"
_CONSONANT = "[^aāiīuūeoṃ~]h?"
# Hindi does not sound a word's last short "a", nor one between two syllables that it can join.
_SILENT = (
    re.compile(f"({_VOWEL}.*[^aāiīuūeo])a$"),
    re.compile(f"({_VOWEL}ṃ?{_CONSONANT})a(?={_CONSONANT}{_VOWEL})"),
)
# People spell each of these sounds in several ways.
_SPELLINGS = {
    "ch": ("ch", "chh"),
    "c": ("ch",),
    "ā": ("a", "a", "aa"),
    "ī": ("i", "i", "i", "ee"),
    "ū": ("u", "u", "oo"),
    "ṃ": ("n",),
    "~": ("n",),
    "ś": ("sh",),
    "ṣ": ("sh",),
    "ṛ": ("ri",),
    "ph": ("f", "ph"),
    "v": ("v", "w"),
}
_SOUND = re.compile("|".join(_SPELLINGS))


def in_latin_letters(text: str, random: np.random.Generator) -> str:
    def typed(match: re.Match) -> str:
        # The dot that marks a borrowed sound is seldom typed.
        letters = unicodedata.normalize("NFD", match[0]).replace("\u093c", "")
        word = sanscript.transliterate(letters, sanscript.DEVANAGARI, sanscript.IAST)
        for silent in _SILENT:
            word = silent.sub(r"\1", word)
        word = word.rstrip("ṃ~") if random.random() < 0.5 else word
        word = _SOUND.sub(lambda one: str(random.choice(_SPELLINGS[one[0]])), word)
        word = re.sub("aa$", "a", re.sub("ee$", "i", word))
        return unicodedata.normalize("NFD", word).encode("ascii", "ignore").decode()

    return _DEVANAGARI.sub(typed, text.replace("\u0964", "."))
