"""What columns are usually called."""

from annobert.data.cells import key as key
from annobert.data.cells import words as words


def _keys(names: str, *suffixes: str) -> frozenset[str]:
    return frozenset(key(name) + suffix for name in names.split() for suffix in suffixes or [""])


_TEXTS = "text comment tweet post message sentence content body utterance statement document review"
_PEOPLE = (
    "annotator worker rater coder labeler labeller reviewer moderator judge contributor "
    "annotated_by labeled_by labelled_by rated_by"
)
PEOPLE = _keys(_PEOPLE)

# For each role, sets of names from the surest to the least sure.
USUAL: dict[str, list[frozenset[str]]] = {
    "text": [
        _keys("text"),
        _keys(_TEXTS, "text", "body") | _keys("test_case full_text"),
        _keys(_TEXTS, "", "s"),
    ],
    "annotator": [
        _keys("annotator", "", "id"),
        _keys(_PEOPLE, "", "id", "name", "email", "s"),
        _keys("user participant person voter mod who", "", "id", "name"),
    ],
    "label": [
        _keys(
            "annotation vote rating class answer judgement judgment response decision verdict "
            "choice label",
            "",
            "s",
        ),
    ],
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
KNOWN = frozenset().union(*(names for tiers in USUAL.values() for names in tiers))
QUESTION_COLUMNS = _keys("question attribute dimension aspect criterion task schema", "", "name")
# When a vote was cast, from the surest name to the least sure.
VOTE_TIMES = [
    _keys(
        "updated decided reviewed moderated annotated labeled labelled rated voted submitted",
        "",
        "at",
        "on",
        "time",
        "date",
    )
    | _keys("decision vote action annotation submit", "time", "date"),
    _keys("timestamp time datetime date when ts created created_at"),
]
ATTRIBUTES = _keys(
    "gender sex age race ethnicity nationality country education religion politics ideology "
    "income orientation sexuality"
)

IDS = _keys("id ids uid uuid hash index idx unnamed row")
TIMES = _keys("time timestamp date datetime created updated started seconds secs duration ms")
ADDRESSES = _keys("url link permalink email ip address")
REMARKS = _keys("note notes remark remarks feedback reason rationale explanation justification")
_OF_A_VOTE = USUAL["label"][0] | {"confidence", "count"}


def is_remark(name: str) -> bool:
    return bool(set(words(name)) & (REMARKS | {"comment", "comments"}))


def is_bookkeeping(name: str) -> bool:
    """Whether a name is that of an id, a time, an address or an annotator's free remark."""
    parts = set(words(name))
    return bool(parts & (IDS | TIMES | ADDRESSES | REMARKS) or (parts & PEOPLE and is_remark(name)))


def is_attribute(name: str) -> bool:
    """Whether a name is that of something about a person, such as `age` or `annotator_team`."""
    own = words(name)
    is_of_a_voter = len(own) > 1 and own[0] in PEOPLE and key(name) not in KNOWN
    is_detail = is_bookkeeping(name) or any(word.isdigit() or word in _OF_A_VOTE for word in own)
    return bool(ATTRIBUTES.intersection(own) or is_of_a_voter) and not is_detail
