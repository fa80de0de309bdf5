"""Agreement, and the traps that `check` warns of."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import votes, write_rows
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

import annobert
from annobert.stats import agreement


def two_raters(first, second):
    pairs = enumerate(zip(first.split(), second.split(), strict=True))
    return [
        (f"t{at}", who, label) for at, two in pairs for who, label in zip("AB", two, strict=True)
    ]


casts = st.dictionaries(
    st.tuples(st.integers(0, 7), st.integers(0, 3)), st.integers(0, 2), min_size=6
).map(lambda cast: np.array([(*pair, label) for pair, label in cast.items()]).T)


@given(casts)
def test_alpha_is_crowd_kits(cast):
    from crowdkit.metrics.data import alpha_krippendorff

    ours = agreement.alpha(agreement.coincidences(cast[0], cast[2], 3))
    assume(np.isfinite(ours))
    theirs = alpha_krippendorff(pd.DataFrame(cast.T, columns=["task", "worker", "label"]))
    assert ours == pytest.approx(theirs, abs=1e-9)


@pytest.mark.filterwarnings("ignore")
@given(casts)
def test_kappa_is_scikit_learns(cast):
    wide = pd.DataFrame(cast.T).pivot(index=0, columns=1, values=2)
    pairs = agreement.pairwise_kappa(*cast)
    for first, second, kappa in zip(pairs.first, pairs.second, pairs.kappa, strict=True):
        both = wide[[first, second]].dropna()
        expected = cohen_kappa_score(both[first], both[second])
        assert kappa == pytest.approx(expected, abs=1e-9, nan_ok=True)


def test_one_label_leaves_agreement_undefined(cli, tmp_path):
    path = write_rows(tmp_path / "v.csv", [list(votes()), *two_raters("x x", "x x")])
    printed = cli("check", path, "--json").out
    result = json.loads(printed)
    assert (result["raw_agreement"], result["alpha"], result["kappa"]) == (1, None, None)
    assert "same label" in result["why_undefined"] and "NaN" not in printed
    assert "one class" in cli("train", path, "--out", tmp_path / "m", status=2).err


def test_alpha_is_not_clipped():
    assert annobert.check(votes(*two_raters("rude fine", "fine rude")))["alpha"] == -0.5


@given(st.permutations(two_raters("3 1 2 1 3", "3 2 2 1 2")))
def test_ordinal_alpha_in_any_order(rows):
    result = annobert.check(votes(*rows))
    assert (result["alpha_ordinal"], result["alpha"]) == pytest.approx((0.7, 0.4545), abs=1e-4)


def test_repeats_are_counted_once():
    result = annobert.check(votes(*two_raters("rude fine rude fine", "rude fine fine fine") * 3))
    assert (result["votes"], result["kappa"]) == (8, 0.5)
    assert result["alpha"] == pytest.approx(0.5333, abs=1e-4)
    assert any("16 repeats" in note for note in result["notes"])


def test_someone_who_uses_one_class_of_three():
    table = votes(*two_raters("x y z x y z", "x x x x x x"))
    result = annobert.check(table)
    assert result["pairs"][0]["kappa"] == 0
    assert "'B'" in result["warnings"]["one_label_only"]
    assert np.isfinite(annobert.audit(table).select_dtypes("number")).all(axis=None)


def test_traps_are_found_and_clean_data_has_none(sample, encoder):
    def traps(table):
        return set(annobert.check(table, encoder=encoder)["warnings"])

    assert traps(sample) == set()
    assert {"similar_labels", "few_votes"} <= traps(votes(*two_raters("abusive x", "abusve x")))
    assert "similar_labels" not in traps(votes(*two_raters("hate nothate", "hate hate")))
    copies = votes(("t", "a", "x"), ("t", "a", "y")).assign(item_id=[1, 2], split=["train", "test"])
    assert "text_in_two_splits" in traps(copies)
    telling = [(f"t{n}", who, str(n % 2)) for n in range(60) for who in "abc"[: 1 + 2 * (n % 2)]]
    assert "vote_count_tells_label" in traps(votes(*telling))


def test_a_character_that_the_encoder_cannot_see(train, said):
    rows = [(f"post {n} {'猫犬'[n % 2]}", "a", str(n % 2)) for n in range(30)]
    train(votes(*rows))
    assert "roberta" in said()


def test_the_command_lists_rows_left_out(cli, tmp_path):
    path = write_rows(tmp_path / "v.csv", [list(votes()), ("t", "a", "x"), ("t", "b", "")])
    assert "no label: 1 (row 3)" in cli("check", path).out
