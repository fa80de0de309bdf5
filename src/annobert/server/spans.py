"""A Perspective comment as it is scored: its words without any HTML, and its sentences."""

import html
import math
import re
from itertools import pairwise

_INLINE_TAGS = re.compile(
    "a|abbr|b|big|cite|code|del|em|font|i|ins|kbd|mark|q|s|small|span|strike|strong|su[bp]|time|u",
    re.IGNORECASE,
)
# Spans are offsets into the comment as it was sent, and `html.parser` is quadratic on broken tags.
_MARKUP = re.compile(
    r"""<!--[^<]*?-->|</?([a-z][\w:-]*+)(?:\s(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)?/?>""", re.IGNORECASE
)
# While sentences are found, this stands for each character of a tag.
_UNSEEN = "\0"
_SENTENCE_END = re.compile(
    r"""(?:[.!?\u061f\u0964\u2026]["'\u2019\u201d)]{0,2}\0*+\s|\n|[\u3002\uff01\uff1f]++)"""
    r"[\s\0]*+"
)
_RUN_OF_WORDS = re.compile(r"(?<!\S)(?:\S++\s++){50}(?=(?:\S++\s++){10})")
_MOST_SPANS = 100


def _starts_a_line(markup: re.Match[str]) -> bool:
    return bool(markup[1]) and not _INLINE_TAGS.fullmatch(markup[1])


def without_markup(comment: str) -> str:
    """The text of an HTML comment, with a line for each of its paragraphs."""
    text = html.unescape(_MARKUP.sub(lambda tag: "\n" * _starts_a_line(tag), comment))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def sentences(comment: str, *, is_html: bool) -> list[str]:
    """Parts that together are the whole comment. Very many sentences are taken in runs."""
    text = _MARKUP.sub(_hidden, comment.replace("\n", " ")) if is_html else comment
    words = re.search(r"[^\s\0]", text)
    ends = _SENTENCE_END.finditer(text, words.start() if words else len(text))
    starts = [0, *(match.end() for match in ends if match.end() < len(text))]
    # A sentence that runs on is divided, so that the spans show which passage decided.
    starts = [
        at
        for start, end in pairwise([*starts, len(text)])
        for at in (start, *(m.end() for m in _RUN_OF_WORDS.finditer(text, start, end)))
    ]
    starts = starts[:: math.ceil(len(starts) / _MOST_SPANS)]
    return [comment[start:end] for start, end in pairwise([*starts, len(text)])]


def _hidden(markup: re.Match[str]) -> str:
    """It is as long as the markup, and nothing inside it ends a sentence."""
    return ("\n" * _starts_a_line(markup)).rjust(len(markup[0]), _UNSEEN)
