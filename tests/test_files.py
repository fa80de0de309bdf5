"""No command loses a user's files."""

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
    (tmp_path / "link.html").symlink_to("votes.csv")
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
        "report link.csv --out link.html",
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
        annobert.report(annobert.read("votes.csv"), "link.html", overwrite=True)
    (place / "data" / "runs").mkdir()
    Path("a.toml").write_text('datasets = {own = "data/a.csv"}\n[settings]\nmodel = "tfidf"')
    assert "both an input and" in cli("experiment", "a.toml", "--out", "data", status=2).err


def test_a_model_can_be_saved_in_the_working_folder(tmp_path):
    with chdir(tmp_path):
        for kind in ("jury", "tfidf"):
            annobert.load(STORED / kind).save(".", overwrite=True)
            assert annobert.load(".").settings.model == kind


def test_a_save_that_fails_midway_leaves_the_old_model(place, monkeypatch):
    def fail(*_):
        raise OSError("the disk is gone")

    before = contents(place)
    monkeypatch.setattr("annobert.core.storage.write_manifest", fail)
    with pytest.raises(AnnoBERTError, match="the disk is gone"):
        annobert.load(STORED / "tfidf").save("model", overwrite=True)
    assert contents(place) == before


def test_a_kill_at_any_step_of_overwriting_leaves_a_model_that_loads(place):
    program = """
import os, shutil, sys, annobert
new, kinds = annobert.load(sys.argv[1]), []
for step in range(1, 100):
    shutil.copytree("model", folder := f"model{step}")
    if not os.fork():
        left = iter(range(step - 1))
        changes = ("os.rename", "os.remove", "shutil.copyfile")
        sys.addaudithook(lambda name, _: name in changes and next(left, -1) < 0 and os._exit(9))
        new.save(folder, overwrite=True)
        os._exit(0)
    if not os.wait()[1]:
        break
print(step)
"""
    steps = int(subprocess.check_output([sys.executable, "-c", program, STORED / "tfidf"]))
    answers = {kind: shares(annobert.load(STORED / kind)) for kind in ("jury", "tfidf")}
    kinds = set()
    for folder in (place / f"model{step}" for step in range(1, steps + 1)):
        kinds.add(kind := (model := annobert.load(folder)).settings.model)
        assert (shares(model) == answers[kind]).all()
        annobert.load(STORED / "tfidf").save(folder, overwrite=True)
        assert (shares(annobert.load(folder)) == answers["tfidf"]).all()
    assert steps > 8 and kinds == {"jury", "tfidf"}
    assert not list(place.glob("*/.annobert-next"))
