"""An output folder: checked before any work, and never at the cost of another run's files."""

import io
import itertools
import json
import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abm.errors import InputError
from abm.version import __version__

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FORMAT = 1
PROVENANCE = "provenance.json"
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?%?")


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written to. Leaves nothing behind."""
    try:
        places = (folder, *folder.absolute().parents)
        nearest = next(place for place in places if place.exists() or place.is_symlink())
        if not nearest.is_dir():
            raise InputError(f"cannot write to {folder}: {nearest} is not a folder")
        with tempfile.TemporaryFile(dir=nearest):
            pass
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def csv_text(table: "pd.DataFrame", header: bool = True) -> str:
    """A table as CSV that is safe to open in a spreadsheet. A named index becomes columns."""
    safe = table.reset_index(drop=not any(table.index.names))
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].astype(object).map(_inert)
    return str(safe.rename(columns=_inert).to_csv(index=False, header=header))


def json_text(content: Mapping[str, Any]) -> str:
    """One JSON object, in ASCII, with null for whatever is not finite."""
    from pydantic_core import to_jsonable_python

    def convert(value: Any) -> Any:
        """NumPy's numbers and arrays as Python's own, and anything else as text."""
        return value.tolist() if hasattr(value, "tolist") else str(value)

    plain = to_jsonable_python(dict(content), inf_nan_mode="null", fallback=convert)
    return json.dumps(plain, indent=2, allow_nan=False)


def table_file(name: str, table: "pd.DataFrame") -> dict[str, bytes]:
    """NAME.csv and its content."""
    text = csv_text(table)
    # Without the byte order mark, Excel garbles Greek letters and accents.
    return {f"{name}.csv": text.encode("ascii" if text.isascii() else "utf-8-sig")}


def figure_files(name: str, figure: "Figure", pdf: bool = True) -> dict[str, bytes]:
    """NAME.png and NAME.pdf, with their contents."""
    if layout := figure.get_layout_engine():
        layout.execute(figure)  # once, since it takes longer than drawing does
    figure.set_layout_engine(None)
    try:
        kinds = ("png", "pdf") if pdf else ("png",)
        return {f"{name}.{kind}": image(figure, kind) for kind in kinds}
    finally:
        figure.set_layout_engine(layout)


def image(figure: "Figure", kind: str = "png") -> bytes:
    """A figure as the bytes of a PNG or PDF file."""
    import matplotlib as mpl

    data = io.BytesIO()
    with mpl.rc_context({"pdf.fonttype": 42}):  # journals ask for fonts that can be edited
        figure.savefig(data, format=kind, dpi=170, metadata={"Author": f"matechoice {__version__}"})
    return data.getvalue()


class Output:
    """Where one run writes its files. Make it before the work, and end with `finish`.

    `files` names what will be written, so that a clash is found now and not after the work.
    Without `out`, the folder is the first of `default`, `default`-2, ... that is free.
    `overwrite` replaces an earlier run of the same `command`, and never one of another.
    """

    def __init__(
        self,
        command: str,
        out: str | Path | None,
        *,
        overwrite: bool = False,
        files: Iterable[str] = (),
        default: str = "matechoice-results",
    ) -> None:
        # Path.expanduser would fail on a name like ~draft.
        self.folder = Path(os.path.expanduser(default if out is None else out))  # noqa: PTH111
        self.written: list[str] = []
        self._command, self._overwrite = command, overwrite
        self._numbered = out is None and not overwrite
        check_writable(self.folder.parent if self._numbered else self.folder)
        if self._numbered:
            return
        earlier = self._earlier_files()
        if overwrite:
            return
        if earlier:
            raise InputError(
                f"{self.folder} already exists; choose another --out, or add --overwrite to "
                f"delete the {len(earlier)} files of the run in it"
            )
        for name in (*files, PROVENANCE):
            if (self.folder / name).exists():
                raise self._taken(name)

    @classmethod
    def for_report(cls, out: str | Path | None, papers: Iterable[str], overwrite: bool) -> "Output":
        """The folder for a report on these papers."""
        files = ["report.html", "claims.csv", "corrections.csv", *papers]
        return cls("reproduce", out, overwrite=overwrite, files=files, default="matechoice-report")

    def write(self, name: str, content: str | bytes) -> Path:
        """Write one file. `name` may start with a subfolder."""
        try:
            if not self.written:
                self._begin()
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb" if self._overwrite else "xb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
        except FileExistsError:
            raise self._taken(name) from None
        except OSError as error:
            raise InputError(f"cannot write {self.folder / name}: {error.strerror}") from None
        self.written.append(name)
        return path

    def write_all(self, files: Mapping[str, bytes]) -> Path:
        """Write these contents under their names, and return the path of the first."""
        paths = [self.write(name, content) for name, content in files.items()]
        return paths[0]

    def table(self, name: str, table: "pd.DataFrame") -> Path:
        """Write NAME.csv."""
        return self.write_all(table_file(name, table))

    def figure(self, name: str, figure: "Figure") -> Path:
        """Write NAME.png and NAME.pdf, and return the path of the first."""
        return self.write_all(figure_files(name, figure))

    def finish(self, *, seed: int | None, parameters: Mapping[str, Any], **more: Any) -> Path:
        """Record what made these files, and return their folder."""
        record = {
            "format": FORMAT,
            "version": __version__,
            "command": self._command,
            "seed": seed,
            "parameters": dict(parameters),
            **more,
            "files": self.written,
        }
        self.write(PROVENANCE, json_text(record))
        return self.folder

    def _begin(self) -> None:
        if self._numbered:
            base = self.folder
            for number in itertools.count(2):
                try:
                    self.folder.mkdir()  # claims the name, even against a run started just now
                    return
                except FileExistsError:
                    self.folder = base.with_name(f"{base.name}-{number}")
        if self._overwrite:
            for path in self._earlier_files():  # lest they pass for this run's
                path.unlink(missing_ok=True)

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
        return [path for path in paths if path.resolve().is_relative_to(self.folder.resolve())]

    def _taken(self, name: str) -> InputError:
        return InputError(
            f"{self.folder / name} already exists; choose another --out, or add --overwrite"
        )
