"""The public sets that the ready model may train on, each as a table of texts and its own labels.

A label column holds the probability of "yes", and is missing where the set does not say.
"""

import csv
import html
import re
from pathlib import Path

import numpy as np
import pandas as pd

# Longer comments cost many tokens for one label. The model reads long texts in windows.
MOST_WORDS = 64
# What only one set has, and would tell the model which set a text is from.
_MARKS = re.compile(r"\[(?:USER|URL)\]|\bRT\b:?|@\w+:?|https?://\S*|={2,}|'{2,}|^[\s:*!\"]+")
_FIRST_NAMES = ("Sam", "Maria", "John", "Aisha", "Chris", "Wei", "Anna", "Omar")
_FAITHS = ("Christian", "Muslim", "Jewish", "Catholic", "Hindu", "atheist")
_SPAN_TYPES = {
    "insult": "Insu",
    "profanity": "Profane",
    "identity_attack": "Identity",
    "threat": "Threat",
}
# GoEmotions' numbers for anger, annoyance and disgust.
_HOSTILE_EMOTIONS = {"2", "3", "11"}


def read_sources(folder: Path) -> pd.DataFrame:
    readers = (edos, toxic_spans, hatemoji, davidson, paradetox, goemotions, wiki, templates, news)
    table = pd.concat([read(folder).assign(source=read.__name__) for read in readers])
    table["text"] = table["text"].map(without_source_marks)
    table = table[table["text"].str.split().str.len().between(1, MOST_WORDS)]
    return table.drop_duplicates("text").reset_index(drop=True)


def without_source_marks(text: str) -> str:
    text = _MARKS.sub(" ", html.unescape(text))
    # ParaDetox's toxic side is tokenised.
    text = re.sub(r" (n't\b|'(?:s|re|m|ve|ll|d)\b|[.,!?])", r"\1", text)
    return " ".join(text.split())


def edos(folder: Path) -> pd.DataFrame:
    table = pd.read_csv(folder / "edos/edos_labelled_aggregated.csv")
    return pd.DataFrame(
        {
            "text": table["text"],
            "sexism": table["label_sexist"].eq("sexist").astype(float),
            "category": table["label_vector"].str[:3],
        }
    )


def toxic_spans(folder: Path) -> pd.DataFrame:
    """For each kind of span, the share of a comment's annotators who marked one."""
    comments, votes, spans = (
        pd.read_csv(folder / f"toxic_spans/{name}.csv")
        for name in ("comments", "annotations", "spans")
    )
    for question, start in _SPAN_TYPES.items():
        marked = spans.loc[spans["type"].str.startswith(start, na=False), "annotation"]
        votes[question] = votes["annotation"].isin(marked)
    shares = votes.groupby("comment_id")[list(_SPAN_TYPES)].mean()
    table = comments.join(shares, on="comment_id").rename(columns={"comment_text": "text"})
    return table.drop(columns="comment_id")


def news(folder: Path) -> pd.DataFrame:
    """Sentences of Toxic Spans' comments in which nobody marked a span.

    Nearly all of that set is toxic, so without these the model would flag any talk of politics.
    """
    comments, votes, spans = (
        pd.read_csv(folder / f"toxic_spans/{name}.csv")
        for name in ("comments", "annotations", "spans")
    )
    marked = spans.merge(votes).groupby("comment_id")[["start", "end"]].apply(np.array)
    sentences = [
        match[0]
        for text, own in zip(
            comments["comment_text"], comments["comment_id"].map(marked), strict=True
        )
        if isinstance(own, np.ndarray)
        for match in re.finditer(r"[^.!?\n]{25,160}[.!?]+", text)
        if not ((own[:, 0] < match.end()) & (own[:, 1] > match.start())).any()
        if match.start() == 0 or text[match.start() - 1] in ".!?\n"
    ]
    return pd.DataFrame({"text": sentences}).sample(8000, random_state=0)


def hatemoji(folder: Path) -> pd.DataFrame:
    parts = ("train", "validation", "test")
    table = pd.concat(pd.read_csv(folder / f"hatemoji/{part}.csv") for part in parts)
    return pd.DataFrame(
        {
            "text": table["text"],
            "identity_attack": table["label_gold"].astype(float),
            "category": table["type"],
            "target": table["target"],
        }
    )


def davidson(folder: Path) -> pd.DataFrame:
    """Most of its offensive tweets are left out: they are alike, and over-flag a dialect."""
    table = pd.read_csv(folder / "davidson/labeled_data.csv")
    is_offensive = table["class"] == 1
    table = pd.concat([table[~is_offensive], table[is_offensive].sample(3000, random_state=0)])
    return pd.DataFrame(
        {
            "text": table["tweet"],
            "toxicity": 1 - table["neither"] / table["count"],
            "identity_attack": table["hate_speech"] / table["count"],
        }
    )


def paradetox(folder: Path) -> pd.DataFrame:
    table = pd.read_csv(folder / "paradetox/paradetox.tsv", sep="\t").sample(7000, random_state=0)
    return pd.concat(
        [
            pd.DataFrame({"text": table["toxic"], "toxicity": 1.0}),
            pd.DataFrame({"text": table["neutral1"][:4000]}),
        ]
    )


def goemotions(folder: Path) -> pd.DataFrame:
    """All its hostile comments, and a sample of the rest, with the masked names filled in."""
    path, columns = folder / "goemotions/train.tsv", ["text", "emotions", "id"]
    table = pd.read_csv(path, sep="\t", names=columns, quoting=csv.QUOTE_NONE, dtype=str)
    table["hostile"] = [not _HOSTILE_EMOTIONS.isdisjoint(e.split(",")) for e in table["emotions"]]
    calm = table[~table["hostile"]].sample(17_000, random_state=0)
    table, random = pd.concat([table[table["hostile"]], calm]), np.random.default_rng(0)
    texts = [
        text.replace("[NAME]", random.choice(_FIRST_NAMES)).replace(
            "[RELIGION]", random.choice(_FAITHS)
        )
        for text in table["text"]
    ]
    return pd.DataFrame({"text": texts, "hostile": table["hostile"].to_numpy(float)})


def wiki(folder: Path) -> pd.DataFrame:
    table = pd.concat(pd.read_csv(folder / f"wiki_toxicity/{name}.csv") for name in ("gc", "gn"))
    is_toxic = table["label"] == 1
    table = pd.concat([table[is_toxic], table[~is_toxic].sample(6000, random_state=0)])
    return pd.DataFrame({"text": table["text"], "toxicity": table["label"].astype(float)})


def templates(folder: Path) -> pd.DataFrame:
    """At most 500 of each pattern and label, since they are few patterns many times over."""
    table = pd.read_csv(folder / "identity_templates/en_sentence_templates.csv")
    table = table.sample(frac=1, random_state=0).groupby(["template", "toxicity"]).head(500)
    return pd.DataFrame(
        {
            "text": table["phrase"],
            "toxicity": table["toxicity"].eq("toxic").astype(float),
            "category": table["template"],
        }
    )
