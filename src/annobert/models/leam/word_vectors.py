"""Word vectors from a fastText or word2vec text file, with a tokenizer for their words."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, models, pre_tokenizers

from annobert.errors import AnnoBERTError
from annobert.io.sources.opening import open_text
from annobert.support import console
from annobert.support.arrays import Floats

# Such files list the commonest words first. Past these, only the words in use are kept.
_COMMON_WORDS = 50_000
_UNKNOWN = "[UNK]"


def read_word_vectors(path: Path, texts: Sequence[str]) -> tuple[Tokenizer, Floats]:
    splitter = pre_tokenizers.BertPreTokenizer()
    used = {word for text in texts for word, _ in splitter.pre_tokenize_str(text)}
    vectors: dict[str, Floats] = {}
    with (
        open_text(path, "utf-8-sig") as file,
        console.progress("Reading", None, "words") as bar,
    ):
        for number, line in enumerate(file, 1):
            word, _, values = line.rstrip().partition(" ")
            is_header = number == 1 and word.isdigit() and values.isdigit()
            if word and not is_header and (number <= _COMMON_WORDS or word in used):
                vectors[word] = _vector(
                    values, next(iter(vectors.values()), None), f"{path}, line {number}"
                )
            bar.update()
    if used.isdisjoint(vectors):
        raise AnnoBERTError(
            f"{path} has no word of the training texts. Give vectors for their language."
        )
    vectors = {_UNKNOWN: np.zeros_like(next(iter(vectors.values())))} | vectors
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(vectors)}, _UNKNOWN))
    tokenizer.pre_tokenizer = splitter
    return tokenizer, np.stack(list(vectors.values()))


def _vector(values: str, first: Floats | None, place: str) -> Floats:
    try:
        vector = np.array(values.split(), dtype=np.float32)
    except ValueError:
        vector = np.zeros(0, dtype=np.float32)
    if (
        not len(vector)
        or not np.isfinite(vector).all()
        or (first is not None and len(first) != len(vector))
    ):
        raise AnnoBERTError(
            f"{place} is not a word and then as many numbers as the others. Give a .vec text file."
        )
    return vector
