"""Rates from a drawn sample: their coverage, and the round trip through a sheet or Label Studio."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import annobert
from annobert import AnnoBERTError
from annobert.stats.rates import chances_of, systematic_draw

MONTHS = ["2026-01", "2026-02", "2026-03"]


def corpus(rates, *, skill=4.0, size=2000, seed=0):
    """Its model over-flags, as real ones do. Gives the scored table, and the truth."""
    random = np.random.default_rng(seed)
    truth = pd.Series(random.random(size * len(rates)) < np.repeat(rates, size))
    table = pd.DataFrame(
        {
            "text": [f"post {' '.join(chr(97 + int(d)) for d in str(n))}" for n in truth.index],
            "month": np.repeat(MONTHS[: len(rates)], size),
            "toxicity_p_yes": expit(random.normal(-3 + skill * truth, 2)),
        }
    )
    return table, truth


def rates_of(table, truth, size=300, seed=0, **options):
    drawn = annobert.sample(table, size, seed=seed, **options)
    return annobert.prevalence(table, drawn.assign(label=truth), **options)


@given(st.integers(1, 60), st.integers(0, 99))
def test_a_draw_has_its_size_and_each_text_its_chance(size, seed):
    random = np.random.default_rng(seed)
    chances = chances_of(random.random(60) ** 8, size)
    draws = [systematic_draw(chances, random) for _ in range(300)]
    assert {len(one) for one in draws} == {size} and 0 < chances.min() <= chances.max() <= 1
    assert np.bincount(np.concatenate(draws), minlength=60) / 300 == pytest.approx(
        chances, abs=0.13
    )


@pytest.mark.parametrize(("rate", "skill"), [(0.02, 4), (0.25, 4), (0.05, 0)])
def test_intervals_cover_and_equal_groups_seldom_differ(rate, skill):
    covered, false_trends = [], []
    for seed in range(50):
        table, truth = corpus([rate] * 3, skill=skill, seed=seed)
        result = rates_of(table, truth, seed=seed, by="month")
        true, overall = truth.groupby(table["month"]).mean(), result.attrs["overall"]
        covered += [*true.between(result["low"], result["high"])]
        covered.append(overall["low"] <= truth.mean() <= overall["high"])
        false_trends.append(result.attrs["trend"]["is_clear"])
    assert np.mean(covered) >= 0.93 and np.mean(false_trends) <= 0.08


def test_a_doubling_that_the_flags_hide_is_clear():
    table, truth = corpus([0.02, 0.04, 0.06], skill=6, size=20_000)
    result = rates_of(table, truth, 1200, by="month")
    assert result["flagged"].iloc[2] / result["flagged"].iloc[0] < 1.6
    assert result["share"].to_numpy() == pytest.approx([0.02, 0.04, 0.06], abs=0.01)
    trend, last = result.attrs["trend"], result.attrs["differences"][1]
    assert trend["is_clear"] and trend["low"] < 0.02 < trend["high"]
    assert (last["from"], last["to"], last["is_clear"]) == (MONTHS[0], MONTHS[2], True)


def test_a_wanted_margin_is_about_reached_and_a_census_is_exact():
    table, _ = corpus([0.1], size=20_000)
    truth = np.random.default_rng(1).random(len(table)) < table["toxicity_p_yes"]
    drawn = annobert.sample(table, margin=0.02)
    result = annobert.prevalence(table, drawn.assign(label=truth), positive=True).iloc[0]
    assert (result["high"] - result["low"]) / 2 == pytest.approx(0.02, rel=0.2)
    census = rates_of(table[:300], truth[:300], 999).iloc[0]
    assert [census["low"], census["high"]] == pytest.approx([truth[:300].mean()] * 2)


def test_labels_are_joined_however_they_come_back():
    table, truth = corpus([0.1, 0.2])
    drawn = annobert.sample(table, 200, by="month").assign(label=truth)
    expected = annobert.prevalence(table, drawn, by="month")
    three = pd.concat(
        drawn.assign(annotator=who, label=drawn["label"] ^ (who == 2)) for who in range(3)
    )
    for labelled in (
        drawn[["chance", "label"]],
        drawn.reset_index(drop=True),
        drawn.drop(columns="text").round(12).reset_index(drop=True),
        drawn.assign(label=drawn["label"].map({True: "Toxic", False: "not toxic"})),
        drawn.assign(label_2=drawn["label"], label_3="no"),
        three,
        three.reset_index(drop=True),
    ):
        pd.testing.assert_frame_equal(
            annobert.prevalence(table, labelled, by="month"), expected, atol=1e-5
        )


def test_labels_that_would_bias_the_rate_are_asked_about():
    table, truth = corpus([0.05])
    drawn = annobert.sample(table, 300).assign(label=truth)
    queue = table.nlargest(200, "toxicity_p_yes").assign(label=truth)
    for labelled, options, message in [
        (None, {}, "no labels"),
        (drawn.assign(label=""), {}, "no rate"),
        (queue, {}, "random=True"),
        (queue, {"random": True}, "far higher"),
        (drawn[drawn["toxicity_p_yes"] > 0.3], {}, "far higher"),
        (drawn[drawn.index < 900], {}, "far earlier"),
        (drawn.assign(label=np.resize(["a", "b", "unsure"], 300)), {}, "positive="),
        (drawn.assign(label=np.resize(["yes", "no", "no", "?", "yes"], 300)), {}, r"=\['yes'\]"),
        (drawn.assign(label=np.where(drawn["label"], "yes", "")), {}, "write no"),
        ([drawn, annobert.sample(table, 300, seed=1).assign(label=truth)], {}, "two draws"),
        (drawn.assign(text="another").reset_index(), {}, "drawn from"),
    ]:
        with pytest.raises(AnnoBERTError, match=message):
            annobert.prevalence(table, labelled, **options)
    plain = annobert.prevalence(table, table[::5].assign(label=truth), random=True).iloc[0]
    assert plain["low"] < truth.mean() < plain["high"]


def test_a_models_own_labels_give_no_rate(jury, sample):
    scored = sample.items[["text"]].join(jury.predict(sample.items["text"]))
    with pytest.raises(AnnoBERTError, match="the model's own"):
        annobert.prevalence(scored, annobert.sample(scored, 50, score="p_rude"), score="p_rude")


@pytest.mark.parametrize("ending", ["csv", "xlsx", "json"])
def test_the_round_trip_hides_the_scores_and_keeps_the_chances(ending, cli, tmp_path):
    table, truth = corpus([0.05, 0.1, 0.3])
    seconds = (pd.to_datetime(table["month"]) - pd.Timestamp(0)).dt.total_seconds() + 9999
    table.drop(columns="month").assign(created_utc=seconds).to_csv(tmp_path / "s.csv", index=False)
    sheet, answers = tmp_path / f"sheet.{ending}", truth.map({True: "Yes", False: "No"})
    cli("sample", tmp_path / "s.csv", "--size", 300, "--by", "month", "--out", sheet)
    answers = answers.set_axis(table["text"])
    if ending == "json":
        tasks = json.loads(sheet.read_text())
        for number, task in enumerate(tasks):
            result = [{"type": "choices", "value": {"choices": [answers[task["data"]["text"]]]}}]
            task |= {"id": number, "annotations": [{"result": result, "completed_by": 1}]}
        columns = list(tasks[0]["data"])
        sheet.write_text(json.dumps(tasks))
    elif ending == "xlsx":
        book = openpyxl.load_workbook(sheet)
        header, *rows = book.active.rows
        for row in rows:
            row[2].value = answers[row[1].value]
        columns = [one.value for one in header]
        assert book.active.column_dimensions["D"].hidden
        book.save(sheet)
    else:
        columns = list(own := pd.read_csv(sheet))
        own = own.assign(label=own["text"].map(answers)).sort_values("text")
        own.to_csv(sheet, index=False, sep=";", decimal=",")
    assert set(columns) <= {"sample_row", "text", "label", "chance"}
    arguments = ["prevalence", tmp_path / "s.csv", sheet, "--by", "month"]
    result = pd.DataFrame(json.loads(cli(*arguments, "--json").out)["groups"]).set_index("month")
    pd.testing.assert_frame_equal(
        result, rates_of(table, truth, by="month"), check_index_type=False
    )
    assert "clearly rising" in cli(*arguments).out
    table[::-1].to_csv(tmp_path / "s.csv", index=False)
    assert "same order" in cli(*arguments, status=2).err


@pytest.mark.parametrize("alphabet", ["abcdefghij", "абвгдежзик"])
def test_each_new_month_may_have_a_draw_of_its_own(alphabet, said, tmp_path):
    table, truth = corpus([0.05, 0.1, 0.3], size=1000)
    digits = str.maketrans("0123456789", alphabet)
    table["text"] = [str(n).translate(digits) if n % 9 else "[deleted]" for n in table.index]
    folder, sheets, drawn = tmp_path / "scored", [], []
    folder.mkdir()
    for name, part, size in (("a", table[:2000], 200), ("b", table[2000:], 160)):
        part.to_csv(folder / f"{name}.csv", index=False)
        sheet = annobert.sample(folder / f"{name}.csv", size)
        sheet["label"] = truth[part.index].to_numpy()[sheet["sample_row"] - 1]
        sheet.to_csv(tmp_path / f"{name}.csv", index=False)
        sheets.append(tmp_path / f"{name}.csv")
        drawn.append(annobert.sample(part, size).assign(label=truth))
    expected = annobert.prevalence(table, drawn, by="month")
    assert truth.groupby(table["month"]).mean().between(expected["low"], expected["high"]).all()
    pd.testing.assert_frame_equal(annobert.prevalence(folder, sheets[::-1], by="month"), expected)

    # A month that was labelled only in part must not count for less.
    sheet.assign(label=sheet["label"].astype(str).mask(sheet.index >= 40, "")).to_csv(sheets[1])
    overall = annobert.prevalence(table, sheets).iloc[0]
    assert overall["low"] < truth.mean() < overall["high"] and "120 texts" in said()
    with pytest.raises(AnnoBERTError, match="to 3,000 of the scored table"):
        annobert.prevalence(folder, sheets[0])
    with pytest.raises(AnnoBERTError, match=r"b\.csv, the text"):
        annobert.prevalence(folder / "a.csv", sheets)


def test_a_sheet_may_have_another_encoding_than_the_scores(tmp_path):
    table, truth = corpus([0.2], size=200)
    scored, sheet = tmp_path / "s.csv", tmp_path / "l.csv"
    table.assign(text="Café \U0001f60d " + table["text"]).to_csv(scored, index=False)
    drawn = annobert.sample(scored, 50)
    drawn["label"] = truth.to_numpy()[drawn["sample_row"] - 1]
    drawn.to_csv(sheet, index=False, encoding="cp1252", errors="replace")
    with pytest.raises(AnnoBERTError, match="label_encoding='cp1252'"):
        annobert.prevalence(scored, sheet)
    pd.testing.assert_frame_equal(
        annobert.prevalence(scored, sheet, label_encoding="cp1252"),
        annobert.prevalence(scored, drawn),
    )
