"""Answering as anyone, adapting to newcomers, and evaluating."""

import numpy as np
import pandas as pd
import pytest
from helpers import GROUPS, TEXTS, by_whoever_voted, shares, votes
from sklearn.metrics import f1_score, log_loss

import annobert
from annobert import AnnoBERTError
from annobert.demo import sample_votes


def test_a_group_is_the_weighted_mean_of_its_members(jury):
    each = {name: shares(jury, TEXTS, name) for name in jury.annotators}
    one, other = GROUPS["touchy"]
    np.testing.assert_allclose(shares(jury), np.mean(list(each.values()), axis=0))
    np.testing.assert_allclose(shares(jury, group="touchy"), (each[one] + each[other]) / 2)
    weighted = shares(jury, TEXTS, {one: 3, other: 1})
    np.testing.assert_allclose(weighted, 0.75 * each[one] + 0.25 * each[other])


def test_it_learns_who_minds_what(jury, sample):
    test = sample.items[sample.items["split"] == "test"]
    gap = jury.predict(test["text"], "minds_sarcasm")["p_rude"]
    gap -= jury.predict(test["text"], "minds_swearing")["p_rude"]
    by_kind = gap.groupby(test["kind"]).mean()
    assert by_kind["sarcastic"] > 0.02 and by_kind["swearing"] < -0.02


def test_the_label_follows_the_threshold(jury, sample):
    for given, threshold in ((None, jury.threshold), (0.2, 0.2)):
        table = jury.predict(sample.items["text"], threshold=given)
        assert table["label"].eq("rude").equals(table["p_rude"] >= threshold)


def test_asking_for_recall_lowers_the_threshold(train, sample):
    low, high = (train(sample, model="tfidf", recall=wanted).threshold for wanted in (1, 0.2))
    assert low < high


def test_compare_marks_where_groups_differ(jury, sample):
    table = jury.compare(sample.items["text"], "touchy", "easy")
    assert table["differs"].any()
    assert table["label_touchy"].equals(jury.predict(sample.items["text"], group="touchy")["label"])
    assert table["differs"].equals(table["label_touchy"] != table["label_easy"])


def test_context_is_read(train, jury):
    table = votes(*((f"so true {n}", "a", str(n % 2)) for n in range(80)))
    model = train(table.assign(context=["cats are nice", "they are vermin"] * 40), epochs=6)
    answers = model.predict(["so true"] * 2, context=["cats are nice", "they are vermin"])
    assert list(answers["label"]) == ["0", "1"]
    alone = annobert.evaluate(model, table, baselines=False)
    assert alone["items"] < 30 and "with context" in alone["notes"][0]
    with pytest.raises(AnnoBERTError, match="without context"):
        jury.predict(["a"], context=["b"])


@pytest.mark.parametrize("texts", [[1], pd.DataFrame({"text": ["a"]}), ["x" * 100_001], 5])
def test_what_is_not_a_text_is_refused(jury, texts):
    with pytest.raises(AnnoBERTError, match="texts"):
        jury.predict(texts)


@pytest.fixture(scope="module")
def newcomers():
    texts = sample_votes().drop_duplicates("text").sample(50, random_state=0)
    labels = np.where(texts["kind"] == "plain", "fine", "rude")
    return pd.concat([texts.assign(annotator=name, label=labels) for name in ("new1", "new2")])


def test_adapting_adds_a_community_and_changes_nobody(jury, newcomers, sample, tmp_path):
    annobert.adapt(jury, newcomers, group="strict").save(tmp_path / "m")
    adapted = annobert.load(tmp_path / "m")
    for who in (None, *jury.annotators):
        assert (shares(adapted, TEXTS, who) == shares(jury, TEXTS, who)).all()
    unseen = sample.items[~sample.items["text"].isin(newcomers["text"])]
    minds = unseen["kind"] != "plain"
    own, everyones = (shares(adapted, unseen["text"], group=g) for g in ("strict", None))
    assert log_loss(minds, own) < 0.7 * log_loss(minds, everyones)
    assert (shares(annobert.adapt(jury, newcomers, join_population=True)) != shares(jury)).any()


def test_adapting_refuses_what_it_cannot_do(jury, saved, newcomers, sample):
    for model, data, message in [
        (jury, sample, "no one to add"),
        (saved("tfidf")[1], newcomers, "Only a jury"),
        (jury, newcomers.assign(label="odd"), "label_map="),
    ]:
        with pytest.raises(AnnoBERTError, match=message):
            annobert.adapt(model, data)


def test_scores_are_those_of_the_predictions(jury, sample):
    result = annobert.evaluate(jury, sample, by="kind")
    test = sample.items[sample.items["split"] == "test"]
    predicted = jury.predict(test["text"])
    cast = sample.votes.merge(test.assign(p=predicted["p_rude"]))
    own = [jury.predict(vote.text, vote.annotator)["label"][0] for vote in cast.itertuples()]
    f1 = f1_score(test["gold"], predicted["label"], average="macro")
    assert result["macro_f1"] == pytest.approx(f1)
    assert result["cross_entropy"] == pytest.approx(log_loss(cast["label"], cast["p"]), abs=1e-5)
    assert result["vote_macro_f1"] == pytest.approx(f1_score(cast["label"], own, average="macro"))
    low, high = result["intervals"]["macro_f1"]
    assert low < f1 <= high
    assert set(result["baselines"]) == {"majority", "tfidf", "annotator_base_rate"}
    by_kind = {kind: scores["items"] for kind, scores in result["by"]["kind"].items()}
    assert by_kind == test["kind"].value_counts().to_dict()


def test_evaluation_says_what_could_mislead(jury, sample, newcomers):
    assert "flatter" in annobert.evaluate(jury, sample, "all", baselines=False)["notes"][0]
    assert annobert.evaluate(jury, newcomers, "all")["unknown_annotator_votes"] == 100
    gold_only = pd.DataFrame({"text": ["a kind word", "an idiot"], "label": ["no", "yes"]})
    result = annobert.evaluate(jury, gold_only, label_map={"no": "fine", "yes": "rude"})
    assert result["items"] == 2 and "No baselines" in result["notes"][0]


def test_a_stored_label_map_is_applied_or_asked_about(train):
    ratings = votes(*((f"word{n % 3} {n}", "a", str(n % 3)) for n in range(90)))
    model = train(annobert.read(ratings, label_map="0=0,1=0,2=1"), model="tfidf")
    assert annobert.evaluate(model, ratings, baselines=False)["accuracy"] == 1
    with pytest.raises(AnnoBERTError, match="label_map='0=0,1=0,2=1'"):
        annobert.evaluate(model, ratings[ratings["label"] != "2"])


def test_a_model_without_views_says_so(saved):
    with pytest.warns(UserWarning, match="alike for everyone"):
        saved("tfidf")[1].predict(TEXTS, group="easy")
    with pytest.raises(AnnoBERTError, match="alike for everyone"):
        saved("tfidf")[1].compare(TEXTS, "easy", "touchy")


def test_the_papers_network_can_be_told_who_voted(train, sample):
    table = by_whoever_voted(sample)
    model = train(
        table,
        model="annobert",
        embedding="learnt",
        label_text=False,
        epochs=4,
        batch_size=4,
        learning_rate=3e-4,
    )
    unseen = table.assign(text=table["text"].str[::-1])
    alone, told = (
        annobert.evaluate(model, unseen, with_annotators=flag, baselines=False)
        for flag in (False, True)
    )
    assert told["accuracy"] > 0.9 > 0.7 > alone["accuracy"]


def test_a_blank_text_gets_an_empty_row(jury):
    table = jury.predict(["You idiot.", "", "  ", None])
    assert table.isna().all(axis=1).tolist() == [False, True, True, True]


def test_adapting_can_update_someone_known(jury, newcomers):
    stricter = annobert.adapt(jury, newcomers[:50].assign(annotator="easygoing_1"), update=True)
    assert (
        shares(stricter, newcomers["text"], "easygoing_1")[:, 1].mean()
        > shares(jury, newcomers["text"], "easygoing_1")[:, 1].mean() + 0.1
    )
    assert (shares(stricter, TEXTS, "easygoing_2") == shares(jury, TEXTS, "easygoing_2")).all()
