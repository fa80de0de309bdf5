"""Grids of runs, and fetching the public data."""

import fnmatch
import gzip
import hashlib
import os
import re
import shutil
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from helpers import FIXTURES, ROOT, crowd, kill_when, on_loopback

import annobert
from annobert.data.coded import Coded
from annobert.demo import sample_votes
from annobert.evaluation import scores
from annobert.evaluation.predictions import Answers
from annobert.evaluation.score_names import SCORE_NAMES
from annobert.experiments import download, releases
from annobert.experiments.grid import built_in_names
from annobert.experiments.runs import ON_DECISIONS
from annobert.experiments.weighted_scores import weighted_scores

STORED = FIXTURES / "format_1" / "experiment"


def test_every_grid_gives_the_same_tables_after_a_kill(cli, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("annobert.stats.metrics.RESAMPLES", 50)
    table = sample_votes()
    table[table.index // 5 % 3 == 0].to_csv(tmp_path / "votes.csv", index=False)
    small = ["epochs=1", "fusion_layers=0", "ctr_iterations=3", "max_tokens=16", "device=cpu"]

    def arguments(out):
        data = ["--data", tmp_path / "votes.csv", "--encoder", encoder, "--seeds", 1]
        return ["experiment", "all", *data, *(f"--set={s}" for s in small), "--out", tmp_path / out]

    def results(out):
        # A kill can leave a hidden scratch folder.
        return {path.name: path.read_bytes() for path in (tmp_path / out).glob("[!.]*.*")}

    kill_when(lambda: len(list(tmp_path.glob("killed/runs/*.json"))) >= 4, *arguments("killed"))
    done = {path: path.stat().st_mtime_ns for path in tmp_path.glob("killed/runs/*.json")}
    cli(*arguments("killed"))
    assert {path: path.stat().st_mtime_ns for path in done} == done
    # The runs before the kill and just after it are redone unbroken. The rest would only repeat.
    shutil.copytree(tmp_path / "killed" / "runs", tmp_path / "whole" / "runs")
    in_order = sorted(tmp_path.glob("whole/runs/*.json"), key=lambda path: path.stat().st_mtime_ns)
    for path in in_order[: len(done) + 2]:
        path.unlink()
    cli(*arguments("whole"))
    assert results("killed") == results("whole")
    assert {name.split(".")[0] for name in results("whole")} == set(built_in_names())
    rows = set(pd.read_csv(tmp_path / "whole" / "table4.csv")["row"])
    assert {"jury", "TF-IDF", "AnnoBERT, annotators hidden"} <= rows
    assert "0 runs to do" in cli(*arguments("whole"), "--estimate").err
    caption = (tmp_path / "whole" / "table4.md").read_text("utf-8").splitlines()[-1]
    assert "AnnoBERT, the model is told who voted" in caption and "that a hash picks" in caption
    assert "items, but not seeds" in caption and "standard error" not in caption


def test_a_kill_at_any_change_on_disk_leaves_a_grid_that_carries_on(cli, tmp_path, monkeypatch):
    grid, out, moments = STORED / "grid.toml", tmp_path / "out", []

    def after_a_copy(change):
        def changed(*arguments, **options):
            if out.exists():
                moments.append(shutil.copytree(out, tmp_path / f"moment{len(moments)}"))
            return change(*arguments, **options)

        return changed

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink"):
            patch.setattr(os, name, after_a_copy(getattr(os, name)))
        whole = cli("experiment", grid, "--out", out).out
    unlike = {}
    for moment in moments:
        # Deleting a run's result is how a user has it done again.
        for result in moment.glob("runs/*.json"):
            result.unlink()
        unlike[frozenset(path.name for path in moment.glob("runs/[!.]*/*"))] = moment
    assert len(unlike) > 1
    for moment in unlike.values():
        assert cli("experiment", grid, "--out", moment).out == whole


def test_a_stored_run_is_still_found_and_scored(cli, tmp_path):
    """Never remake this folder. A new setting, at its default, must leave a run's key as it is."""
    shutil.copytree(STORED / "runs", tmp_path / "runs")
    assert "0 runs to do" in cli("experiment", STORED / "grid.toml", "--out", tmp_path).err
    scores, expected = (pd.read_csv(folder / "grid.csv") for folder in (tmp_path, STORED))
    assert list(scores["macro_f1"]) == list(expected["macro_f1"])


def test_a_grid_of_ones_own(cli, sample_file, tmp_path):
    grid = tmp_path / "mine.toml"
    head = (
        f'seeds = 2\n[datasets]\nours = "{sample_file.as_posix()}"\n[settings]\nmodel = "tfidf"\n'
    )
    grid.write_text(head + "[sweep]\nvalidation_share = [0.1, 0.3]\n")
    printed = cli("experiment", grid, "--out", tmp_path / "out").out
    table = pd.read_csv(tmp_path / "out" / "mine.csv")
    assert "±" in printed and list(table["threshold"]) == ["default", "tuned"] * 2
    assert (table["difference_low"] < table["difference_high"]).sum() == 2
    grid.write_text(head + "[sweep]\nepoch = [1]\n")
    assert "'epochs'" in cli("experiment", grid, "--out", tmp_path / "out", status=2).err


@pytest.fixture
def mirror(tmp_path):
    (tmp_path / "remote").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "remote")
    with on_loopback(handler) as address:
        yield address


def test_a_download_is_checked_and_credited(cli, mirror, tmp_path, monkeypatch):
    file = releases.File("set/a.csv", "a b.csv", hashlib.sha256(b"right").hexdigest())
    monkeypatch.setitem(releases.RELEASES, "guest", releases.Release("By them.", (file,)))
    arguments = ["download", "guest", "--mirror", mirror, "--data-dir", tmp_path / "data"]
    assert "404" in cli(*arguments, status=2).err
    (tmp_path / "remote" / "a b.csv").write_text("wrong")
    assert "SHA256" in cli(*arguments, status=2).err
    assert not (tmp_path / "data" / "set").exists()
    (tmp_path / "remote" / "a b.csv").write_text("right")
    assert "By them." in cli(*arguments).out
    assert (tmp_path / "data" / "set" / "a.csv").read_text() == "right"


def test_a_grid_takes_folds_a_list_of_files_and_any_score(cli, tmp_path):
    table = sample_votes()
    table[:700].to_csv(tmp_path / "a.csv", index=False)
    table[700:].to_csv(tmp_path / "b.csv", index=False)
    (tmp_path / "g.toml").write_text(
        'seeds = 1\nfolds = 3\nscores = ["average_precision", "vote_error_rate"]\n'
        '[datasets]\nours = ["a.csv", "b.csv"]\n[settings]\nmodel = "tfidf"\n'
    )
    assert (
        "error rate on votes" in cli("experiment", tmp_path / "g.toml", "--out", tmp_path / "o").out
    )
    tuned = pd.read_csv(tmp_path / "o" / "g.csv").iloc[1]
    assert tuned["items"] == annobert.read(table).items["split"].eq("train").sum()
    assert tuned["average_precision"] > 0.6 and 0 < tuned["vote_error_rate"] < 0.4


def test_any_score_gets_a_paired_interval(cli, sample_file, sample, tmp_path):
    (tmp_path / "g.toml").write_text(
        'seeds = 1\nscores = ["vote_log_loss", "specificity"]\n'
        f'[datasets]\nours = "{sample_file.as_posix()}"\n[rows]\nwords = {{ model = "tfidf" }}\n'
        'same = { model = "tfidf" }\n'
        'less = { model = "tfidf", validation_share = 0.4 }\n'
    )

    def run():
        printed = cli("experiment", tmp_path / "g.toml", "--out", tmp_path / "o").out
        table = pd.read_csv(tmp_path / "o" / "g.csv").query("threshold == 'tuned'").set_index("row")
        return printed, table, table.filter(like="vote_log_loss_difference")

    printed, table, gaps = run()
    assert "Difference in log loss on votes" in printed and "as its own annotator" in printed
    expected = annobert.evaluate(annobert.train(sample, model="tfidf"), sample, baselines=False)
    losses = table["vote_log_loss"]
    assert losses["words"] == pytest.approx(expected["vote_log_loss"], abs=1e-4)
    difference, low, high = gaps.loc["less"]
    assert difference == pytest.approx(losses["less"] - losses["words"], abs=2e-4)
    assert low < difference < high and list(gaps.loc["same"]) == [0, 0, 0]
    assert (
        table.loc["less", "specificity_difference_low"]
        <= table.loc["less", "specificity_difference"]
    )
    for answers in tmp_path.glob("o/runs/*.safetensors"):  # Older runs have none.
        answers.unlink()
    printed, _, gaps = run()
    assert "has no interval" in printed and gaps.loc["less"].isna().tolist() == [False, True, True]


@pytest.mark.parametrize("order", [None, "c0,c1,c2"])
def test_a_weighted_score_is_that_of_evaluate_on_the_items_repeated(order):
    random = np.random.default_rng(0)
    votes = crowd(0, items=40, rates=(0.5, 0.3, 0.2) if order else (0.6, 0.4), accuracy=0.5)[0]
    votes = votes.sample(frac=0.7, random_state=0)
    whole = annobert.read(votes, order=order)
    data = Coded(whole)
    on_items, on_votes = (
        random.dirichlet(np.ones(len(data.classes)), len(own))
        for own in (data.texts, data.vote_item)
    )
    answers = Answers(on_items, on_items.argmax(axis=1), on_votes, on_votes.argmin(axis=1))
    times = random.integers(3, size=len(data.texts))
    items = np.repeat(np.arange(len(times)), times)
    at, owners = data.votes_of_batch(items)
    drawn = Coded(
        replace(
            whole,
            items=whole.items.iloc[items].assign(item=np.arange(len(items)).astype(str)),
            votes=whole.votes.iloc[at].assign(item=owners.astype(str)),
        )
    )
    expected = (
        scores.on_shares(drawn, on_items[items])
        | scores.on_votes(drawn.vote_label, on_votes[at], answers.decided_votes[at])
        | scores.by_lewidi(drawn, on_votes[at])
    )
    found = {name: score(times) for name, score in weighted_scores(data, answers).items()}
    assert found == pytest.approx(
        {name: float(one) for name, one in expected.items() if one == one}
    )
    assert not order or {*found, *ON_DECISIONS} == set(SCORE_NAMES)


def test_archives_are_unpacked_and_unwanted_rows_never_stored(cli, mirror, tmp_path, monkeypatch):
    kept = download.cells_checksum(pd.DataFrame({"text": ["b", "a  a"]}))
    cells = {"columns": ["text"], "cells_sha256": kept}
    files = (
        releases.File("s/z.csv", "z.zip", hashlib.sha256(b"right").hexdigest(), member="z.csv"),
        releases.File("s/t.csv", "t.csv", without={"kind": ["bad"]}, **cells),
        releases.File("s/j.jsonl", "j.jsonl.gz", without={"S3": [1]}, **cells),
        releases.File("s/open.csv", "t.csv", columns=["text", "kind"]),
    )
    monkeypatch.setitem(releases.RELEASES, "guest", releases.Release("By them.", files))
    remote, local = tmp_path / "remote", tmp_path / "data" / "s"
    with zipfile.ZipFile(remote / "z.zip", "w") as archive:
        archive.writestr("folder/z.csv", "right")
    arguments = ["download", "guest", "--mirror", mirror, "--data-dir", tmp_path / "data"]
    for wrong in ("text,kind\na a,ok\nc,ok\n", "<html>"):
        (remote / "t.csv").write_text(wrong)
        assert "did not give the published file" in cli(*arguments, status=2).err
    (remote / "t.csv").write_text('text,kind\n"a a",ok\nunwanted,bad\nb,ok\n')
    assert f"by hand and save it as {local / 'j.jsonl.gz'}" in cli(*arguments, status=2).err
    lines = b'{"text": "a a", "S3": 0}\n{"text": "unwanted", "S3": 1}\n{"text": "b"}\n'
    (local / "j.jsonl.gz").write_bytes(gzip.compress(lines))
    assert "No checksum is known for s/open.csv" in cli(*arguments).err
    assert (local / "z.csv").read_text() == "right"
    assert (local / "t.csv").read_text() == "text,kind\na a,ok\nb,ok\n"
    assert (local / "j.jsonl").read_text() == '{"text": "a a", "S3": 0}\n{"text": "b"}\n'
    assert "Downloading" not in cli(*arguments).err


def test_download_knows_every_file_that_the_recipe_reads_and_its_checksum():
    files = [file for one in download.find_releases(["moderation"]).values() for file in one.files]
    recipe = "".join(path.read_text("utf-8") for path in ROOT.glob("recipes/moderation/*.py"))
    named = re.findall(r'"([\w*]+/[^"]+\.(?:[ct]sv|jsonl?|txt|xlsx))"', recipe)
    patterns = {re.sub(r"\{\w+\}", "*", name) for name in named} | {"word_lists/*.txt"}
    local = [file.local for file in files]
    assert len(patterns) > 35 and [one for one in patterns if not fnmatch.filter(local, one)] == []
    every = [file for one in releases.RELEASES.values() for file in one.files]
    unchecked = [one.local for one in every if len(one.sha256 or one.cells_sha256 or "") != 64]
    assert unchecked == ["dynabench/dynabench.csv"]
