"""An animal: a Mesa agent whose state is one row of a structured array."""

import functools
import inspect
from dataclasses import dataclass
from typing import Any, cast

import mesa
import numpy as np
from numpy.typing import NDArray

from abm.compiler.interpreter import Fields, store
from abm.compiler.records import Rows as Rows
from abm.compiler.sources import F
from abm.engine.stream import STREAM, Stream
from abm.errors import InputError

MOST_ACTIONS = 10_000_000  # cuts off an animal whose rule never decides and never takes time
_KINDS = {"float": np.float64, "int": np.int64, "bool": np.bool_}


def cached_by_class(function: F) -> F:
    """Remember what a function gives for these classes, without losing its type."""
    return cast(F, functools.lru_cache(maxsize=256)(function))


@dataclass(frozen=True)
class Column:
    """One field of an animal, read from and written to her row."""

    name: str
    initial: NDArray[Any]
    is_scratch: bool = False

    def __get__(self, animal: "Animal | None", owner: type | None = None) -> Any:
        if animal is None:
            return self
        column = animal._rows[self.name]
        return column[animal._row] if self.initial.ndim else column.item(animal._row)

    def __set__(self, animal: "Animal", value: Any) -> None:
        store(animal._rows[self.name], animal._row, self.name, value)


class Genes(Column):
    """The field that holds an animal's own values of the heritable parameters."""

    def __get__(self, animal: "Animal | None", owner: type | None = None) -> Any:
        return self if animal is None else Fields(animal._rows[self.name], animal._row, writable=())


@dataclass(frozen=True)
class _Scratch:
    zeros: Any


def scratch(shape: int | tuple[int, ...] | None = None) -> Any:
    """Declare a field of a partner in which whoever meets him may keep notes during one action.

    Where animals live alone, these are the only fields of a partner that a rule can change, and
    each action finds them at zero. Where they are coupled, it is an ordinary field.

    Parameters
    ----------
    shape : int or tuple, optional
        For an array of floats, its shape.

    Examples
    --------
    >>> from matechoice import Caller, scratch
    >>> class Scored(Caller):
    ...     score: float = scratch()
    """
    return _Scratch(0 if shape is None else np.zeros(shape))


class Animal(mesa.Agent):  # type: ignore[misc]
    """Subclass this and annotate her state: each float, int, bool or array becomes a column.

    A field starts at its default, or at zero. Rules see the same fields as `me`.

    Examples
    --------
    >>> import numpy as np
    >>> from matechoice import Animal
    >>> class Waiter(Animal):
    ...     refused: int
    ...     standard: float = 1.5
    ...     seen: np.ndarray = np.zeros(10)
    """

    index: int  # her place in the population, from 0
    clock: float  # when her next action begins
    actions: int
    done: bool

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        _declare_columns(cls)

    def __init__(self, model: Any, rows: Rows | None = None, row: int = 0) -> None:
        if rows is None:
            raise InputError("a model makes its own animals; give it their number as a parameter")
        self._rows, self._row, self._season = rows, row, model.population.season
        super().__init__(model)

    @property
    def stream(self) -> Stream:
        """Her own random numbers."""
        return Stream(self._rows["stream"], self._row)

    def step(self) -> None:
        """Follow her rule to the end of the model's tick.

        Where animals interact, or outside the model's own `step`, she takes one action. One who
        is only met does nothing.
        """
        # Here and not in the season, since one more call would cost a tenth of the speed.
        season, row = self._season, self._row
        if season.for_agents[0] is not self._rows and not season.ready_for(self._rows):
            return
        rows, advance, worlds, seen, until, allowance = season.for_agents
        season.has_acted = True
        while not advance(row, rows, row + 1, worlds, seen, until, MOST_ACTIONS, allowance)[1]:
            if allowance == 1:
                break

    def remove(self) -> None:
        """Take her out of the model. If she was not done, she counts as unfinished."""
        self.actions = MOST_ACTIONS
        super().remove()


def _declare_columns(kind: type[Animal]) -> None:
    annotations = {k: getattr(v, "__name__", v) for k, v in inspect.get_annotations(kind).items()}
    for name, column in columns(kind).items():
        if name in vars(kind):  # a new default for an inherited field
            setattr(kind, name, _column(kind, name, column.initial.dtype))
    for name, annotation in annotations.items():
        default = vars(kind).get(name, 0)
        if isinstance(array := getattr(default, "zeros", default), np.ndarray):
            setattr(kind, name, _column(kind, name, array.dtype))
        elif annotation in _KINDS:
            setattr(kind, name, _column(kind, name, _KINDS[annotation]))


def _column(kind: type[Animal], name: str, dtype: Any) -> Column:
    default = vars(kind).get(name, 0)
    if isinstance(default, Column):
        return default
    if isinstance(default, _Scratch):
        return Column(name, np.array(default.zeros, dtype), is_scratch=True)
    initial = np.array(default, dtype)
    if initial.dtype.kind in "biu" and not np.array_equal(initial, default):
        raise InputError(
            f"{kind.__name__}.{name} cannot hold its default, {default}; make it a float"
        )
    return Column(name, initial)


def columns(kind: type[Animal]) -> dict[str, Column]:
    """The fields of a kind of animal, her ancestors' first."""
    members = (vars(ancestor).items() for ancestor in reversed(kind.__mro__))
    return {name: value for items in members for name, value in items if isinstance(value, Column)}


def field_names(kind: type[Animal]) -> list[str]:
    """The columns of a table of these animals, in which each gene is "genes.NAME"."""
    names = []
    for name, column in columns(kind).items():
        dtype = column.initial.dtype
        genes = [f"{name}.{gene}" for gene in dtype.names or () if dtype[gene].kind in "biuf"]
        names += genes if dtype.names else [name]
    return names


@cached_by_class
def scratch_fields(kind: type[Animal]) -> tuple[str, ...]:
    return tuple(name for name, column in columns(kind).items() if column.is_scratch)


def are_kin(kind: type[Animal], other: type[Animal]) -> bool:
    """Whether two kinds of animal extend one class that is not the engine's own."""
    common = (each for each in kind.__mro__ if issubclass(each, Animal) and issubclass(other, each))
    return any(not each.__module__.startswith(__package__ or "") for each in common)


def newborn(kind: type[Animal]) -> Rows:
    """One row of this kind of animal, with every field at its initial value."""
    if "_newborn" not in vars(kind):  # a subclass has fields of its own
        kind._newborn = _first_row(kind)
    row: Rows = kind._newborn
    return row


def _first_row(kind: type[Animal]) -> Rows:
    fields = sorted(columns(kind).values(), key=lambda column: -column.initial.itemsize)
    layout = [(field.name, field.initial.dtype, field.initial.shape) for field in fields]
    row = np.zeros(1, np.dtype([("stream", STREAM), *layout], align=True))
    for field in fields:
        row[field.name] = field.initial
    return row


_declare_columns(Animal)
