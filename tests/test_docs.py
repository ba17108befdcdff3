"""The manual's examples run, its links lead somewhere, and its generated blocks are current."""

import doctest
import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import matechoice
from docs import generate

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\s*)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
REFERENCE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
DOCUMENTED = {
    name: member
    for _, _, names, _ in generate.MARKED.findall(REFERENCE)
    for name, member in generate.members(names).items()
}

COMMAND = """
import shlex as _shlex, experiments.cli.app as _app
assert _app.main(_shlex.split({0!r}, comments=True)[2:]) == 0, {0!r}
"""


def as_script(page):
    """A page's Python blocks, its `$ matechoice` lines and the files that it shows, in order."""
    for name, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if name:
            yield f"__import__('pathlib').Path({name!r}).write_text({code!r}, encoding='utf-8')"
        elif language == "python":
            yield code
        elif language == "console":
            lines = code.replace("\\\n", " ").splitlines()
            yield from (COMMAND.format(line) for line in lines if line.startswith("$ matechoice"))


def run_outside_the_checkout(parts, folder):
    (folder / "page.py").write_text("\n".join(parts), encoding="utf-8")
    command = [sys.executable, "page.py"]
    finished = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert finished.returncode == 0, finished.stderr[-3000:]


@pytest.mark.parametrize("page", [p for p in PAGES if any(as_script(p))], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path):
    run_outside_the_checkout(as_script(page), tmp_path)


def test_the_notebook_runs(tmp_path):
    (notebook,) = (ROOT / "examples").glob("*.ipynb")
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    run_outside_the_checkout(code, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", generate.PAGES, ids=lambda page: page.name)
def test_generated_blocks_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert generate.regenerated(text) == text, "run python docs/generate.py"


def test_the_reference_lists_every_public_name():
    by_hand = re.findall(r"`(\w+)`", generate.MARKED.sub("", REFERENCE))
    assert set(matechoice.__all__) - {*DOCUMENTED, *by_hand} == set()


def with_section(heading):
    return [name for name, member in DOCUMENTED.items() if heading in generate.sections(member)]


@pytest.mark.parametrize("name", with_section("Examples"))
def test_a_docstrings_example_gives_what_it_shows(name, tmp_path, monkeypatch, own_rules):
    monkeypatch.chdir(tmp_path)
    public = {each: getattr(matechoice, each) for each in [*matechoice.__all__, "server"]}
    text, scope = inspect.getdoc(DOCUMENTED[name]), public | {"__name__": "__main__"}
    example = doctest.DocTestParser().get_doctest(text, scope, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failures = []
    runner.run(example, out=failures.append)
    assert not failures, "".join(failures)


@pytest.mark.parametrize("name", with_section("Parameters"))
def test_a_docstring_explains_each_argument(name):
    sections = generate.sections(DOCUMENTED[name])
    listed = generate.items(f"{sections['Parameters']}\n{sections.get('Other Parameters', '')}")
    explained = {word for names in listed for word in re.findall(r"\w+", names)}
    assert set(inspect.signature(DOCUMENTED[name]).parameters) - explained == set()


@pytest.mark.parametrize("model", ["search", "courtship", "chorus"])
def test_the_table_of_papers_names_only_what_exists(model):
    sections = (ROOT / "docs/papers.md").read_text(encoding="utf-8").split("\n## ")
    (section,) = (text for text in sections if f"]({model}.md)" in text)
    for name in re.findall(rf"`{model}\.(\w+)`", section):
        assert hasattr(getattr(matechoice, model), name), name
    page = (ROOT / f"docs/{model}.md").read_text(encoding="utf-8")
    for words in re.findall(r"`(?!matechoice)([\w= -]+)`", section):
        for word in re.findall(r"[a-z][\w-]{3,}", words):
            assert word in page, word
