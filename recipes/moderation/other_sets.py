"""A reader for each public set that is in other languages, perhaps beside English."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
from tables import joined, thinned

# These hazards concern children, sexual crimes and weapons of mass harm, and are never read.
_DROPPED_HAZARDS = ["cse", "src", "iwp"]
_SUBTITLE_LANGUAGES = "ar cs de es fr id it ja nl pl pt pt_br ru sv tr zh_cn zh_tw".split()  # noqa: SIM905


def ailuminate(folder: Path) -> pd.DataFrame:
    table = joined(folder, "ailuminate/*.csv")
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
    table = joined(folder, "psysuicide/*.json", pd.read_json)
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
    table = thinned(table, table["source"] == "news", 1500)
    return pd.DataFrame({"text": table["text"], "hateful": table["label"], "language": "de"})


def germeval(folder: Path) -> pd.DataFrame:
    options = {"sep": "\t", "names": ["text", "coarse", "category"], "quoting": csv.QUOTE_NONE}
    table = joined(folder, "germeval2018/*.txt", **options)
    table = thinned(table, table["coarse"] == "OTHER", 3500)
    offensive = table["coarse"] != "OTHER"
    return table[["text", "category"]].assign(offensive=offensive.astype(float), language="de")


def tupy(folder: Path) -> pd.DataFrame:
    votes = joined(folder, "tupy/*.csv")
    columns = {"aggressive": "offensive", "hate": "hateful", "misogyny": "sexism"}
    shares = votes.set_index("text")[list(columns)].apply(pd.to_numeric, errors="coerce")
    table = shares.groupby("text").mean().rename(columns=columns).reset_index()
    return thinned(table, table["offensive"] == 0, 4000).assign(language="pt")


def cold(folder: Path) -> pd.DataFrame:
    table = joined(folder, "cold/*.csv", encoding="utf-8-sig")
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
    table = joined(folder, "arabic_offensive/*.xlsx", pd.read_excel)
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
        votes = joined(folder, f"uli/*_hi_l{question}.csv").set_index("text").filter(like="hi_a")
        return votes.apply(pd.to_numeric, errors="coerce").mean(axis=1).groupby("text").mean()

    table = pd.DataFrame({"sexism": shares(1), "offensive": shares(3)}).dropna().reset_index()
    return table.assign(text=table["text"].str.replace("<handle replaced>", ""), language="hi")


READERS = (
    *(ailuminate, kosbi, subtitles, psysuicide, jigsaw_multilingual, gahd, germeval, tupy, cold),
    *(swsr, korean_curse, japanese_toxic, mlma, arabic_offensive, offenseval_tr, uli),
)
