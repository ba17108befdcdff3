"""A user's file of rules and models, run so that every command knows them."""

import contextlib
import sys
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from abm.engine.bytecode import place
from abm.engine.errors import InputError
from abm.engine.rulebook import Rulebook

PREFIX = "matechoice_plugin_"
_OURS = ("abm", "analysis", "experiments", "matechoice")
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
        if getattr(sys.modules.get(module.__name__), "__file__", None) == str(path):
            Rulebook.forget(module.__name__)
        sys.modules[module.__name__] = module
        try:
            # Compiled from the text: Python's own cache misses an edit within the same second.
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            raise _explain(error, path) from error
    return module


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
            if beside and package not in _OURS:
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
