"""One text from the command line, with each ready model against an earlier commit's export.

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

from annobert.ready import ready_folders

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
    run(sources["earlier"], "export", "builtin:moderation", "--int8", "--out", scratch / "export")
    ways = {
        "earlier": partial(run, sources["earlier"], "predict", scratch / "export", "--text", TEXT)
    }
    for name in ready_folders():
        ways[name] = partial(run, sources["today"], "predict", name, "--text", TEXT)
    # The first round builds each graph, and only the best round counts.
    times = in_turns(ways, rounds=7)
    earlier = times.pop("earlier")
    print(f"an int8 export at {commit}: {earlier:.2f} s")
    for name, own in times.items():
        print(f"{name}: {own:.2f} s, {own / earlier:.2f} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1] if sys.argv[1:] else "a2b11ae", Path(folder))
