"""What the code imports is what pyproject.toml declares."""

import ast
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
REQUIRED = {"": PROJECT["dependencies"], **PROJECT["optional-dependencies"]}
OURS = {"abm", "analysis", "experiments", "matechoice", "benchmarks", "verification", "docs"}
# Modules whose package has another name.
PACKAGE = {"PIL": "pillow", "ssms": "ssm-simulators"}
# The extras that a file may import from, by the start of its path.
EXTRAS = {
    "experiments/server/": ["server"],
    "experiments/sweep/": ["cluster"],
    "tests/": ["dev", "server", "cluster"],
    "benchmarks/": ["dev", "server", "cluster", "peers"],
}


def declared(*extras):
    return {canonicalize_name(Requirement(line).name) for e in extras for line in REQUIRED[e]}


def imported(file):
    nodes = list(ast.walk(ast.parse(file.read_bytes())))
    modules = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    modules += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    roots = {module.partition(".")[0] for module in modules} - OURS - sys.stdlib_module_names
    return {canonicalize_name(PACKAGE.get(root, root)) for root in roots}


def imports_under(*folders):
    files = (file for folder in folders for file in (ROOT / folder).rglob("*.py"))
    return {file.relative_to(ROOT).as_posix(): imported(file) for file in files}


@pytest.fixture(scope="module")
def source():
    return imports_under("abm", "analysis", "experiments")


def test_every_import_is_declared(source):
    others = imports_under("tests", "benchmarks", "verification", "examples", "docs")
    missing = []
    for path, packages in (source | others).items():
        extras = next((names for start, names in EXTRAS.items() if path.startswith(start)), [])
        missing += [(path, package) for package in packages - declared("", *extras)]
    assert missing == []


def test_every_runtime_dependency_is_used(source):
    needed_by_others = {"networkx", "psutil"}  # by Mesa and by loky, which do not declare them
    assert declared("") - needed_by_others - set().union(*source.values()) == set()


def test_the_tests_run_on_versions_that_are_allowed():
    wanted = map(Requirement, REQUIRED[""])
    assert [str(r) for r in wanted if metadata.version(r.name) not in r.specifier] == []
