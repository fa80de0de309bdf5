"""Results as LaTeX tables and as figures."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import crowd, without
from hypothesis import given
from hypothesis import strategies as st

import annobert
from annobert import AnnoBERTError
from annobert.demo import two_question_votes
from annobert.reporting.papers import _escaped

ODD = r"[$\frac$ a_b & 5% #{~^ -- é"
HARMLESS = r"\\text(backslash|ascii\w+|less|greater|bar)\{\}|\\texttt\{\\char34\}|"
HARMLESS += r"\\[&%$#_{}]|\{[`']?\}|\$(-|\\downarrow)\$"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Files with awkward names in them, and each command's arguments."""
    folder, random = tmp_path_factory.mktemp("papers"), np.random.default_rng(0)
    table = crowd(0, items=200, people=10)[0].replace({"c1": ODD, "honest0": ODD})
    table["text"] += " " + table.groupby("text")["label"].transform("first").map(
        {"c0": "nice"}
    ).fillna("nasty")
    table["gender"] = np.where(table["annotator"] < "honest5", ODD, "Man")
    table.to_csv(folder / "votes.csv", index=False)
    annobert.train(table, model="tfidf", out=folder / "model")
    truth = pd.Series(random.random(3000) < np.repeat([0.02, 0.1, 0.3], 1000))
    scored = pd.DataFrame(
        {
            "text": [f"post {n}" for n in truth.index],
            "toxicity_p_yes": (truth + random.random(3000)) / 2.2,
        }
    )
    scored = scored.assign(
        month=np.repeat(["2026-01", "2026-02", "2026-03"], 1000), forum=[ODD, "b"] * 1500
    )
    scored.to_csv(folder / "scored.csv", index=False)
    drawn = annobert.sample(scored, 300).assign(label=truth.map({True: "yes", False: "no"}))
    drawn[["text", "chance", "label"]].to_csv(folder / "labels.csv", index=False)
    votes = folder / "votes.csv"
    return (
        folder,
        scored,
        drawn,
        {"audit": [votes], "differences": [votes], "evaluate": [folder / "model", votes]},
    )


@pytest.fixture(scope="module")
def results(inputs):
    folder, scored, drawn, _ = inputs
    data = annobert.read(folder / "votes.csv")
    return {
        "audit": annobert.audit(data),
        "differences": annobert.differences(data),
        "evaluate": annobert.evaluate(annobert.load(folder / "model"), data),
        "prevalence": annobert.prevalence(scored, drawn, by="forum"),
        "trend": annobert.prevalence(scored, drawn, by="month"),
        "long": annobert.audit(crowd(0, items=30, people=60)[0]),
    }


def cells(source):
    """By each row's name, after checking that every row has the table's number of columns."""
    columns = re.search(r"begin\{(?:tabular|longtable)\}\{(\w+)\}", source)[1]
    rows = [line[2:-3].split(" & ") for line in source.splitlines() if line.startswith("{}")]
    assert {len(row) for row in rows} == {len(columns)}
    return {row[0]: row[1:] for row in rows}


def figures(cell):
    return [float(one) for one in re.findall(r"-?[\d.]+", cell.replace("$", ""))]


def test_the_tables_hold_the_results_own_figures(results):
    tables = {name: cells(annobert.to_latex(result)) for name, result in results.items()}
    row = results["audit"].loc["honest1"]
    leaning = -100 * row[["leniency", "high_leniency", "low_leniency"]]
    assert figures(tables["audit"]["honest1"][1]) == pytest.approx(leaning.tolist(), abs=0.051)
    row = results["differences"].set_index("value").loc["Man", ["difference", "low", "high"]]
    assert figures(tables["differences"]["gender: Man"][1]) == pytest.approx(row.tolist(), abs=6e-4)
    row = 100 * results["trend"].loc["2026-02", ["share", "low", "high", "flagged"]]
    assert figures(" ".join(tables["trend"]["2026-02"][:2])) == pytest.approx(
        row.tolist(), abs=0.051
    )
    scores = results["evaluate"]
    expected = [scores["macro_f1"], *scores["intervals"]["macro_f1"]]
    expected += [own["macro_f1"] for own in scores["baselines"].values() if "macro_f1" in own]
    assert figures(" ".join(tables["evaluate"]["macro-F1"][:3])) == pytest.approx(
        expected, abs=6e-4
    )
    assert len(tables["long"]) == 61 and tables["trend"]["all"][2:] == ["300", "3,000"]


def test_a_caption_says_what_was_measured(inputs, results, ready, two_questions):
    _, scored, drawn, _ = inputs
    assert "clearly rises" in annobert.to_latex(results["trend"])
    assert "{`}yes{'}, by forum" in (said := annobert.to_latex(results["prevalence"]))
    assert "trend" not in said and "mean share" not in said
    assert "mean share" in annobert.to_latex(annobert.prevalence(scored, drawn, majority=False))
    scale = annobert.audit(crowd(0, rates=(0.4, 0.3, 0.3))[0].replace({"c0": 1, "c1": 2, "c2": 3}))
    assert "scale from {`}1{'} to {`}3{'}" in annobert.to_latex(scale[:2])
    decisions = crowd(0, items=40)[0].replace({"c0": "keep", "c1": "remove"})
    assert "what a model" in annobert.to_latex(annobert.audit(decisions, model=ready))
    assert "flatters" not in annobert.to_latex(results["evaluate"])
    data = annobert.read(two_question_votes())
    seen = annobert.evaluate(
        annobert.load(two_questions), data, "train", with_annotators=True, baselines=False
    )
    said = annobert.to_latex(seen)
    assert all(words in said for words in ("flatters", "told who voted", r"\textit{sarcasm}"))
    assert (
        "{`}rude{'} (rudeness); of the share of votes for {`}yes{'} (sarcasm)"
        in annobert.to_latex(annobert.audit(data))
    )


@given(st.text("\\{}$&%#_^~<>|`'\"-,![a \n\0\u2028") | st.text())
def test_no_text_is_left_with_a_meaning_to_tex(text):
    escaped = _escaped(text)
    assert not re.search(r"[\\{}$&%#_^~<>|`\"\n\0]", re.sub(HARMLESS, "", escaped))
    assert "\N{EN DASH}" in text or not re.search("--|,,|''", escaped)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_the_tables_compile(results, tmp_path):
    start = r"\documentclass{article}\usepackage{lmodern,booktabs,longtable}\begin{document}"
    tables = "".join(map(annobert.to_latex, results.values()))
    (tmp_path / "paper.tex").write_text(f"{start}\n{tables}\\end{{document}}", "utf-8")
    subprocess.check_call(["pdflatex", "-interaction=batchmode", "paper.tex"], cwd=tmp_path)


def words_in(svg):
    return [one.text for one in ElementTree.parse(svg).findall(".//{*}text")]


def test_a_figure_shows_names_as_typed_and_leaves_matplotlib_as_it_was(results, tmp_path):
    import matplotlib

    before = dict(dict.items(matplotlib.rcParams))
    for name in ("audit", "differences", "prevalence"):
        annobert.plot(results[name], tmp_path / f"{name}.svg")
        assert any(ODD in text for text in words_in(tmp_path / f"{name}.svg"))
    assert dict(dict.items(matplotlib.rcParams)) == before
    annobert.plot(results["long"], tmp_path / "long.PNG")
    assert (tmp_path / "long.PNG").read_bytes().startswith(b"\x89PNG")
    for result, out, said in (
        (results["audit"], "audit.svg", "already exists"),
        (results["audit"], "audit.gif", ".pdf"),
        (results["audit"][["votes"]], "new.svg", "all of its columns"),
        (results["differences"].assign(difference=np.nan), "new.svg", "nothing to draw"),
    ):
        with pytest.raises(AnnoBERTError, match=said):
            annobert.plot(result, tmp_path / out)
    assert not (tmp_path / "new.svg").exists()


def test_the_trend_has_each_share_with_its_interval_and_the_flagged_share(
    results, tmp_path, monkeypatch
):
    from matplotlib.figure import Figure

    drawn, save = [], Figure.savefig
    monkeypatch.setattr(
        Figure, "savefig", lambda own, *a, **k: drawn.append(own) or save(own, *a, **k)
    )
    annobert.plot(table := results["trend"], tmp_path / "trend.pdf")
    (axes,) = drawn[0].axes
    assert [one.get_text() for one in axes.get_xticklabels()] == table.index.tolist()
    lines = [line.get_ydata() for line in axes.lines]
    np.testing.assert_allclose(lines, 100 * table[["share", "flagged"]].T)
    bars = np.array(axes.collections[0].get_segments())[:, :, 1]
    np.testing.assert_allclose(bars, 100 * table[["low", "high"]])
    assert b"/Type3" not in (tmp_path / "trend.pdf").read_bytes()


@pytest.mark.parametrize("command", ["audit", "differences", "evaluate", "prevalence"])
def test_each_command_writes_both(command, cli, inputs, results, tmp_path):
    folder, *_, arguments = inputs
    given = arguments.get(command, [folder / "scored.csv", folder / "labels.csv", "--by", "forum"])
    outputs = ["--out", tmp_path / "t.tex", "--figure", tmp_path / "f.svg"]
    cli(command, *given, *outputs)
    assert (tmp_path / "t.tex").read_text("utf-8") == annobert.to_latex(results[command])
    assert words_in(tmp_path / "f.svg")
    refused = cli(command, *given, *outputs[2:], status=2)
    assert "--overwrite" in refused.err and not refused.out


def test_without_matplotlib_a_figure_is_refused_before_any_work(inputs, tmp_path):
    arguments = ["audit", inputs[0] / "votes.csv", "--figure", tmp_path / "f.svg"]
    run = subprocess.run([*without("matplotlib"), *arguments], capture_output=True, text=True)
    assert run.returncode == 2 and "[figures]" in run.stderr and not run.stdout
