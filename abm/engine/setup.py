"""A model with its parameters checked and its rule chosen, ready to run at any seed."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from abm.compiler.machine_code import compile_for
from abm.compiler.sources import Function, is_built_in
from abm.engine import kernels
from abm.engine.animal import Animal, Rows, newborn
from abm.engine.declarations import check_declarations
from abm.engine.design import Design
from abm.engine.outcomes import UNFINISHED, Estimate, Ledger, Tally, estimate
from abm.engine.parameters import Parameters
from abm.engine.rulebook import Rule
from abm.engine.world import world_record
from abm.errors import InputError

if TYPE_CHECKING:
    from abm.engine.model import Model

MOST_IN_A_POOL = 10_000_000  # a finite pool is held whole: about 1 GB for each thread


class Setup:
    """Everything about a run but its seed. Code is compiled when it is first needed."""

    def __init__(
        self, model: "type[Model[Any]]", values: Mapping[str, Any], rule: Rule | None = None
    ) -> None:
        self.model, book = model, model.rulebook
        self.rule = rule or (book.choose(values) if book else None)
        self._unused: set[str] = set()
        self.stand_ins: dict[Function, Function] = {}
        if book and self.rule:
            self._unused = book.unused(self.rule)
            self.stand_ins = {book.stand_in: self.rule.function}
            if ignored := [name for name in values if name in self._unused]:
                raise InputError(
                    f"{book.parameter} {self.rule.name} does not use {ignored[0]}; "
                    f"it uses {', '.join(self.rule.uses) or 'no strategy parameters'}"
                )
            self.world: Parameters = self.rule.world(**{**self.rule.when, **values})
        else:
            self.world = model.world_class(**values)
        self.design: Design = model.design(self.world)
        check_declarations(type(self.world), self.design.kind, self.design.partners.kind)
        size = self.design.count + self.design.partners.count
        if self.design.coupled and size > MOST_IN_A_POOL:
            raise InputError(
                f"a finite pool holds at most {MOST_IN_A_POOL:,} animals, got {size:,}"
            )
        self._kernels: dict[tuple[Any, ...], Function] = {}
        self.is_known_to_end = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Setup, (self.model, self.parameters, self.rule)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The parameters in force: the world's, and the strategy parameters that the rule uses."""
        return tuple(name for name in type(self.world).model_fields if name not in self._unused)

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter in force, defaults included. Given again, they repeat the run."""
        return {name: getattr(self.world, name) for name in self.names}

    @cached_property
    def record(self) -> Rows:
        """What rules see as `world`, in an array of one."""
        return world_record(self.world)

    @cached_property
    def kind(self) -> type[Animal]:
        """The class of the acting animals: the design's, with what the rule and a subclass add."""
        wanted = (self.model.agent_class, self.rule and self.rule.animal, self.design.kind)
        kinds = list(dict.fromkeys(kind for kind in wanted if kind))
        needed = [k for k in kinds if not any(o is not k and issubclass(o, k) for o in kinds)]
        return needed[0] if len(needed) == 1 else type(needed[0].__name__, tuple(needed), {})

    @cached_property
    def labels(self) -> dict[str, tuple[str, str]]:
        """The meaning and unit of each outcome, by name."""
        outcomes = (*self.design.outcomes, UNFINISHED)
        return {name: (meaning, unit) for o in outcomes for name, meaning, unit in o.labels}

    def kernel(self, loop: Function, *arguments: Any, **behaviours: Function) -> Function:
        """One of the engine's loops, compiled with this setup's rule and these behaviours in it."""
        key = (loop, *behaviours.values(), arguments[0].dtype)
        if key not in self._kernels:
            named = {getattr(kernels, name): function for name, function in behaviours.items()}
            rule = self.stand_ins if loop in (kernels.advance, kernels.take_turns) else {}
            self._kernels[key] = compile_for(loop, arguments, named | rule)
        return self._kernels[key]

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger((*self.design.outcomes, UNFINISHED), newborn(self.kind).dtype)

    def empty_tally(self) -> Tally:
        return np.zeros((len(self.labels), 3))

    def estimates(self, tally: Tally) -> dict[str, Estimate]:
        """Each outcome's mean and standard error."""
        return {name: estimate(*row) for name, row in zip(self.labels, tally.tolist(), strict=True)}

    def final_estimates(self, tally: Tally) -> dict[str, Estimate]:
        """The same for a finished run, in which a user's rule must have left only numbers."""
        estimates = self.estimates(tally)
        if self.rule and not is_built_in(self.rule.function):
            for name, (value, _, count) in estimates.items():
                if count and not math.isfinite(value):
                    raise InputError(
                        f"rule {self.rule.name} made {name} {value}, perhaps by dividing by zero; "
                        "run it as a Mesa model with debug=True to find the line"
                    )
        return estimates
