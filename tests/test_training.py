"""Settings, resuming, several processes, and refusing bad input before the long work."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import TEXTS, by_whoever_voted, kill_when, shares, votes

import annobert
from annobert import AnnoBERTError, Settings
from annobert.training.splitting import partition


def test_the_paper_preset_is_the_published_one():
    paper = Settings(preset="paper")
    assert (paper.model, paper.encoder) == ("annobert", "google-bert/bert-base-uncased")
    assert (paper.epochs, paper.learning_rate, paper.batch_size) == (4, 1e-5, 32)
    assert (paper.max_tokens, paper.fusion_layers, paper.topics) == (75, 6, 10)
    assert (paper.embedding, paper.embedding_is_frozen, paper.pooling) == ("ctr", True, "mean")


def test_a_flag_overrides_the_file(cli, sample_file, tmp_path):
    (tmp_path / "s.toml").write_text('model = "tfidf"\nseed = 3\nvalidation-share = 0.2')
    cli("train", sample_file, "--config", tmp_path / "s.toml", "--seed", 4, "--out", tmp_path / "m")
    settings = annobert.load(tmp_path / "m").settings
    assert (settings.model, settings.seed, settings.validation_share) == ("tfidf", 4, 0.2)


@pytest.mark.parametrize(
    "settings",
    [
        {"embedding": "history", "pooling": "concat", "instances": "per_label"},
        {"embedding": "learnt", "pooling": "max", "label_text": False, "fusion_layers": 0},
        {"embedding": "ctr", "freeze_embedding": False, "pooling": "sum", "cleaning": "paper"},
        {"model": "jury", "embedding": "ctr", "label_text": True, "fusion_layers": 0},
        {"model": "jury", "fusion_layers": 1, "mixed_precision": "bf16", "frozen_share": 0.5},
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
def test_a_variant_heeds_annotators_and_survives_saving(settings, train, sample, tmp_path):
    model = train(
        by_whoever_voted(sample),
        **{"model": "annobert", "epochs": 4, "batch_size": 4, "learning_rate": 3e-4} | settings,
        out=tmp_path / "m",
    )
    loaded = annobert.load(tmp_path / "m", mixed_precision=model.settings.mixed_precision)
    # An untrained network would also answer differently for each, but not in the right direction.
    texts = sample.items["text"][::6]
    assert (
        shares(model, texts, "strict")[:, 1].mean()
        > shares(model, texts, "mild")[:, 1].mean() + 0.1
    )
    for who in (None, "strict"):
        np.testing.assert_allclose(shares(loaded, TEXTS, who), shares(model, TEXTS, who), atol=1e-6)


@pytest.mark.filterwarnings("ignore:This .* alike")
@pytest.mark.parametrize("kind", ["annobert", "jury"])
def test_without_annotators_everyone_answers_alike(kind, train, sample):
    model = train(sample, model=kind, use_annotators=False)
    np.testing.assert_allclose(shares(model, TEXTS, "minds_sarcasm"), shares(model))


def test_a_killed_run_ends_with_the_same_model(sample_file, encoder, tmp_path, cli):
    def arguments(out):
        flags = "--epochs 2 --dropout 0.1 --frozen-share 0 --train-word-embeddings --device cpu"
        flags += " --folds 1"
        return ["train", sample_file, "--encoder", encoder, *flags.split(), "--out", tmp_path / out]

    kill_when(
        lambda: any(tmp_path.glob("killed.checkpoint/*/state.safetensors")),
        *arguments("killed"),
        "--checkpoint-seconds=0",
    )
    assert not (tmp_path / "killed").exists()
    assert "Resuming at step" in cli(*arguments("killed")).err
    cli(*arguments("whole"))
    killed, whole = (shares(annobert.load(tmp_path / name)) for name in ("killed", "whole"))
    assert (killed == whole).all() and not (tmp_path / "killed.checkpoint").exists()


def test_two_processes_train_the_model_that_one_does(sample_file, encoder, tmp_path, cli):
    # 241 items leave a last batch of one, so that a process gets no share of it.
    flags = "--epochs 2 --easy-share 1 --train-word-embeddings --mixed-precision off --device cpu"
    flags += " --folds 1"
    arguments = ["train", str(sample_file), "--encoder", encoder, *flags.split(), "--out"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    local = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    done = subprocess.run(
        [*torchrun, *local, "-m", "annobert", *arguments, tmp_path / "two"],
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Saved the model") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["two"]
    cli(*arguments, tmp_path / "one")
    one, two = (annobert.load(tmp_path / name) for name in ("one", "two"))
    np.testing.assert_allclose(shares(two), shares(one), atol=0.01)
    scores = [annobert.evaluate(model, sample_file, baselines=False) for model in (one, two)]
    assert scores[1]["cross_entropy"] == pytest.approx(scores[0]["cross_entropy"], abs=0.002)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("kind", ["jury", "annobert", "bert", "crowdlayer", "leam"])
def test_a_model_trained_on_a_gpu_answers_alike_on_a_cpu(kind, train, sample, tmp_path):
    model = train(sample, model=kind, device="cuda", epochs=2, out=tmp_path / "m")
    on_cpu = annobert.load(tmp_path / "m", device="cpu", mixed_precision="off")
    np.testing.assert_allclose(shares(on_cpu), shares(model), atol=0.01)


def test_no_text_is_on_both_sides():
    rows = [(f"Text {n % 40}" + " " * (n // 40) + "!", "a", str(n % 2)) for n in range(120)]
    data = annobert.read(votes(*rows).assign(item_id=range(120)))
    split = partition(data, Settings())
    parts = [split.training, split.validation, data.subset(data.items["split"] == "test")]
    texts = [set(part.items["text"].str.split().str.join(" ")) for part in parts]
    assert all(texts) and sum(map(len, texts)) == len(set.union(*texts))


def test_one_vote_a_text_trains_and_tells_nothing_of_annotators(train, sample_file):
    data = annobert.read(sample_file)
    table = data.votes.groupby("item").sample(random_state=0).merge(data.items[["item", "text"]])
    assert len(train(table).annotators) == 7
    assert "more than one vote" in annobert.check(table)["why_undefined"]
    assert set(annobert.audit(table)["flag"]) == {"cannot tell"}


def test_leam_takes_word_vectors(train, sample, tmp_path):
    (tmp_path / "w.vec").write_text("3 2\nidiot 1 0\nthe 0 1\nYou 1 1\n")
    model = train(sample, model="leam", word_vectors=tmp_path / "w.vec", out=tmp_path / "m")
    assert (shares(annobert.load(tmp_path / "m")) == shares(model)).all()
    (tmp_path / "w.vec").write_text("idiot 1 0\nthe 0\n")
    with pytest.raises(AnnoBERTError, match="line 2"):
        train(sample, model="leam", word_vectors=tmp_path / "w.vec")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 2}, "nearest known: 'epochs'"),
        ({"epochs": 0}, "epochs cannot be '0'"),
        ({"precision": 0.9, "recall": 0.9}, "precision or a recall"),
        ({"label_words": "a,b,c"}, "a word for each"),
        ({"positive": "mean"}, "Unknown positive class"),
        ({"max_tokens": 9999}, "at most 512"),
    ],
)
def test_a_bad_setting_is_named(settings, message, train, sample):
    with pytest.raises(AnnoBERTError, match=message):
        train(sample, **settings)


def test_bad_input_stops_before_training(train, sample, tmp_path, said):
    (tmp_path / "mine.txt").write_text("keep")
    rare = votes(*[(f"t{n}", "a", "x") for n in range(30)], ("once", "a", "y")).assign(
        split="train"
    )
    for data, options, message in [
        (sample, {"encoder": tmp_path}, "Cannot load the encoder"),
        (sample, {"out": tmp_path, "overwrite": True}, "not a model"),
        (rare, {}, "'y' is too rare"),
    ]:
        with pytest.raises(AnnoBERTError, match=message):
            train(data, **options)
    assert "Training for" not in said()
    assert (tmp_path / "mine.txt").read_text() == "keep"


@pytest.mark.parametrize("source", ["jury_folder", "export_folder"])
def test_any_damaged_or_missing_file_is_an_error(source, request, tmp_path):
    folder = shutil.copytree(request.getfixturevalue(source), tmp_path / "m")
    for path in [p for p in folder.rglob("*.*") if p.name != "README.md"]:
        whole = path.read_bytes()
        for remains in (whole[: len(whole) // 2], None):
            path.write_bytes(remains) if remains else path.unlink()
            with pytest.raises(AnnoBERTError, match=r"damaged|has no annobert\.json"):
                annobert.load(folder)
        path.write_bytes(whole)


@pytest.mark.parametrize(("version", "settings"), [(99, {}), (1, {"from_the_future": 1})])
def test_a_newer_model_asks_for_an_upgrade(version, settings, tmp_path):
    manifest = {"format_version": version, "settings": settings}
    (tmp_path / "annobert.json").write_text(json.dumps(manifest))
    with pytest.raises(AnnoBERTError, match="Upgrade"):
        annobert.load(tmp_path)
