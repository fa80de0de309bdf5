"""The audit, the consensus, the review queue and why."""

import numpy as np
import pandas as pd
import pytest
from helpers import crowd, votes

import annobert
from annobert import AnnoBERTError
from annobert.training.splitting import partition


def joined(table, **people):
    rows = [(f"t{at}", name, f"c{c}") for name, cast in people.items() for at, c in enumerate(cast)]
    return pd.concat([table, votes(*rows)])


@pytest.mark.parametrize("seed", range(3))
def test_each_kind_of_annotator_gets_its_flag(seed):
    (table, truth), random = crowd(seed, people=8), np.random.default_rng(seed + 100)
    table = joined(
        table,
        coin=random.integers(2, size=120),
        constant=[0] * 120,
        strict=truth | (random.random(300) < 0.4),
        swapped=1 - truth,
        brief=truth[:4],
    )
    audited = annobert.audit(table)
    assert audited["flag"][audited["flag"] != ""].to_dict() == {
        "brief": "cannot tell",
        "coin": "careless",
        "constant": "careless",
        "strict": "different view",
        "swapped": "different view",
    }
    assert audited.loc["strict", "high_leniency"] < 0
    for name in ("agreement", "leniency", "rate_c1"):
        width = audited[f"high_{name}"] - audited[f"low_{name}"]
        assert width["brief"] > 3 * width["honest0"]


def test_fifty_negatives_on_a_rare_class_prove_nothing():
    table, _ = crowd(0, items=1000, rates=(0.97, 0.03))
    assert annobert.audit(joined(table, quiet=[0] * 50)).loc["quiet", "flag"] == "cannot tell"


def test_a_minority_who_agree_with_each_other_are_not_careless():
    table, _ = crowd(0, people=9)
    own_view = np.random.default_rng(9).integers(2, size=300)
    flags = annobert.audit(joined(table, one=own_view, other=own_view))["flag"]
    assert set(flags[["one", "other"]]) == {"different view"}


def test_a_dissent_on_one_topic_names_its_word():
    table, truth = crowd(0)
    on_topic = np.arange(300) % 6 == 0
    table = joined(table, fan=truth | on_topic)
    number = table["text"].str[1:].astype(int)
    table["text"] += np.where(on_topic[number], " football", "")
    audited = annobert.audit(table)
    assert audited.loc["fan", "flag"] == "different view"
    cast = table[on_topic[number]].assign(says=lambda own: own["label"] == "c1")
    others, own = cast.groupby(cast["annotator"] == "fan")["says"].mean()
    said = f"{100 * (own - others):.0f} more texts in 100 than the others do on the 50 texts"
    assert f"{said} with the word 'football'." in audited.loc["fan", "evidence"]


@pytest.mark.parametrize("seed", range(3))
def test_a_word_that_moves_everyones_ratings_is_not_laid_to_someone_who_moves_less(seed):
    random = np.random.default_rng(seed)
    swears, rows = random.random(1500) < 0.1, []
    for at, is_rude in enumerate(swears):
        text = f"t{at} {'damn' * int(is_rude)}"
        slips = random.random() < 0.15
        rows.append((text, "mild", 3 if is_rude else 5))
        rows.append((text, f"p{at % 4}", random.integers(1, 5) if is_rude or slips else 5))
    assert "lower" not in annobert.audit(votes(*rows)).loc["mild", "evidence"]


def test_a_view_between_two_rarer_classes():
    table, truth = crowd(0, rates=(0.5, 0.25, 0.25))
    audited = annobert.audit(joined(table, merges=np.minimum(truth, 1)))
    assert audited["flag"][audited["flag"] != ""].to_dict() == {"merges": "different view"}


def test_a_careless_partner_does_not_erase_ones_votes():
    table, truth = crowd(0)
    pair = joined(votes(), partner=truth, constant=[0] * 300)
    audited = annobert.audit(pd.concat([table, pair.assign(text=pair["text"] + " again")]))
    assert audited.loc["partner", ["flag", "compared_votes"]].tolist() == ["cannot tell", 300]


@pytest.mark.parametrize("names", [list("abcd"), list("1234")], ids=["classes", "scale"])
def test_many_classes(names):
    table, _ = crowd(0, rates=(0.4, 0.3, 0.2, 0.1))
    table = joined(table, coin=np.random.default_rng(5).integers(4, size=80))
    table["label"] = table["label"].map({f"c{at}": name for at, name in enumerate(names)})
    flags = annobert.audit(table)["flag"]
    assert flags[flags != ""].to_dict() == {"coin": "careless"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(3))
def test_the_consensus_is_crowd_kits(seed):
    from crowdkit.aggregation import DawidSkene

    table = crowd(seed, rates=(0.5, 0.3, 0.2), accuracy=0.6)[0].sample(frac=0.7, random_state=0)
    data = annobert.read(table)
    cast = data.votes.set_axis(["task", "worker", "label"], axis=1)
    theirs, ours = DawidSkene(tol=-np.inf).fit_predict_proba(cast), annobert.consensus(data)
    assert ours["label"].eq(theirs.idxmax(axis=1)).mean() >= 0.99
    assert (ours["confidence"] - theirs.max(axis=1)).abs().max() < 0.01


def test_training_on_the_consensus_outvotes_the_careless():
    table, truth = crowd(0, people=3, accuracy=0.95)
    coins = np.random.default_rng(7).integers(2, size=(4, 300))
    data = annobert.read(joined(table, **{f"coin{at}": cast for at, cast in enumerate(coins)}))

    def accuracy(gold_from):
        items = partition(data, annobert.Settings(gold_from=gold_from)).training.items
        return (
            items["gold"].str[1:].astype(int) == truth[items["text"].str[1:].astype(int)]
        ).mean()

    assert accuracy("consensus") > 0.98 > 0.95 > accuracy("data")


def test_the_queue_holds_the_most_doubtful_new_texts(jury, sample):
    new = sample.items.loc[sample.items["split"] == "test", "text"]
    queue = annobert.review(jury, [*sample.items["text"], *new], 10)
    answers = jury.predict(new)
    doubts = answers["p_rude"].where(answers["label"] == "fine", answers["p_fine"])
    assert list(queue.index) == list(doubts.nlargest(10).index)
    assert list(queue["rank"]) == list(range(1, 11))
    everything = annobert.review(jury, new, 999)
    assert len(everything) == len(new)
    assert set(everything["reason"]) == {"people would disagree", "model is unsure"}
    assert annobert.review(jury, [], 5).empty
    with pytest.raises(AnnoBERTError, match="budget"):
        annobert.review(jury, new, 0)


def test_why_finds_the_word_that_matters(train):
    rows = [
        (f"well {n} you {('friend', 'idiot')[n % 2]} there", "a", str(n % 2)) for n in range(60)
    ]
    model, text = train(votes(*rows), epochs=5), "well, you idiot over there"
    words = annobert.why(model, text, "a")
    top = words.loc[words["effect"].idxmax()]
    assert top["word"] == text[top["start"] : top["end"]] == "idiot"
    passage = annobert.why(model, "word " * 1000)
    assert len(passage) <= 200 and passage.attrs["passage"][1] == passage["end"].max()
    with pytest.raises(AnnoBERTError, match="one text"):
        annobert.why(model, " ")
