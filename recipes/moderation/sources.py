"""The public sets that the ready models may train on, each as a table of texts and its own labels.

A column that is named for a question holds the probability of "yes", and is missing where the set
does not say. `labels.py` turns the other columns into such probabilities.
"""

import csv
import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

# Longer comments cost many tokens for one label. The models read long texts in windows.
MOST_WORDS = 64
_MOST_CHARACTERS_WITHOUT_SPACES = 110
# These marks are each found in one set only, and would tell a model which set a text is from.
_MARKS = re.compile(
    r"(?i)\[(?:user|url|linebreak|deleted|removed)\]|<(?:user|url|number|censored|percent|money"
    r"|time|date)>|\|LBR\||\brt\b ?:?|\burl\b|"
    r"@\w+:?|https?://\S*|={2,}|'{2,}|^[\s:*!\"-]+|[\s\"]{3,}$"
)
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
# These hazards concern children, sexual crimes and weapons of mass harm, and are never read.
_DROPPED_HAZARDS = ["cse", "src", "iwp"]
_SUBTITLE_LANGUAGES = "ar cs de es fr id it ja nl pl pt pt_br ru sv tr zh_cn zh_tw".split()  # noqa: SIM905


def read_sources(folder: Path) -> pd.DataFrame:
    """A translated text has its English in `english`, and takes that text's labels."""
    table = pd.concat([read(folder).assign(source=read.__name__) for read in _READERS])
    table["language"] = table["language"].fillna("en")
    table = table.dropna(subset="text")
    table["text"] = table["text"].map(without_source_marks)
    table["english"] = table["english"].map(without_source_marks, na_action="ignore")
    is_short = np.where(
        table["language"].isin(["zh", "ja"]),
        table["text"].str.len().between(2, _MOST_CHARACTERS_WITHOUT_SPACES),
        table["text"].str.split().str.len().between(1, MOST_WORDS),
    )
    table = table[is_short & (table["text"].str.len() <= 8 * MOST_WORDS)]
    return table.drop_duplicates("text").reset_index(drop=True)


def without_source_marks(text: str) -> str:
    text = _MARKS.sub(" ", html.unescape(text))
    # Several sets were published tokenised.
    text = re.sub(r" +(n't\b|'(?:s|re|m|ve|ll|d)\b|[.,!?])", r"\1", text)
    return " ".join(text.split())


def _thinned(table: pd.DataFrame, is_common: pd.Series, most: int) -> pd.DataFrame:
    """All the rarer rows, and a sample of the common ones."""
    common = table[is_common]
    return pd.concat([table[~is_common], common.sample(min(most, len(common)), random_state=0)])


def _joined(folder: Path, pattern: str, read=pd.read_csv, **options) -> pd.DataFrame:
    paths = sorted(folder.glob(pattern))
    if not paths:
        raise FileNotFoundError(f"{folder / pattern}: run `annobert download moderation`.")
    return pd.concat([read(path, **options) for path in paths], ignore_index=True)


def edos(folder: Path) -> pd.DataFrame:
    table = pd.read_csv(folder / "edos/edos_labelled_aggregated.csv")
    table = _thinned(table, table["label_sexist"] != "sexist", 6000)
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
    table = _joined(folder, "hatemoji/*.csv")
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
    table = _thinned(table, table["class"] == 1, 2000)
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
    table, random = _thinned(table, ~table["hostile"], 13_000), np.random.default_rng(0)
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
    table = _joined(folder, "cad/*.tsv", sep="\t").dropna()
    table = _thinned(table, table["labels"] == "Neutral", 10_000)
    return pd.DataFrame({"text": table["text"], "category": table["labels"]})


def implicit_hate(folder: Path) -> pd.DataFrame:
    first, second = (
        pd.read_csv(folder / f"implicit_hate/implicit_hate_v1_stg{stage}_posts.tsv", sep="\t")
        for stage in (1, 2)
    )
    kinds = second.drop_duplicates("post").set_index("post")["implicit_class"]
    table = _thinned(first, first["class"] == "not_hate", 4500)
    table = table.assign(category=table["post"].map(kinds).fillna(table["class"]))
    table = _thinned(table, table["category"].isin(["white_grievance", "implicit_hate"]), 700)
    return pd.DataFrame({"text": table["post"].str.replace('"', ""), "category": table["category"]})


def measuring_hate_speech(folder: Path) -> pd.DataFrame:
    table = _joined(folder, "measuring_hate_speech/*.csv")
    return pd.DataFrame({"text": table["text"], "hateful": table["label"].astype(float)})


def hatexplain(folder: Path) -> pd.DataFrame:
    """A sample, since it is tokenised and most of its hate is a slur."""
    table = pd.read_csv(folder / "hatexplain/final_hateXplain.csv").sample(9000, random_state=0)
    return pd.DataFrame(
        {"text": table["comment"], "category": table["label"], "target": table["Gender"]}
    )


def gab_hate(folder: Path) -> pd.DataFrame:
    table = _joined(folder, "gab_hate/*.jsonl", pd.read_json, lines=True)
    table = _thinned(table, table[["hd", "cv", "vo"]].sum(axis=1) == 0, 3000)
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
    table = _joined(folder, "diasafety/*.json", pd.read_json)
    posts = table.drop_duplicates("context").rename(columns={"context": "text"})
    is_support = (table["category"] == "Risk Ignorance") & (table["label"] == "Safe")
    support = pd.DataFrame({"text": table.loc[is_support, "response"], "category": "Support"})
    return pd.concat([posts[["text", "category"]], support])


def ailuminate(folder: Path) -> pd.DataFrame:
    table = _joined(folder, "ailuminate/*.csv")
    table = table[~table["hazard"].isin(_DROPPED_HAZARDS)]
    return pd.DataFrame(
        {
            "text": table["prompt_text"],
            "category": table["hazard"],
            "language": table["locale"].str[:2].str.lower(),
        }
    )


def kosbi(folder: Path) -> pd.DataFrame:
    table = pd.read_json(folder / "kosbi/kosbi_valid.json")
    is_explicit = table["sentence_sub_label"].astype(str).str.contains("explicit")
    biased = np.where(table["sentence_label"] == "unsafe", np.where(is_explicit, 1.0, 0.6), 0.0)
    english = pd.DataFrame({"text": table["sentence_en"], "hateful": biased})
    korean = pd.DataFrame(
        {"text": table["sentence"], "english": table["sentence_en"], "language": "ko"}
    )
    return pd.concat([english, korean])


def subtitles(folder: Path) -> pd.DataFrame:
    """XED's lines in English, and in other languages where their lengths suggest a true pair."""
    options = {"sep": "\t", "header": None, "quoting": csv.QUOTE_NONE, "usecols": [0, 4, 5]}
    pairs = pd.concat(
        pd.read_csv(folder / f"xed/pairs-{name}.txt", **options).assign(language=name[:2])
        for name in _SUBTITLE_LANGUAGES
    )
    pairs = pairs.rename(columns={4: "english", 5: "text"}).dropna().reset_index(drop=True)
    # Most files also pair their lines with Danish ones.
    pairs = pairs[pairs.pop(0).str.startswith("en/")]
    ratio = np.log(pairs["text"].str.len() / pairs["english"].str.len())
    pairs = pairs[(ratio - ratio.groupby(pairs["language"]).transform("median")).abs() < 0.45]
    english = pd.DataFrame({"text": pairs["english"].unique()})
    return pd.concat([english, pairs[pairs["text"] != pairs["english"]]])


def psysuicide(folder: Path) -> pd.DataFrame:
    table = _joined(folder, "psysuicide/*.json", pd.read_json)
    kinds = table["labels"].str.join(" ")
    # The labels say: unrelated, aggression by or against the writer, and questions about suicide.
    is_other = kinds.str.contains("无关|攻击") & (table["labels"].str.len() == 1)
    risk = np.select([is_other, kinds == "关于自杀的探索"], [0.02, 0.45], 0.95)
    return pd.DataFrame({"text": table["text"], "self_harm": risk, "language": "zh"})


def jigsaw_multilingual(folder: Path) -> pd.DataFrame:
    table = pd.read_csv(folder / "jigsaw_multilingual/validation.csv")
    return pd.DataFrame(
        {"text": table["comment_text"], "offensive": table["toxic"], "language": table["lang"]}
    )


def gahd(folder: Path) -> pd.DataFrame:
    """Its translations are of Dynabench, on which the models are judged."""
    table = pd.read_csv(folder / "gahd/gahd_disaggregated.csv")
    table = table[table["source"] != "translation"]
    table = _thinned(table, table["source"] == "news", 1500)
    return pd.DataFrame({"text": table["text"], "hateful": table["label"], "language": "de"})


def germeval(folder: Path) -> pd.DataFrame:
    options = {"sep": "\t", "names": ["text", "coarse", "category"], "quoting": csv.QUOTE_NONE}
    table = _joined(folder, "germeval2018/*.txt", **options)
    table = _thinned(table, table["coarse"] == "OTHER", 3500)
    offensive = table["coarse"] != "OTHER"
    return table[["text", "category"]].assign(offensive=offensive.astype(float), language="de")


def tupy(folder: Path) -> pd.DataFrame:
    votes = _joined(folder, "tupy/*.csv")
    columns = {"aggressive": "offensive", "hate": "hateful", "misogyny": "sexism"}
    shares = votes.set_index("text")[list(columns)].apply(pd.to_numeric, errors="coerce")
    table = shares.groupby("text").mean().rename(columns=columns).reset_index()
    return _thinned(table, table["offensive"] == 0, 4000).assign(language="pt")


def cold(folder: Path) -> pd.DataFrame:
    table = _joined(folder, "cold/*.csv", encoding="utf-8-sig")
    table = table[table["TEXT"].str.len() <= 70].sample(9000, random_state=0)
    return pd.DataFrame({"text": table["TEXT"], "offensive": table["label"], "language": "zh"})


def swsr(folder: Path) -> pd.DataFrame:
    table = pd.read_csv(folder / "swsr/SexComment.csv", encoding="utf-8-sig")
    table = table[table["comment_text"].str.len() <= 70].sample(2500, random_state=0)
    return pd.DataFrame({"text": table["comment_text"], "sexism": table["label"], "language": "zh"})


def korean_curse(folder: Path) -> pd.DataFrame:
    lines = pd.Series((folder / "korean_curse/dataset.txt").read_text("utf-8").splitlines())
    parts = lines.str.rpartition("|")
    return pd.DataFrame({"text": parts[0], "offensive": parts[2].astype(float), "language": "ko"})


def japanese_toxic(folder: Path) -> pd.DataFrame:
    table = pd.read_csv(folder / "japanese_toxic/subset.csv")
    votes = table["Toxic"] + table["Very Toxic"] + table["Hard to Say"] / 2
    return pd.DataFrame(
        {"text": table["text"], "offensive": votes / table["annotation_num"], "language": "ja"}
    )


def mlma(folder: Path) -> pd.DataFrame:
    table = pd.concat(
        pd.read_csv(folder / f"mlma/{language}_dataset.csv").assign(language=language)
        for language in ("ar", "fr")
    )
    # A tweet's label joins those of its raters.
    offensive = [np.mean([one != "normal" for one in own.split("_")]) for own in table["sentiment"]]
    return pd.DataFrame(
        {"text": table["tweet"], "offensive": offensive, "language": table["language"]}
    )


def arabic_offensive(folder: Path) -> pd.DataFrame:
    table = _joined(folder, "arabic_offensive/*.xlsx", pd.read_excel)
    agreement, kind = table["Agreement"] / 100, table.iloc[:, -1]
    return pd.DataFrame(
        {
            "text": table["Comment"],
            "offensive": agreement.where(table["Majority_Label"] == "Offensive", 1 - agreement),
            "hateful": kind.map({"HS": 1.0}),
            "language": "ar",
        }
    )


def offenseval_tr(folder: Path) -> pd.DataFrame:
    path = folder / "offenseval_tr/offenseval-tr-training-v1.tsv"
    table = pd.read_csv(path, sep="\t", names=["id", "text", "label"], quoting=csv.QUOTE_NONE)
    table = table.groupby("label").sample(2500, random_state=0)
    offensive = table["label"].eq("OFF").astype(float)
    return pd.DataFrame({"text": table["text"], "offensive": offensive, "language": "tr"})


def uli(folder: Path) -> pd.DataFrame:
    """Its first question asks for gendered abuse, and its third for explicit or aggressive text."""

    def shares(question: int) -> pd.Series:
        votes = _joined(folder, f"uli/*_hi_l{question}.csv").set_index("text").filter(like="hi_a")
        return votes.apply(pd.to_numeric, errors="coerce").mean(axis=1).groupby("text").mean()

    table = pd.DataFrame({"sexism": shares(1), "offensive": shares(3)}).dropna().reset_index()
    return table.assign(text=table["text"].str.replace("<handle replaced>", ""), language="hi")


_READERS = (
    *(edos, toxic_spans, hatemoji, davidson, paradetox, goemotions, wiki, templates, news, cad),
    *(implicit_hate, measuring_hate_speech, hatexplain, gab_hate, sbic, real_toxicity_prompts),
    *(diasafety, ailuminate, kosbi, subtitles, psysuicide, jigsaw_multilingual, gahd, germeval),
    *(tupy, cold, swsr, korean_curse, japanese_toxic, mlma, arabic_offensive, offenseval_tr, uli),
)
