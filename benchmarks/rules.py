"""How well `find` ranks texts by a rule's words, and what those words add to `adapt`.

python benchmarks/rules.py DATA_FOLDER find --cache bart.json
python benchmarks/rules.py DATA_FOLDER adapt

With `--tuning`, it reads other datasets, which are what the design is chosen by. One of them,
jigsaw_sample/train_sample.csv, is fetched by hand from github.com/kaushaltrivedi/fast-bert.
"""

import argparse
import csv
import json
import tomllib
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score
from timing import quiet

import annobert
from annobert.core.model import predictor_of
from annobert.labelling.sheet import sheet_to_label
from annobert.models.jury.run.backend import state_reader
from annobert.models.jury.run.jurors import WindowFeatures
from annobert.models.jury.run.weights import with_early_states

RULES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
TUNING_TEXTS = 1500
SCORED_TEXTS = 800
# bart-large-mnli is slow, so it judges at most this many of each stratum of a rule's texts.
STRATUM = {"youtube": 200, "convabuse": 115}


def reported_sets(folder: Path) -> dict[str, pd.DataFrame]:
    """By distinct text, whether it breaks each rule. In ConvAbuse, half its votes must say so."""
    spam = pd.concat(map(pd.read_csv, sorted(folder.glob("youtube_spam/*.csv"))))
    votes = pd.read_csv(folder / "convabuse_full/ConvAbuseEMNLPfull.csv", keep_default_na=False)
    types = votes.set_index("user").filter(like="type.").rename(columns=lambda name: name[5:])
    return {
        "youtube": spam.groupby("CONTENT")["label"].mean().to_frame("spam") >= 0.5,
        "convabuse": types.groupby("user").mean() >= 0.5,
    }


def tuning_sets(folder: Path) -> dict[str, pd.DataFrame]:
    def one_hot(texts: pd.Series, labels: pd.Series) -> pd.DataFrame:
        return labels.astype(str).str.get_dummies(",").set_axis(texts)

    emotions = pd.read_csv(
        folder / "goemotions/train.tsv", sep="\t", header=None, quoting=csv.QUOTE_NONE
    )
    hazards = pd.read_csv(next(folder.glob("ailuminate/*en_us*.csv")))
    posts = pd.read_json(folder / "diasafety/train.json")
    edos = pd.read_csv(folder / "edos/edos_labelled_aggregated.csv")
    brexit = annobert.read(folder / "lewidi/HS-Brexit").items.query("split == 'train'")
    tables = {
        "goemotions": one_hot(emotions[0], emotions[1]),
        "ailuminate": one_hot(hazards["prompt_text"], hazards["hazard"]),
        "diasafety": one_hot(posts["context"], posts["category"]),
        "edos": one_hot(edos["text"], edos["label_category"].str[0]),
        "jigsaw": pd.read_csv(folder / "jigsaw_sample/train_sample.csv", index_col="comment_text"),
        "brexit": one_hot(brexit["text"], brexit["gold"]),
    }
    return {
        name: table.loc[~table.index.duplicated(), list(RULES[name])]
        .sample(frac=1, random_state=0)
        .head(TUNING_TEXTS)
        .astype(bool)
        for name, table in tables.items()
    }


def stratified(name: str, truth: pd.DataFrame, rule: str) -> pd.Series:
    """Texts that break this rule, another or none, each with the number that it stands for."""
    strata = truth.groupby(truth[rule].astype(int) + truth.any(axis=1))
    drawn = [(own.sample(frac=1, random_state=0)[: STRATUM[name]], len(own)) for _, own in strata]
    return pd.concat(pd.Series(size / len(own), own.index) for own, size in drawn)


@cache
def bart():
    from transformers import pipeline

    return pipeline("zero-shot-classification", "facebook/bart-large-mnli", device="cpu")


def entailments(texts: pd.Index, wording: str, file: Path) -> list[float]:
    kept = json.loads(file.read_text("utf-8")) if file.exists() else {}
    own = kept.setdefault(wording, {})
    for text in texts.difference(list(own)):
        own[text] = bart()(text, [wording], hypothesis_template="{}", multi_label=True)["scores"][0]
    file.write_text(json.dumps(kept), "utf-8")
    return [own[text] for text in texts]


def wordings(name: str) -> dict[str, str]:
    return {rule: own["wording"] for rule, own in RULES[name].items()}


def measure_find(sets: dict[str, pd.DataFrame], file: Path | None) -> pd.DataFrame:
    lines = []
    for name, truth in sets.items():
        texts = truth.index.to_series()
        ways = {
            "wording": annobert.find(texts, wordings(name)),
            "examples": annobert.find(texts, RULES[name]),
        }
        for rule, wording in wordings(name).items():
            own = {way: scores[rule].fillna(-1) for way, scores in ways.items()}
            line = {"rule": f"{name} {rule}", "texts": len(truth), "break it": truth[rule].sum()}
            for way, scores in own.items():
                line[f"AP {way}"] = average_precision_score(truth[rule], scores)
                line[f"top 30 {way}"] = truth[rule][scores.nlargest(30).index].sum()
            if file:
                weights = stratified(name, truth, rule)
                own = {way: scores[weights.index] for way, scores in own.items()}
                own["bart"] = entailments(weights.index, wording, file)
                line["sample"] = len(weights)
                for score, measure in {"AP": average_precision_score, "AUC": roc_auc_score}.items():
                    for way, scores in own.items():
                        value = measure(truth[rule][weights.index], scores, sample_weight=weights)
                        line[f"sample {score} {way}"] = value
            lines.append(line)
    table = pd.DataFrame(lines).set_index("rule")
    return pd.concat([table, table.mean().to_frame("mean").T]).T


def pooled_states(model: annobert.Model, texts: list[str]) -> WindowFeatures:
    own = predictor_of(model)
    weights = own.backend.reader.weights()
    arrays = with_early_states(weights.config, weights.branch(0))
    read = state_reader(weights.config, arrays, own.backend.inputs, own.hardware)
    return read(texts, [""] * len(texts))


def chances_of_yes(model: annobert.Model, states: WindowFeatures) -> np.ndarray:
    """As `predict` gives. `adapt` leaves the encoder alone, so the texts are read only once."""
    own = predictor_of(model)
    (weight, bias), (jurors,) = own.backend.reader.weights().heads(), own.backend.jurors
    heeded = states.values[:, : weight.shape[2]]
    read = states._replace(values=np.einsum("wd,rcd->wrc", heeded, weight[1:]) + bias[1:])
    return jurors.shares(jurors.features(read), own.panel())[:, 1]


def measure_adapt(sets: dict[str, pd.DataFrame], sizes: list[int], seeds: int) -> pd.DataFrame:
    """A seed's sheet comes from its own half of the texts that are not scored."""
    ready, lines = annobert.load("builtin:moderation-en", mixed_precision="off"), []
    for name, truth in sets.items():
        truth = truth.sample(frac=1, random_state=0)
        cut = min(SCORED_TEXTS, len(truth) // 2)
        scored, rest = truth[:cut], truth[cut:]
        found = annobert.find(rest.index.to_series(), RULES[name])
        states = pooled_states(ready, scored.index.tolist())
        for (rule, own), size, seed in product(RULES[name].items(), sizes, range(seeds)):
            pool = found[[rule]].sample(frac=0.5, random_state=seed)
            texts = sheet_to_label(
                lambda pool=pool: [pool.index.tolist()],
                pool.to_numpy(),
                ["rule"],
                top=size * 3 // 5,
                random=size * 2 // 5,
                seed=seed,
            )
            is_broken = rest.loc[pool.index[texts["row"] - 1], rule]
            if min(is_broken.sum(), (~is_broken).sum()) < 2 or not scored[rule].any():
                continue
            labels = np.where(is_broken, "yes", "no")
            votes = pd.DataFrame({"text": is_broken.index, "annotator": "a", "label": labels})
            line = {"set": name, "labels": size, "rule": rule, "seed": seed}
            for way, rules in {"none": None, "words": {"own": own}}.items():
                model = annobert.adapt(ready, votes, rules=rules)
                chances = chances_of_yes(model["own" if rules else "label"], states)
                line[f"AP {way}"] = average_precision_score(scored[rule], chances)
                line[f"loss {way}"] = log_loss(scored[rule], chances)
            lines.append(line | {"AP gain": line["AP words"] - line["AP none"]})
            print(json.dumps(lines[-1]), flush=True)
    groups = pd.DataFrame(lines).drop(columns=["rule", "seed"]).groupby(["set", "labels"])
    gains = groups["AP gain"]
    return groups.mean().assign(
        error=gains.sem(), pairs=gains.size(), wins=gains.agg(lambda own: (own > 0).sum())
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=["find", "adapt"])
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--cache", type=Path, help="Run bart-large-mnli too, and keep its scores.")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10, 20, 40])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    quiet()
    sets = (tuning_sets if arguments.tuning else reported_sets)(arguments.data)
    if arguments.part == "find":
        print(measure_find(sets, arguments.cache).round(3).to_string())
    else:
        print(measure_adapt(sets, arguments.sizes, arguments.seeds).round(3).to_string())
