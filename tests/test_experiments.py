"""Grids of runs, and fetching the public data."""

import hashlib
import os
import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pandas as pd
import pytest
from helpers import FIXTURES, ROOT, kill_when, on_loopback

import annobert
from annobert.demo import sample_votes
from annobert.experiments import download, releases
from annobert.experiments.grid import built_in_names

STORED = FIXTURES / "format_1" / "experiment"


def test_every_grid_gives_the_same_tables_after_a_kill(cli, encoder, tmp_path):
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
    assert list((tmp_path / "data" / "set").iterdir()) == []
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


def test_download_knows_every_set_that_the_recipe_reads():
    files = {
        file.local for one in download.find_releases(["moderation"]).values() for file in one.files
    }
    recipe = "".join(path.read_text("utf-8") for path in ROOT.glob("recipes/moderation/*.py"))
    named = set(re.findall(r'"(\w+/[\w.]+\.[ct]sv)"', recipe))
    assert len(named) > 6 and named <= files
