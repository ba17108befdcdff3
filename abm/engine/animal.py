"""An animal: a Mesa agent whose state is one row of a structured array."""

import inspect
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import mesa
import numpy as np
from numpy.typing import NDArray

from abm.engine.stream import STREAM, Stream
from abm.errors import InputError

if TYPE_CHECKING:
    from abm.engine.model import Model

Rows = NDArray[Any]

MOST_ACTIONS = 10_000_000  # cuts off an animal whose rule never decides and never takes time
_KINDS = {"float": np.float64, "int": np.int64, "bool": np.bool_}


@dataclass(frozen=True)
class Column:
    """One field of an animal, read from and written to her row."""

    name: str
    initial: NDArray[Any]

    def __get__(self, animal: "Animal | None", owner: type | None = None) -> Any:
        if animal is None:
            return self
        column = animal._rows[self.name]
        return column[animal._row] if self.initial.ndim else column.item(animal._row)

    def __set__(self, animal: "Animal", value: Any) -> None:
        animal._rows[self.name][animal._row] = value


class Animal(mesa.Agent):  # type: ignore[misc]
    """Subclass this and annotate her state: each float, int, bool or array becomes a column.

    A field starts at its default, or at zero. Rules see the same fields as `me`.
    """

    index: int  # her place in the population, from 0
    clock: float  # when her next action begins
    actions: int
    done: bool

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        _declare_columns(cls)

    def __init__(self, model: "Model[Any]", rows: Rows | None = None, row: int = 0) -> None:
        if rows is None:
            raise InputError("a model makes its own animals; give it their number as a parameter")
        self._rows, self._row = rows, row
        super().__init__(model)

    @property
    def stream(self) -> Stream:
        """Her own random numbers."""
        return Stream(self._rows["stream"], self._row)

    def step(self) -> None:
        """Follow her rule to the end of the model's tick.

        Where animals interact, or outside the model's own `step`, she takes one action. A partner,
        who is only met, does nothing.
        """
        self.model.stepper.act(self)

    def remove(self) -> None:
        """Take her out of the model. If she was not done, she counts as unfinished."""
        self.actions = MOST_ACTIONS
        super().remove()


def _declare_columns(kind: type[Animal]) -> None:
    annotations = {k: getattr(v, "__name__", v) for k, v in inspect.get_annotations(kind).items()}
    for name, column in columns(kind).items():
        if name in vars(kind):  # a new default for an inherited field
            setattr(kind, name, Column(name, np.array(vars(kind)[name], column.initial.dtype)))
    for name, annotation in annotations.items():
        default = vars(kind).get(name, 0)
        if isinstance(default, np.ndarray):
            setattr(kind, name, Column(name, default))
        elif annotation in _KINDS and not isinstance(default, Column):
            setattr(kind, name, Column(name, np.array(default, _KINDS[annotation])))


def columns(kind: type[Animal]) -> dict[str, Column]:
    """The fields of a kind of animal, her ancestors' first."""
    members = (vars(ancestor).items() for ancestor in reversed(kind.__mro__))
    return {name: value for items in members for name, value in items if isinstance(value, Column)}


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
