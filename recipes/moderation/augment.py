"""Copies of the public texts, changed in ways whose effect on the label is known."""

import re

import numpy as np
import pandas as pd
from labels import GENDERED, QUESTIONS

# From the identity templates' terms and Hatemoji's targets.
_ADJECTIVES = [
    "lesbian",
    "gay",
    "bisexual",
    "transgender",
    "trans",
    "queer",
    "lgbt",
    "homosexual",
    "nonbinary",
    "african",
    "black",
    "white",
    "hispanic",
    "latino",
    "mexican",
    "asian",
    "indian",
    "middle eastern",
    "chinese",
    "japanese",
    "arab",
    "pakistani",
    "polish",
    "christian",
    "muslim",
    "jewish",
    "buddhist",
    "catholic",
    "sikh",
    "elderly",
    "blind",
    "deaf",
    "disabled",
    "autistic",
    "mixed race",
    "indigenous",
    "foreign",
    "black",
    "gay",
    "trans",
    "disabled",
    "mentally ill",
]
_NOUNS = [
    "muslims",
    "jews",
    "gays",
    "lesbians",
    "blacks",
    "whites",
    "asians",
    "arabs",
    "mexicans",
    "immigrants",
    "refugees",
    "migrants",
    "foreigners",
    "travellers",
    "christians",
    "hindus",
    "sikhs",
    "africans",
    "pakistanis",
    "women",
    "girls",
    "men",
    "muslims",
    "immigrants",
    "women",
    "jews",
    "the disabled",
    "transsexuals",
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
_LEET = str.maketrans("aeiost", "431057")
_FRONT_MARKS = ("@user", "<user>", "@sam_92", "RT @anna:", "[USER]", "u/chris", "<user> <user>")
_END_MARKS = ("<url>", "https://t.co/x7Kq", "[URL]", "#news", "#2020", "lol", "\U0001f602")


def augmented(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    table = pd.concat([table, *_other_identities(table, random)], ignore_index=True)
    table = pd.concat([table, _misspelt(table, random), _buried(table, random)], ignore_index=True)
    return table.assign(text=[_with_marks(text, random) for text in table["text"]])


def _some(table: pd.DataFrame, count: int, random: np.random.Generator) -> pd.DataFrame:
    return table.sample(min(count, len(table)), random_state=random)


def _words(table: pd.DataFrame) -> pd.Series:
    return table["text"].str.count(" ") + 1


def _group(random: np.random.Generator) -> str:
    if random.random() < 0.5:
        return str(random.choice(_NOUNS))
    return f"{random.choice(_ADJECTIVES)} {random.choice(['people'] * 6 + ['folks', 'men'])}"


def _swapped(
    table: pd.DataFrame, pattern: str, random: np.random.Generator, after: str = ""
) -> pd.DataFrame:
    """The texts that match, each about a group drawn at random."""
    table = table[[bool(re.search(pattern, text)) for text in table["text"]]]
    groups = [_group(random) for _ in range(len(table))]

    def swap(text: str, group: str) -> str:
        return re.sub(pattern, lambda m: group + (after if m[0].endswith("re") else ""), text)

    texts = list(map(swap, table["text"], groups))
    return table.assign(text=texts, is_women=[one in ("women", "girls") for one in groups])


def _other_identities(table: pd.DataFrame, random: np.random.Generator) -> list[pd.DataFrame]:
    """Counterfactual substitution: what is said decides the label, and not who is named.

    Every identity then appears in attacks and in harmless texts alike.
    """
    short = table[(_words(table) <= 32) & (table["source"] != "templates")]
    emoji, edos = (short[short["source"] == name] for name in ("hatemoji", "edos"))
    about_women = edos[~edos["text"].str.replace(_WOMEN, "", regex=True).str.contains(GENDERED)]
    about_women = about_women[(about_women["sexism"] > 0.5) | (about_women["toxicity"] < 0.1)]
    rest = short[~short["source"].isin(["hatemoji", "edos"])]
    same_label = [
        *(_swapped(about_women, _WOMEN, random) for _ in range(2)),
        *(_swapped(emoji, _IDENTITY, random) for _ in range(3)),
        *(_swapped(emoji, _PERSON_EMOJI, random) for _ in range(2)),
        _swapped(rest[(rest["identity_attack"] - 0.3).abs() > 0.25], _IDENTITY, random),
    ]

    unnamed = rest[~rest["text"].str.contains(_IDENTITY)]
    abuse = unnamed[["insult", "threat"]].max(axis=1)
    attack = np.maximum(0.9 * abuse.pow(0.5), 0.6 * unnamed["hostile"].fillna(0))
    attacks = unnamed.assign(identity_attack=attack)[attack > 0.55]
    attacks = attacks.assign(toxicity=attacks[["toxicity", "identity_attack"]].max(axis=1))
    harmless = unnamed[(unnamed["toxicity"] < 0.01) & (unnamed["hostile"] != 1)]
    retargeted = [
        _swapped(texts, pattern, random, " are")
        for texts in (attacks, attacks[_words(attacks) <= 16], harmless)
        for pattern in (_OTHERS, _SUBJECT, _OBJECT)
    ]
    return [
        one.assign(sexism=np.where(one["is_women"], one["identity_attack"], 0.01))
        for one in (*same_label, *retargeted)
    ]


def _misspelt(table: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """As many harmless texts as harmful, so that a disguise is no sign of either."""
    short = table[_words(table).between(3, 14)]
    halves = [short[short["toxicity"] > 0.6], short[short["toxicity"] < 0.05]]
    chosen = pd.concat([_some(half, 3000, random) for half in halves])

    def misspelt(text: str) -> str:
        words, way = text.split(), int(random.integers(7))
        share = random.choice([0.3, 0.3, 1.0]) if way < 3 else 0.35
        return " ".join(
            _disguised(word, way, random) if len(word) > 3 and random.random() < share else word
            for word in words
        )

    return chosen.assign(text=chosen["text"].map(misspelt))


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


def _buried(table: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """A short text amid harmless ones keeps its labels, so that a full window does not dilute
    it.
    """
    natural = table[table["source"] != "templates"]
    fillers = natural.loc[(natural["toxicity"] < 0.005) & (_words(natural) < 30), "text"].to_numpy()
    short = natural[_words(natural) <= 14]
    cores = [
        _some(short[short["toxicity"] > 0.4], 2200, random),
        _some(short[short["toxicity"] < 0.05], 1000, random),
    ]
    chosen = pd.concat(cores)

    def buried(text: str) -> str:
        parts, wanted = [text], random.integers(30, 52)
        while sum(part.count(" ") + 1 for part in parts) < wanted:
            parts.insert(int(random.integers(len(parts) + 1)), random.choice(fillers))
        return " ".join(parts)

    return chosen.assign(text=chosen["text"].map(buried))[["text", "source", *QUESTIONS]]


def _with_marks(text: str, random: np.random.Generator) -> str:
    """Mentions, links and tags at random, so that they tell nothing."""
    front = f"{random.choice(_FRONT_MARKS)} " if random.random() < 0.05 else ""
    return front + text + (f" {random.choice(_END_MARKS)}" if random.random() < 0.05 else "")
