"""A user's file of rules and models, run so that every command knows them."""

import contextlib
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType

from abm.compiler.bytecode import place
from abm.compiler.diagnosis import refusal
from abm.compiler.sources import PACKAGES
from abm.engine.rulebook import Rulebook
from abm.errors import InputError

PREFIX = "matechoice_plugin_"
_loading = threading.RLock()


def load_plugin(file: str | Path) -> ModuleType:
    """Run a user's Python file, and give it as a module. Loading it again takes up any edits.

    It may import the files beside it. Code under `if __name__ == "__main__":` is not run.
    """
    path = Path(file).expanduser().resolve()
    if not path.is_file() or path.suffix != ".py":
        raise InputError(f"the plugin must be a Python file that exists, got {file}")
    module = ModuleType(PREFIX + path.stem.replace(".", "_"))
    module.__file__ = str(path)
    with _loading, _neighbours(path.parent):
        for book in Rulebook.everywhere:  # a rule that was taken out of the file must not live on
            for old in book.own:
                if old.function.__code__.co_filename == str(path):
                    book.remove(old)
        sys.modules[module.__name__] = module
        try:
            # Compiled from the text: Python's own cache misses an edit within the same second.
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            raise _explain(error, path) from error
    _check_no_rule_is_lost(module)
    return module


def load_plugins(files: Iterable[str | Path] | None) -> None:
    """Load several plugins, whose rules must all have different names."""
    for module in [load_plugin(file) for file in dict.fromkeys(files or ())]:
        _check_no_rule_is_lost(module)


def _check_no_rule_is_lost(module: ModuleType) -> None:
    kept = {rule.function for book in Rulebook.everywhere for rule in book.own}
    for value in vars(module).values():
        is_rule = isinstance(value, FunctionType) and hasattr(value, "rule_name")
        if is_rule and value.__module__ == module.__name__ and value not in kept:
            raise refusal(value, f"a later rule is also named {value.rule_name!r}; rename one")


@contextlib.contextmanager
def _neighbours(folder: Path) -> Iterator[None]:
    """Let the files in a folder be imported, and forget them afterwards so that none goes stale."""
    before, cached = set(sys.modules), sys.dont_write_bytecode
    sys.path.append(str(folder))  # last, so that a user's analysis.py hides nothing
    sys.path_importer_cache.pop(str(folder), None)
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = cached
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(str(folder))]
        for name in set(sys.modules) - before:
            package = name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__file__", None) or "").resolve()
            beside = file == folder / f"{package}.py" or file.is_relative_to(folder / package)
            if beside and package not in PACKAGES:
                del sys.modules[name]


def _explain(error: BaseException, path: Path) -> InputError:
    """One line: the last of the user's lines to run, and what went wrong there."""
    said = str(error).strip().partition("\n")[0]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return InputError(f"{place(error.filename, error.lineno)}: {error.msg}")
    if isinstance(error, InputError) and ", line " in said:
        return InputError(said)
    if isinstance(error, SystemExit):
        said = 'a plugin must not exit; put its script under `if __name__ == "__main__":`'
    elif not isinstance(error, InputError):
        said = f"{type(error).__name__}: {said}"
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent == path.parent]
    where = place(own[-1].filename, own[-1].lineno or 0) if own else path.name
    return InputError(f"{where}: {said}")
