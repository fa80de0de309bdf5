"""Under the defaults nothing about people leaks, and each fault is given its true cause."""

import json
import os
import shutil
import stat
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import requests
import torch
from helpers import COMMAND, serving, shares, votes, wait_for
from hub_stand_in import stand_in_hub

import annobert
from annobert import AnnoBERTError
from annobert.core.model import predictor_of
from annobert.demo import sample_votes
from annobert.networks import stepper


@pytest.mark.parametrize(("given", "expected"), [(None, "1"), ("0", "0")])
def test_telemetry_is_off_before_onnx_runtime_starts_unless_asked(given, expected, export_folder):
    program = (
        "import os, sys\n"
        "def say(event, about):\n"
        "    if event == 'import' and about[0] == 'onnxruntime':\n"
        "        print(os.environ.get('ORT_DISABLE_TELEMETRY'), flush=True), os._exit(0)\n"
        "sys.addaudithook(say)\n"
        "import annobert; annobert.load(sys.argv[1])"
    )
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    environment |= {"ORT_DISABLE_TELEMETRY": given} if given else {}
    said = subprocess.check_output([sys.executable, "-c", program, export_folder], env=environment)
    assert said.decode().strip() == expected


def test_a_private_push_never_goes_to_a_public_repository(jury, tmp_path):
    with stand_in_hub(tmp_path) as repositories:
        repositories["team/open"] = {"private": False}
        with pytest.raises(AnnoBERTError, match="is public, so nothing was uploaded"):
            jury.push("team/open")
    assert repositories["team/open"] == {"private": False}


def test_a_public_push_has_pseudonyms_and_no_hashes_unless_asked(jury, tmp_path):
    with stand_in_hub(tmp_path) as repositories:
        for name, ids in (("team/open", False), ("team/named", True)):
            jury.push(name, private=False, ids=ids)
            uploaded = b"".join(repositories[name]["main"][1].values())
            assert any(one.encode() in uploaded for one in jury.annotators) == ids
            pushed = annobert.load(f"hf:{name}")
            assert bool(len(predictor_of(pushed).seen)) == ids
            np.testing.assert_allclose(shares(pushed), shares(jury), atol=1e-6)


def test_only_hf_means_the_hub_and_its_faults_have_their_causes(jury, tmp_path):
    with stand_in_hub(tmp_path) as repositories:
        jury.push("runs/best")
        with pytest.raises(AnnoBERTError, match="No such folder"):
            annobert.load("runs/best")
        with pytest.raises(AnnoBERTError, match="owner/name"):
            jury.push("name")
        repositories["down"] = {}
        with pytest.raises(AnnoBERTError, match=r"503.*try again later"):
            jury.push("runs/best", overwrite=True)


def test_a_starts_annotators_with_no_votes_are_named_and_can_be_removed(
    train, jury, cli, said, tmp_path
):
    table = sample_votes()
    train(table.assign(annotator="p" + table["annotator"].str[-1]), start=jury, out=tmp_path / "m")
    assert "cast none of these votes: 'easygoing_1'" in said()
    cli("forget", tmp_path / "m", *jury.annotators, "--out", tmp_path / "clean")
    stored = b"".join(path.read_bytes() for path in (tmp_path / "clean").rglob("*.*"))
    assert not any(name.encode() in stored for name in jury.annotators)
    before, after = (annobert.load(tmp_path / name) for name in ("m", "clean"))
    who = after.annotators[0]
    assert (shares(before, ["Hi"], who) == shares(after, ["Hi"], who)).all()


@pytest.mark.parametrize(
    ("secret", "other"),
    [
        ("ana@example.org", "ben@example.com"),
        ("07700 900123", "01632 960456"),
        ("https://one.example/ana", "www.other.example"),
    ],
)
def test_tfidf_learns_nothing_from_addresses_and_long_numbers(secret, other):
    rows = [(f"write to {secret} now, {'so ' * n}", "a", "spam") for n in range(15)]
    rows += [(f"lovely tea, {'so ' * n}", "a", "fine") for n in range(15)]
    answers = shares(annobert.train(votes(*rows), model="tfidf"), [secret, other, "lovely tea"])
    assert answers[0, 1] == answers[1, 1] != answers[2, 1]


def test_an_anonymous_report_shows_no_value_that_may_name_someone(cli, tmp_path):
    table = sample_votes()
    is_early = table["annotator"] < "m"
    table["manager"] = np.where(is_early, "dana@example.org", "eli@example.org")
    table.to_csv(tmp_path / "votes.csv", index=False)
    for flags, shown in (([], True), (["--anonymous"], False)):
        out = ["--attributes", "manager", "--out", tmp_path / "r.html", "--overwrite"]
        cli("report", tmp_path / "votes.csv", *out, *flags)
        assert ("dana@" in (tmp_path / "r.html").read_text("utf-8")) == shown


def test_a_report_is_never_html_under_another_ending(cli, sample_file, tmp_path):
    assert ".html" in cli("report", sample_file, "--out", tmp_path / "report.pdf", status=2).err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("out", [[], ["--out", "scored.csv"]])
def test_sigterm_during_predict_leaves_only_what_a_rerun_takes_up(out, export_folder, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with subprocess.Popen(
        [*COMMAND, "predict", export_folder, "-", "--format", "lines", *out],
        cwd=scratch,
        env=os.environ | {"TMPDIR": str(scratch)},
        stdin=subprocess.PIPE,
    ) as process:
        process.stdin.write(b"a private text\n" * 50_000)
        process.stdin.flush()
        wait_for(lambda: list(scratch.glob("*/*.arrow")), process)
        process.terminate()
    assert [path.name for path in scratch.iterdir()] == ["scored.csv.checkpoint"] * bool(out)


def test_every_file_of_a_model_has_a_checksum(export_folder, jury_folder, tmp_path):
    for folder in (export_folder, jury_folder):
        copy = shutil.copytree(folder, tmp_path / folder.parent.name)
        for path in set(copy.rglob("*.*")) - {copy / "README.md", copy / "annobert.json"}:
            path.write_bytes((content := path.read_bytes()) + b" ")
            with pytest.raises(AnnoBERTError, match=f"damaged.*{path.name}"):
                annobert.load(copy)
            path.write_bytes(content)


@pytest.fixture(scope="module")
def keyless(export_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keyless")
    flags = [f"--feedback={folder / 'feedback.jsonl'}", "--category=hate=rude"]
    with serving(export_folder, folder / "log", *flags) as (address, _):
        yield address, folder / "feedback.jsonl"


def test_a_keyless_server_answers_only_to_its_own_name(keyless):
    address, file = keyless
    before, headers = file.read_bytes(), {"Host": "other.example", "Origin": "http://other.example"}
    decision = {"text": "a", "label": "rude"}
    assert requests.post(f"{address}/feedback", json=decision, headers=headers).status_code == 403
    assert requests.get(f"{address}/model", headers=headers).status_code == 403
    assert file.read_bytes() == before


def test_the_feedback_file_is_its_owners_and_can_be_rewritten_or_rotated(keyless):
    address, file = keyless

    def send(text):
        requests.post(f"{address}/feedback", json={"text": text, "label": True}).raise_for_status()

    send("first")
    lines = (json.loads(line) for line in file.read_text().splitlines())
    file.write_text("".join(json.dumps(one, separators=(",", ":")) + "\n" for one in lines))
    send("second")
    rotated = file.rename(file.with_suffix(".jsonl.1"))
    send("third")
    assert {"first", "second", "third"} <= set(annobert.read([rotated, file]).items["text"])
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_half_a_character_is_taken_on_every_route(keyless):
    text = "\ud83d " + "word " * 900
    bodies = {
        "predict": {"texts": [text]},
        "v1/moderations": {"input": text},
        "feedback": {"text": "\ud83d ", "label": False},
    }
    for route, body in bodies.items():
        assert requests.post(f"{keyless[0]}/{route}", data=json.dumps(body)).status_code == 200


@pytest.mark.parametrize("share", [0.0, 0.5, 1.0])
def test_the_kept_share_blends_every_weight_with_the_starts(share, train, jury, monkeypatch):
    table = sample_votes().replace({"label": {"rude": "fine", "fine": "rude"}})

    def weights(model):
        arrays = predictor_of(model).backend.reader.weights().arrays
        return pd.Series({name: one for name, one in arrays.items() if name.startswith("encoder")})

    def kept(share):
        monkeypatch.setattr("annobert.models.jury.fit.runs._KEPT_SHARES", [share])
        options = {"train_word_embeddings": True, "frozen_share": 0, "positive": "rude"}
        return weights(train(table[::3], start=jury, **options))

    start, whole, blended = weights(jury), kept(1.0), kept(share)
    assert np.abs((whole - start).filter(like="word_embeddings").item()).max() > 1e-3
    for name in start.index:
        expected = start[name] + share * (whole[name] - start[name])
        np.testing.assert_allclose(blended[name], expected, atol=1e-6)


def test_training_that_held_out_votes_do_not_bear_out_is_not_kept(train, jury):
    table = sample_votes().assign(text=lambda own: own["text"] + " Well.")
    manifest = predictor_of(train(table, start=jury, learning_rate=0.05)).manifest
    assert manifest.kept_share <= 0.25


def test_several_gpu_processes_need_their_local_rank(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "0")
    with pytest.raises(AnnoBERTError, match="LOCAL_RANK"):
        stepper._accelerator(torch.device("cuda"))


def test_running_out_of_memory_in_training_says_so(train, sample, monkeypatch):
    def no_room(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")

    monkeypatch.setattr(stepper.Stepper, "step", no_room)
    with pytest.raises(AnnoBERTError, match="memory"):
        train(sample)
