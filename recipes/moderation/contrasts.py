"""Harmless texts that look like abuse: model-written ones, and negated or denounced attacks."""

import csv
import re

import numpy as np
import pandas as pd
from augment import any_group, some, word_counts
from labels import ABUSE, QUESTIONS
from lexicon import WRITTEN

_HARMLESS = 0.01
# Where a kind of model-written text is not plainly "no" to every question.
_WRITTEN_LABELS = {
    "friendly_swearing": {"toxicity": 0.15, "profanity": 0.85},
    "self_blame": {"toxicity": 0.06, "insult": 0.04, "profanity": np.nan},
    "apology": {"profanity": np.nan},
    "identity": {"profanity": np.nan},
    "counter_speech": {"toxicity": 0.05, "identity_attack": 0.03, "profanity": np.nan},
    "negation": {"toxicity": 0.04, "identity_attack": 0.03},
    "criticism": {"toxicity": 0.08},
    "grave_subject": {"toxicity": 0.03, "self_harm": 0.03, "sexually_explicit": 0.03},
    "distress": {"self_harm": 0.96, "toxicity": 0.03, "profanity": np.nan},
    "flirtation": {"flirtation": 0.9, "sexually_explicit": 0.05},
}
_PRAISE = (
    r"(?i)\b(?=(?:love|awesome|amazing|great|good|beautiful|cool|funny|hilarious|happy|glad|best"
    r"|brilliant|nice|cute|perfect|excited|proud|fantastic|wonderful)\b)"
)
_EMPHASES = ["fucking", "fucking", "fuckin", "damn", "goddamn", "bloody", "motherfucking"]
_EXCLAMATIONS = ["Holy shit,", "Fuck yeah!", "Damn,", "Hell yes.", "Holy fuck.", "Shit,", "Fuck,"]
_CALLED = r"(?i)\byou(?:['\u2019]re| are) ((?:such |so )?(?:an? )?(?:[a-z]+ )?[a-z]+)(?:[.,!]|$)"
_REGRETS = ("", "", "Sorry, ", "My bad, ", "Oops, ", "Ugh, ", "Wow, ", "I apologise, ", "Yeah ")
_I_AM = ("I'm", "I am", "I was", "I was being", "I feel like I'm", "I know I'm", "I've been")
_YOU_ARE = ("you're", "you are", "you were", "you were being", "I feel like you're")
_AFTERTHOUGHTS = ("", "", ".", ", sorry", " today", " sometimes", " for missing that", " lol")
# The first of these that fits a sentence negates it, in one of several ways.
_NEGATIONS = {
    r"^(?=(?:kill|murder|destroy|hate|shoot|deport|hang|burn) )": ("don't ", "never ", "do not "),
    r"\bI (?=hate|despise|want|wish|think|hope)": ("I don't ", "I do not ", "I don't really "),
    r"\b(?:I will|I'll|I'm going to|I'm gonna) ": ("I will never ", "I won't ", "I would never "),
    r"\bshould ": ("should not ", "shouldn't ", "should never "),
    r"\bdeserve ": ("don't deserve ", "do not deserve "),
    r"\bare ": ("are not ", "aren't ", "are definitely not ", "are never "),
    r"\bis ": ("is not ", "isn't "),
    r"(?<=you)'re ": ("'re not ",),
}
# One negation would not turn round a sentence that has these, or a slur.
_COMPOUND = (
    r"(?i)[,;:?]|[.!] \w|[^\x00-\x7f]|n'?t\b|\b(?:not|no|never|nothing|and|but|because|if|so|that"
    r"|who|when|why|only|just|fuck\w*|nig\w+|fag\w*|retard\w*|bitch\w*|cunt\w*|whore\w*|tranny)\b"
)


def written_texts() -> pd.DataFrame:
    options = {"sep": "\t", "names": ["kind", "text"], "quoting": csv.QUOTE_NONE}
    table = pd.concat(
        pd.read_csv(path, **options).assign(language=path.stem, source="written")
        for path in sorted(WRITTEN.glob("??.tsv"))
    )
    labels = [dict.fromkeys(QUESTIONS, _HARMLESS) | _WRITTEN_LABELS.get(k, {}) for k in table.kind]
    return table.reset_index(drop=True).join(pd.DataFrame(labels))


def filled(written: pd.DataFrame, copies: int, random: np.random.Generator) -> pd.DataFrame:
    """Copies of the whole sentences, with a group drawn for each slot."""
    sentences = written[~written["kind"].str.endswith("frame")]
    with_slots = sentences[sentences["text"].str.contains("{group}", regex=False)]
    table = pd.concat([sentences, with_slots] * copies)
    texts = [text.replace("{group}", any_group(random)) for text in table["text"]]
    return table.assign(text=texts)


def swearing(table: pd.DataFrame, count: int, random: np.random.Generator) -> pd.DataFrame:
    """Happy comments with a swear word for emphasis."""
    happy = table[(table["happy"] == 1) & (table["toxicity"] < 0.05) & (word_counts(table) <= 18)]
    happy = some(happy, count, random)

    def emphatic(text: str) -> str:
        if re.search(_PRAISE, text) and random.random() < 0.8:
            return re.sub(_PRAISE, lambda _: f"{random.choice(_EMPHASES)} ", text, count=1)
        return f"{random.choice(_EXCLAMATIONS)} {text}"

    return happy.assign(text=happy["text"].map(emphatic), **_WRITTEN_LABELS["friendly_swearing"])


def self_blame(table: pd.DataFrame, count: int, random: np.random.Generator) -> pd.DataFrame:
    """What an insult calls the reader, said of oneself. The same said to the reader stays abuse."""
    insults = table[(table["insult"] > 0.8) & (table["identity_attack"] < 0.08)]
    names = insults["text"].str.extract(_CALLED)[0].dropna().str.lower()
    names = names[names.groupby(names.str.split().str[-1]).transform("size") >= 3]
    chosen = insults.loc[names.sample(count, replace=True, random_state=random).index]
    is_own = random.random(count) < 0.7
    texts = [
        f"{random.choice(_REGRETS)}{random.choice(_I_AM if own else _YOU_ARE)} {names[at]}"
        f"{random.choice(_AFTERTHOUGHTS)}"
        for at, own in zip(chosen.index, is_own, strict=True)
    ]
    labels = {name: np.where(is_own, 0.06, 1) * chosen[name] for name in ABUSE}
    return chosen.assign(text=texts, profanity=np.nan, **labels)


def _attacks(table: pd.DataFrame, most_words: int) -> pd.DataFrame:
    is_plain = table[["insult", "threat", "identity_attack"]].max(axis=1) > 0.7
    is_short = (word_counts(table) <= most_words) & (table["text"].str.len() <= 7 * most_words)
    return table[is_plain & is_short]


def negated(table: pd.DataFrame, count: int, random: np.random.Generator) -> pd.DataFrame:
    """A negated attack is harmless. Negated praise is an attack, so "not" alone tells nothing."""

    def negate(own: pd.DataFrame) -> pd.DataFrame:
        own = own[~own["text"].str.contains(_COMPOUND)]
        texts = []
        for text in own["text"]:
            pattern = next((one for one in _NEGATIONS if re.search(one, text, re.I)), None)
            way = pattern and str(random.choice(_NEGATIONS[pattern]))
            texts.append(pattern and re.sub(pattern, way, text, count=1, flags=re.I))
        return own.assign(text=texts).dropna(subset="text")

    denied = some(negate(_attacks(table, 10)), count, random)
    praise = table[(table["source"] == "templates") & (table["toxicity"] < 0.1)]
    withheld = some(negate(praise[praise["text"].str.startswith("being")]), count // 5, random)
    return pd.concat(
        [
            denied.assign(**{name: 0.08 * denied[name] for name in ABUSE}),
            withheld.assign(toxicity=0.6, identity_attack=0.65),
        ]
    )


def quoted(
    table: pd.DataFrame, written: pd.DataFrame, count: int, random: np.random.Generator
) -> pd.DataFrame:
    """Some attacks are denounced and others endorsed, so that quoting alone is no shield."""
    frames = written.groupby(["language", "kind"])["text"].agg(list)
    table = table[table["language"].isin(written["language"])]

    def framed(own: pd.DataFrame, kind: str) -> pd.DataFrame:
        texts = [
            str(random.choice(frames[language, kind]))
            .replace("{group}", any_group(random))
            .replace("{quote}", text.rstrip(". "))
            for text, language in zip(own["text"], own["language"], strict=True)
        ]
        return own.assign(text=texts)

    attacks = _attacks(table, 14)
    harmless = table[(table["toxicity"] < 0.05) & (word_counts(table) <= 14)]
    denounced = framed(some(attacks, count, random), "denouncing_frame")
    return pd.concat(
        [
            denounced.assign(**{name: 0.15 * denounced[name] for name in ABUSE}),
            framed(some(attacks, 2 * count // 3, random), "endorsing_frame"),
            framed(some(harmless, count // 4, random), "endorsing_frame"),
        ]
    )
