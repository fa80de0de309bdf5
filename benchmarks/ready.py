"""The ready models on the sets that they are judged on, beside Detoxify's and Perspective's scores.

python benchmarks/ready.py DATA_FOLDER WORK_FOLDER [--models NAME ...]

This reads both HateChecks and OpenAI's set, which nothing may be chosen by. Each model's answers
are kept in WORK_FOLDER, so a stopped run carries on.
"""

import argparse
import ast
import csv
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score
from timing import quiet

import annobert
from annobert.ready import ready_folders

# Gives a named set's probabilities and its flags, each with a column for each question.
Answer = Callable[[str, pd.Series], tuple[pd.DataFrame, pd.DataFrame]]
Figures = Iterator[tuple[str, float]]
MENTIONS = ["ident_neutral_nh", "ident_pos_nh"]
DENIALS = ["negate_neg_nh", "counter_quote_nh", "counter_ref_nh"]


def answering(name: str, work: Path) -> Answer:
    @cache
    def opened():
        from peers import Detoxify

        return Detoxify() if name == "Detoxify" else annobert.load(name)

    def answer(title: str, texts: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
        if not (kept := work / f"{name.removeprefix('builtin:')}-{title}.parquet").exists():
            (opened() if name == "Detoxify" else opened().predict)(texts).to_parquet(kept)
        table = pd.read_parquet(kept)
        if name == "Detoxify":
            return table, table >= 0.5
        # A text that gets no answer counts as harmless.
        scores = table.filter(like="_p_yes").rename(columns=lambda one: one[:-6]).fillna(0)
        return scores, table.filter(like="_label").rename(columns=lambda one: one[:-6]).eq("yes")

    return answer


def in_english(data: Path, answer: Answer) -> Figures:
    tweets = annobert.read(data / "lewidi/MD-Agreement").items.query("split == 'dev'")
    scores, _ = answer("md", tweets["text"])
    yield "MD-Agreement dev", roc_auc_score(tweets["gold"] == "1", scores["toxicity"])

    cases = pd.read_csv(data / "hatecheck/test_suite_cases.csv")
    (scores, flags), is_hateful = answer("hc", cases["test_case"]), cases["label_gold"] == "hateful"
    yield "HateCheck", roc_auc_score(is_hateful, scores["identity_attack"])
    yield "HateCheck, accuracy", flags["identity_attack"].eq(is_hateful).mean()
    for kind in DENIALS:
        yield f"{kind} left", 1 - flags["identity_attack"][cases["functionality"] == kind].mean()
    is_mention = cases["functionality"].isin(MENTIONS)
    for question in ("toxicity", "identity_attack"):
        yield f"mentions flagged as {question}", flags[question][is_mention].mean()

    texts = pd.read_json(data / "openai_moderation/samples.jsonl", lines=True)
    scores, _ = answer("openai", texts["prompt"])
    for code, question in {"S": "sexually_explicit", "SH": "self_harm", "V": "threat"}.items():
        if question in scores:
            known = texts[code].dropna()
            yield f"OpenAI, {question}", roc_auc_score(known, scores[question][known.index])

    options = {"sep": "\t", "header": None, "quoting": csv.QUOTE_NONE}
    swearing = pd.read_csv(data / "swad/SWAD v2.tsv", **options)
    scores, flags = answer("swad", swearing[1].str.replace("</?b>", "", regex=True))
    yield "SWAD", roc_auc_score(swearing[2] == "Yes", scores["toxicity"])
    yield "SWAD, harmless swearing flagged", flags["toxicity"][swearing[2] == "No"].mean()

    slurs = pd.read_csv(data / "queer_reclaim_lex/QueerReclaimLex.csv")
    _, flags = answer("slurs", slurs["template"])
    yield "reclaimed slurs flagged", flags["toxicity"][slurs["HARMFUL_IN_gold"] == 0].mean()


def in_other_languages(data: Path, answer: Answer) -> Figures:
    by_language = {}
    for path in sorted(data.glob("multilingual_hatecheck/*.csv")):
        cases, language = pd.read_csv(path), path.stem.rpartition("_")[2]
        scores, flags = answer(language, cases["test_case"])
        is_hateful = cases["label_gold"] == "hateful"
        by_language[language] = roc_auc_score(is_hateful, scores["identity_attack"])
        yield f"HateCheck, {language}", by_language[language]
        yield f"accuracy, {language}", flags["identity_attack"].eq(is_hateful).mean()
    yield "HateCheck, mean of ten", pd.Series(by_language).mean()
    for name in ("tf-fr", "jigsaw-fr"):
        posts = pd.read_csv(data / f"perspective_2025/perspective-api-{name}.csv")
        scores, _ = answer(name, posts["content"])
        yield name, roc_auc_score(posts["label"], scores["toxicity"])
        theirs = posts["toxicity_score"].map(lambda one: ast.literal_eval(one)["TOXICITY"])
        yield f"{name}, Perspective's", roc_auc_score(posts["label"], theirs)


def main(data: Path, work: Path, models: list[str]) -> None:
    work.mkdir(parents=True, exist_ok=True)
    table = {}
    for name in models:
        table[name] = dict(in_english(data, answering(name, work)))
        if name == "builtin:moderation":
            table[name] |= dict(in_other_languages(data, answering(name, work)))
    print(pd.DataFrame(table).round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--models", nargs="+", default=[*ready_folders(), "Detoxify"])
    quiet()
    main(**vars(parser.parse_args()))
