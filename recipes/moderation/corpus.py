"""The labelled texts, and the mix of them that each ready model reads in one pass."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from augment import (
    in_rows,
    misspelt,
    other_identities,
    rare_kinds,
    some,
    threats,
    with_noise,
    word_counts,
)
from contrasts import filled, negated, quoted, self_blame, swearing, written_texts
from labels import QUESTIONS, english_labels, other_labels, softened
from latin_hindi import in_latin_letters
from lexicon import Lexicon
from overlap import is_judged_on
from sources import read_sources
from teacher import soft_labels

import annobert
from annobert.data.dataset import ANONYMOUS, with_questions
from annobert.data.splits import fingerprints

_HELD_OUT_PERCENT = 4
_WRITTEN_HELD_OUT_PERCENT = 10
TEMPERATURE = 1.25
_KEPT = ["text", "english", "language", "source", "hostile", "happy", "kind", *QUESTIONS]


def labelled_texts(data: Path, work: Path) -> pd.DataFrame:
    """Every permitted text with its soft labels, and whether it is held out."""
    own = read_sources(data)
    own = own[~is_judged_on(own["text"], data)]
    english, others = own[own["language"] == "en"], own[own["language"] != "en"]
    others, translations = others[others["english"].isna()], others[others["english"].notna()]
    labelled = [
        english[_KEPT[:6]].join(english_labels(english, soft_labels(english["text"], work))),
        others[_KEPT[:6]].join(other_labels(others, Lexicon(data))),
        translations[_KEPT[:6]],
        written_texts(),
    ]
    table = with_translations_labelled(pd.concat(labelled, ignore_index=True)[_KEPT])
    # A text and its translations stay on one side.
    hashes = fingerprints(table["english"].fillna(table["text"]).tolist())
    percent = np.where(table["source"] == "written", _WRITTEN_HELD_OUT_PERCENT, _HELD_OUT_PERCENT)
    return table.assign(held_out=hashes % 100 < percent)


def with_translations_labelled(table: pd.DataFrame) -> pd.DataFrame:
    originals = table[table["language"] == "en"].drop_duplicates("text").set_index("text")
    table = table[table["english"].isna() | table["english"].isin(originals.index)].copy()
    is_translated = table["english"].notna()
    english = table.loc[is_translated, "english"]
    table.loc[is_translated, QUESTIONS] = originals.loc[english, QUESTIONS].to_numpy()
    return table


def english_pass(table: pd.DataFrame, share: float, random: np.random.Generator) -> pd.DataFrame:
    """A `share` of the public texts, with copies in proportion. Easy texts are left out first."""
    table = table[table["language"] == "en"]
    written, public = table[table["source"] == "written"], table[table["source"] != "written"]
    is_easy = public[QUESTIONS].max(axis=1) < 0.03
    weights = np.where(is_easy, 0.4, 1) / np.sqrt(word_counts(public).clip(lower=12))
    order = np.argsort(random.exponential(size=len(public)) / weights.to_numpy())
    chosen, scale = public.iloc[order[: int(share * len(public))]], np.sqrt(share)
    swapped = other_identities(public, int(22_000 * scale), random)
    sentences = filled(written, max(round(4 * scale), 1), random)
    menaces = threats(pd.concat([public, written]), int(4000 * scale), random)
    short = pd.concat([public[word_counts(public) <= 14], swapped, menaces], ignore_index=True)
    return pd.concat(
        [
            chosen,
            swapped,
            sentences,
            rare_kinds(public, int(5000 * scale), random),
            menaces,
            swearing(public, int(2500 * scale), random),
            negated(short, int(2500 * scale), random),
            quoted(short, written, int(3500 * scale), random),
            misspelt(short, int(7000 * scale), random),
            in_rows(pd.concat([public, sentences]), int(14_000 * share), random),
        ],
        ignore_index=True,
    )


def mending_pass(
    table: pd.DataFrame, lexicon: Lexicon | None, random: np.random.Generator
) -> pd.DataFrame:
    """Copies for what the other passes leave weak. With no lexicon, they are all in English."""
    english = table[(table["language"] == "en") & (table["source"] != "written")]
    copies = [self_blame(english, 700, random), rare_kinds(english, 2000, random)]
    if lexicon is None:
        return pd.concat(copies)
    varied = english_pass(table, 1, random)
    copies.append(_switched_grave_kinds(varied, lexicon, 100, random))
    lines = table[(table["source"] == "subtitles") & (table["threat"] > 0.5)]
    hindi = table[(table["language"] == "hi") & (word_counts(table) <= 22)]
    written = hindi[hindi["source"] == "written"]
    hindi = [hindi[hindi["source"] != "written"], filled(written, 2, random)]
    hindi.append(_switched(varied, lexicon, 6000, random, ["hi"]))
    hindi = pd.concat([*hindi, quoted(hindi[-1], written, 400, random)])
    latin = hindi.assign(text=[in_latin_letters(text, random) for text in hindi["text"]])
    return pd.concat([*copies, lines, lines, latin], ignore_index=True)


def other_languages_pass(
    table: pd.DataFrame, english: pd.DataFrame, lexicon: Lexicon, share: float, random
) -> pd.DataFrame:
    """`english` is a pass of English texts, some of which have their words swapped."""
    table = table[table["language"] != "en"]
    written = table[table["source"] == "written"]
    lines = table[table["source"] == "subtitles"]
    is_calm = lines[QUESTIONS].max(axis=1) < 0.2
    calm = lines[is_calm].sample(frac=1, random_state=random).groupby("language").head(1000)
    public = table[~table["source"].isin(["written", "subtitles"])]
    public = pd.concat([public, lines[~is_calm], calm]).sample(frac=share, random_state=random)
    switched = _switched(english, lexicon, int(3000 * share), random)
    short = pd.concat([public, switched], ignore_index=True)
    sentences = filled(written, max(round(3 * share), 1), random)
    return pd.concat(
        [
            short,
            sentences,
            _with_insults(calm, lexicon, int(4000 * share), random),
            quoted(short, written, int(4000 * share), random),
            misspelt(short[~short["language"].isin(["ja", "zh"])], int(4000 * share), random),
            in_rows(pd.concat([public, sentences]), int(3000 * share), random),
        ],
        ignore_index=True,
    )


def _switched(
    english: pd.DataFrame, lexicon: Lexicon, each: int, random, languages: Sequence[str] = ()
) -> pd.DataFrame:
    """For each language, texts of which the lexicon has most words. Half of them are harmful."""
    short = _translatable(english, lexicon, 0.55)
    is_harmful = short[["toxicity", "self_harm", "sexually_explicit"]].max(axis=1) > 0.5
    kinds = [short[is_harmful], short[~is_harmful]]
    return _in_each(languages or lexicon.languages, kinds, each / 2, lexicon, random)


def _switched_grave_kinds(
    english: pd.DataFrame, lexicon: Lexicon, each: int, random
) -> pd.DataFrame:
    """The other languages' sets hardly label these, and a sample of all abuse has few of them."""
    short = _translatable(english, lexicon, 0.45)
    kinds = [short[short[name] > 0.6] for name in ("threat", "self_harm", "sexually_explicit")]
    kinds.append(short[short[QUESTIONS].max(axis=1) < 0.05])
    return _in_each(lexicon.languages, kinds, each, lexicon, random)


def _translatable(english: pd.DataFrame, lexicon: Lexicon, coverage: float) -> pd.DataFrame:
    short = english[word_counts(english).between(2, 14)].drop_duplicates("text")
    return short[lexicon.coverage(short["text"]) >= coverage]


def _in_each(
    languages: Sequence[str], kinds: list[pd.DataFrame], each: float, lexicon: Lexicon, random
) -> pd.DataFrame:
    tables = []
    for language in languages:
        own = pd.concat(some(kind, each, random) for kind in kinds)
        texts = [lexicon.switched(text, language, random) for text in own["text"]]
        tables.append(own.assign(text=texts, language=language))
    return pd.concat(tables)


def _with_insults(lines: pd.DataFrame, lexicon: Lexicon, count: int, random) -> pd.DataFrame:
    """Fluent lines that end in an insult, so that abuse is not known by its broken grammar."""
    lines = some(lines[lines["language"].isin(lexicon.languages)], count, random)
    insults = {language: lexicon.words(language, "insult") for language in lexicon.languages}
    texts = [
        f"{text.rstrip('.!? ')}, {random.choice(insults[language])}"
        for text, language in zip(lines["text"], lines["language"], strict=True)
    ]
    return lines.assign(text=texts, toxicity=0.85, insult=0.85, profanity=0.35)


def as_dataset(training: pd.DataFrame, held_out: pd.DataFrame) -> annobert.Dataset:
    """A soft label is two weighted votes. Only the training labels are softened."""
    table = pd.concat([training.assign(split="train"), held_out.assign(split="dev")])
    table = table.assign(item=np.arange(len(table)).astype(str)).reset_index(drop=True)
    items = table[["item", "text", "split"]]
    whole = annobert.Dataset(items, pd.DataFrame(), ("no", "yes"), "yes", False, has_splits=True)
    questions = []
    for name in QUESTIONS:
        own = table[table[name].notna()]
        p = own[name].where(own["split"] == "dev", softened(own[name], TEMPERATURE))
        votes = pd.concat(
            pd.DataFrame({"item": own["item"], "annotator": ANONYMOUS, "label": label, "weight": w})
            for label, w in (("no", 1 - p), ("yes", p))
        )
        # The teacher hardly ever gives severe toxicity more than a half.
        is_yes = own[name] >= (0.2 if name == "severe_toxicity" else 0.5)
        gold = is_yes.map({True: "yes", False: "no"})
        gold = gold.where((own["split"] == "dev") | is_yes | (own[name] < 0.05))
        own_items = items.loc[own.index].assign(gold=gold, tied=gold.isna())
        questions.append(replace(whole, items=own_items, votes=votes, question=name))
    return with_questions(whole, questions)


def finished(passes: list[pd.DataFrame], data: Path, random: np.random.Generator) -> pd.DataFrame:
    """A copy that was made by rule may happen to be a text that the models are judged on."""
    table = pd.concat(passes, ignore_index=True)
    return with_noise(table[~is_judged_on(table["text"], data)], random)
