import functools
import gc
import os
import shutil
from types import SimpleNamespace

import pytest
from helpers import GROUPS, TINY
from hypothesis import settings

import annobert
from annobert.cli.app import main
from annobert.demo import sample_votes, two_question_votes

# As in the command, PyTorch's many lasting objects are not searched for garbage so often.
gc.set_threshold(100_000)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The tests' processes share their graphs, and leave the user's cache alone."""
    os.environ["ANNOBERT_CACHE"] = str(tmp_path_factory.getbasetemp().parent / "annobert-cache")


settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def sample_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "votes.csv"
    sample_votes().to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def sample(sample_file):
    return annobert.read(sample_file, groups=GROUPS)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The two-layer BERT as a folder, so that it is fetched once."""
    from transformers import AutoModel, AutoTokenizer

    folder = tmp_path_factory.mktemp("encoders") / "tiny"
    for kind in (AutoModel, AutoTokenizer):
        kind.from_pretrained(TINY).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def train(encoder):
    defaults = {
        "encoder": encoder,
        "epochs": 1,
        "learning_rate": 1e-3,
        "ctr_iterations": 5,
        "folds": 1,
    }
    return functools.partial(annobert.train, device="cpu", **defaults)


@pytest.fixture(scope="session")
def saved(train, sample, tmp_path_factory):
    """Gives the folder of a trained model of each kind, and the model before it was saved."""

    @functools.cache
    def of_kind(kind):
        folder = tmp_path_factory.mktemp(kind) / "model"
        rate = {"annobert": 4e-4, "leam": 5e-3}.get(kind, 1e-3)
        return folder, train(sample, model=kind, epochs=5, learning_rate=rate, out=folder)

    return of_kind


@pytest.fixture(scope="session")
def jury(saved):
    return saved("jury")[1]


@pytest.fixture(scope="session")
def jury_folder(saved):
    return saved("jury")[0]


@pytest.fixture(scope="session")
def export_folder(jury, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "model"
    annobert.export(jury, folder)
    return folder


@pytest.fixture(scope="session")
def two_questions(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two") / "model"
    train(annobert.read(two_question_votes(), groups=GROUPS), epochs=4, out=folder)
    return folder


@pytest.fixture(scope="session")
def ready():
    return annobert.load("builtin:moderation-en", mixed_precision="off")


@pytest.fixture
def said(capsys, caplog):
    """Gives the notes and warnings so far. Warnings go to logging, where that has a handler."""
    return lambda: capsys.readouterr().err + caplog.text


@pytest.fixture
def cli(capsys):
    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert (stop.value.code or 0) == status, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def proxy(server):
    """It stands before the test module's own server, and can delay or fail requests."""
    from moderating import proxied

    with proxied(server[0]) as state:
        yield state


@pytest.fixture(scope="session")
def browser():
    from selenium import webdriver

    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        stop = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        stop("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync disable-dev-shm-usage window-size=1100,900"
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*flags.split(), *(["no-sandbox"] if is_root else [])]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened
