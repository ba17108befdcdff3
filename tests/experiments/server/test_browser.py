"""The pages in Chromium. One server and one tab serve these tests, which run in order."""

import base64
import io
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

PLUGIN = '''
import pathlib, weakref
from matechoice import *

class Patient(SearchWorld):
    patience: Count = parameter(3, "<b>looks</b> before {{ 1 + 1 }}", ge=1, le=20)

@search_rule("patient")
def patient(me: Female, world: Patient):
    look(me, world)
    if me.male_looks >= world.patience:
        accept(me)

class Road(Parameters):
    length: float = parameter(500.0, "how far", unit="m", gt=0)
    pothole: bool = parameter(False, "makes a step fail")

def walk(me, world, others):
    me.clock += me.stream.uniform()
    me.done = me.clock > world.length * me.stream.uniform() * 100

class Walker(Animal):
    def step(self):
        if self.model.parameters["pothole"]:
            raise ZeroDivisionError("she fell")
        super().step()

class Walk(Model):
    """Walkers on a road."""
    name, world_class = "walk", Road

    def __init__(self, rng=None, **kwargs):
        super().__init__(rng=rng, **kwargs)
        weakref.finalize(self, pathlib.Path(f"freed-{self.seed}").touch)

    @staticmethod
    def design(world):
        return Design(Walker, 50, walk, [Mean("actions", "paces", among=None)])

register_model(Walk)
'''
SERVE = "import sys, experiments.cli.app as app; sys.exit(app.main())"
# Read in one go, since a frame's address is revoked as soon as another takes its place.
FRAMES = """count => {
    const images = [...document.querySelectorAll(".mc-frame")];
    if (images.length != count || !images.every(one => one.complete && one.naturalWidth)) return;
    return images.map(image => {
        const size = {width: image.naturalWidth, height: image.naturalHeight};
        const canvas = Object.assign(document.createElement("canvas"), size);
        canvas.getContext("2d").drawImage(image, 0, 0);
        return canvas.toDataURL().split(",")[1];
    });
}"""
STILL = """() => new Promise(done => {
    let changed = true;
    const watcher = new MutationObserver(() => changed = true);
    watcher.observe(document.body, {subtree: true, childList: true, attributes: true});
    const check = () => {
        if (changed) setTimeout(check, 600); else done(watcher.disconnect());
        changed = false;
    };
    check();
})"""

expect.set_options(timeout=90_000)  # a page may have to compile its model first


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        found = shutil.which("chromium") or shutil.which("chromium-browser")
        path = found or playwright.chromium.executable_path
        if not Path(path).exists():
            refuse = pytest.fail if os.environ.get("MATECHOICE_REQUIRE_ALL") else pytest.skip
            refuse("no Chromium: install it, or run `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "my rules.py").write_text(PLUGIN, encoding="utf-8")
    words = ["serve", "search", "females=200", "--port=0", "--json", "--plugin", "my rules.py"]
    with (folder / "log").open("w", encoding="utf-8") as log:
        process = subprocess.Popen(
            [sys.executable, "-c", SERVE, *words], cwd=folder, stdout=subprocess.PIPE, stderr=log
        )
    with process:
        try:
            url = json.loads(b"".join(process.stdout.readline() for _ in range(3)))["url"]
            yield SimpleNamespace(url=url, process=process, folder=folder)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def visitor(browser, server):
    """A browser window, with whatever has gone wrong in it."""
    window, faults = browser.new_context(viewport={"width": 1280, "height": 800}), []
    ours = (server.url, f"blob:{server.url}", server.url.replace("http", "ws"), "data:")

    def check(request):
        if not request.url.startswith(ours):
            faults.append(f"left loopback: {request.url}")

    window.on("request", check)
    window.on("response", lambda r: r.status >= 400 and faults.append(f"{r.status} {r.url}"))
    window.on("weberror", lambda error: faults.append(str(error.error)))
    window.on("page", lambda page: page.on("websocket", check))
    page = window.new_page()
    page.goto(server.url)
    return SimpleNamespace(page=page, faults=faults)


@pytest.fixture
def page(visitor):
    yield visitor.page
    faults, visitor.faults[:] = visitor.faults[:], []
    assert faults == []


def settle(page):
    """Wait, as a visitor would, until the page has stopped changing."""
    expect(page.locator(".mc-frame").first).to_be_visible()
    page.evaluate(STILL)


def visit(page, model):
    if f"run {model}" not in page.locator(".mc-command").text_content(timeout=90_000):
        page.get_by_role("button", name=model, exact=True).click()
    expect(page.locator(".mc-command")).to_contain_text(f"run {model}")
    settle(page)


def press(page, button, then):
    page.get_by_role("button", name=button).click()
    expect(page.locator(".mc-status")).to_contain_text(then)


def enter(page, name, value):
    field = page.locator("#mc-seed" if name == "seed" else f"#mc-set-{name}")
    field.fill(str(value))
    field.press("Enter")


def choose(page, name, value):
    enter(page, name, value)
    shown = f"--seed {value}" if name == "seed" else f"{name}={value}"
    expect(page.locator(".mc-command")).to_contain_text(shown)
    settle(page)


def stride(page, key):
    page.get_by_role("slider", name="Render Interval (steps)").press(key)
    settle(page)


def soon(page, condition):
    """Whether it comes true. The parts of a page arrive one by one."""
    deadline = time.monotonic() + 60
    while not (met := condition()) and time.monotonic() < deadline:
        page.wait_for_timeout(200)
    return met


def frames(page, count=4):
    drawn = page.wait_for_function(FRAMES, arg=count, timeout=90_000).json_value()
    return [base64.b64decode(frame) for frame in drawn]


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [("search", "bound", 2), ("courtship", "lifetime", 900), ("chorus", "callers", 3)],
)
def test_a_page_draws_steps_resets_and_obeys_its_controls(page, model, name, value):
    visit(page, model)
    choose(page, "seed", 7)
    start = frames(page)
    for frame in start:
        assert len(Image.open(io.BytesIO(frame)).getcolors(10**6)) > 50
    stride(page, "End")
    press(page, "Step", "Step 100,")
    assert soon(page, lambda: not set(frames(page)) & set(start))
    press(page, "Reset", "Step 0,")
    assert soon(page, lambda: frames(page) == start)
    choose(page, name, value)
    assert soon(page, lambda: frames(page) != start)
    assert page.evaluate("document.querySelector('.mc-page').getBoundingClientRect().bottom") < 800


def test_the_run_line_repeats_what_was_played_and_downloaded(page, command):
    stride(page, "End")
    press(page, "▶", "finished")
    line = shlex.split(page.locator(".mc-command").text_content())
    outcome = command(*line[1:], "--json").json["outcomes"]["chose_1"]
    shown = page.locator(".mc-outcomes tr", has_text="chose 1").locator("td").all_inner_texts()
    assert float(shown[1]) == pytest.approx(outcome["simulated"], rel=0.01)
    assert float(shown[3]) == pytest.approx(outcome["theory"], rel=0.01)

    with page.expect_download() as download:
        page.get_by_role("button", name="outcomes.csv").click()
    first_night = [word for word in line[1:] if not word.startswith("replicates")]
    night = command(*first_night, "replicates=1", "--json").json["outcomes"]["chose_1"]
    assert pd.read_csv(download.value.path())["chose_1"].iloc[-1] == pytest.approx(
        night["simulated"], rel=1e-12
    )


def test_a_preset_starts_a_finished_page_again(page):
    page.locator("#mc-preset").select_option("One-choice test")
    expect(page.locator(".mc-command")).to_contain_text("preferences=0.5")
    expect(page.locator("#mc-set-preferences")).to_have_value("0.5")
    press(page, "Step", "Step 100,")


def test_an_invalid_combination_is_explained_and_leaves_the_page_usable(page):
    visit(page, "search")
    enter(page, "start", -9)
    expect(page.locator(".mc-problem")).to_contain_text("start must be above -bound (-4)")
    press(page, "Step", "Step 1,")
    choose(page, "bound", 10)
    expect(page.locator(".mc-problem")).to_have_count(0)
    expect(page.locator(".mc-command")).to_contain_text("start=-9")


def test_a_plugins_rule_brings_its_own_controls_and_their_words_stay_text(page):
    page.locator("#mc-set-rule").select_option("patient")
    expect(page.locator(".mc-controls")).to_contain_text("<b>looks</b> before {{ 1 + 1 }}")
    expect(page.locator("#mc-set-bound")).to_have_count(0)
    page.get_by_role("slider", name="patience slider").fill("7")
    expect(page.locator(".mc-command")).to_contain_text("patience=7")
    expect(page.locator(".mc-command")).to_contain_text("my rules.py'")
    stride(page, "End")
    press(page, "Step", "Step 27, at 27 looks: finished")


def test_a_plugins_model_has_a_page_which_outlives_an_error_in_its_step(page):
    visit(page, "walk")
    expect(page.locator(".mc-summary")).to_contain_text("Walkers on a road.")
    page.locator("#mc-set-pothole").check()
    expect(page.locator(".mc-command")).to_contain_text("pothole=true")
    page.get_by_role("button", name="Step").click()
    expect(page.locator(".mc-problem")).to_contain_text("ZeroDivisionError: she fell")
    page.locator("#mc-set-pothole").uncheck()
    expect(page.locator(".mc-command")).to_contain_text("pothole=false")
    start = frames(page, 2)
    press(page, "Step", "Step 1,")
    assert soon(page, lambda: frames(page, 2) != start)


def test_tabs_have_their_own_models_and_one_closed_while_playing_is_freed(page, server):
    other = page.context.new_page()
    other.goto(f"{server.url}/walk")
    expect(other.locator(".mc-status")).to_contain_text("Step 0,")
    choose(other, "seed", 4242)
    other.get_by_role("button", name="▶").click()
    expect(other.locator(".mc-status")).not_to_contain_text("Step 0,")
    press(page, "Step", "Step 2,")
    expect(page.locator(".mc-command")).not_to_contain_text("--seed 4242")
    freed = server.folder / "freed-4242"
    assert not freed.exists()
    other.close(run_before_unload=True)
    assert soon(page, freed.exists)


def test_it_listens_on_loopback_alone_and_talks_to_nobody_else(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {end.ip for one in sockets for end in (one.laddr, one.raddr) if end} == {"127.0.0.1"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send one process a Ctrl-C")
def test_ctrl_c_during_play_ends_it_quietly_and_leaves_no_process(visitor, server):
    visitor.page.get_by_role("button", name="▶").click()
    expect(visitor.page.locator(".mc-status")).not_to_contain_text("Step 2,")
    assert psutil.Process(server.process.pid).children(recursive=True) == []
    before = (server.folder / "log").read_text(encoding="utf-8")
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(30) == 0
    assert (server.folder / "log").read_text(encoding="utf-8") == before
    assert before.count("Traceback") == 1  # the step that was made to fail
