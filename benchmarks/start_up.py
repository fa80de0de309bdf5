"""One text from the command line, against an earlier commit with a model of its own.

python benchmarks/start_up.py [COMMIT]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import in_turns

ROOT = Path(__file__).parent.parent
TEXT = "Oh, great idea."


def run(source: Path, *arguments: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "annobert", *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(source)},
        capture_output=True,
        check=True,
    )


def main(commit: str, scratch: Path) -> None:
    archive = scratch / "earlier.tar"
    subprocess.check_call(["git", "-C", ROOT, "archive", "--output", archive, commit, "src"])
    shutil.unpack_archive(archive, scratch, filter="data")
    sources = {"earlier": scratch / "src", "today": ROOT / "src"}
    votes = ROOT / "examples/labelstudio.json"
    for name, source in sources.items():
        run(source, "train", votes, "--epochs", 1, "--out", scratch / name)
    run(ROOT / "src", "export", scratch / "today", "--int8", "--out", scratch / "export")

    def predict(name: str) -> None:
        run(sources.get(name, ROOT / "src"), "predict", scratch / name, "--text", TEXT)

    times = in_turns({name: partial(predict, name) for name in (*sources, "export")}, rounds=7)
    earlier = times.pop("earlier")
    print(f"{commit}: {earlier:.1f} s")
    for name, own in times.items():
        print(f"{name}: {own:.1f} s, ratio {earlier / own:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1] if sys.argv[1:] else "473e253", Path(folder))
