"""Models that run without PyTorch."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import TEXTS, shares, votes, without

import annobert
from annobert import AnnoBERTError
from annobert.models.jury import export as exporting


def test_an_export_answers_the_same_with_no_pytorch(export_folder, jury_folder, tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(filter(None, TEXTS)))
    command = [*without("torch", "transformers", "onnx"), "predict"]
    rest = [tmp_path / "texts.txt", "--annotators", "minds_sarcasm"]
    table = pd.read_csv(io.BytesIO(subprocess.check_output([*command, export_folder, *rest])))
    exact = annobert.load(jury_folder, mixed_precision="off")
    expected = shares(exact, table["text"], "minds_sarcasm")
    np.testing.assert_allclose(table.filter(like="p_"), expected, atol=1e-4)
    refused = subprocess.run([*command, jury_folder, *rest], capture_output=True, text=True)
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


def test_a_network_that_is_not_plain_bert_is_traced(train, sample, tmp_path):
    model = train(sample, fusion_layers=1, mixed_precision="off")
    exported = annobert.export(model, tmp_path / "m", int8=True)
    np.testing.assert_allclose(shares(exported), shares(model), atol=0.08)
    np.testing.assert_allclose(
        np.vstack([shares(exported, [text]) for text in TEXTS]), shares(exported), atol=1e-9
    )
