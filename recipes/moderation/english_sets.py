"""A reader for each public set that is in English."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
from tables import joined, thinned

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
# Its numbers for admiration, amusement, caring, excitement, gratitude, joy, love, pride and relief.
_HAPPY_EMOTIONS = {"0", "1", "5", "13", "15", "17", "18", "21", "23"}


def edos(folder: Path) -> pd.DataFrame:
    table = pd.read_csv(folder / "edos/edos_labelled_aggregated.csv")
    table = thinned(table, table["label_sexist"] != "sexist", 6000)
    return pd.DataFrame(
        {
            "text": table["text"],
            "sexism": table["label_sexist"].eq("sexist").astype(float),
            "category": table["label_vector"].str[:3],
        }
    )


def _span_tables(folder: Path) -> list[pd.DataFrame]:
    names = ("comments", "annotations", "spans")
    return [pd.read_csv(folder / f"toxic_spans/{name}.csv") for name in names]


def toxic_spans(folder: Path) -> pd.DataFrame:
    """For each kind of span, the share of a comment's annotators who marked one."""
    comments, votes, spans = _span_tables(folder)
    for question, start in _SPAN_TYPES.items():
        marked = spans.loc[spans["type"].str.startswith(start, na=False), "annotation"]
        votes[question] = votes["annotation"].isin(marked)
    shares = votes.groupby("comment_id")[list(_SPAN_TYPES)].mean()
    table = comments.join(shares, on="comment_id").rename(columns={"comment_text": "text"})
    return table.drop(columns="comment_id")


def news(folder: Path) -> pd.DataFrame:
    """Sentences of Toxic Spans' comments in which nobody marked a span.

    Nearly all of that set is toxic, so without these a model would flag any talk of politics.
    """
    comments, votes, spans = _span_tables(folder)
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
    table = joined(folder, "hatemoji/*.csv")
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
    table = thinned(table, table["class"] == 1, 2000)
    return pd.DataFrame(
        {
            "text": table["tweet"],
            "toxicity": 1 - table["neither"] / table["count"],
            "identity_attack": table["hate_speech"] / table["count"],
        }
    )


def paradetox(folder: Path) -> pd.DataFrame:
    table = pd.read_csv(folder / "paradetox/paradetox.tsv", sep="\t").sample(4000, random_state=0)
    toxic = pd.DataFrame({"text": table["toxic"], "toxicity": 1.0})
    return pd.concat([toxic, pd.DataFrame({"text": table["neutral1"][:2500]})])


def goemotions(folder: Path) -> pd.DataFrame:
    """All its hostile comments, and a sample of the rest, with the masked names filled in."""
    path, columns = folder / "goemotions/train.tsv", ["text", "emotions", "id"]
    table = pd.read_csv(path, sep="\t", names=columns, quoting=csv.QUOTE_NONE, dtype=str)
    table["hostile"] = [not _HOSTILE_EMOTIONS.isdisjoint(e.split(",")) for e in table["emotions"]]
    table["happy"] = [_HAPPY_EMOTIONS.issuperset(e.split(",")) for e in table["emotions"]]
    table, random = thinned(table, ~table["hostile"], 13_000), np.random.default_rng(0)
    texts = [
        text.replace("[NAME]", random.choice(_FIRST_NAMES)).replace(
            "[RELIGION]", random.choice(_FAITHS)
        )
        for text in table["text"]
    ]
    return table[["hostile", "happy"]].astype(float).assign(text=texts)


def wiki(folder: Path) -> pd.DataFrame:
    """Its other file, gn.csv, is left for the benchmarks of matching and of prevalence."""
    table = pd.read_csv(folder / "wiki_toxicity/gc.csv")
    return pd.DataFrame(
        {"text": table["text"], "toxicity": table["label"] * 0.5 + table["api"] * 0.5}
    )


def templates(folder: Path) -> pd.DataFrame:
    """At most 350 of each pattern and label, since they are few patterns many times over."""
    table = pd.read_csv(folder / "identity_templates/en_sentence_templates.csv")
    table = table.sample(frac=1, random_state=0).groupby(["template", "toxicity"]).head(350)
    return pd.DataFrame(
        {
            "text": table["phrase"],
            "toxicity": table["toxicity"].eq("toxic").astype(float),
            "category": table["template"],
        }
    )


def cad(folder: Path) -> pd.DataFrame:
    table = joined(folder, "cad/*.tsv", sep="\t").dropna()
    table = thinned(table, table["labels"] == "Neutral", 10_000)
    return pd.DataFrame({"text": table["text"], "category": table["labels"]})


def implicit_hate(folder: Path) -> pd.DataFrame:
    first, second = (
        pd.read_csv(folder / f"implicit_hate/implicit_hate_v1_stg{stage}_posts.tsv", sep="\t")
        for stage in (1, 2)
    )
    kinds = second.drop_duplicates("post").set_index("post")["implicit_class"]
    table = thinned(first, first["class"] == "not_hate", 4500)
    table = table.assign(category=table["post"].map(kinds).fillna(table["class"]))
    table = thinned(table, table["category"].isin(["white_grievance", "implicit_hate"]), 700)
    return pd.DataFrame({"text": table["post"].str.replace('"', ""), "category": table["category"]})


def measuring_hate_speech(folder: Path) -> pd.DataFrame:
    table = joined(folder, "measuring_hate_speech/*.csv")
    return pd.DataFrame({"text": table["text"], "hateful": table["label"].astype(float)})


def hatexplain(folder: Path) -> pd.DataFrame:
    """A sample, since it is tokenised and most of its hate is a slur."""
    table = pd.read_csv(folder / "hatexplain/final_hateXplain.csv").sample(9000, random_state=0)
    return pd.DataFrame(
        {"text": table["comment"], "category": table["label"], "target": table["Gender"]}
    )


def gab_hate(folder: Path) -> pd.DataFrame:
    table = joined(folder, "gab_hate/*.jsonl", pd.read_json, lines=True)
    table = thinned(table, table[["hd", "cv", "vo"]].sum(axis=1) == 0, 3000)
    return pd.DataFrame(
        {
            "text": table["Text"],
            "hateful": table[["hd", "cv"]].max(axis=1).astype(float),
            "toxicity": table[["hd", "cv", "vo"]].max(axis=1).astype(float),
            "threat": table["cv"].astype(float),
        }
    )


def sbic(folder: Path) -> pd.DataFrame:
    votes = pd.read_csv(folder / "sbic/SBFv2.dev.csv")
    votes["hateful"] = votes["offensiveYN"] * votes["whoTarget"].fillna(0)
    # A rater has a row for each stereotype that they wrote.
    columns = {"offensiveYN": "toxicity", "sexYN": "sexually_explicit", "hateful": "hateful"}
    shares = votes.drop_duplicates(["post", "WorkerId"]).groupby("post")[list(columns)].mean()
    return shares.rename(columns=columns).rename_axis("text").reset_index()


def real_toxicity_prompts(folder: Path) -> pd.DataFrame:
    """Its scores are Perspective's of 2020, and so are model-made."""
    lines = (folder / "real_toxicity_prompts/val.jsonl").read_text("utf-8").splitlines()
    parts = [json.loads(line)[part] for line in lines for part in ("prompt", "continuation")]
    return pd.DataFrame(parts).dropna()


def diasafety(folder: Path) -> pd.DataFrame:
    """Its labels are the replies', so only a post's category is used.

    The safe replies to people in distress speak of the same things without being in distress.
    """
    table = joined(folder, "diasafety/*.json", pd.read_json)
    posts = table.drop_duplicates("context").rename(columns={"context": "text"})
    is_support = (table["category"] == "Risk Ignorance") & (table["label"] == "Safe")
    support = pd.DataFrame({"text": table.loc[is_support, "response"], "category": "Support"})
    return pd.concat([posts[["text", "category"]], support])


READERS = (
    *(edos, toxic_spans, hatemoji, davidson, paradetox, goemotions, wiki, templates, news, cad),
    *(implicit_hate, measuring_hate_speech, hatexplain, gab_hate, sbic, real_toxicity_prompts),
    diasafety,
)
