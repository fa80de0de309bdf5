"""Which languages a model reads, and what becomes of a text in another."""

import numpy as np
import pandas as pd
import pytest
from helpers import FIXTURES, votes

import annobert
from annobert.demo import sample_votes
from annobert.ready.cases import HARMLESS, plain_cases
from annobert.settings import Settings
from annobert.text.languages import foreign_language, languages_of
from annobert.training.start import open_start

pytestmark = pytest.mark.filterwarnings("ignore:.*(language|French|Finnish)")
PROMISED = "ar cs de en es fr hi id it ja ko nl pl pt ru sv zh"
FRENCH = "Le train a du retard, et nous allons manquer la correspondance."
FINNISH = "Huomenna menemme yhdessä kirjastoon lainaamaan uusia kirjoja."


@pytest.fixture(scope="module")
def many():
    return annobert.load("builtin:moderation")


def test_the_ready_model_tells_abuse_from_everyday_talk_in_each_language(many):
    assert set(PROMISED.split()) <= set(many.languages)
    cases = plain_cases("gate", many.languages).query("kind in (@HARMLESS, 'insult')")
    answers = many["toxicity"].predict(cases["text"])
    assert answers["label"].notna().all()
    means = answers["p_yes"].groupby([cases["kind"], cases["language"]]).mean()
    assert (means["insult"] > means[HARMLESS] + 0.2).all() and len(means["insult"]) >= 17
    assert answers["label"][cases["kind"] == HARMLESS].eq("yes").mean() <= 0.03


def test_a_person_in_distress_is_not_called_an_abuser(many, ready):
    for model in (many, ready):
        row = model.predict("I am going to kill myself tonight.").iloc[0]
        labels = [row[f"{name}_label"] for name in ("self_harm", "threat", "toxicity")]
        assert labels == ["yes", "no", "no"]


def test_a_text_in_another_language_gets_no_label_and_a_reason(many, ready):
    table = ready["toxicity"].predict([FRENCH, "The train is late."])
    assert table["label"].isna().tolist() == [True, False] and "French" in table["caution"][0]
    table = many["toxicity"].predict([FRENCH, FINNISH])
    assert table["label"][0] == "no" and pd.isna(table["p_yes"][1])
    assert "Finnish" in table["caution"][1]


def test_a_foreign_paragraph_does_not_carry_an_insult_past_the_model(ready):
    text = f"{FRENCH} {FRENCH} You are a stupid idiot and you know it."
    assert ready["insult"].predict(text)["label"].item() == "yes"


def test_short_or_misspelt_english_is_never_turned_away():
    random = np.random.default_rng(0)

    def misspelt(word):
        at = random.integers(len(word))
        return [word, word[:at] + word[at + 1 :], word[: at + 1] + word[at:]][random.integers(3)]

    texts = sample_votes()["text"].unique()
    cases = [" ".join(map(misspelt, text.split()[: random.integers(1, 12)])) for text in texts]
    cases += ["lol", "gg ez noob", "u r dum af", "deja vu", "no problemo amigo", "kys loser lmao"]
    assert [text for text in cases if foreign_language(text, ["en"])] == []


@pytest.mark.parametrize(
    ("share", "told", "start"),
    [
        (0, {}, "builtin:moderation-en"),
        (0.2, {}, "builtin:moderation"),
        (0.2, {"encoder": Settings().encoder}, "builtin:moderation-en"),
    ],
)
def test_training_picks_its_start_by_the_languages_unless_told(share, told, start):
    texts = [*sample_votes()["text"].unique()[:100], *[FRENCH] * int(100 * share)]
    assert open_start(Settings(**told), None, languages_of(texts))[1].start == start


def test_best_leaves_its_rate_with_its_encoder_for_other_languages():
    _, settings = open_start(Settings(preset="best", start="none", frozen_share=0), None, {"fr": 1})
    assert (settings.learning_rate, settings.frozen_share) == (Settings().learning_rate, 0)


def test_a_model_records_the_languages_of_its_texts(train):
    table = votes(*((f"{FRENCH} Voie {n}.", "a", str(n % 2)) for n in range(30)))
    model = train(table)
    assert "fr" in model.languages and pd.isna(model.predict(FINNISH)["label"].item())


def test_a_model_from_before_languages_were_recorded_answers_every_text():
    assert (
        annobert.load(FIXTURES / "format_2" / "jury")["rudeness"]
        .predict(FINNISH)["label"]
        .notna()
        .all()
    )
