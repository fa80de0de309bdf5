"""Whether a column's name sounds like a person, a category or a summary of the votes."""

import re

from annobert.io import names

VOTE_WORDS = frozenset({"label", "vote", "rating", "annotation", "annotations", "ann", "anno"})
_SUMMARY_WORDS = frozenset(
    {"gold", "majority", "maj", "consensus", "final", "overall", "aggregate", "aggregated"}
    | {"count", "num", "number", "total", "sum", "mean", "avg", "average", "median", "mode", "std"}
    | {"agreement", "agree", "disagreement", "confidence", "share", "percent", "pct", "unanimous"}
    | {"pred", "predicted", "prediction", "resolved", "tied", "length"}
)
_CATEGORY = re.compile(
    r"(?:abus|aggress|attack|bully|condescen|controvers|crime|crimin|cyberbull|dehuman|derogat"
    r"|discriminat|disgust|explicit|extremis|flirt|harass|harm(?:ful|less)|hateful|hostil|humiliat"
    r"|illegal|illicit|incit|incivil|inappropriat|insult|misinfo|misogyn|obscen|offen[sc]|porn"
    r"|profan|racis|racial|sarcas|sever[ei]|sexis|sexual|slur|stereotyp|suicid|swear|terror|threat"
    r"|toxi|troll|uncivil|unsafe|violen|vulgar|sentiment|emotion|relevan|politic|religio)\w*"
    r"|hate|harm|rude|rudeness|spam|scam|nsfw|gore|drugs|weapons|identity|irony|humou?r|anger|fear"
    r"|sadness|surprise|neutral|neither|none|other|normal|clean|safe|positive|negative|target|topic"
    r"|tone|stance|bias|fake|disability|origin|race|gender|sports?|business|health|science"
    r"|\w{3,}(?:ism|phob(?:ia|ic)|ness|tion|ful|less)"
)
_FIRST_NAME = re.compile(
    r"ali(?:ce)?|ana|ann[ae]?|alex|ben|bob|carol|carlos|chen|chris|dana|dave|david|emma|erin|frank"
    r"|grace|james|jane|john|jose|laura|lena|lisa|maria|mark|mary|mike|omar|paul|peter|priya|sarah?"
)
_SHORT_WORDS = frozenset({"age", "bot", "cat", "day", "key", "set", "sex", "src", "sub", "tag"})
_ABOUT_THE_TEXT = frozenset(
    {"source", "subreddit", "lang", "language", "platform", "channel", "forum", "dataset", "bot"}
    | {"batch", "round", "author", "site", "domain", "year", "month", "kind", "status"}
)


def is_summary(name: str) -> bool:
    """Whether a name is that of something worked out from the votes."""
    words = names.words(name)
    is_count = (len(words) > 1 and words[0] == "n") or words == ("votes",) or name[:1] == "#"
    return is_count or bool(_SUMMARY_WORDS.intersection(words))


def is_category(name: str) -> bool:
    words = names.words(name)
    if names.PEOPLE.intersection(words):
        return False
    is_yes_or_no = len(words) > 1 and words[0] in {"is", "has", "contains"}
    return is_yes_or_no or any(_CATEGORY.fullmatch(word) for word in words)


def is_person(name: str) -> bool:
    """Such as `rater_3`, `R2`, `7`, `JS` or `alice`. Most real names are not known to be one."""
    words = [word for word in names.words(name) if word not in VOTE_WORDS] or [""]
    if names.PEOPLE.intersection(words) or words[-1].isdigit():
        return True
    is_known = all(len(word) <= 3 or _FIRST_NAME.fullmatch(word) for word in words)
    return is_known and not is_category(name) and not _SHORT_WORDS.intersection(words)


def is_named_for_a_voter(name: str) -> bool:
    words = names.words(name)
    return len(words) > 1 and bool((names.PEOPLE | VOTE_WORDS).intersection(words))


def is_about_the_text(name: str) -> bool:
    """Whether a name is that of where a text came from, and not of a judgement of it."""
    return names.key(name) in _ABOUT_THE_TEXT
