"""The networks' parts, each against a reference."""

from itertools import pairwise

import numpy as np
import pytest
import torch
import transformers
from helpers import TEXTS, random_encoder, votes
from hypothesis import given
from hypothesis import strategies as st

import annobert
from annobert.core.fit_job import FitJob
from annobert.data.coded import Coded
from annobert.kinds import KINDS
from annobert.models.annobert.fit import make_instances
from annobert.models.annobert.network import AnnotatorPool, FusionLayer
from annobert.models.jury.run.onnx_reader import BuiltReader
from annobert.models.jury.run.torch_reader import JuryNetwork, TorchReader
from annobert.models.jury.run.weights import as_changes, from_steps, in_steps, restored
from annobert.networks import stepper
from annobert.networks.encoder import pretrained_encoder
from annobert.text.batching import prediction_batches
from annobert.text.cleaning import clean


def test_a_fusion_layer_is_pytorchs_bert_layer():
    ours = FusionLayer(width=16, heads=4, dropout=0).eval()
    theirs = torch.nn.TransformerEncoderLayer(16, 4, 64, 0, "gelu", 1e-12, batch_first=True)
    attention = theirs.self_attn
    attention.in_proj_weight.data = torch.cat([ours.query.weight, ours.key_value.weight]).data
    attention.in_proj_bias.data = torch.cat([ours.query.bias, ours.key_value.bias]).data
    attention.out_proj.load_state_dict(ours.attention_output.state_dict())
    theirs.linear1, theirs.linear2 = ours.expand, ours.contract
    states, mask = torch.randn(2, 5, 16), torch.tensor([[True] * 5, [True] * 3 + [False] * 2])
    expected = theirs(states, src_key_padding_mask=~mask)
    torch.testing.assert_close(ours(states, mask)[mask], expected[mask])
    torch.testing.assert_close(ours(states, mask, first_only=True), expected[:, :1])


@pytest.mark.parametrize("early", [None, np.ones(1, np.float32)])
@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "mpnet", "distilbert"])
def test_the_graph_from_weights_is_the_transformers_encoder(kind, early, encoder, tmp_path):
    random_encoder(kind, encoder).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(tmp_path)
    own = pretrained_encoder(annobert.Settings(encoder=str(tmp_path)))
    theirs = TorchReader([JuryNetwork(own, classes=2, attends=kind == "bert", early=early)], "off")
    ours = BuiltReader(theirs.weights, own.text, int8=False, key=None)
    windows = own.text.encode([*TEXTS, "one", "two"], [""] * len(TEXTS) + ["a context", ""])
    np.testing.assert_allclose(ours.run(windows), theirs.run(windows), atol=1e-4)


@pytest.mark.parametrize("rank", [None, 4])
def test_a_change_from_a_public_encoder_is_stored_small_and_restored(rank):
    random = np.random.default_rng(0)
    original = {name: random.normal(size=(64, 96)).astype(np.float32) for name in ("a", "frozen")}
    change = 0.01 * random.normal(size=(64, 4)) @ random.normal(size=(4, 96))
    trained = original | {"a": (original["a"] + change).astype(np.float32), "head": np.ones(3)}
    stored = as_changes(trained, original, rank)
    again = restored(stored, original)
    assert sum(one.nbytes for one in stored.values()) < original["a"].nbytes / 6
    assert np.linalg.norm(again["a"] - trained["a"]) < 0.15 * np.linalg.norm(change)
    assert all((again[name] == trained[name]).all() for name in ("frozen", "head"))


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [("mean", [2, 3]), ("max", [3, 4]), ("sum", [4, 6]), ("concat", [1, 4, 3, 2, 0, 0])],
)
def test_pooling(pooling, expected):
    vectors = torch.tensor([[1.0, 4], [3, 2]])
    pool = AnnotatorPool(vectors, pooling=pooling, slots=3, frozen=True, mapped_width=None)
    assert pool([[1, 0], []]).tolist() == [expected, [0] * len(expected)]


def test_both_ways_of_making_instances():
    data = Coded(annobert.read(votes(("t", "a", "0"), ("t", "b", "0"), ("u", "a", "1"))))

    def made(**settings):
        return make_instances(data, annobert.Settings(model="annobert", **settings))

    assert made() == [(0, 0, [0, 1]), (0, 1, []), (1, 0, []), (1, 1, [0])]
    assert made(instances="per_label") == [(0, 0, [0, 1]), (1, 1, [0])]
    assert made(label_text=False) == [(0, None, [0, 1]), (1, None, [0])]


def test_a_typed_special_token_is_text_and_the_label_is_never_cut(encoder):
    text = pretrained_encoder(annobert.Settings(encoder=encoder, max_tokens=16)).text
    separator = text.tokenizer.token_to_id("[SEP]")
    assert text.encode(["a [SEP] b </s>"], [""])[0].ids.count(separator) == 1
    long, label = text.pieces(["word " * 99, "misogynistic"])
    ids = text.join(long, [], label).ids
    assert len(ids) == 16 and ids[-len(label) - 2 :] == [separator, *label, separator]


@pytest.mark.parametrize("count", [0, 1, 16, 500])
def test_batches_hold_every_input_once_with_little_padding(count):
    lengths = np.random.default_rng(count).integers(2, 300, count)
    batches = list(prediction_batches(lengths.tolist(), 256, most_padding=8))
    assert sorted(row for rows in batches for row in rows) == list(range(count))
    assert all(np.ptp(lengths[rows]) <= 8 for rows in batches)
    assert all(len(rows) == 1 or len(rows) * lengths[rows].max() <= 256 for rows in batches)
    assert count < 500 or len(batches) < count


def test_only_the_papers_cleaning_drops_anything():
    text = "@bo  see https://example.org/a привет 😀"
    assert clean(text, "paper") == "<user> see <url>"
    assert clean(text, "light") == " ".join(text.split())


@pytest.mark.parametrize("model", ["jury", "annobert", "bert", "crowdlayer", "leam"])
def test_a_batch_in_pieces_takes_the_same_step(model, sample, encoder, monkeypatch):
    settings = annobert.Settings(
        model=model, encoder=encoder, device="cpu", mixed_precision="off", dropout=0, max_tokens=10
    )
    steps = []
    for budget in (10**6, 30):
        monkeypatch.setitem(stepper._TOKENS_AT_ONCE, "cpu", budget)
        torch.manual_seed(0)
        job = FitJob([Coded(sample)], [Coded(sample)], settings)
        task = KINDS[model].fitting().make_task(job)
        ours, gradients, sizes = stepper.Stepper(task, settings, 3), [], []
        ours._loss.register_forward_pre_hook(lambda _, got, sizes=sizes: sizes.append(len(got[0])))
        ours.optimizer.optimizer.register_step_pre_hook(
            lambda *_, task=task, gradients=gradients: gradients.extend(
                p.grad.ravel().clone() for p in task.network.parameters() if p.grad is not None
            )
        )
        steps.append((ours.step(np.arange(240, step=20), 0), torch.cat(gradients), sizes))
    (loss, gradient, whole), (summed_loss, summed, pieces) = steps
    assert whole == [12] and sum(pieces) == 12 and len(pieces) > 2
    assert summed_loss == pytest.approx(loss, rel=1e-4)
    assert (summed - gradient).norm() < 1e-3 * gradient.norm()


@given(st.integers(0, 3000), st.integers(0, 300))
def test_windows_cover_every_token_and_fit(saved_inputs, length, context):
    spans = saved_inputs.all_spans(length, [7] * context)
    assert spans[0][0] == 0 and spans[-1][1] == length
    assert all(start < end for (_, end), (start, _) in pairwise(spans))
    (windows,) = saved_inputs.windows(["word " * length], ["word " * context])
    assert max(len(one.ids) for one in windows) <= saved_inputs.settings.max_tokens


@pytest.fixture(scope="module")
def saved_inputs(encoder):
    return pretrained_encoder(annobert.Settings(encoder=encoder)).text


@pytest.mark.parametrize("size", [0.02, 0.1, 0.3, 1.0])
def test_rounding_keeps_a_change_to_weights_that_were_rounded_before(size):
    random = np.random.default_rng(0)
    steps, scales = in_steps(random.normal(size=(300, 400)).astype(np.float32), 63)
    before, change = from_steps(steps, scales), size * scales * random.normal(size=steps.shape)
    assert (in_steps(before, 63)[0] == steps).all()
    kept = from_steps(*in_steps(before + change, 63)) - before
    assert (kept * change).sum() / (change**2).sum() == pytest.approx(1, abs=0.1)
