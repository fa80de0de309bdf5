"""Installed as users install it, outside the checkout and with no PyTorch."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir

import pytest
import requests
from helpers import ROOT, serving

INSULT = "You are a stupid idiot."
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the image is Linux")


def uv(*arguments):
    subprocess.check_call([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)])


def check_that_it_serves(command, model, folder):
    assert not list(folder.glob("**/site-packages/torch"))
    with chdir(folder), serving(model, folder / "log", key="k", command=[command]) as (address, _):
        body = {"texts": [INSULT], "question": "insult"}
        reply = requests.post(f"{address}/predict?key=k", json=body)
    assert reply.json()["predictions"][0]["label"] == "yes"


@pytest.fixture
def repository(tmp_path):
    """What a clone would hold, with any changes that are not yet committed."""
    folder = tmp_path / "repository"
    shutil.copytree(ROOT / "src", folder / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.check_output([*git, *arguments], stderr=subprocess.STDOUT)
    return folder


def test_from_a_git_url_and_from_a_wheel(repository, tmp_path):
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv("build", "--wheel", "--out-dir", tmp_path, repository)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 42e6
    install = ["pip", "install", "--python", tmp_path / "venv", "--reinstall-package", "annobert"]
    command = tmp_path / "venv" / "bin" / "annobert"
    for source in (f"git+{repository.as_uri()}", wheel.as_uri()):
        uv(*install, "--constraint", ROOT / "constraints.txt", f"annobert[serve] @ {source}")
        predict = [command, "predict", "builtin:moderation-en", "--text", INSULT]
        assert b",yes," in subprocess.check_output(predict, cwd=tmp_path)
    check_that_it_serves(command, "builtin:moderation-en", tmp_path)
    log = ROOT / "examples" / "log.csv"
    subprocess.check_call([command, "adapt", "builtin:moderation-en", log, "--out", tmp_path / "a"])
    subprocess.check_call([command, "calibrate", "builtin:moderation-en", log, "--recall", "0.9"])
    refused = subprocess.run([command, "train", log, "--out", tmp_path / "t"], capture_output=True)
    assert refused.returncode == 2 and b"[train]" in refused.stderr


def test_the_dockerfiles_steps_serve_the_ready_model(tmp_path):
    """There may be no container engine, so each step runs here, with a folder for the root."""
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    steps = re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    assert dict(steps)["USER"].split(":")[0] not in ("0", "root")
    for kind, words in steps:
        words = re.sub(r"/(app|model)\b", rf"{tmp_path}/\1", words)
        if kind == "COPY":
            *sources, target = words.split()
            os.makedirs(target, exist_ok=True)  # noqa: PTH103
            for source in (ROOT / one for one in sources):
                subprocess.check_call(["cp", "-r", f"{source}{'/.' * source.is_dir()}", target])
        elif kind == "RUN":
            line = words.replace("python ", f"{sys.executable} ", 1)
            subprocess.check_call(line, shell=True, env=environment)
        elif kind in ("ENV", "ARG"):
            # As with --build-arg, the smallest ready model takes the default's place.
            words = re.sub(r"^READY=builtin:moderation$", "READY=builtin:moderation-en", words)
            environment |= dict(pair.split("=") for pair in words.split())
        elif kind == "ENTRYPOINT":
            command = json.loads(words)[0]
    check_that_it_serves(command, environment["ANNOBERT_MODEL"], tmp_path)
