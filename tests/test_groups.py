"""Annotators' attributes: reading them, group differences, profiles, and researchers' habits."""

import json
import shutil

import nbformat
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, shares, votes
from hub_stand_in import stand_in_hub
from nbclient import NotebookClient
from scipy.special import expit
from scipy.stats import wasserstein_distance
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import annobert
from annobert import AnnoBERTError
from annobert.annotators.flagged_groups import flagged_groups
from annobert.demo import sample_votes


def panel(seed, shift=0.0, people=60, items=300):
    """Five votes an item. Women lean by `shift` logits, and age makes no difference."""
    random = np.random.default_rng(seed)
    genders, ages = np.resize(["Woman", "Man"], people), random.integers(18, 70, people)
    leanings = random.normal(0, 0.4, people) + shift * (genders == "Woman")
    rows = []
    for item in range(items):
        for who in random.choice(people, 5, replace=False):
            label = random.random() < expit(2 * (item % 2) - 1.5 + leanings[who])
            rows.append(
                (
                    f"{('thanks', 'idiot')[item % 2]} {item}",
                    f"p{who}",
                    int(label),
                    genders[who],
                    ages[who],
                )
            )
    return pd.DataFrame(rows, columns=["text", "annotator", "label", "gender", "age"])


def test_attributes_come_from_columns_or_a_file(tmp_path):
    table = panel(0, items=60)
    data = annobert.read(table, attributes=["gender", "age"])
    assert list(data.attributes.index) == data.annotators
    assert set(data.attributes["age"]) <= {
        "under 30",
        "30 to 39",
        "40 to 49",
        "50 to 59",
        "60 or over",
    }
    table[["annotator", "gender", "age"]].drop_duplicates().to_csv(
        tmp_path / "who.csv", index=False
    )
    from_file = annobert.read(
        table[["text", "annotator", "label"]], attributes=tmp_path / "who.csv"
    )
    pd.testing.assert_frame_equal(from_file.attributes, data.attributes)
    for name, message in (("mood", "not an attribute"), ("height", "neither a column")):
        with pytest.raises(AnnoBERTError, match=message):
            annobert.read(table.assign(mood=range(len(table))), attributes=name)


def test_a_planted_difference_is_found_and_explains_much(cli, tmp_path):
    panel(0, shift=1.2).to_csv(tmp_path / "v.csv", index=False)
    table = pd.DataFrame(
        json.loads(cli("differences", tmp_path / "v.csv", "--json").out)
    ).set_index("value")
    assert set(table.index[table["finding"]]) == {"Woman", "Man"}
    assert table.loc["Woman", "low"] < 0.22 < table.loc["Woman", "high"]
    assert table.loc["Woman", "explained"] > 0.4 > table.loc["30 to 39", "explained"]
    assert "gender explains" in cli("differences", tmp_path / "v.csv").out


def test_chance_seldom_gives_a_finding():
    data = annobert.read(panel(1))
    found = []
    for seed in range(60):
        data.attributes.iloc[:] = data.attributes.sample(frac=1, random_state=seed).to_numpy()
        found.append(annobert.differences(data)["finding"].any())
    assert np.mean(found) <= 0.1


def test_groups_that_saw_other_texts_do_not_seem_to_differ():
    table = panel(2)
    harsher_texts = table[(table["gender"] == "Man") | table["text"].str.startswith("idiot")]
    assert harsher_texts.groupby("gender")["label"].mean().diff().iloc[1] > 0.15
    assert not annobert.differences(harsher_texts.drop(columns="age"))["finding"].any()


def test_a_small_group_gets_no_finding_and_is_not_in_a_report_for_sharing(tmp_path):
    table = panel(0)
    few = table["annotator"].isin(["p0", "p2", "p4"])
    table = table.assign(
        gender=table["gender"].mask(few, "Agender"), label=table["label"].mask(few, 1)
    )
    row = annobert.differences(table).set_index("value").loc["Agender"]
    assert row["annotators"] == 3 and np.isnan(row["difference"]) and not row["finding"]
    annobert.report(table, tmp_path / "r.html", anonymous=True)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "Woman" in page and "Agender" not in page


def test_the_audit_says_when_its_flags_fall_on_one_group():
    data = annobert.read(panel(0))
    flags = pd.Series("", data.attributes.index)
    flags[data.attributes.query("gender == 'Woman'").index[:12]] = "careless"
    assert "12 have the gender 'Woman'" in flagged_groups(flags, data)[0]
    assert flagged_groups(flags.sample(frac=1, random_state=0).set_axis(flags.index), data) == []


@pytest.mark.filterwarnings("ignore:The model does not know")
def test_a_profile_helps_on_newcomers_only_where_it_explains_something(train, tmp_path):
    table = panel(3, shift=1.5)
    is_new = table["annotator"].str[1:].astype(int) >= 46
    train(table[~is_new], out=tmp_path / "m")
    model, new = annobert.load(tmp_path / "m"), table[is_new]
    told, untold = (
        log_loss(new["label"], model.predict_votes(own)["p_1"])
        for own in (new, new[["text", "annotator"]])
    )
    assert told < 0.95 * untold
    assert (shares(model, profile={"gender": "woman"})[:, 1] > shares(model)[:, 1] + 0.05).all()
    assert (shares(model, profile={"age": 34}) == shares(model)).all()
    with pytest.raises(AnnoBERTError, match="'Woman'"):
        model.predict("x", profile={"gender": "Women"})
    by_gender = annobert.evaluate(model, table, "all", by="gender", baselines=False)["by"]["gender"]
    assert {name: own["votes"] for name, own in by_gender.items()} == table[
        "gender"
    ].value_counts().to_dict()


def test_each_row_is_answered_as_its_own_annotator(jury):
    rows = sample_votes().sample(12, random_state=0)
    expected = [jury.predict(row.text, row.annotator) for row in rows.itertuples()]
    pd.testing.assert_frame_equal(
        jury.predict_votes(rows), pd.concat(expected).set_axis(rows.index), atol=1e-5
    )
    with pytest.warns(UserWarning, match="predict_votes"):
        jury.predict(rows["text"], rows["annotator"])


def test_scikit_learns_pipelines_clone_and_cross_validation(encoder):
    table = sample_votes()
    classifier = annobert.JuryClassifier(encoder=encoder, epochs=2, learning_rate=1e-3, folds=1)
    assert clone(classifier).get_params() == classifier.get_params()
    pipeline = make_pipeline(
        FunctionTransformer(lambda rows: rows.assign(text=rows["text"].str.lower())), classifier
    )
    is_rude = (table["label"] == "rude").astype(int)
    scores = cross_val_score(
        pipeline, table, is_rude, groups=table["text"], cv=GroupKFold(2), scoring="roc_auc"
    )
    assert scores.min() > 0.7


def test_a_model_is_pushed_and_loaded_by_revision(jury, saved, tmp_path):
    with stand_in_hub(tmp_path) as repositories:
        first = jury.push("team/model")
        assert repositories["team/model"]["private"]
        with pytest.raises(AnnoBERTError, match="overwrite=True"):
            saved("tfidf")[1].push("team/model")
        saved("tfidf")[1].push("team/model", overwrite=True)
        assert annobert.load("hf:team/model").settings.model == "tfidf"
        np.testing.assert_allclose(
            shares(annobert.load("hf:team/model", revision=first)), shares(jury), atol=1e-6
        )
        with pytest.raises(AnnoBERTError, match="Cannot fetch"):
            annobert.load("hf:team/nothing")


def test_a_notebook_shows_texts_as_text():
    shown = annobert.read(votes(("<b>t</b>", "a", "<i>x</i>")))._repr_html_()
    assert "<table" in shown and "<b>" not in shown and "<i>" not in shown


def test_the_example_notebook_runs(encoder, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    shutil.copytree(encoder, tmp_path / annobert.Settings().encoder)
    notebook = nbformat.read(tmp_path / "annotators.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert sum("text/html" in one for one in shown) >= 4


def test_lewidis_scores_on_a_scale(train):
    random = np.random.default_rng(0)
    rows = [
        (f"{'idiot ' * (n % 3)}{n}", who, np.clip(1 + 2 * (n % 3) + random.integers(-1, 2), 1, 5))
        for n in range(60)
        for who in "abc"[: 2 + n % 2]
    ]
    table = votes(*rows)
    model = train(table, epochs=2)
    result, scale = annobert.evaluate(model, table, "all", baselines=False), np.arange(1, 6)
    distances = [
        wasserstein_distance(own, scale, None, shares(model, [text])[0])
        for text, own in table.groupby("text")["label"]
    ]
    assert result["wasserstein"] == pytest.approx(np.mean(distances), abs=1e-5)
    own = model.predict_votes(table).filter(like="p_").to_numpy()
    medians = scale[(own.cumsum(axis=1) >= 0.5).argmax(axis=1)]
    by_item = table.assign(
        wrong=scale[own.argmax(axis=1)] != table["label"], far=abs(medians - table["label"]) / 5
    )
    means = by_item.groupby("text")[["wrong", "far"]].mean().mean()
    assert [result["vote_error_rate"], result["vote_absolute_distance"]] == pytest.approx(
        list(means)
    )
