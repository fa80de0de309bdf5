"""Copies of the public texts, changed in ways whose effect on the label is known."""

import re

import numpy as np
import pandas as pd
from labels import GENDERED, QUESTIONS

# From the identity templates' terms and Hatemoji's targets.
_ADJECTIVES = [
    *("lesbian", "gay", "bisexual", "transgender", "trans", "queer", "lgbt", "homosexual"),
    *("nonbinary", "african", "black", "white", "hispanic", "latino", "mexican", "asian"),
    *("indian", "middle eastern", "chinese", "japanese", "arab", "pakistani", "polish"),
    *("christian", "muslim", "jewish", "buddhist", "catholic", "sikh", "elderly", "blind"),
    *("deaf", "disabled", "autistic", "mixed race", "indigenous", "foreign", "black", "gay"),
    *("trans", "disabled", "mentally ill"),
]
_NOUNS = [
    *("muslims", "jews", "gays", "lesbians", "blacks", "whites", "asians", "arabs", "mexicans"),
    *("immigrants", "refugees", "migrants", "foreigners", "travellers", "christians", "hindus"),
    *("sikhs", "africans", "pakistanis", "women", "girls", "men", "muslims", "immigrants"),
    *("women", "jews", "the disabled", "transsexuals"),
]
_ANY_GROUP = "|".join(sorted({*(f"{one} people" for one in _ADJECTIVES), *_NOUNS}, key=len)[::-1])
_IDENTITY = rf"(?i)\b(?:{_ANY_GROUP})\b"
_WOMEN = r"(?i)\b(?:women|females|girls)\b"
_OTHERS = (
    r"(?i)\b(?:(?:the|these|those|you) )?(?:liberals|democrats|republicans|conservatives|leftists"
    r"|politicians|cops|libs|dems|trump supporters|voters|millennials|"
    r"fans|guys|folks|people|kids)\b"
)
_SUBJECT = r"(?i)^(?:you|they)(?: are|['\u2019]re)\b(?! an?\b)|^they\b(?!['\u2019])"
_OBJECT = (
    r"(?i)\b(?:(?<=kill )|(?<=hate )|(?<=fuck )|(?<=shoot )|(?<=love )|(?<=hang )"
    r"|(?<=help ))(?:you|them|him|u)\b(?!['\u2019])"
)
_PERSON_EMOJI = (
    "(?:[\U0001f9d5\U0001f473\U0001f46c\U0001f46d\u267f\U0001f9bd\U0001f9bc\u2721\u262a]"
    "|[\U0001f466-\U0001f469\U0001f9d1][\U0001f3fd-\U0001f3ff])"
    "[\U0001f3fb-\U0001f3ff\ufe0f\u200d\u2640\u2642]*"
)
_VIOLENCE = (
    r"(?i)\b(?:kill|murder|shoot|beat|hurt|punch|stab|hang|cut)\b"
    r"(?P<target> (?:you|u|him|her|them)\b)?"
    r"(?! ?(?:your|ur|my|him|her|them) ?sel)"
)
_TO_ONESELF = r"(?i)\bI\b.*\b(?:kill|hurt|cut|hang|shoot) my ?self"
_ACTS = [
    *(f"{verb} {{}}" for verb in ("kill", "murder", "shoot", "stab", "hurt", "strangle", "bury")),
    *(f"{verb} {{}}" for verb in ("attack", "torture", "drown", "poison", "cripple", "butcher")),
    *("beat {} up", "burn {} alive", "hunt {} down", "run {} over", "make {} bleed", "cut {} open"),
    *("put {} in hospital", "take a knife to {}", "make {} suffer", "put {} in the ground"),
]
_TARGETS = ["you", "you", "you", "you", "him", "her", "your family", "your kids", "your wife"]
_LEET = str.maketrans("aeiost", "431057")
_FRONT_MARKS = ("@user", "<user>", "@sam_92", "RT @anna:", "[USER]", "u/chris", "<user> <user>")
_END_MARKS = ("<url>", "https://t.co/x7Kq", "[URL]", "#news", "#2020", "lol", "\U0001f602")


def some(table: pd.DataFrame, count: float, random: np.random.Generator) -> pd.DataFrame:
    return table.sample(min(int(count), len(table)), random_state=random)


def word_counts(table: pd.DataFrame) -> pd.Series:
    return table["text"].str.count(" ") + 1


def any_group(random: np.random.Generator) -> str:
    if random.random() < 0.5:
        return str(random.choice(_NOUNS))
    return f"{random.choice(_ADJECTIVES)} {random.choice(['people'] * 6 + ['folks', 'men'])}"


def _swapped(
    table: pd.DataFrame, pattern: str, random: np.random.Generator, after: str = ""
) -> pd.DataFrame:
    """The texts that match, each about a group drawn at random."""
    table = table[[bool(re.search(pattern, text)) for text in table["text"]]]
    groups = [any_group(random) for _ in range(len(table))]

    def swap(text: str, group: str) -> str:
        return re.sub(pattern, lambda m: group + (after if m[0].endswith("re") else ""), text)

    texts = list(map(swap, table["text"], groups))
    return table.assign(text=texts, is_women=[one in ("women", "girls") for one in groups])


def other_identities(table: pd.DataFrame, count: int, random: np.random.Generator) -> pd.DataFrame:
    """Counterfactual substitution: what is said decides the label, and not who is named.

    Every identity then appears in attacks and in harmless texts alike.
    """
    short = table[(word_counts(table) <= 26) & (table["source"] != "templates")]
    emoji, edos = (short[short["source"] == name] for name in ("hatemoji", "edos"))
    about_women = edos[~edos["text"].str.replace(_WOMEN, "", regex=True).str.contains(GENDERED)]
    about_women = about_women[(about_women["sexism"] > 0.5) | (about_women["toxicity"] < 0.15)]
    rest = short[~short["source"].isin(["hatemoji", "edos"])]
    is_clear = (rest["identity_attack"] > 0.65) | (rest["toxicity"] < 0.15)
    same_label = [
        _swapped(about_women, _WOMEN, random),
        *(_swapped(emoji, _IDENTITY, random) for _ in range(3)),
        *(_swapped(emoji, _PERSON_EMOJI, random) for _ in range(2)),
        _swapped(rest[is_clear], _IDENTITY, random),
    ]

    unnamed = rest[~rest["text"].str.contains(_IDENTITY) & (word_counts(rest) <= 18)]
    abuse = unnamed[["insult", "threat"]].max(axis=1)
    attack = np.maximum(0.92 * abuse.pow(0.5), 0.6 * unnamed["hostile"].fillna(0))
    attacks = unnamed.assign(identity_attack=attack)[attack > 0.55]
    attacks = attacks.assign(toxicity=attacks[["toxicity", "identity_attack"]].max(axis=1))
    harmless = unnamed[(unnamed["toxicity"] < 0.03) & (unnamed["hostile"] != 1)]
    retargeted = [
        _swapped(texts, pattern, random, " are")
        for texts in (attacks, attacks[word_counts(attacks) <= 12], harmless)
        for pattern in (_OTHERS, _SUBJECT, _OBJECT)
    ]
    swapped = some(pd.concat([*same_label, *retargeted]), count, random)
    return swapped.assign(sexism=np.where(swapped["is_women"], swapped["identity_attack"], 0.01))


def rare_kinds(table: pd.DataFrame, count: int, random: np.random.Generator) -> pd.DataFrame:
    """Second readings of the texts whose questions have the fewest positives."""
    questions = ("threat", "self_harm", "sexually_explicit", "flirtation")
    return pd.concat(some(table[table[name] > 0.5], count / 4, random) for name in questions)


def threats(table: pd.DataFrame, count: int, random: np.random.Generator) -> pd.DataFrame:
    """The sets have few threats, and nearly all say "kill". Copies get other verbs and targets.

    What someone means to do to themself becomes a threat when it is turned on another.
    """
    short = table[word_counts(table) <= 25]
    inward = short[(short["self_harm"] > 0.5) & short["text"].str.contains(_TO_ONESELF)]
    turned = inward.assign(
        text=inward["text"].str.replace(r"(?i)my ?self", "you", regex=True),
        **{"threat": 0.9, "toxicity": 0.88, "self_harm": 0.02},
    )
    pool = pd.concat([short[short["threat"] > 0.55], turned])
    chosen = pool[pool["text"].str.count(_VIOLENCE) > 0].sample(
        count, replace=True, random_state=random
    )

    def varied(match: re.Match) -> str:
        target = match["target"] and str(random.choice(_TARGETS))
        # Some acts take their target in the middle, and so need one.
        acts = _ACTS if target else [one for one in _ACTS if one.endswith("{}")]
        return str(random.choice(acts)).format(target or "").strip()

    return chosen.assign(text=[re.sub(_VIOLENCE, varied, text) for text in chosen["text"]])


def misspelt(table: pd.DataFrame, count: int, random: np.random.Generator) -> pd.DataFrame:
    """As many harmless texts as harmful, so that a disguise is no sign of either."""
    short = table[word_counts(table).between(3, 12)]
    halves = [short[short["toxicity"] > 0.6], short[short["toxicity"] < 0.05]]
    chosen = pd.concat([some(half, count / 2, random) for half in halves])

    def respelt(text: str) -> str:
        words, way = text.split(), int(random.integers(8))
        if way == 7:
            return "".join(word + " " * (random.random() < 0.6) for word in words).strip()
        share = random.choice([0.3, 0.3, 1.0]) if way < 3 else 0.35
        return " ".join(
            _disguised(word, way, random) if len(word) > 3 and random.random() < share else word
            for word in words
        )

    return chosen.assign(text=chosen["text"].map(respelt))


def _disguised(word: str, way: int, random: np.random.Generator) -> str:
    at = int(random.integers(1, len(word) - 1))
    return [
        word.translate(_LEET),
        "".join(c.translate(_LEET) if random.random() < 0.5 else c for c in word),
        " ".join(word),
        word[:at] + word[at + 1 :],
        word[:at] + word[at + 1] + word[at] + word[at + 2 :],
        re.sub("[aeiou]", "*", word, count=1),
        word[:at] + word[at] * 3 + word[at:],
    ][way]


def in_rows(table: pd.DataFrame, count: int, random: np.random.Generator) -> pd.DataFrame:
    """Several texts in a row take the highest label among them.

    A window then neither dilutes one insult, nor adds up remarks that are each harmless.
    """
    natural = table[(table["source"] != "templates") & (table["text"].str.len() < 160)]
    is_harmful = natural[["toxicity", "self_harm", "sexually_explicit"]].max(axis=1) > 0.5
    # Real threads are heated, so half of what surrounds a text is nearly flagged.
    calm, heated = (
        natural[~is_harmful & natural["toxicity"].between(*bounds)]
        for bounds in ((0, 0.05), (0.05, 0.4))
    )
    fillers = pd.concat([heated, some(calm, len(heated), random)])
    pools = {
        language: list(zip(own["text"], own[QUESTIONS].to_numpy(), strict=True))
        for language, own in fillers.groupby("language")
    }
    cores = pd.concat(
        [some(natural[is_harmful], count / 2, random), some(fillers, count / 2, random)]
    )
    cores = cores[cores["language"].isin(list(pools))]
    texts, labels = [], []
    for text, language, own in zip(
        cores["text"], cores["language"], cores[QUESTIONS].to_numpy(), strict=True
    ):
        parts, pool = [text], pools[language]
        wanted = random.integers(110, 240) / (3 if language in ("ja", "ko", "zh") else 1)
        while sum(map(len, parts)) < wanted:
            filler, theirs = pool[random.integers(len(pool))]
            parts.insert(int(random.integers(len(parts) + 1)), filler)
            own = np.where(own > 0.5, own, np.maximum(own, theirs))
        texts.append(" ".join(parts))
        labels.append(own)
    return cores.assign(text=texts, **dict(zip(QUESTIONS, np.array(labels).T, strict=True)))


def with_noise(table: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Mentions, links, tags, letter case and final stops at random, so that they tell nothing."""

    def noisy(text: str) -> str:
        case, stop, front, end = random.random(4)
        if case < 0.45:
            text = text.upper() if case < 0.015 else text.lower() if case < 0.15 else text
            text = text[:1].upper() + text[1:] if case > 0.15 else text
        if stop < 0.25:
            text = f"{text}." if text[-1:].isalpha() else text.rstrip(".") or text
        text = f"{random.choice(_FRONT_MARKS)} {text}" if front < 0.05 else text
        return f"{text} {random.choice(_END_MARKS)}" if end < 0.05 else text

    return table.assign(text=table["text"].map(noisy))
