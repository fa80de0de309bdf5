"""The manual's examples, run as they stand, and its reference against the code."""

import re
import shlex
import shutil
import subprocess
from contextlib import chdir

import pytest
import typer
from helpers import ROOT, code_blocks, serving

import annobert
from annobert.cli.app import app

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def clone(tmp_path, encoder):
    """A folder with the examples, where the default encoder's name leads to the two-layer one."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(encoder, tmp_path / annobert.Settings().encoder)
    with chdir(tmp_path):
        yield tmp_path


def test_the_tutorial_and_then_serving(clone, cli, capsys):
    for language, code in code_blocks("docs/tutorial.md", "sh", "python"):
        if language == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            _, command, *arguments = shlex.split(line)
            if command != "serve":
                cli(command, *arguments)
    assert command == "serve"
    with serving(arguments[0], clone / "log", *arguments[1:]) as (address, _):
        for language, code in code_blocks("docs/serving.md", "sh", "python"):
            code = code.replace("http://127.0.0.1:8000", address)
            if language == "sh":
                assert b"probabilities" in subprocess.check_output(shlex.split(code))
            else:
                exec(code, {})
                assert re.search(r"0\.\d+", capsys.readouterr().out)


def test_the_readmes_examples(clone, cli, capsys):
    commands = [
        shlex.split(line)
        for _, code in code_blocks("README.md", "sh")
        for line in code.splitlines()
    ]
    first = commands[0]
    assert (
        first[:2] == ["pip", "install"]
        and "insult" in cli(*first[first.index("annobert") + 1 :]).out
    )
    for _, code in code_blocks("README.md", "python"):
        exec(code, {})
    assert "p_rude" in capsys.readouterr().out


def test_the_example_grid(clone, cli):
    ((_, grid),) = code_blocks("docs/experiments.md", "toml")
    (clone / "grid.toml").write_text(grid)
    assert "6 runs to do" in cli("experiment", "grid.toml", "--out", "runs", "--estimate").err


def test_the_reference_names_every_command_and_function():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    commands = set(typer.main.get_command(app).commands)
    assert set(re.findall(r"^\| `annobert ([\w-]+)", reference, re.MULTILINE)) == commands
    functions = {name for name in annobert.__all__ if name.islower()}
    assert functions <= set(re.findall(r"^\| `(\w+)\(", reference, re.MULTILINE))
    assert all(callable(getattr(annobert, name)) for name in annobert.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_headings_that_exist(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", page.read_text("utf-8")):
        text = (page.parent / path if path else page).read_text("utf-8").lower()
        headings = (re.sub(r"[^\w -]", "", one) for one in re.findall(r"(?m)^#+ (.*)", text))
        assert anchor in [one.replace(" ", "-") for one in headings], f"{path}#{anchor}"


def test_the_architecture_names_only_files_that_exist():
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs" / "architecture.md").read_text("utf-8"))
    folders = [ROOT / name for name in ("src", "tests", "recipes", "benchmarks")]
    files = [path.as_posix() for folder in folders for path in folder.rglob("*.py")]
    missing = [name for name in named if not any(one.endswith(f"/{name}") for one in files)]
    assert len(named) > 30 and missing == []
