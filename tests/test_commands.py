"""The command line."""

import io
import json
import subprocess

import pandas as pd
import pytest
from helpers import shares, without, write_rows

import annobert
from annobert.demo import NEW_COMMENTS


def test_the_demo_shows_two_annotators_disagreeing(cli, tmp_path):
    printed = cli("demo", "--out", tmp_path).out
    assert "model-written" in printed and (tmp_path / "report.html").exists()
    model = annobert.load(tmp_path / "model")["rudeness"]
    texts = [NEW_COMMENTS["sarcastic"], NEW_COMMENTS["swearing"]]
    assert list(model.predict(texts, "minds_sarcasm")["label"]) == ["rude", "fine"]
    assert list(model.predict(texts, "minds_swearing")["label"]) == ["fine", "rude"]
    assert "already exists" in cli("demo", "--out", tmp_path, status=2).err


def test_help_needs_no_heavy_library():
    printed = subprocess.check_output([*without("torch", "pandas", "sklearn", "numpy"), "--help"])
    assert b"predict" in printed


def test_a_report_needs_no_pytorch(sample_file, tmp_path):
    command = [
        *without("torch", "transformers"),
        "report",
        sample_file,
        "--out",
        tmp_path / "r.html",
    ]
    subprocess.check_call(command)
    assert "flips_a_coin" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet"])
def test_predict_keeps_rows_and_columns_in_order(suffix, cli, saved, tmp_path):
    folder, model = saved("tfidf")
    rows = [(f"00{n}", f"you idiot {n}" if n % 1000 else "", "old") for n in range(4200)]
    file = write_rows(tmp_path / "in.csv", [("id", "text", "label"), *rows])
    cli("predict", folder, file, "--out", tmp_path / f"out.{suffix}")
    table = {
        "csv": lambda path: pd.read_csv(path, dtype={"id": str}),
        "jsonl": lambda path: pd.read_json(path, lines=True, dtype={"id": str}),
        "xlsx": lambda path: pd.read_excel(path, dtype={"id": str}),
        "parquet": pd.read_parquet,
    }[suffix](tmp_path / f"out.{suffix}")
    assert list(table) == ["id", "text", "input_label", "label", "p_fine", "p_rude"]
    assert list(table["id"]) == [row[0] for row in rows]
    assert table["p_rude"].isna().sum() == 5
    assert table["p_rude"].iloc[-1] == pytest.approx(shares(model, rows[-1][1])[0, 1])


def test_predict_for_weighted_annotators_and_two_groups(cli, jury, jury_folder):
    def printed(*flags):
        return pd.read_csv(io.StringIO(cli("predict", jury_folder, "--text", "Damn.", *flags).out))

    expected = shares(jury, "Damn.", {"minds_swearing": 3, "easygoing_1": 1})[0, 1]
    weighted = printed("--annotators", "minds_swearing=3, easygoing_1")
    assert weighted["p_rude"][0] == pytest.approx(expected)
    assert {"label_touchy", "label_easy", "differs"} <= set(printed("--compare", "touchy,easy"))


def test_evaluate_prints_json_or_tables(cli, jury_folder, sample_file):
    result = json.loads(cli("evaluate", jury_folder, sample_file, "--json").out)
    keys = "macro_f1 sensitivity specificity accuracy cross_entropy vote_macro_f1"
    assert all(0 < result[key] <= 1 for key in keys.split())
    printed = cli("evaluate", jury_folder, sample_file, "--by", "kind").out
    assert "from the text alone" in printed and "sarcastic" in printed


def test_audit_writes_its_tables(cli, sample_file, tmp_path):
    files = ["--out", tmp_path / "a.csv", "--consensus", tmp_path / "c.csv"]
    assert "careless: 1" in cli("audit", sample_file, *files).out
    flags = pd.read_csv(tmp_path / "a.csv", index_col="annotator")["flag"].dropna()
    assert flags["flips_a_coin"] == "careless" and flags["minds_sarcasm"] == "different view"
    assert list(pd.read_csv(tmp_path / "c.csv")) == ["item", "text", "label", "confidence"]


def test_reviewed_tasks_come_back_as_votes(cli, jury, jury_folder, tmp_path):
    texts = [f"Oh, great idea number {n}, damn it." for n in range(30)]
    file = write_rows(tmp_path / "in.csv", [("post_id", "body"), *enumerate(texts), (30, "")])
    cli("review", jury_folder, file, "--budget", 4, "--out", tmp_path / "tasks.json")
    tasks = json.loads((tmp_path / "tasks.json").read_text())
    expected = annobert.review(jury, texts, 4)
    assert [task["data"]["post_id"] for task in tasks] == list(map(str, expected.index))
    result = [{"from_name": "tone", "value": {"choices": ["rude"]}}]
    work = {"annotations": [{"completed_by": 1, "result": result}]}
    done = [task | work | {"id": number} for number, task in enumerate(tasks)]
    (tmp_path / "done.json").write_text(json.dumps(done))
    assert list(annobert.read(tmp_path / "done.json").items["text"]) == list(expected["text"])


def test_why_cannot_steer_the_terminal(cli, jury_folder):
    printed = cli("why", jury_folder, "[red]You idiot\x1b[2J", "--group", "touchy").out
    assert "[red]You idiot" in printed and "\x1b" not in printed


@pytest.mark.parametrize("command", ["predict", "evaluate", "why"])
def test_a_fault_is_one_line_and_status_2(command, cli, tmp_path):
    file = write_rows(tmp_path / "in.csv", [("text",), ("hello",)])
    result = cli(command, tmp_path / "nothing", file, status=2)
    assert result.out == "" and result.err.splitlines()[-1].startswith("Error: ")
