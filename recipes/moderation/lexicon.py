"""Words in many languages: a model-written lexicon, and the public lists of rude words.

Swapping an English text's words for their translations gives labelled texts in languages that
have none. They are ungrammatical, but they tie each language's own insults to the labels.
"""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd

WRITTEN = Path(__file__).with_name("written")
_UNSPACED = ("ja", "zh")
# In these a word takes endings with no space, and two characters can be a whole word.
_DENSE = (*_UNSPACED, "ko")
_SWAPPED_SHARE = 0.93


class Lexicon:
    def __init__(self, data: Path) -> None:
        table = pd.read_csv(WRITTEN / "lexicon.tsv", sep="\t", quoting=csv.QUOTE_NONE, dtype=str)
        self._table = table.fillna("").set_index("en")
        self.languages = [name for name in self._table if name != "kind"]
        entries = "|".join(sorted(map(re.escape, self._table.index), key=len, reverse=True))
        self._entry = re.compile(rf"(?i)(?<![\w'])(?:{entries})(?![\w'])")
        self._rude = {
            path.stem: path.read_text("utf-8").splitlines()
            for path in (data / "word_lists").glob("*.txt")
        }

    def words(self, language: str, *kinds: str) -> list[str]:
        cells = self._table.loc[self._table["kind"].isin(kinds)].get(language, [])
        return [word for cell in cells for word in cell.split("|") if word]

    def found_in(self, table: pd.DataFrame, kind: str) -> pd.Series:
        """Whether each text has a word of that kind, in its own language."""
        found = pd.Series(False, table.index)
        for language, own in table.groupby("language"):
            words = self.words(language, kind, *([] if kind == "violence" else ["slur"]))
            words += self._rude.get(language, []) if kind == "swearing" else []
            start, shortest = ("", 2) if language in _DENSE else (r"(?<!\w)", 4)
            if words := [re.escape(word) for word in words if len(word) >= shortest]:
                pattern = re.compile(f"{start}(?:{'|'.join(words)})", re.IGNORECASE)
                found[own.index] = [bool(pattern.search(text)) for text in own["text"]]
        return found

    def coverage(self, texts: pd.Series) -> pd.Series:
        """The share of each text's words that have a translation."""
        left = texts.map(lambda text: len(re.findall(r"[\w']+", self._entry.sub("", text))))
        return 1 - left / texts.str.count(r"[\w']+").clip(lower=1)

    def switched(self, text: str, language: str, random: np.random.Generator) -> str:
        cells = self._table[language]

        def swap(match: re.Match) -> str:
            words = cells.get(match[0].lower(), "").split("|")
            is_swapped = words[0] and random.random() < _SWAPPED_SHARE
            return words[random.integers(len(words))] if is_swapped else match[0]

        # Few of these languages would have an article where English does.
        text = re.sub(r"(?i)\b(?:an?|the) ", "", text)
        text = self._entry.sub(swap, text)
        if language in _UNSPACED:
            text = re.sub(r"(?<=[^\x00-\x7f]) +| +(?=[^\x00-\x7f])", "", text)
        return text[:1].upper() + text[1:]
