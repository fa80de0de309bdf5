"""From texts to token ids, with nothing heavier than the `tokenizers` library."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import numpy as np
from tokenizers import Tokenizer

from annobert.settings import Settings
from annobert.support.arrays import Ints
from annobert.support.files import TOKENIZER_FILE
from annobert.text.batching import runs_by_size
from annobert.text.cleaning import Undisguiser, clean, without_disguises, words_of_vocabulary

# The tokenizer takes some hundreds of bytes for each token that it holds.
_CHARACTERS_AT_ONCE = 2**19

Part = TypeVar("Part")


class Tokens(NamedTuple):
    """One input to the encoder. The first `text_length` ids are the text's own segment."""

    ids: list[int]
    text_length: int


class Batch(NamedTuple):
    """Padded inputs. `segments` is 1 for the text, 2 for what follows it, and 0 for padding."""

    ids: Ints
    segments: Ints


@dataclass(frozen=True)
class _Template:
    """The special tokens that an encoder expects around one segment, and around a second."""

    opening: list[int]
    closing: list[int]
    between: list[int]
    pair_closing: list[int]


class InputBuilder:
    """A tokenizer, with the settings by which texts are cleaned, cut and joined."""

    def __init__(self, tokenizer: Tokenizer, pad_id: int, settings: Settings) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer, self.pad_id, self.settings = tokenizer, pad_id, settings
        self._template = _template_of(tokenizer)
        self._spelt_out = _spell_out_special_tokens(tokenizer)

    @cached_property
    def _undisguiser_of_format_2(self) -> Undisguiser:
        return Undisguiser(words_of_vocabulary(self.tokenizer.get_vocab()))

    def cleaned(self, text: str) -> str:
        cleaning = self.settings.cleaning
        if cleaning == "undisguise":
            text = without_disguises(text)
        elif cleaning == "undisguise_format_2":
            text = self._undisguiser_of_format_2.as_format_2_did(text)
        return clean(text, cleaning)

    def pieces(self, texts: Sequence[str], most: int | None = None) -> list[list[int]]:
        """Each text's ids with no special token, even where it spells one."""
        pieces = []
        for run in runs_by_size([len(text) for text in texts], _CHARACTERS_AT_ONCE):
            chunk = [self.cleaned(text) for text in texts[run]]
            for encoding in self.tokenizer.encode_batch_fast(chunk, add_special_tokens=False):
                ids = encoding.ids
                if not self._spelt_out.keys().isdisjoint(ids):
                    ids = [part for one in ids for part in self._spelt_out.get(one, (one,))]
                # Each end keeps enough for any truncation, so that memory follows max_tokens.
                pieces.append(ids[:most] + ids[-most:] if most and len(ids) > 2 * most else ids)
        return pieces

    def segments(
        self, texts: Sequence[str], contexts: Sequence[str]
    ) -> list[tuple[list[int], list[int]]]:
        """Each text's ids and its context's, ready for `join`."""
        most = self.settings.max_tokens
        around = self.pieces(contexts, most) if any(contexts) else [[]] * len(texts)
        return list(zip(self.pieces(texts, most * self.settings.max_windows), around, strict=True))

    def encode(self, texts: Sequence[str], contexts: Sequence[str]) -> list[Tokens]:
        return [self.join(text, context) for text, context in self.segments(texts, contexts)]

    def join(self, text: list[int], context: list[int], label: Sequence[int] = ()) -> Tokens:
        """`text [SEP] context [SEP] label`. The context keeps its end, and the label is not cut."""
        tail, room = self._tail_and_room(len(text), context, label)
        if len(text) > room:
            text = keep_ends(text, room, self.settings.truncation)
        return self._with_tail(text, tail)

    def windows(self, texts: Sequence[str], contexts: Sequence[str]) -> list[list[Tokens]]:
        """For each text, the inputs that cover it, each with the text's context."""
        if self.settings.max_windows == 1:
            return [[tokens] for tokens in self.encode(texts, contexts)]
        covered = []
        for text, context in self.segments(texts, contexts):
            tail, _ = self._tail_and_room(len(text), context)
            spans = self.kept_spans(len(text), context)
            covered.append([self._with_tail(text[start:end], tail) for start, end in spans])
        return covered

    def all_spans(self, length: int, context: list[int]) -> list[tuple[int, int]]:
        """Windows of one size over a text of `length` tokens, which overlap by a fifth or more."""
        room = self._tail_and_room(length, context)[1]
        if length <= room:
            return [(0, length)]
        overlap = room // 5
        count = math.ceil((length - overlap) / (room - overlap))
        size = math.ceil((length + (count - 1) * overlap) / count)
        starts = np.linspace(0, length - size, count).round().astype(int).tolist()
        return [(start, start + size) for start in starts]

    def kept_spans(self, length: int, context: list[int]) -> list[tuple[int, int]]:
        settings = self.settings
        return keep_ends(self.all_spans(length, context), settings.max_windows, settings.truncation)

    def passages(self, text: str, context: str) -> list[tuple[int, int]]:
        """Where each window that is read starts and ends in the text as it was typed, by words."""
        ((ids, around),) = self.segments([text], [context])
        spans = self.all_spans(len(ids), around)
        words = list(re.finditer(r"\S{1,40}", text))
        if self.settings.max_windows == 1 or len(spans) == 1:
            return [(0, len(text))]
        ends = np.cumsum([len(own) for own in self.pieces([word[0] for word in words])])
        kept = self.kept_spans(int(ends[-1]), around)
        places = (np.searchsorted(ends, [start + 1, end]) for start, end in kept)
        return [(words[first].start(), words[last].end()) for first, last in places]

    def context_room(self, text_length: int) -> int:
        """Beside a long text a context gets a quarter of the input or, with windows, half."""
        template, settings = self._template, self.settings
        room = settings.max_tokens - len(template.opening) - len(template.closing)
        least = room // (4 if settings.max_windows == 1 else 2)
        return min(settings.context_tokens, max(room - text_length - 3, least))

    def _tail_and_room(
        self, text_length: int, context: list[int], label: Sequence[int] = ()
    ) -> tuple[list[int], int]:
        """What follows the text, and how many tokens that leaves for the text itself."""
        template = self._template
        second = context[max(len(context) - self.context_room(text_length), 0) :]
        if label:
            second = [*second, *template.closing, *label] if second else list(label)
        tail = [*template.between, *second, *template.pair_closing] if second else []
        taken = len(template.opening) + len(template.closing) + len(tail)
        return tail, max(self.settings.max_tokens - taken, 1)

    def _with_tail(self, text: list[int], tail: list[int]) -> Tokens:
        first = [*self._template.opening, *text, *self._template.closing]
        return Tokens(first + tail, len(first))

    def write(self, model_folder: Path) -> None:
        (model_folder / TOKENIZER_FILE).parent.mkdir(exist_ok=True)
        self.tokenizer.save(str(model_folder / TOKENIZER_FILE))

    @classmethod
    def read(cls, model_folder: Path, pad_id: int, settings: Settings) -> Self:
        return cls(Tokenizer.from_file(str(model_folder / TOKENIZER_FILE)), pad_id, settings)

    def pad(self, inputs: Sequence[Tokens], length: int = 1) -> Batch:
        """Pad to the longest input, or to `length` if that is more."""
        shape = (len(inputs), max(length, *(len(tokens.ids) for tokens in inputs)))
        ids, segments = np.full(shape, self.pad_id, np.int64), np.zeros(shape, np.int64)
        for row, tokens in enumerate(inputs):
            ids[row, : len(tokens.ids)] = tokens.ids
            segments[row, : len(tokens.ids)] = 2
            segments[row, : tokens.text_length] = 1
        return Batch(ids, segments)


def keep_ends(parts: list[Part], most: int, truncation: str) -> list[Part]:
    """At most `most` tokens or windows: from both ends, or from the head."""
    if len(parts) <= most:
        return parts
    head = most if truncation == "head" else (most + 1) // 2
    return parts[:head] + parts[len(parts) - (most - head) :]


def _template_of(tokenizer: Tokenizer) -> _Template:
    def runs(first: str, second: str | None = None) -> list[list[int]]:
        encoding = tokenizer.encode(first, second)
        found: list[list[int]] = [[]]
        previous = True
        for token, special in zip(encoding.ids, encoding.special_tokens_mask, strict=True):
            if special:
                found[-1].append(token)
            elif previous:
                found.append([])
            previous = bool(special)
        return found

    (opening, closing), pair = runs("a"), runs("a", "b")
    between = pair[1][len(closing) :] if len(pair) == 3 else []
    return _Template(opening, closing, between, pair[-1])


def _spell_out_special_tokens(tokenizer: Tokenizer) -> dict[int, list[int]]:
    """Ordinary ids for each special one. XLM-R's vocabulary matches `</s>` even as plain text."""
    tokenizer.encode_special_tokens = True
    return {
        token_id: tokenizer.encode(
            f"{token.content[:1]} {token.content[1:]}", add_special_tokens=False
        ).ids
        for token_id, token in tokenizer.get_added_tokens_decoder().items()
        if token.special and "unk" not in token.content.lower()
    }
