"""Frames that Chromium draws each second while a page plays, early and late in its run."""

import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from itertools import pairwise

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import Row

# The first preset's population ten times over, and how many hundred steps make a run late.
CASES = {
    "search": ({"females": 10_000}, 2),
    "courtship": ({"males": 3000, "females": 50_000}, 1),
    "chorus": ({"females": 6000, "callers": 80}, 2),
}
FRAMES = 16
SERVE = "from experiments.cli.app import main; main(['serve', '--port=0', '--seed=1', '--json'])"
STEP = "+document.querySelector('.mc-status').textContent.match(/\\d+/)[0]"
WATCH = """window.shown = [];
document.addEventListener("load", event => {
  if (event.target === document.querySelector(".mc-frame")) shown.push(performance.now());
}, true);"""


def play(page: Page, server: psutil.Process) -> tuple[float, float]:
    """Frames a second, by the first plot's loaded images, and the server's CPU ms a frame."""
    first, spent = page.evaluate(f"window.shown = [], {STEP}"), sum(server.cpu_times()[:2])
    page.get_by_role("button", name="▶").click()
    page.wait_for_function(f"{STEP} >= {first + FRAMES}", polling=200)
    times, last = page.evaluate(f"[shown, {STEP}]")
    spent = sum(server.cpu_times()[:2]) - spent
    gaps = [later - sooner for sooner, later in pairwise(times)]
    return 1000 / statistics.mean(gaps), 1000 * spent / (last - first)


def restart_at(page: Page, jumps: int, key: str) -> None:
    """Reset, and step on with Render Interval moved by this key."""
    page.get_by_role("button", name="Reset").click()
    page.wait_for_function(f"{STEP} == 0")
    slider = page.get_by_role("slider", name="Render Interval (steps)")
    slider.press(key)
    for _ in range(jumps):
        before = page.evaluate(STEP)
        page.get_by_role("button", name="Step").click()
        page.wait_for_function(f"{STEP} > {before}")
    slider.press("Home")


def measure() -> Iterator[Row]:
    process = subprocess.Popen([sys.executable, "-c", SERVE], stdout=subprocess.PIPE, text=True)
    try:
        assert process.stdout
        url = json.loads("".join(process.stdout.readline() for _ in range(3)))["url"]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.set_default_timeout(90_000)
            page.add_init_script(WATCH)
            for name, (tenfold, hundreds) in CASES.items():
                page.goto(f"{url}/{name}")
                for label, changes in (name, {}), (f"{name}, ten times the animals", tenfold):
                    for parameter, value in changes.items():
                        page.fill(f"#mc-set-{parameter}", str(value))
                        page.press(f"#mc-set-{parameter}", "Enter")
                        page.wait_for_selector(f".mc-command:has-text('{parameter}={value}')")
                    page.wait_for_selector(".mc-frame")
                    restart_at(page, 1, "PageUp")
                    early, cpu = play(page, psutil.Process(process.pid))
                    restart_at(page, hundreds, "End")
                    late, late_cpu = play(page, psutil.Process(process.pid))
                    target = None if changes else 4
                    yield Row(f"play {label}, early in the run", early, "frames/s", target)
                    yield Row(f"play {label}, late in the run", late, "frames/s", target)
                    yield Row(f"play {label}, server CPU early", cpu, "ms/frame")
                    yield Row(f"play {label}, server CPU late", late_cpu, "ms/frame")
    finally:
        process.terminate()
        process.wait()
