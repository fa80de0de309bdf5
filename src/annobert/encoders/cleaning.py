"""Preparing a text for the tokenizer."""

import re

_URL = re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE)
_USER = re.compile(r"(?<![\w@/])(?:@|/?u/)\w[\w-]*")


def clean(text: str, cleaning: str) -> str:
    """Collapse whitespace. The paper's cleaning also masks URLs and users, and keeps only ASCII."""
    text = " ".join(text.split())
    if cleaning == "paper":
        masked = _USER.sub("<user>", _URL.sub("<url>", text))
        text = " ".join(masked.encode("ascii", "ignore").decode().split())
    return text
