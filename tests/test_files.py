"""No command loses a user's files."""

import os
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from helpers import FIXTURES, shares

import annobert
from annobert import AnnoBERTError

STORED = FIXTURES / "format_1"


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def place(tmp_path, sample_file):
    """A working folder with votes, a link to them, a folder of votes and a model."""
    shutil.copy(sample_file, tmp_path / "votes.csv")
    (tmp_path / "link.csv").symlink_to("votes.csv")
    (tmp_path / "data").mkdir()
    shutil.copy(sample_file, tmp_path / "data" / "a.csv")
    (tmp_path / "groups.csv").write_text("annotator,group\nminds_sarcasm,touchy\n")
    shutil.copytree(STORED / "jury", tmp_path / "model")
    with chdir(tmp_path):
        yield tmp_path


def test_overwriting_a_model_keeps_the_users_own_files(place, cli):
    own = ["votes.csv", "notes.txt", ".git/HEAD", "encoder/mine.txt", "mine.safetensors"]
    (place / "model" / ".git").mkdir()
    for name in own:
        shutil.copy("votes.csv", place / "model" / name)
    cli("train", "model/votes.csv", "--model", "tfidf", "--out", "model", "--overwrite")
    assert annobert.load("model").settings.model == "tfidf"
    left = contents(place / "model")
    assert all(left.pop(Path(name)) == Path("votes.csv").read_bytes() for name in own)
    assert set(left) == set(contents(STORED / "tfidf"))


@pytest.mark.parametrize(
    "line",
    [
        "audit votes.csv --out votes.csv",
        "audit votes.csv --consensus ./data/../votes.csv",
        "audit data --out data/a.csv",
        "audit votes.csv --groups groups.csv --out groups.csv",
        "check votes.csv --out link.csv",
        "report link.csv --out votes.csv",
        "report votes.csv --model model --out model/README.md",
        "predict model votes.csv --out votes.csv",
        "review model votes.csv --budget 1 --out model/annobert.json",
        "adapt model votes.csv --out model",
        "export model --out model",
    ],
)
def test_an_output_never_replaces_an_input(line, place, cli):
    before = contents(place)
    for flags in ([], ["--overwrite"]):
        assert "both an input and" in cli(*line.split(), *flags, status=2).err
    assert contents(place) == before


def test_nor_from_python_or_in_an_experiment(place, cli):
    with pytest.raises(AnnoBERTError, match="both an input and"):
        annobert.report(annobert.read("votes.csv"), "votes.csv", overwrite=True)
    (place / "data" / "runs").mkdir()
    Path("a.toml").write_text('datasets = {own = "data/a.csv"}\n[settings]\nmodel = "tfidf"')
    assert "both an input and" in cli("experiment", "a.toml", "--out", "data", status=2).err


def test_a_model_can_be_saved_in_the_working_folder(tmp_path):
    with chdir(tmp_path):
        for kind in ("jury", "tfidf"):
            annobert.load(STORED / kind).save(".", overwrite=True)
            assert annobert.load(".").settings.model == kind


@pytest.mark.parametrize("failing", [1, 5, 8])
def test_a_save_that_fails_midway_leaves_the_old_model(failing, place, monkeypatch):
    before, calls, replace = contents(place), [], os.replace

    def fail_once(*paths):
        calls.append(paths)
        if len(calls) == failing:
            raise OSError("the disk is gone")
        replace(*paths)

    monkeypatch.setattr(os, "replace", fail_once)
    with pytest.raises(AnnoBERTError, match="the disk is gone"):
        annobert.load(STORED / "tfidf").save("model", overwrite=True)
    assert contents(place) == before


@pytest.mark.parametrize("out", ["model", "fresh"])
def test_the_next_run_clears_what_a_kill_left(out, place):
    expected = shares(annobert.load("model"))
    program = (
        "import os, annobert\n"
        "replace = os.replace\n"
        f"os.replace = lambda *paths: ({out!r} == 'model' and replace(*paths), os._exit(9))\n"
        f"annobert.load({str(STORED / 'tfidf')!r}).save({out!r}, overwrite=True)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 9
    assert any(place.rglob(".annobert-*"))
    if out == "model":
        with pytest.raises(AnnoBERTError, match="already exists"):
            annobert.load(STORED / "tfidf").save(out)
    else:
        annobert.load(STORED / "tfidf").save(out)
    assert not any(place.rglob(".annobert-*"))
    assert (shares(annobert.load("model")) == expected).all()
