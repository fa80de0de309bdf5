"""The jury's loss, sampling, calibration, thresholds and folds, each against a known answer."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import TEXTS, kill_when, shares, votes
from scipy.special import expit, softmax
from scipy.stats import norm

import annobert
from annobert import AnnoBERTError
from annobert.core.fit_job import FitJob
from annobert.core.thresholds import at_precision, best_macro_f1
from annobert.data.coded import Coded, code_questions
from annobert.kinds import KINDS
from annobert.models.jury.fit.probabilities import Unseen, fit_calibration
from annobert.models.jury.fit.sampling import ItemSampler, question_weights
from annobert.models.jury.run import torch_reader
from annobert.models.jury.run.jurors import RANK, Jurors, WindowFeatures, default_pooling
from annobert.training.splitting import partition


def test_items_with_gold_and_no_votes_teach_the_head_that_predicts(train):
    pairs = [
        (f"{word} {n}", gold) for n in range(40) for word, gold in (("zebra", "1"), ("piano", "0"))
    ]
    voted = [
        (f"{word} {n}", gold) for n in range(6) for word, gold in (("idiot", "1"), ("thanks", "0"))
    ]
    texts = (
        pd.DataFrame(pairs + voted, columns=["text", "gold"]).rename_axis("item_id").reset_index()
    )
    cast = (
        texts[len(pairs) :]
        .rename(columns={"gold": "label"})
        .drop(columns="text")
        .assign(annotator="a")
    )
    answers = shares(
        train([texts, cast], epochs=4, frozen_share=1, batch_size=2), ["zebra", "piano"]
    )
    assert answers[0, 1] > 0.7 > 0.3 > answers[1, 1]


def test_a_class_that_is_always_outvoted_gets_advice_that_works(train):
    table = votes(
        *(
            (f"text {n}", who, str(int(n % 3 == at)))
            for n in range(30)
            for at, who in enumerate("abc")
        )
    )
    with pytest.raises(AnnoBERTError, match="Add a gold column"):
        train(table)
    table.loc[:44, "label"] = "0"
    assert train(table.assign(gold=table.groupby("text")["label"].transform("max"))).positive == "1"


@pytest.mark.parametrize("kind", ["jury", "crowdlayer"])
def test_parts_of_a_batch_have_the_whole_batchs_gradient_when_votes_are_uneven(kind, encoder):
    rows = [
        (f"text {n}", who, str((n + at) % 2))
        for n in range(8)
        for at, who in enumerate("abcdefg"[: 1 + 6 * (n % 2)])
    ]
    data = Coded(annobert.read(votes(*rows)))
    task = (
        KINDS[kind]
        .fitting()
        .make_task(FitJob([data], [data], annobert.Settings(model=kind, encoder=encoder)))
    )
    batch, weights = np.arange(8), [one for one in task.network.parameters() if one.requires_grad]

    def gradient(loss):
        found = torch.autograd.grad(loss, weights, allow_unused=True)
        return torch.cat([one.ravel() for one in found if one is not None])

    whole = gradient(task.loss(batch, batch))
    divided = gradient(sum(task.loss(batch[rank::2], batch) for rank in (0, 1)) / 2)
    assert (whole - divided).norm() < 1e-3 * whole.norm()


def test_a_dev_text_that_is_also_in_train_is_reported(said):
    table = votes(*((f"t{n % 39}", "a", str(n % 39 % 2)) for n in range(40)))
    table = table.assign(item_id=range(40), split=["train"] * 30 + ["dev"] * 10)
    annobert.train(table, model="tfidf")
    assert "1 training item had the same text as a dev item" in said()


def test_running_out_of_memory_is_not_called_damage(jury_folder, monkeypatch):
    def no_room(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")

    monkeypatch.setattr(torch_reader.JuryNetwork, "to", no_room)
    monkeypatch.setattr("annobert.models.jury.run.backend._wants_torch", lambda _: True)
    with pytest.raises(AnnoBERTError, match=r"not enough memory.*device='cpu'"):
        annobert.load(jury_folder)


def test_calibration_recovers_a_known_scale_and_offset():
    random = np.random.default_rng(0)
    logits = random.normal(0, 4, 4000)
    labels = random.random(4000) < expit(0.5 * logits - 1)
    data = Coded(
        annobert.read(votes(*((f"t{n}", "a", str(int(one))) for n, one in enumerate(labels))))
    )
    values = np.zeros((4000, 1 + RANK, 2))
    values[:, 0, 1] = logits
    raw = Jurors(np.zeros((1, 2 + RANK)), 1.0, np.eye(2), default_pooling(data))
    found = fit_calibration([Unseen(raw, WindowFeatures(values, np.ones(4000, int)), data)])
    assert found.scales[0] == pytest.approx(0.5, abs=0.05)
    assert np.diff(found.offsets) == pytest.approx(-1, abs=0.12)


def test_the_default_threshold_is_near_the_best_for_macro_f1():
    random = np.random.default_rng(0)
    truth = (random.random(20_000) < 0.1).astype(int)
    scores = random.normal(2 * truth)
    cuts = np.linspace(0, 4, 401)
    caught, alarms = 0.1 * norm.sf(cuts - 2), 0.9 * norm.sf(cuts)
    errors = 0.1 - caught + alarms
    f1 = caught / (2 * caught + errors) + (0.9 - alarms) / (2 * (0.9 - alarms) + errors)
    rule = best_macro_f1(softmax(np.column_stack([0 * scores, scores]), axis=1), truth, 1)
    assert rule.threshold == pytest.approx(expit(cuts[f1.argmax()]), abs=0.02)


def test_a_requested_precision_holds_on_new_data():
    random, reached = np.random.default_rng(0), []
    for _ in range(200):
        truth = random.random(500) < 0.2
        threshold = at_precision(expit(random.normal(2.5 * truth)), truth, 0.9).threshold
        caught, alarms = np.array([0.2, 0.8]) * norm.sf(
            np.log(threshold / (1 - threshold)) - [2.5, 0]
        )
        reached.append(caught / (caught + alarms) >= 0.9)
    assert np.mean(reached) >= 0.85


def test_training_says_when_the_data_cannot_support_a_precision(sample, said):
    annobert.train(sample, model="tfidf", precision=0.99)
    assert "cannot support a precision of 0.99" in said()


def test_easy_items_are_read_in_turn_with_square_root_weights():
    data = Coded(annobert.read(votes(*((f"t{n}", "a", str(int(n < 10))) for n in range(110)))))
    sampler = ItemSampler([data], 110, easy_share=0.25, seed=0)
    epochs = [sampler.items(epoch) for epoch in range(4)]
    assert np.bincount(np.concatenate(epochs)).tolist() == [4] * 10 + [1] * 100
    assert sampler.weights[-1] / sampler.weights[0] == pytest.approx(2)
    assert sampler.weights[epochs[0]].mean() == pytest.approx(1)


def test_bf16_training_learns(train, sample, said):
    model = train(sample, mixed_precision="bf16", epochs=2)
    assert "in bf16" in said()
    assert annobert.evaluate(model, sample, baselines=False)["average_precision"] > 0.55


def test_the_splits_seed_is_apart_from_the_weights(sample):
    def held_out(**seeds):
        return list(partition(sample, annobert.Settings(**seeds)).validation.items["item"])

    assert held_out(seed=1, split_seed=5) == held_out(seed=2, split_seed=5) != held_out(seed=1)


def test_folds_are_automatic_with_few_positives_and_predict_out_of_fold(train, tmp_path):
    # Labels that only memory could predict, which an answer out of fold cannot have.
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghij"), 6)) for _ in range(120)]
    data = annobert.read(votes(*((word, "a", str(random.integers(2))) for word in words)))
    model = train(data, folds=None, epochs=2, out=tmp_path / "m")
    folded = annobert.load(tmp_path / "m").out_of_fold(data)
    assert set(folded.index) == set(data.items.query("split == 'train'")["item"])
    assert np.sum(model._predictor.question.validation_table) == len(folded)
    remembering = annobert.train(data, model="tfidf", folds=3)
    in_sample = remembering.predict(folded["text"])["p_1"].corr(folded["gold"].eq("1"))
    out_of_fold = (
        remembering.out_of_fold(data).loc[folded.index, "p_1"].corr(folded["gold"].eq("1"))
    )
    assert in_sample > 0.7 > 0.3 > out_of_fold


def test_a_run_killed_between_folds_ends_with_the_same_model(cli, sample_file, encoder, tmp_path):
    def arguments(out):
        flags = "--folds 2 --epochs 1 --device cpu"
        return ["train", sample_file, "--encoder", encoder, *flags.split(), "--out", tmp_path / out]

    kill_when(
        lambda: any(tmp_path.glob("killed.checkpoint/*/fold-0/state.safetensors")),
        *arguments("killed"),
    )
    assert "Resuming" in cli(*arguments("killed")).err
    cli(*arguments("whole"))
    killed, whole = (shares(annobert.load(tmp_path / name), TEXTS) for name in ("killed", "whole"))
    assert (killed == whole).all()


def test_a_rare_question_counts_for_more_in_the_loss():
    texts = [f"text {at}" for at in range(1000)]
    table = pd.DataFrame({"text": texts, "even": [0, 1] * 500, "rare": [1] * 10 + [0] * 990})
    even, rare = question_weights(code_questions(annobert.read(table, questions="all"), []))
    assert even + rare == pytest.approx(1) and 5 < rare / even < 10
