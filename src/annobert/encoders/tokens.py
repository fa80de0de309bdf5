"""From texts to token ids, with nothing heavier than the `tokenizers` library."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from annobert.arrays import Ints
from annobert.encoders.cleaning import clean
from annobert.settings import Settings

_TEXTS_AT_ONCE = 1024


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

    def pieces(self, texts: Sequence[str], most: int | None = None) -> list[list[int]]:
        """Each text's ids with no special token, even where it spells one."""
        pieces = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = texts[start : start + _TEXTS_AT_ONCE]
            chunk = [clean(t, self.settings.cleaning) for t in some]
            for encoding in self.tokenizer.encode_batch_fast(chunk, add_special_tokens=False):
                ids = encoding.ids
                if not self._spelt_out.keys().isdisjoint(ids):
                    ids = [part for one in ids for part in self._spelt_out.get(one, (one,))]
                # Enough of each end for any truncation, so that memory follows max_tokens.
                pieces.append(ids[:most] + ids[-most:] if most and len(ids) > 2 * most else ids)
        return pieces

    def segments(
        self, texts: Sequence[str], contexts: Sequence[str]
    ) -> list[tuple[list[int], list[int]]]:
        """Each text's ids and its context's, ready for `join`."""
        most = self.settings.max_tokens
        around = self.pieces(contexts, most) if any(contexts) else [[]] * len(texts)
        return list(zip(self.pieces(texts, most), around, strict=True))

    def encode(self, texts: Sequence[str], contexts: Sequence[str]) -> list[Tokens]:
        return [self.join(text, context) for text, context in self.segments(texts, contexts)]

    def join(self, text: list[int], context: list[int], label: Sequence[int] = ()) -> Tokens:
        """`text [SEP] context [SEP] label`. The context keeps its end, and the label is not cut."""
        template, settings = self._template, self.settings
        room = settings.max_tokens - len(template.opening) - len(template.closing)
        context_room = min(settings.context_tokens, max(room - len(text) - 3, room // 4))
        second = context[max(len(context) - context_room, 0) :]
        if label:
            second = [*second, *template.closing, *label] if second else list(label)
        tail = [*template.between, *second, *template.pair_closing] if second else []
        room = max(room - len(tail), 1)
        if len(text) > room:
            head = room if settings.truncation == "head" else (room + 1) // 2
            text = text[:head] + text[len(text) - (room - head) :]
        first = [*template.opening, *text, *template.closing]
        return Tokens(first + tail, len(first))

    def pad(self, inputs: Sequence[Tokens], length: int = 1) -> Batch:
        """Pad to the longest input, or to `length` if that is more."""
        shape = (len(inputs), max(length, *(len(tokens.ids) for tokens in inputs)))
        ids, segments = np.full(shape, self.pad_id, np.int64), np.zeros(shape, np.int64)
        for row, tokens in enumerate(inputs):
            ids[row, : len(tokens.ids)] = tokens.ids
            segments[row, : len(tokens.ids)] = 2
            segments[row, : tokens.text_length] = 1
        return Batch(ids, segments)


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
