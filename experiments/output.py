"""Saving a result: what every result offers, the contents of its files, and their folder.

A command makes an `Output` before the work, so that a bad folder is refused at once, and ends with
`experiments.cli.common.finish`. In Python, `save` does both.
"""

import contextlib
import io
import itertools
import json
import os
import re
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

from abm.errors import InputError
from abm.version import __version__

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from abm.engine.design import Design
    from analysis.results.result import Result

FORMAT = 1
PROVENANCE = "provenance.json"
REPORT = "report.html"
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?%?")


class Printable(Protocol):
    """What a command needs of a result to print it."""

    @property
    def notes(self) -> Sequence[str]:
        """What a reader of the result must know, one sentence each."""

    def to_dict(self) -> Mapping[str, Any]:
        """The object that `--json` prints. See `analysis.formatting.jsonable`."""


class Saveable(Printable, Protocol):
    """What every result offers. A class needs these members, and need not inherit from this one.

    A result that was read from files also has `inputs`, their absolute paths, and saving it never
    replaces or deletes them.
    """

    @property
    def tables(self) -> Mapping[str, "pd.DataFrame"]:
        """The tables by name. Each is saved as NAME.csv."""

    def figures(self) -> Mapping[str, "Figure"]:
        """The figures by name, newly drawn. Each is saved as NAME.png and NAME.pdf."""

    def provenance(self) -> Mapping[str, Any]:
        """What repeats the result: `command`, `seed`, `parameters`, and any keys of its own.

        `command` is the one that gives such a result, as in "run". These are saved in
        provenance.json, with the format, the version and the list of files.
        """


@runtime_checkable
class HasFiles(Protocol):
    """A result whose folder is more than its tables and figures, such as one with a report."""

    def files(self) -> Mapping[str, str | bytes]:
        """The content of every file but provenance.json, by name. See `tables_and_figures`."""


def save(
    result: Saveable, out: str | Path, overwrite: bool = False, *, agents: bool = False
) -> Path:
    """Write a result to a folder, with the same files as its command's `--out`.

    Parameters
    ----------
    result
        What `simulate`, `optimize`, `fit`, `evolve`, `tournament` or `reproduce` returned, or
        a `Study`, or any other result with `tables` and `figures()`.
    out
        The folder. It is made if need be, and may hold other files.
    overwrite
        Replace an earlier result of the same kind in that folder. Files that it did not write,
        and files that this result was read from, are never replaced.
    agents
        For a simulation, also write agents.csv: one row an animal, in every replicate. Partners
        who take turns get partners.csv, and any further such group gets group-2.csv and so on.

    Returns
    -------
    Path
        The folder. Its provenance.json has the version, the seed, the parameters and the files.

    Examples
    --------
    >>> folder = save(simulate("search", females=1000, rng=1), "search-results", agents=True)
    >>> sorted(file.name for file in folder.iterdir())
    ['agents.csv', 'outcomes.csv', 'outcomes.pdf', 'outcomes.png', 'provenance.json']
    """
    kind = type(result).__name__
    if not hasattr(result, "provenance"):
        raise InputError(f"save takes a result, such as simulate or result_of gives, got a {kind}")
    if agents and not hasattr(result, "agents"):
        raise InputError(f"only a simulation has agents to save, got a {kind}")
    command = result.provenance()["command"]
    return Output(command, out, overwrite=overwrite, agents=agents).save(result)


def check_agents_fit(design: "Design") -> None:
    """Refuse a population that is too large for agents.csv."""
    from abm.engine.tables import MOST_ROWS

    count = design.replicates * sum(design.groups[number].count for number in design.acting)
    if count > MOST_ROWS:
        raise InputError(f"--agents writes at most {MOST_ROWS:,} rows, and this run has {count:,}")


def group_name(number: int) -> str:
    """The name of the file that holds one of a design's groups."""
    return {0: "agents", 1: "partners"}.get(number, f"group-{number}")


def _agent_files(result: "Result") -> dict[str, bytes]:
    """A table for each group that takes turns."""
    import pandas as pd

    check_agents_fit(design := result.setup.design)
    files: dict[str, bytes] = {}
    # A Mesa model that was altered, or is still running, has only its own replicate.
    count = design.replicates if result.is_complete and not result.changes else 1
    for group in design.acting:
        tables = {
            number: result.partners(number, group) if group else result.agents(replicate=number)
            for number in range(count)
        }
        is_numbered = design.shares_luck or count > 1
        everyone = pd.concat(tables, names=["replicate"]) if is_numbered else tables[0]
        files |= table_file(group_name(group), everyone)
    return files


def tables_and_figures(result: Saveable) -> dict[str, bytes]:
    """The contents of a result's CSV, PNG and PDF files, by name."""
    files: dict[str, bytes] = {}
    for name, table in result.tables.items():
        files |= table_file(name, table)
    for name, figure in result.figures().items():
        files |= figure_files(name, figure)
    return files


def _safe_cell(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if getattr(cell, "ndim", 0):  # NumPy's own text drops digits, and the middle of a long array
        return cast(Any, cell).tolist()
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def csv_text(table: "pd.DataFrame", header: bool = True) -> str:
    """A table as CSV that is safe to open in a spreadsheet. A named index becomes columns."""
    safe = table.reset_index(drop=not any(table.index.names))
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].astype(object).map(_safe_cell)
    return str(safe.rename(columns=_safe_cell).to_csv(index=False, header=header))


def json_text(content: Mapping[str, Any]) -> str:
    """One JSON object, in ASCII, with null for whatever is not finite."""
    from analysis.formatting import jsonable

    return json.dumps(jsonable(content), indent=2, allow_nan=False)


def _utf8(text: str) -> bytes:
    """A file name that is not Unicode reaches Python as surrogates, which UTF-8 cannot hold."""
    return text.encode("utf-8", "backslashreplace")


def table_file(name: str, table: "pd.DataFrame") -> dict[str, bytes]:
    """NAME.csv and its content."""
    text = csv_text(table)
    # Without the byte order mark, Excel garbles Greek letters and accents.
    return {f"{name}.csv": _utf8(text if text.isascii() else f"\ufeff{text}")}


def figure_files(name: str, figure: "Figure", pdf: bool = True) -> dict[str, bytes]:
    """NAME.png and NAME.pdf, with their contents."""
    kinds = ("png", "pdf") if pdf else ("png",)
    return {f"{name}.{kind}": data for kind, data in _images(figure, kinds).items()}


def image(figure: "Figure", kind: str = "png") -> bytes:
    """A figure as the bytes of a PNG or PDF file."""
    return _images(figure, [kind])[kind]


def _images(figure: "Figure", kinds: Iterable[str]) -> dict[str, bytes]:
    import matplotlib as mpl

    from experiments.fonts import legible

    images = {kind: io.BytesIO() for kind in kinds}
    author = {"Author": f"matechoice {__version__}"}
    with mpl.rc_context({"pdf.fonttype": 42}), legible(figure):  # journals ask for editable fonts
        if layout := figure.get_layout_engine():
            layout.execute(figure)  # once, since it takes longer than drawing does
        figure.set_layout_engine(None)
        try:
            for kind, data in images.items():
                figure.savefig(data, format=kind, dpi=170, metadata=author)
        finally:
            figure.set_layout_engine(layout)
    return {kind: data.getvalue() for kind, data in images.items()}


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written to. Leaves nothing behind."""
    try:
        places = (folder, *folder.absolute().parents)
        nearest = next((p for p in places if p.exists() or p.is_symlink()), places[-1])
        if not nearest.is_dir():
            raise InputError(f"cannot write to {folder}: {nearest} is not a folder")
        # On Windows, tempfile takes a refusal for a name in use, and tries two billion more.
        probe = nearest / f".matechoice-{uuid.uuid4().hex}"
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None


class Output:
    """The folder of one run of `command`. Make it before the work, and `save` the result after.

    `files` names what will be written, so that a clash is found before the work. `inputs` are the
    files that the command reads, plugins included; None is skipped. Without `out`, the folder is
    the first of `default`, `default`-2, ... that is free. `agents` adds a simulation's agents.csv.

    `overwrite` deletes the files that an earlier run of the same command lists in its
    provenance.json, unless one is an input. No other file is ever replaced or deleted.
    """

    def __init__(
        self,
        command: str,
        out: str | Path | None,
        *,
        overwrite: bool = False,
        files: Iterable[str] = (),
        inputs: Iterable[str | Path | None] | None = None,
        agents: bool = False,
        default: str = "matechoice-results",
    ) -> None:
        self.folder = expand_home(default if out is None else out)
        self.written: list[str] = []
        self._command, self._overwrite, self._agents = command, overwrite, agents
        self._inputs = [expand_home(path) for path in inputs or () if path is not None]
        self._numbered = out is None and not overwrite
        check_writable(self.folder.parent if self._numbered else self.folder)
        if not self._numbered:
            self._check([*files, "agents.csv"] if agents else files)

    @classmethod
    def for_report(cls, out: str | Path | None, papers: Iterable[str], overwrite: bool) -> "Output":
        """The folder for a report on these papers."""
        tables = ["claims", "readings", "findings", "corrections", "damage", "choices"]
        files = [REPORT, *(f"{name}.csv" for name in tables)]
        files += [paper for paper in papers if not overwrite]  # their folders
        return cls("reproduce", out, overwrite=overwrite, files=files, default="matechoice-report")

    def save(self, result: Saveable) -> Path:
        """Write a result's files with their provenance, and return the folder."""
        self._inputs += map(expand_home, getattr(result, "inputs", ()))
        own = result.files() if isinstance(result, HasFiles) else tables_and_figures(result)
        agents = _agent_files(cast("Result", result)) if self._agents else {}
        return self.save_files({**own, **agents}, result.provenance())

    def save_files(self, files: Mapping[str, str | bytes], provenance: Mapping[str, Any]) -> Path:
        """Write these contents and provenance.json: all of them or none. Returns the folder."""
        record = {"format": FORMAT, "version": __version__, "command": self._command}
        files = {**files, PROVENANCE: json_text({**record, **provenance, "files": list(files)})}
        try:
            self._make_room(files)
            for name, content in files.items():
                self._create(name, content)
        except BaseException:
            # Without provenance.json, the next run would take these for the user's own files.
            while self.written:
                (self.folder / self.written.pop()).unlink(missing_ok=True)
            raise
        return self.folder

    def _check(self, names: Iterable[str]) -> list[Path]:
        """Refuse to write these names unless they are free. Returns the files to delete first."""
        earlier = self._earlier_files()
        paths = [self.folder / name for name in (*names, PROVENANCE)]
        for path in (*paths, *earlier):
            if any(_same_file(path, read) for read in self._inputs):
                raise InputError(
                    f"{path} is an input of this command, and saving here would replace it; "
                    "choose another --out"
                )
        if earlier and not self._overwrite:
            raise InputError(
                f"{self.folder} already exists; choose another --out, or add --overwrite to "
                f"delete the {len(earlier)} files of the run in it"
            )
        for path in paths:
            if os.path.lexists(path) and path not in earlier:
                raise self._not_ours(path)
        return earlier

    def _make_room(self, names: Iterable[str]) -> None:
        base = self.folder
        try:
            if not self._numbered:
                for path in self._check(names):
                    path.unlink(missing_ok=True)
                    if path.parent != self.folder:
                        with contextlib.suppress(OSError):  # unless it holds something else
                            path.parent.rmdir()
                return None
            for number in itertools.count(2):
                with contextlib.suppress(FileExistsError):
                    return self.folder.mkdir()  # claims the name, even against a run just started
                self.folder = base.with_name(f"{base.name}-{number}")
        except OSError as error:
            raise InputError(f"cannot write to {self.folder}: {error.strerror}") from None

    def _create(self, name: str, content: str | bytes) -> None:
        path = self.folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:  # never through a link, nor over a file that is there
                self.written.append(name)
                file.write(_utf8(content) if isinstance(content, str) else content)
        except FileExistsError as error:
            raise self._not_ours(error.filename) from None
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None

    def _earlier_files(self) -> list[Path]:
        """The files of an earlier run in the folder. Another command's results are refused."""
        try:
            record = json.loads((self.folder / PROVENANCE).read_bytes())
            paths = [self.folder / name for name in (*record["files"], PROVENANCE)]
            command = record["command"]
        except (OSError, ValueError, KeyError, TypeError):
            return []
        if command != self._command:
            raise InputError(
                f"{self.folder} holds the results of `matechoice {command}`; choose another "
                f"--out, such as {self.folder / self._command}"
            )
        inside = self.folder.resolve()
        # No run writes a link, so one that has a listed name is the user's.
        return [
            path
            for path in paths
            if path.is_file() and not path.is_symlink() and path.resolve().is_relative_to(inside)
        ]

    def _not_ours(self, path: Path) -> InputError:
        return InputError(
            f"{path} already exists, and --overwrite replaces only what an earlier "
            f"`matechoice {self._command}` wrote; choose another --out, or move that file"
        )


def expand_home(path: str | os.PathLike[str]) -> Path:
    """A path with ~ as the home folder. `Path.expanduser` fails on a name like ~draft."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _same_file(one: Path, other: Path) -> bool:
    """Whether two paths lead to one file: by a link of either kind, or by the case of a letter."""
    return one.exists() and other.exists() and one.samefile(other)
