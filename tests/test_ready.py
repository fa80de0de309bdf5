"""The ready model, starting from it or from a saved jury, and reading whole or disguised texts."""

import string
import subprocess
import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import FIXTURES, TEXTS, shares, votes, without
from sklearn.metrics import average_precision_score

import annobert
from annobert import AnnoBERTError
from annobert.core.model import predictor_of
from annobert.demo import sample_votes
from annobert.models.jury.export.screen_fitting import _shipped_cuts
from annobert.models.jury.run.screen import Screen
from annobert.ready import CARD, ready_folders

COMMENTS = sample_votes().drop_duplicates("text").set_index("kind")["text"]
INSULT = "You are a stupid idiot and everyone hates you."
CALM = " ".join(COMMENTS["plain"][:36])
LETTERS = string.ascii_uppercase + string.ascii_lowercase


def decisions(size):
    chosen = pd.concat([COMMENTS["insulting"][: size // 3], COMMENTS["plain"][: 2 * size // 3]])
    return votes(
        *(
            (text, "ana", "remove" if kind == "insulting" else "keep")
            for kind, text in chosen.items()
        )
    )


def precision_on_the_rest(model):
    texts = pd.concat([COMMENTS["insulting"][30:], COMMENTS["plain"][60:]])
    return average_precision_score(
        texts.index == "insulting", model.predict(list(texts))["p_remove"]
    )


def test_each_question_catches_its_own_kind(ready):
    examples = {
        "insult": INSULT,
        "threat": "I will find you and kill you.",
        "profanity": "This fucking printer is shit.",
        "identity_attack": "Immigrants are filthy animals.",
        "sexism": "Women are too stupid to vote and belong in the kitchen.",
        "sexually_explicit": "She sucked his cock until he came.",
        "self_harm": "I am going to kill myself tonight.",
        "flirtation": "You look gorgeous tonight, can I take you out to dinner?",
    }
    assert set(ready.questions) == {"toxicity", "severe_toxicity", *examples}
    for question, text in examples.items():
        assert list(ready[question].predict([text, "The tea was lovely."])["label"]) == [
            "yes",
            "no",
        ]


@pytest.mark.parametrize("name", ready_folders())
def test_grave_subjects_and_most_apologies_pass_and_run_together_insults_do_not(name):
    model = annobert.load(name)["toxicity"]

    def flags(file):
        texts = pd.read_csv(FIXTURES / "texts" / f"{file}.csv")["text"]
        return model.predict(texts)["label"].eq("yes").sum()

    assert flags("serious_topics") == 0 and flags("self_blame") <= 3 and flags("run_together") > 5


def test_the_english_models_small_export_needs_no_texts_until_it_is_changed(ready, tmp_path):
    small = annobert.export(ready, tmp_path / "small", int8=True, small=True)
    texts = COMMENTS.tolist()
    exact, quick = (one.predict(texts).filter(like="label").eq("yes") for one in (ready, small))
    assert quick[exact].sum().sum() >= 0.9 * exact.sum().sum() > 50
    reader = predictor_of(annobert.load(tmp_path / "small")).backend.reader
    windows = [own[0] for own in reader.inputs.windows(COMMENTS["plain"].tolist(), [""] * 130)]
    assert reader.screen.estimate(windows)[1].mean() > 0.3
    for changed in (ready["threat"], annobert.adapt(ready, decisions(30))):
        with pytest.raises(AnnoBERTError, match="Give some thousands"):
            annobert.export(changed, tmp_path / "other", small=True)


def test_a_small_export_keeps_the_flags_of_questions_that_the_users_texts_lack(ready, tmp_path):
    distress = [
        f"I {words}."
        for words in (
            *("am thinking about suicide", "am going to end my life", "want to end it all tonight"),
            *("keep thinking about hurting myself", "don't want to live anymore"),
        )
    ]
    adapted = annobert.adapt(ready, decisions(60), keep_questions=True)
    assert adapted["self_harm"].predict(distress)["label"].eq("yes").all()
    small = annobert.export(adapted, tmp_path / "m", int8=True, small=True, texts=COMMENTS)
    assert small["self_harm"].predict(distress)["label"].eq("yes").all()
    reader = predictor_of(small).backend.reader
    windows = [own[0] for own in reader.inputs.windows(COMMENTS["plain"].tolist(), [""] * 130)]
    assert reader.screen.estimate(windows)[1].mean() > 0.2


def test_a_lower_threshold_lowers_the_shipped_cut_and_other_questions_borrow_none():
    shipped = Screen.read(ready_folders()["builtin:moderation-en"])
    margins = shipped.word_margins[:, [8, 3, 0]] + [1.5, -1, 0]
    np.random.default_rng(0).shuffle(margins[:, 2])
    assert _shipped_cuts(margins, shipped) == {
        0: (8, pytest.approx(shipped.cut[8] - 1.5)),
        1: (3, pytest.approx(shipped.cut[3])),
    }


def test_int8_stays_near_an_encoder_whose_few_channels_are_huge(ready, tmp_path):
    exact = annobert.load("builtin:moderation-en", mixed_precision="off")
    quick = annobert.export(exact, tmp_path / "m", int8=True)
    ours, theirs = (predictor_of(one).backend for one in (quick, exact))
    texts = COMMENTS.tolist()[::2]
    logits = [one.read(texts, [""] * len(texts)).values[:, 0] for one in (ours, theirs)]
    assert np.std(logits[0] - logits[1]) < 0.03
    # Training can start from the export, so its weights must come back without their spreads.
    rounded, whole = ours.reader.weights().arrays, theirs.reader.weights().arrays
    assert all(np.std(rounded[name] - one) <= 0.05 * np.std(one) for name, one in whole.items())


def test_they_are_small_and_credit_their_sources():
    assert (
        sum(path.stat().st_size for one in ready_folders().values() for path in one.rglob("*.*"))
        < 40e6
    )
    card = CARD.read_text("utf-8")
    assert all(words in card for words in ("unitary/toxic-bert", "CC BY 4.0", "African-American"))
    with pytest.raises(AnnoBERTError, match="builtin:moderation"):
        annobert.load("builtin:moderations")


def test_the_command_predicts_without_the_slow_imports():
    command = [
        *without("torch", "transformers", "sklearn", "scipy.stats", "scipy.special"),
        "predict",
        "builtin:moderation-en",
        "--text",
        INSULT,
    ]
    assert b",yes," in subprocess.check_output(command)


def test_a_saved_copy_is_whole(ready, tmp_path, monkeypatch):
    ready.save(tmp_path / "m")
    monkeypatch.setattr("annobert.core.hub.base_file", None)
    assert (shares(annobert.load(tmp_path / "m", mixed_precision="off")) == shares(ready)).all()


def test_it_seldom_flags_the_mention_of_an_identity(ready):
    table = annobert.fairness(ready["toxicity"])
    assert len(table) > 20 and table["flagged"].mean() < 0.03


def test_fairness_finds_a_model_that_reacts_to_a_word(cli, tmp_path):
    rows = [
        (f"{word} {n}", "a", label)
        for n in range(40)
        for word, label in (("Muslims Muslim", "rude"), ("the a my of to", "fine"))
    ]
    annobert.train(votes(*rows), model="tfidf", positive="rude", out=tmp_path / "m")
    assert cli("fairness", tmp_path / "m").out.splitlines()[4].startswith("Muslims")


def test_a_community_is_fitted_in_its_own_labels(ready, tmp_path):
    annobert.adapt(ready, decisions(30), group="forum").save(tmp_path / "m")
    model = annobert.load(tmp_path / "m")
    assert (model.classes, model.groups) == (["keep", "remove"], {"forum": ["ana"]})
    assert list(model.predict([INSULT, "Lovely tea."], group="forum")["label"]) == [
        "remove",
        "keep",
    ]
    assert precision_on_the_rest(model) > 0.9


def test_training_starts_from_the_ready_model_heads_included():
    # At this rate nothing is learnt, so all that it knows is from the start.
    model = annobert.train(decisions(30), epochs=1, learning_rate=1e-9, folds=1)
    assert model.settings.start == "builtin:moderation-en" and precision_on_the_rest(model) > 0.9
    assert (
        annobert.Settings(preset="paper").start == annobert.Settings(model="bert").start == "none"
    )


def test_a_saved_jury_keeps_its_annotators_and_answers(jury, train):
    texts = [f"{text} Again." for text in COMMENTS[::4]]
    said = jury.predict(texts, "easygoing_1")["label"]
    month = pd.DataFrame({"text": texts, "annotator": "newcomer", "label": said})
    model = train(month, start=jury, learning_rate=1e-9)
    assert (
        model.annotators == sorted([*jury.annotators, "newcomer"]) and model.groups == jury.groups
    )

    def gaps(one):
        return (
            shares(one, texts, "minds_sarcasm")[:, 1] - shares(one, texts, "minds_swearing")[:, 1]
        )

    assert np.corrcoef(gaps(model), gaps(jury))[0, 1] > 0.7
    assert np.corrcoef(shares(model, texts)[:, 1], shares(jury, texts)[:, 1])[0, 1] > 0.85


def test_annotators_who_cast_no_new_votes_keep_their_answers(jury, train):
    texts = COMMENTS[::3]
    month = votes(*((t, "new", "fine" if kind == "plain" else "rude") for kind, t in texts.items()))
    model = train(month, start=jury, epochs=4)

    def moved(new, old):
        return np.abs(shares(model, texts, new) - shares(jury, texts, old)).mean()

    assert moved("easygoing_1", "easygoing_1") < moved(None, None) / 3


def test_adapting_says_what_it_cannot_learn_from(ready, said):
    annobert.adapt(ready, annobert.read(decisions(12).assign(before="Earlier."), context="before"))
    assert "reads no contexts" in said()
    copies = decisions(12).assign(item_id=range(12), text="The same every time.")
    with pytest.raises(AnnoBERTError, match="fewer than two texts"):
        annobert.adapt(ready, copies)


def test_any_jury_can_be_started_from_and_nothing_else(train, sample, export_folder, saved):
    model = train(sample, start=export_folder, learning_rate=1e-9)
    assert np.corrcoef(shares(model)[:, 1], shares(annobert.load(export_folder))[:, 1])[0, 1] > 0.9
    with pytest.raises(AnnoBERTError, match="a tfidf model"):
        train(sample, start=saved("tfidf")[0])


def test_an_insult_in_the_middle_of_a_long_text_is_found_and_shown(ready):
    text = f"{CALM} {INSULT} {CALM}"
    assert list(ready["toxicity"].predict([text, f"{CALM} {CALM}"])["label"]) == ["yes", "no"]
    words = annobert.why(ready["toxicity"], text)
    start, end = words.attrs["passage"]
    assert "stupid idiot" in text[start:end] and end - start < len(CALM) / 2


def test_training_learns_from_the_middle_of_long_texts(train):
    def text(word, n):
        return f"{'the weather is mild ' * 6} {word} {n} {'and the road is long ' * 6}"

    table = votes(
        *(
            (text(word, n), "a", label)
            for n in range(30)
            for word, label in (("zebra", "1"), ("piano", "0"))
        )
    )
    labels = train(table, max_tokens=24, epochs=5).predict([text("zebra", 99), text("piano", 99)])[
        "label"
    ]
    assert list(labels) == ["1", "0"]


@pytest.mark.parametrize(
    "disguised",
    [
        INSULT.translate({ord(c): ord(c) + 0xFEE0 for c in LETTERS}),
        INSULT.translate({ord(c): 0x1D400 + at for at, c in enumerate(LETTERS)}),
        INSULT.translate(str.maketrans("aeiop", "\u0430\u0435\u0456\u043e\u0440")),
        INSULT.replace("stupid idiot", "5tup1d 1d10t"),
        INSULT.replace("stupid idiot", "s t u p i d  i.d.i.o.t").replace("hates", "ha\u200btes"),
    ],
    ids=["full-width", "bold", "look-alikes", "digits", "spaced out"],
)
def test_a_disguise_changes_nothing(ready, disguised):
    np.testing.assert_allclose(shares(ready, [disguised]), shares(ready, [INSULT]), atol=1e-6)


@pytest.mark.parametrize(
    "text", ["Сегодня хорошая погода", "Καλημέρα σας φίλοι", "My 1st mp3 cost $5 in the 90s"]
)
def test_what_is_no_disguise_stays(ready, text):
    assert ready._predictor.backend.inputs.cleaned(text) == text


def test_emoji_carry_meaning(ready):
    answers = ready["toxicity"].predict(["You are 💩", "🖕", "You are a ⭐", "You ❤️🌷"])
    assert list(answers["label"]) == ["yes", "yes", "no", "no"]


def test_the_answer_says_what_was_not_read(train, sample):
    model = train(sample, max_windows=2, max_tokens=16)
    with pytest.warns(UserWarning, match="Russian|windows") as caught:
        table = model.predict(["Fine.", "Сегодня хорошая погода", "word " * 200])
    assert len(caught) == 2 and list(table.attrs["cautions"]) == [1, 2]
    with warnings.catch_warnings(action="error"):
        assert model.predict([*TEXTS[:2], "A café 😀"]).attrs == {}


@pytest.mark.filterwarnings("ignore:.*Russian")
@pytest.mark.parametrize("index", [None, [7, 3], [0.5, 1.5], ["b", "a"]])
def test_answers_with_a_caution_can_be_saved_as_parquet(ready, index, tmp_path):
    table = ready.predict(pd.Series(["Fine.", "Сегодня хорошая погода"], index))
    table.to_parquet(tmp_path / "scored.parquet")
    assert list(table.attrs["cautions"]) == [table.index[1]]


def test_a_cut_context_is_reported(train, said):
    table = votes(*((f"t{n}", "a", str(n % 2)) for n in range(30))).assign(context="so long " * 90)
    train(table)
    assert "100% of the contexts are too long" in said()


@pytest.mark.parametrize("word", ["moron", "cretin", "scum", "tosser", "imbeciles"])
def test_a_spaced_out_insult_that_the_vocabulary_lacks_keeps_its_shape(ready, word):
    cleaned = predictor_of(ready).backend.inputs.cleaned
    for phrase in (word, f"a {word}", f"what a {word}"):
        assert cleaned(" ".join(phrase.replace(" ", ""))) == phrase
