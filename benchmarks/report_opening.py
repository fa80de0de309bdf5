"""The CPU time that Chromium takes to open each of two reports, and their ratio. Linux only.

python benchmarks/report_opening.py OLD.html NEW.html

It counts all of the browser's processes, from the request until they fall quiet. Each opening has
a new browser, so that nothing is cached.
"""

import argparse
import os
import shutil
import statistics
import time
from contextlib import suppress
from pathlib import Path

from selenium import webdriver

FLAGS = (
    "headless disable-gpu no-first-run disable-background-networking disable-component-update "
    "disable-sync disable-dev-shm-usage window-size=1100,900"
)
# The browser is quiet once it uses less than this many seconds of CPU in a second.
QUIET = 0.04
DRAWN = "return document.querySelectorAll('.chart:has(svg)').length"


def cpu_seconds(root: int) -> float:
    """Of a process and its descendants, those that have ended included."""
    children: dict[int, list[int]] = {}
    ticks = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields, process = file.read_text().rpartition(")")[2].split(), int(file.parent.name)
            children.setdefault(int(fields[1]), []).append(process)
            ticks[process] = sum(map(int, fields[11:15]))

    def total(process: int) -> int:
        return ticks[process] + sum(map(total, children.get(process, [])))

    return total(root) / os.sysconf("SC_CLK_TCK")


def when_quiet(root: int) -> float:
    before = cpu_seconds(root)
    while True:
        time.sleep(1)
        if (now := cpu_seconds(root)) - before < QUIET:
            return now
        before = now


def opening(report: Path) -> tuple[float, int, int]:
    """The CPU seconds, the charts drawn and the page's height in pixels."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [*FLAGS.split(), *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as browser:
        # On a busy machine, a slow page can outlast the default two minutes.
        browser.command_executor.client_config.timeout = 300
        browser.get("about:blank")
        start = when_quiet(service.process.pid)
        browser.get(report.resolve().as_uri())
        seconds = when_quiet(service.process.pid) - start
        drawn = browser.execute_script(DRAWN)
        assert drawn, f"{report} drew no chart, so its time would flatter it."
        return seconds, drawn, browser.execute_script("return document.body.scrollHeight")


def main(old: Path, new: Path, rounds: int) -> None:
    runs = [[opening(report) for report in (old, new)] for _ in range(rounds)]
    medians = []
    for report, own in zip((old, new), zip(*runs, strict=True), strict=True):
        medians.append(statistics.median(seconds for seconds, _, _ in own))
        print(f"{report}: {medians[-1]:.2f} s of CPU, drawn: {own[0][1]}, {own[0][2]:,} px tall")
    print(f"The second takes {medians[1] / medians[0]:.2f} of the first's time.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    main(**vars(parser.parse_args()))
