"""What columns are usually called, and what else a name suggests. Contents can overrule it."""

import re

from annobert.data.cells import key as key
from annobert.data.cells import words as words


def _keys(names: str, *suffixes: str) -> frozenset[str]:
    return frozenset(key(name) + suffix for name in names.split() for suffix in suffixes or [""])


_TEXTS = "text comment tweet post message sentence content body utterance statement document review"
_PEOPLE = (
    "annotator worker rater coder labeler labeller reviewer moderator judge contributor "
    "annotated_by labeled_by labelled_by rated_by"
)
_LABELS = "annotation vote rating class answer judgement judgment response decision verdict choice"
PEOPLE = _keys(f"{_PEOPLE} expert assessor evaluator grader respondent turker", "", "s")
LABELS = _keys(f"{_LABELS} label", "", "s")
OF_VOTES = PEOPLE | LABELS

# For each role, sets of names from the surest to the least sure.
USUAL: dict[str, list[frozenset[str]]] = {
    "text": [
        _keys("text"),
        _keys(_TEXTS, "text", "body") | _keys("test_case full_text"),
        _keys(_TEXTS, "", "s"),
    ],
    "annotator": [
        _keys("annotator", "", "id"),
        _keys(_PEOPLE, "", "id", "ids", "name", "email", "s"),
        _keys("user participant respondent person voter mod who", "", "id", "name"),
    ],
    "label": [LABELS],
    "item": [
        _keys("item", "", "id"),
        _keys(f"{_TEXTS} instance example sample case doc acl task unit rev", "id"),
        _keys("id uid"),
    ],
    "gold": [
        _keys("gold ground_truth truth hard final adjudicated correct", "label")
        | _keys("gold label_gold gold_standard ground_truth truth true_label adjudicated final")
    ],
    "split": [_keys("split data_split"), _keys("set subset partition fold")],
    "context": [_keys("context parent_text parent_comment parent_post")],
    "group": [_keys("annotator_group rater_group worker_group")],
}
TEXTS = frozenset().union(*USUAL["text"])
KNOWN = frozenset().union(*(names for tiers in USUAL.values() for names in tiers))
_QUESTIONS = _keys("question attribute dimension aspect criterion task schema", "", "name")
_DONE = "updated decided reviewed moderated annotated labeled labelled rated voted submitted"
# When a vote was cast, from the surest name to the least sure.
VOTE_TIMES = [
    _keys(_DONE, "", "at", "on", "time", "date")
    | _keys("decision vote action annotation submit", "time", "date"),
    _keys("timestamp time datetime date when ts created created_at"),
]
ATTRIBUTES = _keys(
    "gender sex age race ethnicity nationality country education religion politics ideology "
    "income orientation sexuality"
)
IDS = _keys("id ids uid uuid hash index idx unnamed row")
TIMES = _keys("time timestamp date datetime created updated started seconds secs duration ms")
REMARKS = _keys("note notes remark remarks feedback reason rationale explanation justification")
COUNTS = _keys("count counts n num number total votes")
_BOOKKEEPING = IDS | TIMES | REMARKS | _keys("url link permalink email ip address")
_SUMMARIES = _keys(
    "gold majority maj consensus final overall aggregate aggregated count counts num number total "
    "sum mean avg average median mode std agreement agree disagreement confidence confident sure "
    "certainty share percent pct unanimous pred predicted prediction predictions resolved tied "
    "length soft dist distribution probs tokens mask"
)
_SOURCES = _keys(
    "source subreddit lang language platform channel forum dataset bot batch round author site "
    "domain year month kind status role"
)
_CATEGORY = re.compile(
    r"(?:abus|aggress|attack|bully|condescen|controvers|crime|crimin|cyberbull|dehuman|derogat"
    r"|discriminat|disgust|explicit|extremis|flirt|harass|harm(?:ful|less)|hateful|hostil|humiliat"
    r"|illegal|illicit|incit|incivil|inappropriat|insult|misinfo|misogyn|obscen|offen[sc]|porn"
    r"|profan|racis|racial|sarcas|sever[ei]|sexis|sexual|slur|stereotyp|suicid|swear|terror|threat"
    r"|toxi|troll|uncivil|unsafe|violen|vulgar|sentiment|emotion|relevan|politic|religio)\w*"
    r"|hate|harm|rude|rudeness|spam|scam|nsfw|gore|drugs|weapons|identity|irony|humou?r|anger|fear"
    r"|sadness|surprise|neutral|neither|none|other|normal|clean|safe|positive|negative|target|topic"
    r"|tone|stance|bias|fake|disability|origin|race|gender|sports?|business|health|science|question"
    r"|(?!annotation)\w{3,}(?:ism|phob(?:ia|ic)|ness|tion|ful|less)"
)
_FIRST_NAMES = _keys(
    "ali alice ana ann anna anne alex ben bob carol carlos chen chris cy dana dave david emma erin "
    "frank grace james jane john jose laura lena lisa maria mark mary mike omar paul peter priya "
    "sam sara sarah tom"
)


def asks(name: str) -> bool:
    return key(name) in _QUESTIONS


def is_remark(name: str) -> bool:
    return bool(set(words(name)) & (REMARKS | {"comment", "comments"})) and len(words(name)) < 4


def is_bookkeeping(name: str) -> bool:
    """Whether a name is that of an id, a time, an address or an annotator's free remark."""
    parts = set(words(name))
    return bool(parts & _BOOKKEEPING or (parts & PEOPLE and is_remark(name)))


def is_attribute(name: str) -> bool:
    """Whether a name is that of something about a person, such as `age` or `annotator_team`."""
    own = words(name)
    is_of_a_voter = len(own) > 1 and own[0] in PEOPLE and key(name) not in KNOWN
    is_detail = is_summary(name) or is_bookkeeping(name)
    is_detail |= any(word.isdigit() or word in LABELS for word in own)
    return bool(ATTRIBUTES.intersection(own) or is_of_a_voter) and not is_detail


def is_summary(name: str) -> bool:
    """Whether a name is that of something worked out from the votes, or said about them."""
    own = words(name)
    is_count = (len(own) > 1 and own[0] == "n") or name[:1] == "#"
    return is_count or bool(_SUMMARIES.intersection(own))


def is_source(name: str) -> bool:
    """Whether a name is that of where a text came from, and not of a judgement of it."""
    return key(name) in _SOURCES


def is_category(name: str) -> bool:
    own = words(name)
    is_asked = name.endswith("?") or (len(own) > 1 and own[0] in {"is", "has", "contains"})
    return not PEOPLE.intersection(own) and (is_asked or any(map(_CATEGORY.fullmatch, own)))


def is_person(name: str) -> bool:
    """Such as `rater_3`, `label_2`, `en_a1` or `alice`. Most real names are not known as one."""
    own = [word for word in words(name) if word not in LABELS]
    is_numbered = re.fullmatch(r"(.* )?(a|ann?o?t?|r|user|person) \d+", " ".join(own))
    is_slot = len(own) == 1 and own[0].isdigit() and len(words(name)) > 1
    is_known = bool(own) and own[0] in _FIRST_NAMES and not is_category(name)
    return bool(PEOPLE.intersection(own) or is_numbered or is_slot or is_known or "@" in name[1:])
