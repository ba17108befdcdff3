"""Parameters as one NumPy record, which rules read as `world`, and each animal's own part of it."""

import functools
import inspect
from collections.abc import Mapping, Sequence
from types import MethodType
from typing import Any

import numpy as np

from abm.compiler.records import Rows, as_record
from abm.engine.parameters import Parameters, derived, limits, shared
from abm.errors import InputError, unknown

# Whom `wake` has named during one action. If they are more, the whole queue is gone through.
WOKEN = {"_woken": np.zeros((), [("count", "i8"), ("rows", "i8", 64)])}
_WITHIN = {"gt": np.greater, "ge": np.greater_equal, "lt": np.less, "le": np.less_equal}


def world_record(parameters: Parameters) -> Rows:
    """An array of one record: every number, every list of numbers and everything derived."""
    kind = type(parameters)
    names = (*kind.model_fields, *formulas(kind, derived))
    return as_record({name: getattr(parameters, name) for name in names} | WOKEN)


@functools.lru_cache(maxsize=256)
def formulas(kind: type[Parameters], mark: type) -> tuple[str, ...]:
    """The names of a world's methods that are marked as `derived`, or as `shared`."""
    members = {k: v for ancestor in reversed(kind.__mro__) for k, v in vars(ancestor).items()}
    return tuple(name for name, member in members.items() if isinstance(member, mark))


class Heredity:
    """The parameters that are `heritable`, and the derived values that follow from them.

    Together they are an animal's genes, which her rules read in place of the world's values.
    """

    def __init__(self, world: Parameters, heritable: Sequence[str]) -> None:
        kind = type(world)
        self._values = {name: getattr(world, name) for name in kind.model_fields}
        numbers = [name for name, value in self._values.items() if type(value) in (int, float)]
        for wrong in (name for name in heritable if name not in numbers):
            raise unknown("numeric parameter to inherit", wrong, numbers)
        self._kind, self.heritable = kind, tuple(heritable)
        fixed = (name for name in formulas(kind, derived) if name not in formulas(kind, shared))
        self._following = [name for name in fixed if _reads_any(world, name, self.heritable)]
        self.ancestral = self._genes_of(world)

    def genes(self, values: Mapping[str, Any]) -> Rows:
        """The genes, in an array of one, of an animal with these heritable values."""
        genes = self._genes_of(self._kind(**self._values | dict(values)))
        if genes.dtype != self.ancestral.dtype:
            raise InputError("a derived value changes its type or size too much to be inherited")
        return genes

    def complete(self, genes: Rows, before: Rows) -> None:
        """Check the genes that a rule has changed, and work out what follows from them."""
        suspect = np.zeros(len(genes), bool)
        for name in self.heritable:
            values = genes[name]
            suspect |= values != before[name] if self._following else ~np.isfinite(values)
            for key, limit in limits(self._kind.model_fields[name]).items():
                suspect |= ~_WITHIN[key](values, limit)
        for row in np.flatnonzero(suspect):
            try:
                genes[row] = self.genes({name: genes[name][row] for name in self.heritable})[0]
            except InputError as error:
                raise InputError(f"an animal was born with impossible genes: {error}") from None

    def _genes_of(self, world: Parameters) -> Rows:
        return as_record({n: getattr(world, n) for n in (*self.heritable, *self._following)})


def _reads_any(world: Parameters, formula: str, names: Sequence[str]) -> bool:
    """Whether a derived value reads any of these parameters. If it is in doubt, it does."""

    class Spy:
        def __getattribute__(self, name: str) -> Any:
            member = inspect.getattr_static(type(world), name, None)
            if name in names or hasattr(Parameters, name):  # such as `replace`, which reads all
                raise LookupError
            if isinstance(member, functools.cached_property | property):
                return (member.fget if isinstance(member, property) else member.func)(self)  # type: ignore[misc]
            return MethodType(member, self) if inspect.isfunction(member) else getattr(world, name)

    try:
        getattr(Spy(), formula)
    except Exception:
        return True
    return False
