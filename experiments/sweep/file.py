"""A sweep file, read and checked for shape. Values are checked by the model, in `plan`."""

import math
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abm.errors import InputError, unknown
from experiments.output import expand_home
from experiments.trials.text import decode

MOST_POINTS = 1_000_000
MOST_RUNS = 20_000_000
LARGEST_FILE = 2_000_000  # bytes


@dataclass(frozen=True)
class ValueRange:
    """The values between two ends: `steps` of them in a grid, any of them in a sample."""

    low: float
    high: float
    log: bool = False
    steps: int = 0


@dataclass(frozen=True)
class Sample:
    """Points spread over ranges. With `sensitivity`, also the points that Sobol indices need."""

    method: str
    points: int
    ranges: Mapping[str, ValueRange]
    sensitivity: bool = False

    @property
    def rows(self) -> int:
        """How many points that makes in all."""
        return self.points * (len(self.ranges) + 2 if self.sensitivity else 1)


@dataclass(frozen=True)
class SweepFile:
    """What a sweep asks for."""

    model: Any
    seed: int | None
    replicates: int
    fixed: Mapping[str, Any]
    grid: Mapping[str, list[Any] | ValueRange]
    sample: Sample | None = None
    path: Path | None = None

    @property
    def names(self) -> list[str]:
        """Every parameter that the sweep sets."""
        return [*self.grid, *(self.sample.ranges if self.sample else ()), *self.fixed]


SweepSource = str | os.PathLike[str] | Mapping[str, Any] | SweepFile


def read(source: SweepSource) -> SweepFile:
    """A sweep from a TOML file, or from a dictionary of the same shape."""
    if isinstance(source, SweepFile):
        return source
    if isinstance(source, Mapping):
        given, path = source, None
    else:
        given = _load(path := expand_home(os.fspath(source)))
    _only(given, ["model", "seed", "replicates", "fixed", "grid", "sample"], "key")
    if "model" not in given:
        raise InputError('a sweep must name its model at the top, such as model = "search"')
    grid = _table(given.get("grid", {}), "grid")
    sweep = SweepFile(
        model=given["model"],
        seed=None if given.get("seed") is None else _whole(given["seed"], "seed", 0),
        replicates=_whole(given.get("replicates", 1), "replicates", 1),
        fixed=_table(given.get("fixed", {}), "fixed"),
        grid={name: _axis(values, name) for name, values in grid.items()},
        sample=_sample(given["sample"]) if "sample" in given else None,
        path=path,
    )
    for name in sweep.names:
        if sweep.names.count(name) > 1:
            raise InputError(f"{name} is set twice; keep it in one of [fixed], [grid] and [sample]")
    _check_size(sweep)
    return sweep


def _load(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > LARGEST_FILE:
        raise InputError(f"{path} is over {LARGEST_FILE:,} bytes, too large for a sweep file")
    lines = decode(data, str(path)).replace("\xa0", " ").splitlines()  # pasted from a web page
    try:
        return tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}{_hint(error, lines)}") from None


def _hint(error: Exception, lines: list[str]) -> str:
    """The line that TOML stopped at, and the two commonest mistakes."""
    number = str(error).partition("(at line ")[2].partition(",")[0]
    line = lines[int(number) - 1 if number else -1].strip() if lines else ""
    advice = '; put words in plain quotes, as "abc", and write decimals as 0.5'
    return f", in {line[:60]!r}{advice if 'Invalid value' in str(error) else ''}"


def _only(table: Mapping[str, Any], keys: list[str], kind: str) -> None:
    for key in table:
        if key not in keys:
            raise unknown(kind, key, keys)


def _table(value: Any, name: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must be a table, [{name}], got {value!r}")
    return value


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not isinstance(value, bool) and abs(value) < 1e300


def _whole(value: Any, name: str, least: int) -> int:
    if not (_is_number(value) and value == int(value) and value >= least):
        raise InputError(f"{name} must be a whole number, at least {least}, got {value!r}")
    return int(value)


def _axis(values: Any, name: str) -> list[Any] | ValueRange:
    if isinstance(values, Mapping):
        _only(values, ["from", "to", "steps", "scale"], f"key in the range of {name}")
        if "steps" not in values:
            raise InputError(f"the range of {name} needs steps, its number of values")
        return _range(values, name, _whole(values["steps"], f"steps of {name}", 2))
    if isinstance(values, str) or not hasattr(values, "__len__"):
        return [values]
    if not 0 < len(values) <= MOST_POINTS:
        raise InputError(f"{name} must have 1 to {MOST_POINTS:,} values, got {len(values):,}")
    return list(values)


def _range(ends: Mapping[str, Any], name: str, steps: int = 0) -> ValueRange:
    low, high, scale = ends.get("from"), ends.get("to"), ends.get("scale", "linear")
    for key, end in (("from", low), ("to", high)):
        if not _is_number(end):
            got = "nothing" if end is None else repr(end)
            raise InputError(f"the range of {name} needs a finite number for {key!r}, got {got}")
    if scale not in ("linear", "log"):
        raise unknown("scale", scale, ["linear", "log"])
    span = ValueRange(float(ends["from"]), float(ends["to"]), scale == "log", steps)
    if span.low >= span.high:
        raise InputError(f"the range of {name} must go upwards, got from {low} to {high}")
    if span.log and span.low <= 0:
        raise InputError(f"a log range of {name} must start above 0, got {low}")
    return span


def _sample(value: Any) -> Sample:
    given = _table(value, "sample")
    _only(given, ["method", "points", "sensitivity", "ranges"], "key in [sample]")
    method, sensitivity = given.get("method", "sobol"), given.get("sensitivity", False)
    if method not in ("sobol", "latin-hypercube"):
        raise unknown("method", method, ["sobol", "latin-hypercube"])
    if not isinstance(sensitivity, bool):
        raise InputError(f"sensitivity must be true or false, got {sensitivity!r}")
    if "points" not in given or not given.get("ranges"):
        raise InputError("[sample] needs a number of points, and ranges under [sample.ranges]")
    points = _whole(given["points"], "points", 2)
    if method == "sobol" and points.bit_count() != 1:
        above = 2 ** points.bit_length()
        raise InputError(
            f"points must be a power of 2 in a Sobol sample, such as {above // 2} or {above}; "
            f"got {points}"
        )
    ranges = _table(given["ranges"], "sample.ranges")
    if sensitivity and (method != "sobol" or len(ranges) < 2):
        raise InputError('sensitivity needs method = "sobol" and at least two ranges')
    spans = {name: _sampled_range(ends, name) for name, ends in ranges.items()}
    return Sample(method, points, spans, sensitivity)


def _sampled_range(ends: Any, name: str) -> ValueRange:
    if isinstance(ends, list | tuple) and len(ends) == 2:
        ends = {"from": ends[0], "to": ends[1]}
    if not isinstance(ends, Mapping):
        raise InputError(f"the range of {name} must be two ends, such as [1, 8], got {ends!r}")
    _only(ends, ["from", "to", "scale"], f"key in the range of {name}")
    return _range(ends, name)


def _check_size(sweep: SweepFile) -> None:
    """Refuse too large a sweep by arithmetic, before any of it is built."""
    sizes = [
        axis.steps if isinstance(axis, ValueRange) else len(axis) for axis in sweep.grid.values()
    ]
    points = math.prod(sizes) * (sweep.sample.rows if sweep.sample else 1)
    for count, most, things in (
        (points, MOST_POINTS, "points"),
        (points * sweep.replicates, MOST_RUNS, "runs"),
    ):
        if count > most:
            size = f"{count:,}" if count < 10**18 else "over 10^18"
            raise InputError(
                f"this sweep has {size} {things} and the limit is {most:,}; "
                "use fewer values or replicates, or a [sample] in place of a [grid]"
            )
