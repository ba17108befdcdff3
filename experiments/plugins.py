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
from experiments.output import expand_home

_PREFIX = "matechoice_plugin_"
_loading = threading.RLock()


def load_plugin(file: str | Path) -> ModuleType:
    """Run a Python file of your own rules or models, as `--plugin` does.

    It may import the files beside it. Code under `if __name__ == "__main__":` is not run.
    Loading it again takes up any edits.

    Parameters
    ----------
    file
        The path of a `.py` file.

    Returns
    -------
    module
        The file as a module. Its rules and models are now known by name.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("settings.py").write_text("BOUND = 3")
    >>> load_plugin("settings.py").BOUND
    3
    """
    path = expand_home(file).resolve()
    if not path.is_file() or path.suffix != ".py":
        raise InputError(f"the plugin must be a Python file that exists, got {file}")
    module = ModuleType(_PREFIX + path.stem.replace(".", "_"))
    module.__file__ = str(path)
    with _loading, _importable(path.parent):
        for book in Rulebook.everywhere:  # forget rules that were deleted from the file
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


def loaded_plugins() -> list[str]:
    """The paths of the plugins that this process has loaded."""
    modules = sys.modules.copy()  # another thread may be importing
    return [str(each.__file__) for name, each in modules.items() if name.startswith(_PREFIX)]


def _check_no_rule_is_lost(module: ModuleType) -> None:
    kept = {rule.function for book in Rulebook.everywhere for rule in book.own}
    for value in vars(module).values():
        is_rule = isinstance(value, FunctionType) and hasattr(value, "rule_name")
        if is_rule and value.__module__ == module.__name__ and value not in kept:
            raise refusal(value, f"a later rule is also named {value.rule_name!r}; rename one")


@contextlib.contextmanager
def _importable(folder: Path) -> Iterator[None]:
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
    message = str(error).strip().partition("\n")[0]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return InputError(f"{place(error.filename, error.lineno)}: {error.msg}")
    if isinstance(error, InputError) and ", line " in message:
        return InputError(message)
    if isinstance(error, SystemExit):
        message = 'a plugin must not exit; put its script under `if __name__ == "__main__":`'
    elif not isinstance(error, InputError):
        message = f"{type(error).__name__}: {message}"
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent == path.parent]
    where = place(own[-1].filename, own[-1].lineno or 0) if own else path.name
    return InputError(f"{where}: {message}")
