"""The networks' parts, each against a reference."""

from itertools import pairwise

import numpy as np
import pytest
import torch
import transformers
from helpers import votes
from hypothesis import given
from hypothesis import strategies as st

import annobert
from annobert.data.coded import Coded
from annobert.encoders.batching import prediction_batches
from annobert.encoders.bert import Bert
from annobert.encoders.cleaning import clean
from annobert.encoders.cpu_kernels import CpuKernels
from annobert.encoders.encoder import blank_encoder
from annobert.encoders.fusion import FusionLayer
from annobert.encoders.packed import PackedEncoder
from annobert.encoders.pretrained import pretrained_encoder
from annobert.encoders.tokens import Tokens
from annobert.fitting import stepper
from annobert.fitting.job import FitJob
from annobert.models.annobert.instances import make_instances
from annobert.models.annobert.pooling import AnnotatorPool
from annobert.registry import part_of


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


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "mpnet"])
@torch.inference_mode()
def test_the_packed_encoder_is_the_transformers_one(kind):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=50, intermediate_size=64, initializer_range=0.2, **sizes
    )
    model = transformers.AutoModel.from_config(config).eval()
    inputs = [Tokens(list(range(3 + at, 3 + at + size)), size) for at, size in enumerate((9, 4, 4))]
    packed = [states for run in PackedEncoder(model, bf16=False)(inputs) for states in run]
    for tokens, states in zip(inputs, packed, strict=True):
        expected = model(torch.tensor([tokens.ids])).last_hidden_state[0]
        torch.testing.assert_close(states, expected, atol=1e-4, rtol=0)


def test_the_cpu_kernels_are_dropout_and_attention():
    values, parts = torch.ones(200_000, requires_grad=True), torch.randn(3, 2, 2, 5, 4)
    mask = torch.tensor([True, True, False, True, False]).expand(2, 1, 1, 5)
    with CpuKernels(0):
        dropped = torch.nn.functional.dropout(values, 0.1)
        attended = torch.nn.functional.scaled_dot_product_attention(*parts, attn_mask=mask)
    dropped.sum().backward()
    assert (dropped == 0).float().mean().item() == pytest.approx(0.1, abs=0.005)
    assert dropped.mean().item() == pytest.approx(1, abs=0.005)
    torch.testing.assert_close(values.grad, dropped)
    expected = torch.nn.functional.scaled_dot_product_attention(*parts, attn_mask=mask)
    torch.testing.assert_close(attended, expected)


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


@pytest.mark.parametrize("model", ["bert", "leam"])
def test_training_only_the_used_rows_is_plain_adam(model, sample, encoder):
    options = {"weight_decay": 0, "clip_norm": 0, "dropout": 0, "schedule": "constant"}
    settings = annobert.Settings(
        model=model, encoder=encoder, train_word_embeddings=True, mixed_precision="off", **options
    )
    tasks = []
    for _ in range(2):
        torch.manual_seed(0)
        tasks.append(
            part_of(model, "training").make_task(FitJob([Coded(sample)], [Coded(sample)], settings))
        )
    start = tasks[0].words.weight.clone()
    ours = stepper.Stepper(tasks[0], settings.model_copy(update={"device": "cpu"}), 3)
    plain = torch.optim.Adam(tasks[1].network.parameters(), settings.learning_rate)
    for number, batch in enumerate(np.arange(240, step=10).reshape(-1, 3).T):
        ours.step(batch, number)
        tasks[1].loss(batch, batch).backward()
        plain.step()
        plain.zero_grad()
    moved, expected = (task.words.weight - start for task in tasks)
    assert (moved - expected).norm() < 0.01 * expected.norm()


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
        task = part_of(model, "training").make_task(job)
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


@torch.inference_mode()
def test_our_bert_is_the_transformers_one(encoder):
    theirs = pretrained_encoder(annobert.Settings(encoder=encoder)).eval()
    ours = blank_encoder(theirs.config_values(), theirs.text.tokenizer, theirs.text.settings).eval()
    ours.load_state_dict(theirs.state_dict())
    batch = theirs.tensors(
        theirs.text.pad(theirs.text.encode(["one two three", "four"], ["five", ""]))
    )
    assert isinstance(ours.model, Bert)
    torch.testing.assert_close(
        ours(*batch)[batch[1] > 0], theirs(*batch)[batch[1] > 0], atol=1e-4, rtol=0
    )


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
