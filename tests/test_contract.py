"""What every kind of model promises."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import MODELS, TEXTS, shares, votes

import annobert
from annobert import AnnoBERTError

every_model = pytest.mark.parametrize("kind", MODELS)


def three_classes(names):
    words = dict(zip(names, ("buy cheap pills", "thank you friend", "stupid idiot"), strict=True))
    return votes(
        *((f"{words[name]} {n}", who, name) for n in range(25) for name in names for who in "ab")
    ), list(words.values())


@every_model
def test_it_learns(kind, saved, sample):
    result = annobert.evaluate(saved(kind)[1], sample, baselines=False)
    assert result["average_precision"] > 0.6 and result["macro_f1"] > 0.65


@every_model
def test_a_row_for_each_text_whatever_its_batch(kind, saved):
    model = saved(kind)[1]
    table = model.predict(pd.Series(TEXTS, index=list("vwxyz")))
    assert list(table) == ["label", "p_fine", "p_rude"] and list(table.index) == list("vwxyz")
    np.testing.assert_allclose(shares(model).sum(axis=1), 1)
    alone = np.vstack([shares(model, [text]) for text in TEXTS])
    np.testing.assert_allclose(shares(model, TEXTS * 2), np.vstack([alone, alone]), atol=1e-5)
    assert model.predict([]).shape == (0, 3)


@every_model
def test_an_unknown_annotator_names_the_nearest(kind, saved):
    with pytest.raises(AnnoBERTError, match="nearest known: 'minds_sarcasm'"):
        saved(kind)[1].predict(TEXTS, annotators=["mind_sarcasm"])


@every_model
def test_a_folder_holds_no_pickle_text_or_path(kind, saved, sample, encoder):
    files = [path for path in saved(kind)[0].rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".safetensors", ".md"}
    for secret in (encoder, sample.items["text"][0]):
        assert not any(secret.encode() in path.read_bytes() for path in files)


@every_model
def test_a_seed_fixes_the_model(kind, train, sample):
    few = sample.subset(np.arange(len(sample.items)) % 5 == 0)
    first, again, other = (shares(train(few, model=kind, seed=seed)) for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


@every_model
def test_labels_keep_their_names(kind, train):
    table, texts = three_classes(["5", "-1", "0"])
    rate = 5e-3 if kind == "leam" else 5e-4
    model = train(table, model=kind, epochs=6, batch_size=8, learning_rate=rate)
    assert model.classes == ["-1", "0", "5"]
    assert list(model.predict(texts)["label"]) == ["5", "-1", "0"]
    assert list(model.predict(texts)["rating"].rank()) == [3, 1, 2]


def test_another_process_with_no_network_answers_the_same(saved, train, tmp_path):
    table, texts = three_classes(["spam", "fine", "rude"])
    named = train(table, epochs=4, out=tmp_path / "named")
    assert list(named.predict(texts).filter(like="p_").idxmax(axis=1)) == [
        "p_spam",
        "p_fine",
        "p_rude",
    ]
    folders, models = zip(*map(saved, MODELS), (tmp_path / "named", named), strict=True)
    program = (
        "import sys, json, annobert\n"
        "def guard(event, arguments):\n"
        "    assert event not in ('socket.connect', 'socket.getaddrinfo'), event\n"
        "sys.addaudithook(guard)\n"
        f"tables = [annobert.load(path).predict({TEXTS!r}) for path in sys.argv[1:]]\n"
        "print(json.dumps([table.to_dict('list') for table in tables]))"
    )
    no_cache = os.environ | {"HF_HOME": str(tmp_path / "empty")}
    printed = subprocess.check_output([sys.executable, "-c", program, *folders], env=no_cache)
    for model, table in zip(models, json.loads(printed), strict=True):
        pd.testing.assert_frame_equal(pd.DataFrame(table), model.predict(TEXTS), atol=1e-6)
