"""What a library owes its callers: true signatures and examples, and no side effects."""

import doctest
import inspect
import logging
import pickle
import random
import shutil
from contextlib import chdir, nullcontext

import base_rate
import numpy as np
import pytest
import torch
from helpers import MODELS, ROOT, TEXTS, shares
from hub_stand_in import stand_in_hub

import annobert
from annobert.io.read import ReadKeywords
from annobert.io.read_options import ReadOptions
from annobert.kinds import KINDS
from annobert.training.train import SettingKeywords

CLASSES = [annobert.Dataset, annobert.Model, annobert.Settings, annobert.JuryClassifier]
FUNCTIONS = [getattr(annobert, name) for name in annobert.__all__ if name.islower()]
FUNCTIONS += dict.fromkeys(
    member
    for kind in CLASSES
    for name, member in vars(kind).items()
    if inspect.isfunction(member)
    and not name.startswith("_")
    and member.__module__.startswith("annobert")
)


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda one: one.__qualname__)
def test_a_docstring_has_arguments_a_result_and_an_example(function):
    signature, text = inspect.signature(function), function.__doc__
    assert ">>>" in text and ("Returns:" in text or signature.return_annotation is None)
    names = signature.parameters
    assert [name for name in names if name != "self" and name not in text] == []


def test_the_examples_give_what_they_show(sample, sample_file, jury, jury_folder, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(jury_folder, tmp_path / "model")
    shutil.copy(sample_file, tmp_path)
    items = sample.items
    classifier = annobert.JuryClassifier(settings={"model": "tfidf"}).fit(
        items["text"], items["gold"]
    )
    names = {"annobert": annobert, "data": sample, "model": jury, "classifier": classifier}
    runner = doctest.DocTestRunner()
    for one in (*CLASSES, *FUNCTIONS):
        test = doctest.DocTestParser().get_doctest(
            one.__doc__, dict(names), one.__qualname__, None, 0
        )
        # The stand-in has no encoders, so only the example that uploads is given it.
        is_upload = any(".push(" in example.source for example in test.examples)
        with chdir(tmp_path), stand_in_hub(tmp_path / "hub") if is_upload else nullcontext():
            runner.run(test)
    assert runner.failures == 0 and runner.tries >= len(CLASSES) + len(FUNCTIONS)


@pytest.mark.parametrize(
    ("keywords", "options"), [(SettingKeywords, annobert.Settings), (ReadKeywords, ReadOptions)]
)
def test_an_editor_completes_every_keyword(keywords, options):
    assert set(keywords.__annotations__) == set(options.model_fields)


def test_a_setting_that_the_model_ignores_draws_a_warning(sample):
    with pytest.warns(UserWarning, match="tfidf model ignores epochs"):
        annobert.train(sample, model="tfidf", epochs=3)


def test_the_callers_logging_and_random_state_are_left_alone(train, sample, jury_folder, tmp_path):
    def state():
        loggers = [logging.root, logging.getLogger("annobert")]
        generators = (
            random.getstate(),
            np.random.get_state()[1].tolist(),
            torch.get_rng_state().tolist(),
        )
        return [(one.level, list(one.handlers), one.propagate) for one in loggers], generators

    before = state()
    annobert.export(train(sample, dropout=0.1), tmp_path / "m", int8=True)
    annobert.load(jury_folder).predict(TEXTS)
    assert state() == before


@pytest.mark.parametrize("kind", [*MODELS, "export"])
def test_every_model_pickles(kind, saved, request):
    model = (
        annobert.load(request.getfixturevalue("export_folder"))
        if kind == "export"
        else saved(kind)[1]
    )
    texts = [*TEXTS, "a typed [SEP] token"]
    np.testing.assert_allclose(
        shares(pickle.loads(pickle.dumps(model)), texts), shares(model, texts), atol=1e-6
    )


def test_a_new_model_is_one_folder_and_one_registry_line(sample, tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "base_rate", base_rate.KIND)
    annobert.train(sample, model="base_rate", out=tmp_path / "m", folds=2)
    model = annobert.load(tmp_path / "m")
    share = sample.votes["label"].eq("rude").mean()
    assert shares(model)[:, 1] == pytest.approx([share] * len(TEXTS), abs=0.03)
    assert annobert.evaluate(model, sample, baselines=False)["macro_f1"] < 0.5
