"""A small export's screen: it answers plainly harmless windows from their words alone."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from annobert.models.jury.run.weights import Reader, Weights
from annobert.support.arrays import Bools, Floats, Ints
from annobert.text.batching import runs_by_size
from annobert.text.tokens import InputBuilder, Tokens

SCREEN_FILE = "screen.safetensors"
_TOKENS_AT_ONCE = 2**14


def words_of(windows: Sequence[Tokens]) -> tuple[Ints, Ints]:
    """The ids of all the windows' own texts, and how many each window has."""
    ids = np.fromiter(chain.from_iterable(one.ids[: one.text_length] for one in windows), np.int64)
    return ids, np.array([tokens.text_length for tokens in windows])


def must_be_read(windows: Sequence[Tokens], is_suspect: Bools) -> Bools:
    """Whatever its estimate, the encoder reads a window with a suspect word, or a context."""
    ids, lengths = words_of(windows)
    has_context = lengths < [len(tokens.ids) for tokens in windows]
    return np.logical_or.reduceat(is_suspect[ids], lengths.cumsum() - lengths) | has_context


def word_summaries(windows: Sequence[Tokens], margins: Floats, vectors: NDArray[np.int8]) -> Floats:
    """Of each window's words: their margins' maximum, log-sum-exp and mean, the logarithm of
    their number, and their vectors' mean and maximum.
    """
    ids, lengths = words_of(windows)
    starts, counts = lengths.cumsum() - lengths, lengths[:, None]
    own, words = margins[ids].astype(float), vectors[ids]
    return np.hstack(
        [
            np.maximum.reduceat(own, starts),
            np.log(np.add.reduceat(np.exp(own), starts)),
            np.add.reduceat(own, starts) / counts,
            np.log(counts),
            np.add.reduceat(words, starts, dtype=np.int32) / counts,
            np.maximum.reduceat(words, starts),
        ]
    )


def in_runs(windows: Sequence[Tokens]) -> list[slice]:
    return list(runs_by_size([tokens.text_length for tokens in windows], _TOKENS_AT_ONCE))


@dataclass(frozen=True)
class Screen:
    """A margin is how far the population's logit lies over a question's threshold."""

    # For each word of the vocabulary, its margin on each question when it stands alone.
    word_margins: Floats
    word_vectors: NDArray[np.int8]
    # Words that are flagged alone, and that the user's texts did not show to be innocent.
    is_suspect: Bools
    # Linear maps from a window's summary, and a constant, to its margins and to its features.
    to_margins: Floats
    to_features: Floats
    # A window is plain if every estimated margin is under its question's cut, or under a single
    # one.
    cut: Floats

    @classmethod
    def read(cls, folder: Path) -> Self:
        arrays: dict[str, Any] = load_file(folder / SCREEN_FILE)
        return cls(**arrays)

    def write(self, folder: Path) -> None:
        arrays = {name: np.ascontiguousarray(one) for name, one in asdict(self).items()}
        save_file(arrays, folder / SCREEN_FILE)

    def guarded_by(self, other: "Screen") -> "Screen":
        """One screen that takes a window for plain only where both do, with this one's features."""

        def maps(screen: Screen, weights: Floats) -> list[Floats]:
            """The weights on each part of a summary, and on the constant."""
            margins, vectors = screen.word_margins.shape[1], screen.word_vectors.shape[1]
            return np.split(weights, np.cumsum([margins] * 3 + [1, vectors, vectors]))

        def joined(ours: Floats, theirs: Floats) -> Floats:
            ours = np.pad(ours, ((0, 0), (0, theirs.shape[1])))
            theirs = np.pad(theirs, ((0, 0), (ours.shape[1] - theirs.shape[1], 0)))
            pairs = enumerate(zip(maps(self, ours), maps(other, theirs), strict=True))
            # The two share the number of words and the constant.
            return np.vstack([sum(pair) if at in (3, 6) else np.vstack(pair) for at, pair in pairs])

        features = self.to_features.reshape(len(self.to_features), -1)
        return Screen(
            np.hstack([self.word_margins, other.word_margins]),
            np.hstack([self.word_vectors, other.word_vectors]),
            self.is_suspect | other.is_suspect,
            joined(self.to_margins, other.to_margins),
            joined(features, other.to_margins[:, :0]).reshape(-1, *self.to_features.shape[1:]),
            np.append(self.cut, other.cut),
        )

    def estimate(self, windows: Sequence[Tokens]) -> tuple[Floats, Bools]:
        """Each window's features, and whether it is plain enough for them to stand."""
        summaries = word_summaries(windows, self.word_margins, self.word_vectors)
        summaries = np.column_stack([summaries, np.ones(len(windows))])
        is_low = (summaries @ self.to_margins < self.cut).all(axis=1)
        is_plain = is_low & ~must_be_read(windows, self.is_suspect)
        return np.tensordot(summaries, self.to_features, 1), is_plain


@dataclass(frozen=True)
class ScreenedReader:
    reader: Reader
    screen: Screen

    @property
    def inputs(self) -> InputBuilder:
        return self.reader.inputs

    def run(self, windows: Sequence[Tokens]) -> Floats:
        if not windows:
            return self.reader.run(windows)
        parts = (self.screen.estimate(windows[run]) for run in in_runs(windows))
        features, is_plain = map(np.concatenate, zip(*parts, strict=True))
        rest = np.flatnonzero(~is_plain).tolist()
        features[rest] = self.reader.run([windows[at] for at in rest])
        return features

    def weights(self) -> Weights:
        return self.reader.weights()

    def write(self, folder: Path) -> None:
        self.reader.write(folder)
        self.screen.write(folder)
