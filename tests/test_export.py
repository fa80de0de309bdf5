"""Models that run without PyTorch."""

import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import transformers
from helpers import TEXTS, random_encoder, shares, votes, without

import annobert
from annobert import AnnoBERTError
from annobert.core.model import predictor_of
from annobert.demo import sample_votes
from annobert.models.jury.export import exporting
from annobert.models.jury.export.small import sample_to_fit
from annobert.models.jury.run.screen import Screen
from annobert.ready import ready_folders
from annobert.text.tokens import Tokens


def test_a_jury_and_its_export_answer_the_same_with_no_pytorch(
    export_folder, jury_folder, saved, tmp_path
):
    (tmp_path / "texts.txt").write_text("\n".join(filter(None, TEXTS)))
    command = [*without("torch", "transformers"), "predict"]
    rest = [tmp_path / "texts.txt", "--annotators", "minds_sarcasm"]
    for folder in (export_folder, jury_folder):
        table = pd.read_csv(io.BytesIO(subprocess.check_output([*command, folder, *rest])))
        expected = shares(saved("jury")[1], table["text"], "minds_sarcasm")
        np.testing.assert_allclose(table.filter(like="p_"), expected, atol=1e-4)
    refused = subprocess.run([*command, saved("bert")[0], *rest], capture_output=True, text=True)
    assert refused.returncode == 2 and 'pip install ".[train]"' in refused.stderr


def test_an_export_names_no_path_and_can_be_adapted(export_folder, tmp_path):
    graph = (export_folder / "reader.onnx").read_bytes()
    assert sys.prefix.encode() not in graph and b".py" + b'", line' not in graph
    exported = annobert.load(export_folder)
    annobert.adapt(exported, votes(("a new text", "new", "rude"))).save(tmp_path / "m")
    assert (shares(annobert.load(tmp_path / "m")) == shares(exported)).all()


def test_int8_is_smaller_near_and_the_same_in_any_batch(jury, export_folder, tmp_path):
    annobert.export(jury, tmp_path / "m", int8=True)
    np.testing.assert_allclose(shares(annobert.load(tmp_path / "m")), shares(jury), atol=0.08)
    quick = annobert.load(tmp_path / "m")
    np.testing.assert_allclose(
        np.vstack([shares(quick, [text]) for text in TEXTS]), shares(quick), atol=1e-9
    )
    sizes = [(folder / "reader.onnx").stat().st_size for folder in (tmp_path / "m", export_folder)]
    assert sizes[0] < sizes[1] / 3


def test_an_export_that_answers_differently_is_not_saved(jury, tmp_path, monkeypatch):
    monkeypatch.setitem(exporting._TOLERANCES, "onnx-int8", (1e-9, 1e-9))
    with pytest.raises(AnnoBERTError, match="was not saved"):
        annobert.export(jury, tmp_path / "m", int8=True)
    assert list(tmp_path.iterdir()) == []


def test_only_a_trained_jury_is_exported(saved, export_folder, tmp_path):
    for model, message in [
        (saved("tfidf")[1], "Only a jury"),
        (annobert.load(export_folder), "already"),
    ]:
        with pytest.raises(AnnoBERTError, match=message):
            annobert.export(model, tmp_path / "m")


@pytest.mark.parametrize(
    ("architecture", "fusion_layers"), [("roberta", 0), ("modernbert", 0), ("bert", 1)]
)
def test_other_networks_train_save_and_export(
    architecture, fusion_layers, train, sample, encoder, tmp_path
):
    own = tmp_path / "encoder"
    random_encoder(architecture, encoder).save_pretrained(own)
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(own)
    model = train(sample, encoder=str(own), fusion_layers=fusion_layers, out=tmp_path / "m")
    assert np.ptp(shares(model)[:, 1]) > 0.01
    np.testing.assert_allclose(shares(annobert.load(tmp_path / "m")), shares(model), atol=1e-5)
    annobert.export(model, tmp_path / "exported", int8=True)
    exported = annobert.load(tmp_path / "exported")
    np.testing.assert_allclose(shares(exported), shares(model), atol=0.08)
    alone = np.vstack([shares(exported, [text]) for text in TEXTS])
    np.testing.assert_allclose(alone, shares(exported), atol=1e-9)


def test_a_graph_is_cached_and_a_damaged_one_is_built_again(jury_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("ANNOBERT_CACHE", str(tmp_path))
    expected = shares(annobert.load(jury_folder))
    (graph,) = tmp_path.rglob("*.onnx")
    graph.write_bytes(b"damaged")
    assert (shares(annobert.load(jury_folder)) == expected).all()
    monkeypatch.setattr("annobert.models.jury.run.graph.reader_graph", None)
    assert (shares(annobert.load(jury_folder)) == expected).all()


@pytest.fixture(scope="module")
def small(two_questions, sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small") / "model"
    full = annobert.load(two_questions, mixed_precision="off")
    annobert.export(full, folder, small=True, texts=sample.items["text"])
    return folder, full, annobert.load(folder)


def read_in_full(full, quick, texts, **options):
    ours, theirs = (model.predict(texts, **options).filter(like="_p_") for model in (quick, full))
    return np.abs(ours - theirs).max(axis=1).to_numpy() < 1e-4


def test_a_small_export_screens_out_plain_texts_and_keeps_the_flags(small, sample):
    _, full, quick = small
    texts = sample.items["text"]
    assert (quick.questions, quick.annotators) == (full.questions, full.annotators)
    is_read = read_in_full(full, quick, texts)
    is_flagged = full.predict(texts)["rudeness_label"].eq("rude")
    assert is_flagged.sum() > 30 and is_read[is_flagged].mean() > 0.9
    assert 0.05 < (~is_read).mean() < 0.6
    for who in (None, "minds_sarcasm", "minds_swearing"):
        ours, theirs = (model.predict(texts, who).filter(like="label") for model in (quick, full))
        assert (ours == theirs).mean().min() > 0.95


def test_a_small_export_is_the_same_in_any_batch_and_with_no_pytorch(small, sample, tmp_path):
    folder, _, quick = small
    texts = sample.items["text"][::12].tolist()
    alone = pd.concat([quick.predict([text]) for text in texts], ignore_index=True)
    pd.testing.assert_frame_equal(alone, quick.predict(texts), atol=1e-5)
    assert quick.predict([]).empty
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    command = [*without("torch", "transformers", "onnx"), "predict", folder, tmp_path / "texts.txt"]
    table = pd.read_csv(io.BytesIO(subprocess.check_output(command)))
    np.testing.assert_allclose(table.filter(like="_p_"), alone.filter(like="_p_"), atol=1e-4)


def test_a_small_export_reports_what_it_did_on_texts_it_was_not_fitted_to(small, sample):
    folder, full, quick = small
    trial = predictor_of(quick).manifest.small
    held_out = sample_to_fit(sample.items["text"])[: trial.texts]
    ours, theirs = (model.predict(held_out).filter(like="label") for model in (quick, full))
    assert trial.texts == len(sample.items) // 5
    assert trial.same_labels == pytest.approx((ours == theirs).mean(axis=None))
    assert trial.flags == theirs.isin(["rude", "yes"]).sum().sum()
    assert f"On {trial.texts} held-out texts" in (folder / "README.md").read_text()


def test_no_screen_is_fitted_to_texts_that_are_all_harmless(jury_folder, cli, tmp_path):
    (tmp_path / "plain.txt").write_text("\n".join(sample_votes().query("kind == 'plain'")["text"]))
    command = ["export", jury_folder, "--small", "--int8", "--out", tmp_path / "m"]
    assert "--texts" in cli(*command, status=2).err
    assert (
        "Add more texts that it flags"
        in cli(*command, "--texts", tmp_path / "plain.txt", status=2).err
    )
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("share", [0.01, 0.6, 0.8])
def test_a_small_export_keeps_its_flags_at_any_new_threshold(small, sample, share, tmp_path):
    texts = sample.items["text"][::3].tolist()
    annobert.calibrate(small[2], texts, flag_share=share).save(tmp_path / "m")
    assert ("times as fast" in (tmp_path / "m/README.md").read_text()) == (share == 0.01)
    quick = annobert.load(tmp_path / "m")
    predictor = predictor_of(quick)
    unscreened = replace(predictor.backend, reader=predictor.backend.reader.reader)
    ours, theirs = (
        model.predict(texts).filter(like="label").isin(["rude", "yes"]).to_numpy()
        for model in (quick, annobert.Model(replace(predictor, backend=unscreened)))
    )
    assert ours[theirs].mean() > 0.98
    assert ours.mean(axis=0) == pytest.approx(share, abs=0.015)


def test_a_guarded_screen_takes_for_plain_what_both_do(small, sample):
    reader = predictor_of(small[2]).backend.reader
    own, texts = reader.screen, sample.items["text"].tolist()
    other = Screen.read(ready_folders()["builtin:moderation-en"])
    windows = [each[0] for each in reader.inputs.windows(texts, [""] * len(texts))]
    ours, theirs, both = (one.estimate(windows) for one in (own, other, own.guarded_by(other)))
    assert (ours[1] != theirs[1]).any() and (both[1] == ours[1] & theirs[1]).all()
    np.testing.assert_allclose(both[0], ours[0], atol=1e-6)


def test_a_screen_never_answers_for_a_text_with_a_context(small):
    screen = predictor_of(small[2]).backend.reader.screen
    anything_goes = replace(screen, cut=np.array([1e9]), is_suspect=screen.is_suspect & False)
    windows = [Tokens([101, 4283, 102], 3), Tokens([101, 4283, 102, 2017, 102], 3)]
    assert anything_goes.estimate(windows)[1].tolist() == [True, False]
